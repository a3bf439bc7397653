"""The catalog's database, in SQLite or PostgreSQL: creating it, upgrading it, and locking it to write."""

import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ARRAY, Connection, any_, literal, select
from sqlalchemy.exc import DBAPIError

from ...core import StoreError
from ...core.progress import announce
from ...core.settings import make_home
from ..model import digest_of
from . import tables
from .postgres import Postgres
from .sqlite import SQLiteFile

Item = TypeVar("Item")

_VERSION = select(tables.format_version.c.version)


class _Taken(Exception):
    """Another holds the lock."""


class Database:
    """PostgreSQL at `url` if one is given, or else SQLite at `path`.

    The home is `path`'s folder either way.
    """

    def __init__(self, path: Path, url: str | None = None) -> None:
        self._home, self._backend = path.parent, Postgres(url) if url else SQLiteFile(path)
        self.host = self._backend.host  # this machine's name, if the catalog is shared
        self._answers: dict[Any, tuple[Hashable, Sequence[Any]]] = {}  # by statement, each with its mark

    def exists(self) -> bool:
        """Whether there is a catalog.

        This creates none, but upgrades an old format and refuses a newer one.
        """
        version = self._version()
        if version is not None and version < tables.FORMAT_VERSION:
            with self._as_writer():
                self._migrate()
        return version is not None

    def identity(self) -> str:
        """An id that differs between catalogs, even between one and its copy under another name."""
        [(token,)] = self.rows(select(tables.format_version.c.catalog))
        return digest_of(f"{token} {self._backend.place}")[:12]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock, and create the catalog if there is none. A second writer waits here."""
        with self._as_writer():
            is_new = not self.exists()
            self._backend.prepare()
            if is_new:
                with self.transaction() as connection:
                    # This fails on a table of the same name, rather than use one that another program made.
                    tables.schema.create_all(connection, checkfirst=False)
                    row = {"version": tables.FORMAT_VERSION, "catalog": uuid.uuid4().hex}
                    connection.execute(tables.format_version.insert(), row)
            yield

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A transaction for a caller that holds one of the locks. It waits for any other to end."""
        with self._turn(), self._backend.explained(), self._backend.write() as connection:
            yield connection

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A connection for a long read of a catalog that exists. It does not see later writes."""
        return self._backend.snapshot()

    def compact(self) -> bool:
        """Erase deleted rows from a SQLite catalog's files. Returns False if a reader prevented it."""
        with self._turn():
            return not isinstance(self._backend, SQLiteFile) or self._backend.compact()

    def rows(self, statement: Any, **values: Any) -> Sequence[Any]:
        return self._backend.read(lambda connection: connection.execute(statement, values).all())

    def current_rows(self, statement: Any) -> Sequence[Any]:
        """For a statement that each step of a question runs. It gives no rows if there is no catalog.

        SQLite's answer is kept until anyone writes.
        """
        mark = self._backend.change_mark() if isinstance(self._backend, SQLiteFile) else None
        answered_at, rows = self._answers.get(statement, (None, ()))
        if mark is None or mark != answered_at:
            rows = self.rows(statement) if self.exists() else ()
            self._answers[statement] = mark, rows
        return rows

    def is_among(self, column: Any, values: Sequence[Any]) -> Any:
        """The condition `column IN values`. PostgreSQL's driver sends one array faster than its items."""
        if isinstance(self._backend, SQLiteFile):
            return column.in_(values)
        return column == any_(literal(list(values), ARRAY(column.type)))

    @contextmanager
    def locked(self, name: str, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Hold a lock among all who use this catalog. It is released if its holder dies."""
        try:
            make_home(self._home)
            with self._backend.locked(name, on_wait):
                yield
        except OSError as error:
            raise StoreError(
                f"Cannot write in {self._home}: {error.strerror or error}. "
                "Free some space, or choose another LASTRO_HOME."
            ) from None

    @contextmanager
    def claimed(self, name: str, *, wait: bool = False) -> Iterator[bool]:
        """Hold a lock if it is free, or with `wait` once it is. Gives whether it is held."""

        def give_up() -> None:
            if not wait:
                raise _Taken

        with ExitStack() as stack:
            is_held = False
            with suppress(_Taken):
                stack.enter_context(self.locked(name, give_up))
                is_held = True
            yield is_held

    def _turn(self) -> AbstractContextManager[None]:
        """Writes to SQLite take turns on this lock, since its own gives up before a large sweep has ended."""
        return self.locked("transaction") if isinstance(self._backend, SQLiteFile) else nullcontext()

    def _as_writer(self) -> AbstractContextManager[None]:
        where = "on this catalog" if self.host else "in this home"
        message = f"Another ingestion is running {where}. Waiting for it to end."
        return self.locked("writer", lambda: announce(message))

    def _version(self) -> int | None:
        """The catalog's format. It is read each time, since a newer Lastro may upgrade it meanwhile."""
        if not self._backend.has_catalog():
            return None
        [(version,)] = self.rows(_VERSION)
        if version > tables.FORMAT_VERSION:
            raise StoreError(
                f"{self._backend.name} has format {version}, and this Lastro reads up to format "
                f"{tables.FORMAT_VERSION}. Upgrade Lastro."
            )
        return version

    def _migrate(self) -> None:
        # The version is read again: whoever held the lock before may have done the work.
        while (version := self._version()) is not None and version < tables.FORMAT_VERSION:
            announce(f"Upgrading the catalog to format {version + 1}.")
            try:
                with self._backend.write() as connection:
                    tables.MIGRATIONS[version + 1](connection)
                    connection.execute(tables.format_version.update().values(version=version + 1))
            except DBAPIError as error:
                raise StoreError(
                    f"Cannot upgrade {self._backend.name} to format {version + 1}: {error.orig}. It is still "
                    f"whole, in format {version}. Check the disk's free space, and the right to write there."
                ) from None


def slices(items: Sequence[Item], size: int = 5000) -> Iterator[Sequence[Item]]:
    """Split items into groups that are small enough for one SQL statement or one Chroma call."""
    return (items[start : start + size] for start in range(0, len(items), size))


def batches(items: Iterable[Item], size_of: Callable[[Item], int], size: int) -> Iterator[list[Item]]:
    """Group items, closing each group with the item that brings its total to `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
