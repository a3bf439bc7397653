"""Unpack one container into a temporary folder, within the limits. The parsers run in the worker."""

import json
import posixpath
import re
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import IO, NamedTuple

from langchain_core.documents import Document

from ....core import InputError, Settings
from ...metadata.sidecars import is_sidecar
from ...syncing.folders import is_clutter
from ..common.deadline import advancing
from ..common.markdown import Converted, one_line
from ..common.worker import in_worker
from ..formats import check_size, is_supported

# These limits were chosen by judgement. Office text shrinks 5 to 50 times, and one repeated byte 1,000 times.
MOST_MEMBERS = 10_000
_MOST_EXPANSION = 200
_HARMLESS_BYTES = 10_000_000  # how much anything may unpack to, however small it was
_LONGEST_NAME = 1000  # characters, with the folders

_OUTSIDE = re.compile(r"/|[a-zA-Z]:/|\.\.(?:/|$)")
_NOT_PORTABLE = re.compile(r'[<>:"|?*]')


class Packed(NamedTuple):
    """A member as its container lists it."""

    name: str
    size: int
    packed_size: int
    open: Callable[[], IO[bytes]]  # raises InputError if the member cannot be had
    is_optional: bool = False  # whether failing to read it is not worth a warning


class Entry(NamedTuple):
    """A member that was unpacked, or else has a `problem` or is of a kind that nothing reads."""

    name: str  # unique in its container
    given_name: str  # as the container has it
    problem: str
    is_optional: bool

    def file_in(self, folder: Path) -> Path:
        return folder / "members" / _NOT_PORTABLE.sub("_", self.name)


@dataclass
class Allowance:
    """What one file has unpacked to. The containers inside it share this, so nesting multiplies no limit."""

    packed_size: int
    size: int = 0
    count: int = 0

    def spend(self, size: int, count: int, settings: Settings) -> None:
        if self.count + count > MOST_MEMBERS:
            raise InputError(
                f"The file holds over {MOST_MEMBERS:,} others. Unpack it, and ingest the folder."
            )
        if self.size + size > settings.max_unpacked_megabytes * 1e6:
            raise InputError(
                f"The file unpacks to over the limit of {settings.max_unpacked_megabytes:g} MB. "
                "Split it, or raise LASTRO_MAX_UNPACKED_MEGABYTES."
            )
        _check_expansion(self.size + size, self.packed_size)
        self.size, self.count = self.size + size, self.count + count


def unpack(
    path: Path, folder: Path, allowance: Allowance, settings: Settings
) -> tuple[list[Document], list[Entry]]:
    """A container's own text, if it has any, and its members, whose files are written under `folder`."""
    order = folder / "order.json"
    order.write_text(json.dumps([str(path.absolute()), settings.max_file_megabytes, asdict(allowance)]))
    documents = list(in_worker("containers.unpacking")(order, settings))
    entries, allowance.size, allowance.count = json.loads((folder / "entries.json").read_text())
    return documents, [Entry(*entry) for entry in entries]


def convert(order: Path, settings: Settings) -> Converted:
    """The worker's side of `unpack`."""
    path, megabytes, spent = json.loads(order.read_text())
    settings, allowance = settings.model_copy(update={"max_file_megabytes": megabytes}), Allowance(**spent)
    reader = import_module(".archive" if path.lower().endswith(".zip") else ".mail", __package__)
    with Path(path).open("rb") as stream:
        converted, members = reader.contents(stream)
        entries = _write(members, order.parent, allowance, settings)
    order.with_name("entries.json").write_text(json.dumps([entries, allowance.size, allowance.count]))
    return converted


def _write(members: Sequence[Packed], folder: Path, allowance: Allowance, settings: Settings) -> list[Entry]:
    """Every limit is checked against the declared sizes before anything is unpacked."""
    entries: list[Entry] = []
    wanted: dict[int, Packed] = {}
    taken: Counter[str] = Counter()
    for member in advancing(members):
        given = posixpath.normpath(one_line(member.name).replace("\\", "/"))
        if any(is_clutter(part) for part in given.split("/") if part != ".."):
            continue
        name, problem = _unique(given, taken), ""
        if _is_needed(Path(given)) and not (problem := _problem(given, member, settings)):
            wanted[len(entries)] = member
        entries.append(Entry(name, given, problem, member.is_optional))
        if len(entries) > MOST_MEMBERS:
            break
    allowance.spend(sum(member.size for member in wanted.values()), len(entries), settings)
    for number, member in advancing(wanted.items()):
        if problem := _copy(member, entries[number].file_in(folder)):
            entries[number] = entries[number]._replace(problem=problem)
    return entries


def _unique(name: str, taken: Counter[str]) -> str:
    """A repeated name gets a number. Names that some systems would take for one file count as repeated."""
    key = _NOT_PORTABLE.sub("_", name).casefold()
    taken[key] += 1
    if taken[key] == 1:
        return name
    stem, ending = posixpath.splitext(name)
    return _unique(f"{stem} ({taken[key]}){ending}", taken)


def _is_needed(name: Path) -> bool:
    """Style sheets are needed since they can strike out a page's text, and lastro.toml for its `access`."""
    return is_supported(name) or is_sidecar(name) or name.name.lower().endswith((".css", "lastro.toml"))


def _problem(name: str, member: Packed, settings: Settings) -> str:
    if _OUTSIDE.match(name):
        return "Its path leads out of the archive. Pack it again under a plain name."
    if len(name) > _LONGEST_NAME:
        return f"Its path is over {_LONGEST_NAME:,} characters long. Pack it again under a shorter one."
    try:
        check_size(member.size, settings)
        _check_expansion(member.size, member.packed_size)
    except InputError as error:
        return str(error)
    return ""


def _copy(member: Packed, target: Path) -> str:
    """Write a member's file, and return what went wrong, if anything."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with member.open() as source, target.open("xb") as copy:
            shutil.copyfileobj(source, copy)
    except InputError as error:
        return str(error)
    except Exception as error:  # Each way of packing has its own errors.
        cause = getattr(error, "strerror", None) or ascii(f"{type(error).__name__}: {error}"[:200])[1:-1]
        return f"It cannot be unpacked ({cause}). Copy it again, or pack it again."
    return ""


def _check_expansion(size: int, packed_size: int) -> None:
    if size > max(_HARMLESS_BYTES, _MOST_EXPANSION * packed_size):
        raise InputError(
            f"The file unpacks to over {_MOST_EXPANSION} times its size, which is the limit. "
            "If you trust it, unpack it and ingest the folder."
        )
