"""Plan an ingestion from files and folders: which to read again, and which are gone."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ..core import InputError, Settings
from ..core.progress import progress_bar
from ..core.trace import Trace, tracing, warn
from .plan import Plan
from .readers import FoundFile, Unreachable, find_files, is_supported, read_file
from .withdrawal import in_doubt

READER_VERSION = 1  # raise it when a reader gives other text or fields, so that files are read again


class FileSync:
    def __init__(self, plan: Plan, known: Mapping[str, Any], settings: Settings) -> None:
        self._plan, self._known, self._settings = plan, known, settings

    def add(self, paths: Iterable[Path]) -> None:
        paths = set(paths)
        folders = {real_path(path) for path in paths if is_folder(path)}
        files = {real_path(path.parent) / path.name for path in paths if not is_folder(path)}
        seen: set[str] = set()
        with progress_bar("Reading", None, " files") as bar:
            # Outer folders first: they name the files that an inner one would reach again.
            for path in sorted(folders | files):
                for found in find_files(path, ignore=self._settings.home):
                    if isinstance(found, Unreachable):
                        self._skip(found.path, found.reason)
                    elif str(found.real_path) not in seen:
                        seen.add(str(found.real_path))
                        root = path if path in folders else path.parent
                        self._add_file(found, root, asked_for=found.path in files)
                    bar.update()
        for location, row in self._known.items():
            if location not in seen and _is_gone(Path(row.root, row.name), location, folders):
                self._plan.forget(location)

    def _add_file(self, found: FoundFile, root: Path, asked_for: bool) -> None:
        if not _is_utf8(f"{found.real_path}{found.path}"):
            self._skip(found.path, "Its name is not valid UTF-8. Rename it.")
        elif not asked_for and not is_supported(found.path):
            self._skip(found.path, "Lastro does not read this kind of file.", unreadable=False)
        else:
            row = self._describe(found, root)
            known = self._known.get(row["location"])
            if known and known._asdict() == row:
                self._plan.report.unchanged += len(self._plan.stored[row["location"]])
            else:
                self._read(found.path, row)

    def _describe(self, found: FoundFile, root: Path) -> dict[str, str]:
        """The file's row in the catalog. It keeps the name that the outermost ingested folder gave it."""
        location, name, stat = str(found.real_path), found.path.relative_to(root).as_posix(), found.stat
        known = self._known.get(location)
        if known and known.name.count("/") >= name.count("/"):
            earlier = Path(known.root, known.name)
            if str(earlier) == location or real_path(earlier) == found.real_path:
                root, name = Path(known.root), known.name
        stamp = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, READER_VERSION, self._settings.date_order)
        return {"location": location, "root": str(root), "name": name, "stamp": repr(stamp)}

    def _read(self, path: Path, row: dict[str, str]) -> None:
        location = row["location"]
        try:
            with tracing(Trace()) as doubts:
                self._plan.replace(location, row["name"], self._documents(path, location))
        except InputError as error:
            self._refuse(path, location, error)
            return
        self._plan.files.append(row)
        for doubt in doubts.warnings:
            warn(f"{path}: {doubt}")
        if not self._plan.holds(location):
            self._skip(path, "The file has no text.", unreadable=False)

    def _documents(self, path: Path, location: str) -> Iterator[Document]:
        for document in read_file(path, self._settings):
            document.metadata.setdefault("path", location)
            yield document

    def _refuse(self, path: Path, location: str, error: InputError) -> None:
        stored = list(self._plan.stored[location].values())
        if withdrawn := in_doubt(stored, path, error, self._settings):
            self._plan.dropped.update(withdrawn)
            self._skip(
                path, f"{error} What it may now restrict was taken out of the index until it is fixed."
            )
        else:
            self._skip(path, f"{error} The stored version stays." if stored else str(error))

    def _skip(self, path: Path, reason: str, *, unreadable: bool = True) -> None:
        shown = str(path).encode(errors="replace").decode()
        self._plan.report.skipped[shown] = reason
        if unreadable:
            self._plan.report.unreadable.append(shown)


def real_path(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def is_folder(path: Path | str) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises where permission is denied)


def _is_gone(path: Path, location: str, folders: set[Path]) -> bool:
    """Whether a stored file belongs to one of the synced folders and is surely no longer there."""
    if folders.isdisjoint([*path.parents, *Path(location).parents]):
        return False
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return not any(parent.is_symlink() and not parent.exists() for parent in path.parents)
    except OSError:
        return False
    return is_folder(path) or str(real_path(path)) != location


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
