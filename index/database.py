"""The connection to the catalog, its format version, and the lock that its one writer holds."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, NullPool, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError, OperationalError

from ..core import StoreError
from ..core.home import make_home
from ..core.progress import announce
from . import migrations, tables

Item = TypeVar("Item")

_VERSION = select(tables.format_version.c.version)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 60},
            max_overflow=-1,
            json_serializer=partial(json.dumps, ensure_ascii=False),
        )
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        # Its connections may be blind to later writes, so none is kept.
        self._read_only = create_engine("sqlite://", creator=self._connect_read_only, poolclass=NullPool)
        self._writer = FileLock(path.with_name("writer.lock"))
        self._inode: int | None = None
        self._checking = threading.Lock()

    def exists(self) -> bool:
        """Whether there is a catalog. Creates nothing, migrates an older format and refuses a newer one."""
        version = self._version()
        if version is not None and version < tables.FORMAT_VERSION:
            with self._locked():
                self._migrate()
        return version is not None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the one writer, of a catalog that is made if there is none. A second writer waits here."""
        with self._locked():
            is_new = not self.exists()
            with self._explained(), closing(self._engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA journal_mode = WAL")  # readers never wait for the writer
            if is_new:
                with self.transaction() as connection:
                    tables.schema.create_all(connection)
                    connection.execute(tables.format_version.insert().values(version=tables.FORMAT_VERSION))
            yield

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All of a write or none of it."""
        with self._explained(), self._engine.begin() as connection:
            yield connection

    def rows(self, statement: Any) -> Sequence[Any]:
        return self._read(lambda connection: connection.execute(statement).all())

    def _read(self, action: Callable[[Connection], Item]) -> Item:
        with self._explained():
            try:
                with self._engine.begin() as connection:
                    return action(connection)
            except OperationalError:
                # Even to read, SQLite makes files beside the catalog, which a full or read-only disk refuses.
                with suppress(DBAPIError), self._read_only.connect() as connection:
                    return action(connection)
                raise

    def _connect_read_only(self) -> sqlite3.Connection:
        log = self.path.with_name(f"{self.path.name}-wal")
        option = "readonly_shm" if log.exists() and log.stat().st_size else "immutable"
        return sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro&{option}=1", uri=True)

    def _version(self) -> int | None:
        """Read each time, since a newer Lastro may migrate the catalog under a running one."""
        with self._checking:
            inode = self._find()
            if inode is None or inode != self._inode:
                self._inode = None
                self._engine.dispose()  # the home may have been deleted and made again
                if inode is None or not self._read(
                    lambda connection: inspect(connection).has_table("format")
                ):
                    return None
                self._inode = inode
        [(version,)] = self.rows(_VERSION)
        if version > tables.FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, and this Lastro reads up to format "
                f"{tables.FORMAT_VERSION}. Upgrade Lastro."
            )
        return version

    def _find(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise StoreError(f"The home {self.path.parent} is not a folder. Check LASTRO_HOME.") from None
        except OSError as error:
            raise StoreError(f"Cannot open the catalog: {error}. Check LASTRO_HOME.") from None

    def _migrate(self) -> None:
        # The version is read again: whoever held the lock before may have done the work.
        while (version := self._version()) is not None and version < tables.FORMAT_VERSION:
            announce(f"Upgrading the catalog to format {version + 1}.")
            try:
                with self._engine.begin() as connection:
                    migrations.STEPS[version + 1](connection)
                    connection.execute(tables.format_version.update().values(version=version + 1))
            except DBAPIError as error:
                raise StoreError(
                    f"Cannot upgrade {self.path} to format {version + 1}: {error.orig}. It is still whole, "
                    f"in format {version}. Check the disk's free space and the file's permissions."
                ) from None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        home = self.path.parent
        try:
            make_home(home)
            try:
                held = self._writer.acquire(timeout=0)
            except Timeout:
                announce("Another ingestion is running in this home. Waiting for it to end.")
                held = self._writer.acquire()
            with held:
                yield
        except OSError as error:
            raise StoreError(
                f"Cannot write in {home}: {error.strerror or error}. "
                "Free some space, or choose another LASTRO_HOME."
            ) from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot use the catalog {self.path}: {getattr(error, 'orig', error)}. "
                "Check the disk's free space and the file's permissions. "
                "If it is damaged, restore a backup, or delete it and ingest again."
            ) from None


def slices(items: Sequence[Item], size: int = 5000) -> Iterator[Sequence[Item]]:
    """Pieces small enough for one SQL statement or one Chroma call."""
    return (items[start : start + size] for start in range(0, len(items), size))


def batches(items: Iterable[Item], size_of: Callable[[Item], int], size: int) -> Iterator[list[Item]]:
    """Each ends with the item that brings it to `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # SQLAlchemy begins transactions; the driver would skip some
    connection.execute("PRAGMA foreign_keys = ON")
