"""Add files and folders to a plan: read the files that changed, and drop those that are gone."""

import gzip
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ...core import InputError, Settings
from ...core.progress import progress_bar
from ...core.trace import Trace, tracing, warn
from ..metadata.access import AccessError, mentions_access
from ..metadata.outside import Given, Outside, OutsideMetadata, shared_groups
from ..metadata.sidecars import ORPHAN, is_sidecar
from ..readers.formats import NOT_DRAWN, has_pages, is_container, is_supported, read_file
from ..storage.tables import WITH_PICTURES
from ..uploads import Upload
from .containers import Container
from .folders import FoundFile, Unreachable, find_files, real_path
from .plan import WITHDRAWN, Plan, as_text, member_in
from .read_ahead import ReadAhead, state_of
from .restricted_copies import CopyCheck
from .skipped import Met, clear_skipped, note_skipped

READER_VERSION = 6  # Raise this when a reader gives other text, fields or tables, to have files read again.
# These are read again if a setting of OCR changes.
_PICTURED = (
    ".pdf",
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".docx",
    ".doc",
    ".odt",
    ".pptx",
    ".ppt",
    ".odp",
)
# A file of an unknown kind, such as notes.md.bak, may have front matter within so many bytes. Chosen by
# judgement.
_HEAD = 16_000


