"""What Chroma and tantivy share: each is a folder that follows the catalog and can be rebuilt from it."""

import shutil
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import ClassVar, Self, TypeVar
from weakref import WeakValueDictionary

from filelock import FileLock

from ..core import LastroError, StoreError
from ..core.trace import warn
from .catalog import Catalog
from .database import slices
from .layout import Layout
from .records import Section

Result = TypeVar("Result")

_open: WeakValueDictionary[Path, "Derived"] = WeakValueDictionary()
_opening = threading.Lock()


class Derived(ABC):
    """A mark in the folder holds the generation that it has reached, and a token for that very write.

    Whoever finds the folder behind the catalog brings it up to date, under a lock between processes. The mark
    is removed for the length of a write, so a write that was killed leaves none, and the folder is rebuilt.
    """

    name: ClassVar[str]

    def __init__(self, folder: Path, catalog: Catalog, layout: Layout) -> None:
        self.folder, self.catalog, self.layout = folder, catalog, layout
        self._mark = folder / "generation"
        self._opened_at: str | None = None
        self._threads = threading.Lock()
        self._processes = FileLock(folder.parent.with_suffix(".lock"), poll_interval=0.005)

    @classmethod
    def shared(cls, home: Path, catalog: Catalog, layout: Layout) -> Self:
        """The process's one handle on a folder: a second Chroma client would share the first one's memory."""
        folder = home / cls.name / layout.id
        with _opening:
            found = _open.get(folder)
            if not isinstance(found, cls):
                found = _open[folder] = cls(folder, catalog, layout)
            return found

    def remove_other_layouts(self) -> None:
        with self._threads, self._processes:
            for folder in self.folder.parent.iterdir():
                if folder != self.folder:
                    shutil.rmtree(folder, ignore_errors=True)

    def catch_up(self, generation: int) -> None:
        self._use(generation, lambda: None)

    def _use(self, generation: int, action: Callable[[], Result]) -> Result:
        """Run `action` on the open folder, at `generation` or later."""
        with self._threads, self._processes:
            try:
                self._advance(generation)
                return action()
            except LastroError:
                raise
            except Exception as error:  # neither library has a type for "damaged"
                warn(f"The {self.name} index was unusable ({error}), so it is rebuilt from the catalog.")
            try:
                self._mark.unlink(missing_ok=True)
                self._advance(generation)
                return action()
            except Exception as error:
                raise StoreError(
                    f"Cannot use {self.folder}: {error}. Check the disk's free space and the folder's permissions."
                ) from None

    def _advance(self, generation: int) -> None:
        mark = self._mark.read_text("ascii") if self._mark.exists() else None
        if mark is None or mark != self._opened_at:
            # An embedded client does not see another process's writes, and its next write would lose them.
            self._opened_at = None
            self._close()
            if mark is None:
                shutil.rmtree(self.folder, ignore_errors=True)
                self.folder.mkdir(parents=True)
            self._connect(create=mark is None)
            self._opened_at = mark
        reached = int(mark.split()[0]) if mark else 0
        if mark is None or reached < generation:
            added, dropped = self.catalog.changes(reached, generation)
            self._mark.unlink(missing_ok=True)
            self._apply(self._batches(added), dropped)
            self._opened_at = f"{generation} {uuid.uuid4().hex}"
            self._mark.write_text(self._opened_at, "ascii")

    def _batches(self, document_ids: Sequence[int]) -> Iterator[list[Section]]:
        return (self.catalog.sections(self.layout, some) for some in slices(document_ids, 200))

    @abstractmethod
    def _connect(self, create: bool) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _apply(self, added: Iterable[list[Section]], dropped: Sequence[int]) -> None: ...
