"""The catalog's default backend: a SQLite file in the home, with lock files beside it."""

import sqlite3
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError, OperationalError

from ...core import StoreError

Item = TypeVar("Item")


class SQLiteFile:
    host = ""  # an embedded catalog has only this machine's files, whatever its hostname is

    def __init__(self, path: Path) -> None:
        self._path, self.name, self.place = path, str(path), str(path)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": 60}, max_overflow=-1
        )
        event.listen(self._engine, "connect", _configure)
        # A read-only connection may not see later writes, so none is reused.
        self._read_only = create_engine("sqlite://", creator=self._connect_read_only, poolclass=NullPool)
        self._locks: dict[str, FileLock] = {}
        self._inode: int | None = None
        self._watcher: sqlite3.Connection | None = None
        self._checking = threading.Lock()

    def has_catalog(self) -> bool:
        with self._checking:
            inode = self._find()
            if inode is None or inode != self._inode:
                if self._watcher:  # if it closed later, it would free the locks of the new file's connections
                    self._watcher.close()
                self._inode = self._watcher = None
                self._engine.dispose()  # the home may have been deleted and made again
                if inode is None or not self.read(lambda connection: inspect(connection).has_table("format")):
                    return False
                self._inode = inode
        return True

    def change_mark(self) -> Hashable | None:
        """A value that differs after any commit, by any process. It is None if SQLite cannot tell."""
        if not self.has_catalog():
            return None
        with self._checking, suppress(sqlite3.Error):
            # SQLite counts the commits of all connections but the one that asks, so this one never writes.
            if self._watcher is None:
                address = f"{self._path.absolute().as_uri()}?mode=rw"
                self._watcher = sqlite3.connect(address, uri=True, check_same_thread=False)
            return self._watcher, self._watcher.execute("PRAGMA data_version").fetchone()

    def read(self, action: Callable[[Connection], Item]) -> Item:
        with self.explained():
            try:
                with self._engine.connect() as connection:
                    return action(connection)
            except OperationalError:
                # Even a read makes SQLite create files beside the catalog, which fails on a full or read-only
                # disk.
                with suppress(DBAPIError), self._read_only.connect() as connection:
                    return action(connection)
                raise

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that goes on seeing the file as it is now, and holds up no writer."""

        def begun(engine: Engine) -> Connection:
            connection = stack.enter_context(engine.connect())
            connection.exec_driver_sql("BEGIN")
            connection.exec_driver_sql("SELECT count(*) FROM sqlite_master")  # the first read fixes the view
            return connection

        with ExitStack() as stack:
            with self.explained():
                try:
                    connection = begun(self._engine)
                except OperationalError:  # as in `read`
                    connection = begun(self._read_only)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    def prepare(self) -> None:
        with self.explained(), closing(self._engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA journal_mode = WAL")  # readers never wait for the writer

    def compact(self) -> bool:
        with self.explained(), closing(self._engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            [(is_busy, _, _)] = cursor.fetchall()
            return not is_busy

    @contextmanager
    def locked(self, name: str, on_wait: Callable[[], object]) -> Iterator[None]:
        lock = self._locks.setdefault(
            name, FileLock(self._path.with_name(f"{name}.lock"), poll_interval=0.01)
        )
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            on_wait()
            held = lock.acquire()
        with held:
            yield

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the driver's errors into a StoreError that says what to check."""
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            raise StoreError(
                f"Cannot use the catalog {self._path}: {getattr(error, 'orig', error)}. "
                "Check the disk's free space and the file's permissions. "
                "If it is damaged, restore a backup, or delete it and ingest again."
            ) from None

    def _connect_read_only(self) -> sqlite3.Connection:
        log = self._path.with_name(f"{self._path.name}-wal")
        option = "readonly_shm" if log.exists() and log.stat().st_size else "immutable"
        return sqlite3.connect(f"{self._path.absolute().as_uri()}?mode=ro&{option}=1", uri=True)

    def _find(self) -> int | None:
        """The file's inode, which changes if the file is replaced, or None if it is missing."""
        try:
            return self._path.stat().st_ino
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise StoreError(f"The home {self._path.parent} is not a folder. Check LASTRO_HOME.") from None
        except OSError as error:
            raise StoreError(f"Cannot open the catalog: {error}. Check LASTRO_HOME.") from None


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # `write` begins transactions; the driver would skip some
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")  # only some builds overwrite what is deleted
