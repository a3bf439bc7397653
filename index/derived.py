"""What Chroma and tantivy share: each is a folder that follows the catalog and can be rebuilt from it."""

import shutil
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple, Self, TypeVar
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


class DamageError(Exception):
    """A library failed on its folder. Neither has a type of its own for that."""


class Mark(NamedTuple):
    """What a folder holds after a write."""

    generation: int
    token: str  # of that very write
    version: int


class Derived(ABC):
    """Whoever finds the folder behind the catalog brings it up to date, under a lock between processes.

    Its mark is removed for the length of a write, so a write that was killed leaves none, and it is rebuilt.
    """

    name: ClassVar[str]
    version: ClassVar[int]  # raise it when the same catalog gives other entries, so that folders are rebuilt

    def __init__(self, folder: Path, catalog: Catalog, layout: Layout) -> None:
        self.folder, self.catalog, self.layout = folder, catalog, layout
        self._mark = folder / "generation"
        self._opened_at: Mark | None = None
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
        with self._locked():
            for folder in self.folder.parent.iterdir():
                if folder != self.folder:
                    shutil.rmtree(folder, ignore_errors=True)

    def catch_up(self, generation: int) -> None:
        self._use(generation, lambda: None)

    def _use(self, generation: int, action: Callable[[], Result]) -> Result:
        """Run `action` on the open folder, at `generation` or later."""
        with self._locked():
            try:
                return self._attempt(generation, action)
            except DamageError as error:
                warn(f"The {self.name} index was unusable ({error}), so it is rebuilt from the catalog.")
            self._mark.unlink(missing_ok=True)
            return self._attempt(generation, action)

    def _attempt(self, generation: int, action: Callable[[], Result]) -> Result:
        with _as_damage():
            self._advance(generation)
        try:
            with _as_damage():
                return action()
        except DamageError as error:
            with _as_damage():
                self._check()
            # The folder is sound, so a rebuild would mend nothing and would be repeated at each question.
            raise StoreError(f"The {self.name} index refused this search: {error}") from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._threads, self._processes:
                yield
        except (DamageError, OSError) as error:
            raise StoreError(
                f"Cannot use {self.folder}: {error}. "
                "Check the disk's free space and the folder's permissions."
            ) from None

    def _advance(self, generation: int) -> None:
        mark = self._read_mark(generation)
        if mark is None or mark != self._opened_at:
            self._reopen(mark)
        if mark is None or mark.generation < generation:
            added, dropped = self.catalog.changes(mark.generation if mark else 0, generation)
            self._mark.unlink(missing_ok=True)
            self._apply((self.catalog.sections(self.layout, some) for some in slices(added, 200)), dropped)
            self._opened_at = Mark(generation, uuid.uuid4().hex, self.version)
            self._mark.write_text(" ".join(map(str, self._opened_at)), "ascii")

    def _read_mark(self, generation: int) -> Mark | None:
        """None if the folder has to be built."""
        parts = self._mark.read_text("ascii").split() if self._mark.exists() else []
        if parts[2:] != [str(self.version)]:
            return None
        mark = Mark(int(parts[0]), parts[1], self.version)
        # A folder that is ahead of the catalog was left by a later one than the backup now in its place.
        return None if mark.generation > generation and mark.generation > self.catalog.generation() else mark

    def _reopen(self, mark: Mark | None) -> None:
        # An embedded client does not see another process's writes, and its next write would lose them.
        self._opened_at = None
        self._close()
        self.catalog.database.exists()  # reconnects, if the catalog was replaced along with this folder
        if mark is None:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
        self._connect(create=mark is None)
        if mark:
            self._check()
        self._opened_at = mark

    @abstractmethod
    def _connect(self, create: bool) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...

    @abstractmethod
    def _check(self) -> None:
        """Raise if the open folder is damaged."""

    @abstractmethod
    def _apply(self, added: Iterable[list[Section]], dropped: Sequence[int]) -> None: ...


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (LastroError, MemoryError):
        raise
    except BaseException as error:
        # Both libraries are written in Rust, whose panics are no Exception and cannot be imported.
        if isinstance(error, Exception) or type(error).__name__ == "PanicException":
            raise DamageError(str(error) or type(error).__name__) from error
        raise
