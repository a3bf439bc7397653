"""Find and read sidecars: files such as `contract.pdf.meta.yaml`, which hold the fields of their owner."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ...core import InputError, Settings
from ...core.text.decoding import decode
from ..readers.formats import is_supported
from .access import AccessError, mentions_access, refuse_nested_access
from .front_matter import parse_front_matter
from .values import normalise_metadata, unique

# The owner's name, then .meta or .metadata if it is marked, then .yaml, .json or .toml. A last .txt is
# allowed, since Notepad adds one and Windows hides it. After a mark, that .txt may be the only ending.
_NAME = re.compile(
    r"(?P<owner>.+?)(?P<marked>\.meta(?:data)?)?(?(marked)(?P<alone>\.txt$)?)"
    r"(?(alone)|\.(?:ya?ml|json|toml)(?:\.txt)?)",
    re.IGNORECASE | re.DOTALL,
)
_WRAPPERS = ("metadataAttributes", "metadata")  # Other tools put all the fields under one of these.
_MOST_BYTES = 1_000_000

ORPHAN = "It is named as a sidecar, and its file is not beside it. Rename it or delete it."


def is_sidecar(path: Path) -> bool:
    """Whether a file is a sidecar.

    Its name alone decides where it can, so that a sidecar whose owner was deleted does not become a document.
    """
    if not (match := _NAME.fullmatch(path.name)):
        return False
    owner = path.parent / match["owner"]
    return bool(match["marked"] or is_supported(owner) or (owner.suffix and os.path.isfile(owner)))  # noqa: PTH113


class Sidecars:
    """Pairs files with their sidecars, whatever the case of their names. It lists each folder once.

    `names_in` lists a folder, in place of the disk.
    """

    def __init__(self, names_in: Callable[[Path], list[str]] | None = None) -> None:
        self._names_in = names_in or _names
        self._in, self._owners_in = cache(self._by_owner), cache(self._pair)

    def of(self, path: Path) -> list[Path]:
        """A file's sidecars. `contract.meta.yaml` counts too, or that slip would leave the file public."""
        if not (by_owner := self._in(path.parent)):
            return []
        return [*by_owner.get(_folded(path.stem), []), *by_owner.get(_folded(path.name), [])]

    def owners(self, sidecar: Path) -> list[Path]:
        return self._owners_in(sidecar.parent).get(sidecar, [])

    def restricting_orphan(self, folder: Path, settings: Settings) -> Path | None:
        """A sidecar in the folder that sets `access`, or tries to, and whose file is missing."""
        for orphan in (one for some in self._in(folder).values() for one in some if not self.owners(one)):
            try:
                if "access" in read_sidecar(orphan, settings):
                    return orphan
            except InputError as error:
                if isinstance(error, AccessError):
                    return orphan
        return None

    def _by_owner(self, folder: Path) -> dict[str, list[Path]]:
        by_owner = defaultdict(list)
        for name in self._names_in(folder):
            if (match := _NAME.fullmatch(name)) and is_sidecar(folder / name):
                by_owner[_folded(match["owner"])].append(folder / name)
        return by_owner

    def _pair(self, folder: Path) -> dict[Path, list[Path]]:
        owners = defaultdict(list)
        for path in (folder / name for name in self._names_in(folder)):
            for sidecar in () if is_sidecar(path) else self.of(path):
                owners[sidecar].append(path)
        return owners


def read_sidecar(path: Path, settings: Settings) -> dict[str, Any]:
    """A sidecar's fields. A failure is an AccessError, unless the file surely does not mention `access`."""
    content = None
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise InputError("It is not a file of under 1 MB. If it holds no metadata, rename it.")
        content = path.read_bytes()
        fields = _parse(decode(content), Path(path.name.lower().removesuffix(".txt")).suffix)
        if len(fields) == 1:
            fields = next((fields[key] for key in _WRAPPERS if isinstance(fields.get(key), dict)), fields)
        refuse_nested_access(fields)
        return normalise_metadata(fields.items(), settings)
    except (OSError, InputError) as error:
        may_restrict = content is None or mentions_access(content, anywhere=True)
        cause = f"{error.strerror}. Check that it is readable." if isinstance(error, OSError) else error
        refusal = AccessError if may_restrict or isinstance(error, AccessError) else InputError
        raise refusal(f"Its sidecar {path.name} cannot be used. {cause}") from None


def _parse(text: str, suffix: str) -> dict[str, Any]:
    if suffix != ".json":
        # People copy front matter with its fences, or leave only comments.
        text = re.sub(r"(?m)^(?:---+|\+\+\+)[^\S\n]*$", "", text)
        if all(line.lstrip()[:1] in ("", "#") for line in text.split("\n")):
            return {}
        return parse_front_matter(text, is_toml=suffix == ".toml", first_line=1)
    try:
        fields = json.loads(text, object_pairs_hook=unique, strict=False)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError('Write one JSON object, as in {"client": "Vale"}.')
    return fields


def _names(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except PermissionError:
        raise InputError("Its folder cannot be listed, so a sidecar could be missed. Allow that.") from None
    except (OSError, ValueError):
        return []  # A Document's `source` need not exist on this machine.


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
