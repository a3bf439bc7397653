"""Read the slow files before the writer's lock is taken, so that several machines can read at once.

This decides nothing. The plan is still made under the lock, from the catalog, the rules and the files as they
are by then. It is only spared reading a file that has not changed since it was read here.
"""

import os
import pickle
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from langchain_core.documents import Document

from ...core import InputError, Settings
from ...core.progress import progress_bar
from ...core.settings import make_home
from ...core.trace import Trace, tracing, warn
from ..metadata.sidecars import is_sidecar
from ..readers.formats import is_converted, read_file
from .folders import FoundFile, find_files


class _Reading(NamedTuple):
    documents: list[Document]
    warnings: list[str]
    error: InputError | None

    def replay(self) -> Iterator[Document]:
        for message in self.warnings:
            warn(message)
        if self.error:
            raise self.error
        yield from self.documents


class ReadAhead:
    """Holds what was read in a temporary file, so that memory does not grow with the corpus."""

    def __init__(self) -> None:
        self._spool: IO[bytes] | None = None
        self._offsets: dict[Hashable, int] = {}

    def read(
        self, paths: Iterable[Path], known: Mapping[str, Any], settings: Settings, quiet_seconds: float
    ) -> None:
        """Read the files under these paths that `known`, the catalog's rows, does not show as stored."""
        due = {
            found.real_path: found
            for path in paths
            for found in find_files(path, ignore=settings.home)
            if isinstance(found, FoundFile) and is_converted(found.path) and not is_sidecar(found.path)
            if not _is_stored(found, known) and abs(time.time() - found.stat.st_ctime) >= quiet_seconds
        }
        if not due:
            return
        try:
            make_home(settings.home)
            self._spool = TemporaryFile(dir=settings.home)  # noqa: SIM115
            with progress_bar("Reading", len(due), " files") as bar:
                for found in due.values():
                    self._offsets[_key(found, settings)] = self._spool.tell()
                    pickle.dump(_read(found.path, settings), self._spool)
                    bar.update()
            self._spool.flush()
        except OSError:  # The home is full or read-only. If it still is under the lock, that is reported.
            self.close()

    def documents(self, found: FoundFile, settings: Settings) -> Iterator[Document] | None:
        """What `read_file` gave for this file, or None if it was not read as it is now."""
        if self._spool is None or (offset := self._offsets.get(_key(found, settings))) is None:
            return None
        self._spool.seek(offset)
        return pickle.load(self._spool).replay()

    def close(self) -> None:
        if spool := self._spool:
            self._spool = None
            with suppress(OSError):  # it is closed even if its last bytes cannot be written
                spool.close()


def state_of(stat: os.stat_result) -> tuple[int, int, int]:
    """What changes when a file does. Its stamp in the catalog starts with this."""
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def _is_stored(found: FoundFile, known: Mapping[str, Any]) -> bool:
    row = known.get(str(found.real_path))
    return bool(row and row.stamp and row.stamp.startswith(repr(state_of(found.stat)).rstrip(")")))


def _key(found: FoundFile, settings: Settings) -> Hashable:
    # The name picks the reader, and a reindex may change the page encoder meanwhile.
    return found.real_path, found.path.name, state_of(found.stat), settings.page_encoder


def _read(path: Path, settings: Settings) -> _Reading:
    with tracing(Trace()) as trace:
        try:
            return _Reading(list(read_file(path, settings)), trace.warnings, None)
        except InputError as error:
            return _Reading([], trace.warnings, error)