class FileSync:
    """Compares the files on disk with `known`, the catalog's rows for the files that it has stored."""

    def __init__(
        self,
        plan: Plan,
        known: Mapping[str, Any],
        outside: OutsideMetadata,
        settings: Settings,
        ahead: ReadAhead,
    ) -> None:
        self._plan, self._known, self._outside, self._settings = plan, known, outside, settings
        self._ahead, self._skip = ahead, plan.skip
        self._aliases: list[tuple[Path, Path]] = []  # each real path, and the link that was typed for it
        # The files that were read and that no rule or sidecar calls public, by location.
        self._undecided: dict[str, Path] = {}
        self._walked: set[Path] = set()
        self._found: list[tuple[FoundFile | Unreachable, Path]] = []  # each with the folder that names it
        self._doubtful: set[Path] = set()  # the files whose `access` cannot be trusted

    def add(self, paths: Iterable[Path], quiet_seconds: float = 0) -> None:
        typed = {Path(os.path.abspath(path)): path for path in self._with_owners(paths)}  # noqa: PTH100
        folders, files = set(), set()
        for absolute, path in typed.items():
            real = real_path(path) if is_folder(path) else real_path(path.parent) / path.name
            (folders if is_folder(path) else files).add(real)
            if real != absolute:
                self._aliases.append((real, absolute))
        self._walked = folders | files
        seen: set[str] = set()
        sidecars: list[FoundFile] = []
        with progress_bar("Reading", None, " files") as bar:
            # Sorting puts outer folders first, so a file is named by the outermost folder that holds it.
            for path in sorted(self._walked):
                root = path if path in folders else path.parent
                for found in find_files(path, ignore=self._settings.home):
                    self._found.append((found, root))
                    if isinstance(found, Unreachable):
                        self._skip(found.path, found.reason)
                    elif is_sidecar(found.path):
                        sidecars.append(found)
                    elif found.path.name == "lastro.toml":
                        self._skip(found.path, "It holds settings, and is no document.", unreadable=False)
                    elif str(found.real_path) not in seen:
                        seen.add(str(found.real_path))
                        if quiet_seconds and self._is_being_written(found.path, quiet_seconds):
                            self._plan.keep(str(found.real_path))
                        else:
                            self._add_file(found, root, asked_for=found.path in files)
                    bar.update()
        self._settle_sidecars(sidecars, seen)
        self._settle_unseen(seen, folders)
        orphan_in = partial(self._outside.sidecars.restricting_orphan, settings=self._settings)
        CopyCheck(self._plan, self._known, self._undecided).apply(cache(orphan_in))

    def remember_skipped(self) -> None:
        """Have the plan store what was skipped. Call this once it knows which files are gone."""
        skipped = self._plan.report.skipped
        met = {
            path: self._met(found, root)
            for found, root in self._found
            if (path := as_text(found.path)) in skipped or (skipped and is_container(found.path))
            if os.path.lexists(found.path)  # a path that was mistyped is no file
            if not Upload.at(str(found.real_path))  # an upload's own record tells its sender
        }
        looked_at = {as_text(found.real_path) for found, _ in self._found}
        clear_skipped(self._plan, self._walked, looked_at)
        note_skipped(self._plan, met, self._outside, self._settings)

    def _met(self, found: FoundFile | Unreachable, root: Path) -> Met:
        def is_plain() -> bool:
            path = found.path
            if isinstance(found, Unreachable) or path in self._doubtful or not os.access(path, os.R_OK):
                return False
            if is_sidecar(path) or path.name == "lastro.toml":  # these speak of other files
                return False
            return not _sets_access(path, self._settings, None if is_supported(path) else _HEAD)

        folder, name = self._name(found, root)
        return Met(self._paths_to(found, Path(folder, name)), name or found.path.name, is_plain)

    def _is_being_written(self, path: Path, quiet_seconds: float) -> bool:
        """Whether the file or a sidecar has just changed. A copy may keep its mtime, so ctime counts too."""
        try:
            stats = [each.stat() for each in (path, *self._outside.sidecars.of(path))]
        except (OSError, InputError):
            return False  # reading it will report the cause
        moments = (moment for stat in stats for moment in (stat.st_mtime, stat.st_ctime))
        return any(abs(time.time() - moment) < quiet_seconds for moment in moments)

    def _with_owners(self, paths: Iterable[Path]) -> Iterator[Path]:
        """The paths, with each sidecar replaced by the file that it describes."""
        for path in paths:
            yield from (is_sidecar(path) and self._outside.sidecars.owners(path)) or [path]

    def _settle_sidecars(self, sidecars: Iterable[FoundFile], seen: set[str]) -> None:
        for found in sidecars:
            if (location := str(found.real_path)) in self._known and location not in seen:
                seen.add(location)
                self._plan.forget(location, "It is now a sidecar.")
            if not self._outside.sidecars.owners(found.path):
                self._skip(found.path, ORPHAN, unreadable=False)
                warn(f"{found.path}: {ORPHAN}")

    def _settle_unseen(self, seen: set[str], folders: set[Path]) -> None:
        """Drop the stored files that have left the folders which this run walked."""
        for location, row in self._known.items():
            if location in seen:
                continue
            path = Path(row.root, row.name)
            if not folders.isdisjoint([*path.parents, *Path(location).parents]) and is_gone(path, location):
                self._plan.forget(location)
            elif is_newly_restricted(row, self._plan, self._outside):
                warn(f"A rule restricts files in {row.root} that stay public until it is ingested again.")

    def _add_file(self, found: FoundFile, root: Path, asked_for: bool) -> None:
        if not _is_utf8(f"{found.real_path}{found.path}"):
            self._skip(found.path, "Its name is not valid UTF-8. Rename it.")
        elif not asked_for and not is_supported(found.path):
            self._skip(found.path, "Lastro does not read this kind of file.", unreadable=False)
        else:
            self._sync(found, *self._name(found, root))

    def _name(self, found: FoundFile | Unreachable, root: Path) -> tuple[str, str]:
        """A file's root and its name there. It keeps those that the outermost ingested folder gave it."""
        location, name = str(found.real_path), "/".join(found.path.parts[len(root.parts) :])
        if upload := Upload.at(location):
            return str(upload.root), found.real_path.relative_to(upload.root).as_posix()
        known = self._known.get(location)
        if (
            known
            and (known.root, known.name) != (str(root), name)
            and known.name.count("/") >= name.count("/")
        ):
            earlier = Path(known.root, known.name)
            if str(earlier) == location or real_path(earlier) == found.real_path:
                return known.root, known.name
        return str(root), name

    def _sync(self, found: FoundFile, root: str, name: str) -> None:
        """Read a file, unless its stamp shows that nothing which affects its documents has changed."""
        location, groups = str(found.real_path), []
        paths = list(dict.fromkeys(self._paths_to(found, Path(root, name))))
        upload = Upload.at(location)
        known_as = upload.name_of(location) if upload else name
        container = (
            Container(paths, known_as, self._outside, self._settings) if is_container(found.path) else None
        )
        try:
            with tracing(Trace()) as doubts:
                outside = self._outside.of(paths, self._settings)
                stamp = (
                    *state_of(found.stat),
                    READER_VERSION,
                    self._settings.date_order,
                    (self._settings.ocr_languages, self._settings.ocr_pictures)
                    if container or name.lower().endswith(_PICTURED)
                    else None,
                    *([self._outside.stamp_of_rules(paths, self._settings)] if container else []),
                )
                is_drawn = self._settings.page_encoder != "none" and bool(container or has_pages(found.path))
                row = {"location": location, "root": root, "name": name}
                row["stamp"] = repr(stamp + outside.stamp) + WITH_PICTURES * is_drawn
                if (known := self._known.get(location)) and known._asdict() == row:
                    self._plan.keep(location)
                    if container:  # Its stored members are matched, so that their rules do not seem unused.
                        container.rules_for(*self._plan.members_at(location).values())
                    return
                groups = shared_groups(outside.ruled)  # the rules apply even if a sidecar is broken
                beside = outside.read(self._settings)
                groups = shared_groups([*outside.ruled, *beside])
                documents = (
                    container.documents(found.path, outside, beside, self._plan)
                    if container
                    else self._documents(found, outside, beside)
                )
                if upload:
                    documents = upload.confined(
                        documents, lambda member, reason: self._skip(f"{found.path}/{member}", reason)
                    )
                self._plan.replace(location, known_as, documents)
        except InputError as error:
            self._refuse(found.path, location, groups, error, container)
            return
        if any(NOT_DRAWN in doubt for doubt in doubts.warnings):  # so it is tried again at the next run
            row["stamp"] = row["stamp"].removesuffix(WITH_PICTURES)
        if container and not container.is_whole:
            row["stamp"] = ""  # Like a refused file, a refused member is tried and reported at every run.
        if not upload or self._plan.holds(location):  # an upload with no text is not kept
            self._plan.files.append(row)
        # A sender chooses who reads an upload. To hold it back would tell of the restricted original.
        if not upload and outside.merge({}, beside).get("public") is not True:
            self._undecided[location] = found.path
        for doubt in doubts.warnings:
            warn(f"{found.path}: {doubt}")
        if not self._plan.holds(location):
            self._skip(found.path, "The file has no text.", unreadable=False)

    def _paths_to(self, found: FoundFile | Unreachable, named: Path) -> list[Path]:
        """Every path that leads to a file, so that a link cannot escape the rules for another path."""
        typed = [
            alias / found.path.relative_to(real)
            for real, alias in self._aliases
            if found.path.is_relative_to(real)
        ]
        return [found.real_path, *typed, found.path, named]

    def _documents(self, found: FoundFile, outside: Outside, beside: Given) -> Iterator[tuple[str, Document]]:
        for document in self._ahead.documents(found, self._settings) or read_file(found.path, self._settings):
            document.metadata = outside.merge(document.metadata, beside)
            document.metadata.setdefault("path", str(found.real_path))
            yield "", document

    def _refuse(
        self, path: Path, location: str, groups: list[str], error: InputError, container: Container | None
    ) -> None:
        if isinstance(error, AccessError):
            self._doubtful.add(path)
        withdrawn = _to_withdraw(self._plan, location, path, groups, error, self._settings)
        withdrawn += container.too_open(self._plan, location) if container else []
        if withdrawn:
            self._plan.dropped.update(withdrawn)
            self._plan.reasons[location] = WITHDRAWN
            # The stamp is cleared because undoing the rule or sidecar would restore the old one, and the file
            # would then not be read again.
            self._plan.files.append(self._known[location]._asdict() | {"stamp": None})
            self._skip(
                path, f"{error} What it may now restrict was taken out of the index until it is fixed."
            )
        else:
            self._skip(
                path, f"{error} The stored version stays." if self._plan.stored[location] else str(error)
            )


