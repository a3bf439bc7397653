"""Read the fields that lie beside a file, in `contract.pdf.meta.yaml` and the like."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from ...core import InputError, Settings
from ...core.text.decoding import decode
from ..readers.formats import is_supported
from .front_matter import parse_front_matter
from .values import AccessError, is_like_access, mentions_access, normalise_metadata, unique

# Notepad adds .txt to a name, and Windows then hides it.
_NAME = re.compile(
    r"(?P<owner>.+?)(?P<marked>\.meta(?:data)?)?(?(marked)(?P<alone>\.txt$)?)"
    r"(?(alone)|\.(?:ya?ml|json|toml)(?:\.txt)?)",
    re.IGNORECASE | re.DOTALL,
)
_WRAPPERS = ("metadataAttributes", "metadata")  # other tools put all the fields under one of these
_MOST_BYTES = 1_000_000


def is_sidecar(path: Path) -> bool:
    """By its name alone if it can be, so that one whose file was deleted does not become a document."""
    if not (match := _NAME.fullmatch(path.name)):
        return False
    owner = path.parent / match["owner"]
    return bool(match["marked"] or is_supported(owner) or (owner.suffix and os.path.isfile(owner)))  # noqa: PTH113


class Sidecars:
    """Pairs files with their sidecars, whatever the case of their names. It lists each folder once."""

    def __init__(self) -> None:
        self._in, self._owners_in = cache(_sidecars_in), cache(self._pair)

    def of(self, path: Path) -> list[Path]:
        """`contract.meta.yaml` counts too, so that a slip in its name does not leave the file public."""
        if not (by_owner := self._in(path.parent)):
            return []
        return [*by_owner.get(_folded(path.stem), []), *by_owner.get(_folded(path.name), [])]

    def owners(self, sidecar: Path) -> list[Path]:
        return self._owners_in(sidecar.parent).get(sidecar, [])

    def orphans(self, folder: Path) -> list[Path]:
        return [one for some in self._in(folder).values() for one in some if not self.owners(one)]

    def _pair(self, folder: Path) -> dict[Path, list[Path]]:
        owners = defaultdict(list)
        for path in (folder / name for name in _names(folder)):
            for sidecar in () if is_sidecar(path) else self.of(path):
                owners[sidecar].append(path)
        return owners


def read_sidecar(path: Path, settings: Settings) -> dict[str, Any]:
    """A failure is an AccessError, unless the sidecar surely says nothing of `access`."""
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


def refuse_nested_access(fields: dict[str, Any]) -> None:
    """There it would restrict nothing, against what its author meant."""
    values = list(fields.values())
    while values:
        value = values.pop()
        if isinstance(value, dict) and any(map(is_like_access, value)):
            raise AccessError("`access` is inside another field. Move it to the top level, or rename it.")
        values += value.values() if isinstance(value, dict) else value if isinstance(value, list) else []


def _parse(text: str, suffix: str) -> dict[str, Any]:
    if suffix != ".json":
        # People copy front matter with its fences, or leave only comments.
        text = re.sub(r"^(?:(?:---+|\+\+\+)[^\S\n]*)$", "", text, flags=re.MULTILINE)
        if not re.search(r"^[^\S\n]*[^#\s]", text, flags=re.MULTILINE):
            return {}
        try:
            return parse_front_matter(text, is_toml=suffix == ".toml")
        except InputError as error:  # its line numbers allow for an opening fence
            message = re.sub(r"(?<=\(line )\d+", lambda line: str(int(line[0]) - 1), str(error))
            raise type(error)(message) from None
    try:
        fields = json.loads(text, object_pairs_hook=unique, strict=False)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError('Write one JSON object, as in {"client": "Vale"}.')
    return fields


def _sidecars_in(folder: Path) -> dict[str, list[Path]]:
    by_owner = defaultdict(list)
    for name in _names(folder):
        if (match := _NAME.fullmatch(name)) and is_sidecar(folder / name):
            by_owner[_folded(match["owner"])].append(folder / name)
    return by_owner


def _names(folder: Path) -> list[str]:
    try:
        return sorted(path.name for path in folder.iterdir())
    except PermissionError:
        raise InputError("Its folder cannot be listed, so a sidecar could be missed. Allow that.") from None
    except (OSError, ValueError):
        return []  # a Document's `source` need not exist here


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