def is_newly_restricted(row: Any, plan: Plan, outside: OutsideMetadata) -> bool:
    """Whether a rule restricts a public document of a stored file that this run does not read."""
    paths, stored = [Path(row.root, row.name), Path(row.location)], plan.stored[row.location]
    members = {""} | set(map(member_in, stored))
    ruled = {member for member in members if outside.restricts([path / member for path in paths])}
    return any(member_in(key) in ruled and not document.restricted for key, document in stored.items())


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where permission is denied)


def is_gone(path: Path, location: str) -> bool:
    """Whether a stored file is certainly gone. One that only cannot be reached today is not."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return not any(parent.is_symlink() and not parent.exists() for parent in path.parents)
    except OSError:
        return False
    return is_folder(path) or str(real_path(path)) != location


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _to_withdraw(
    plan: Plan, location: str, path: Path, groups: Sequence[str], refusal: InputError, settings: Settings
) -> list[int]:
    """The ids of a refused file's stored documents that must stop answering.

    A refused file normally keeps its stored version. It cannot if the edit may have restricted it, since the
    old version would then stay open to people who have just lost access. `groups` are those that the file's
    rules and sidecars now allow, if they set `access`.
    """
    stored = list(plan.stored[location].values())
    if isinstance(refusal, AccessError):
        return [row.id for row in stored]
    if groups:
        records = plan.catalog.records([row.id for row in stored])
        return [
            number
            for number, record in records
            if "access" not in record.metadata or not set(record.metadata["access"]) <= set(groups)
        ]
    public = [row.id for row in stored if not row.restricted]
    return public if public and _sets_access(path, settings) else []


def _sets_access(path: Path, settings: Settings, most: int | None = None) -> bool:
    """Whether the raw bytes of a file that could not be parsed, or the first `most`, seem to set `access`."""
    room = most or int(settings.max_unpacked_megabytes * 1e6)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            while line := stream.readline(min(room, 1 << 24)):
                room -= len(line)
                if mentions_access(line):
                    return True
    except (OSError, EOFError, zlib.error):
        return False  # the refusal has already said that the file cannot be read
    return False
