"""The connection to the catalog, and its format version."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect, select
from sqlalchemy.exc import DBAPIError

from ..core import StoreError
from . import tables

Item = TypeVar("Item")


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
        self._checked: int | None = None
        self._checking = threading.Lock()

    def exists(self) -> bool:
        """Whether there is a catalog. Creates nothing, and refuses a format that it cannot read."""
        try:
            inode = self.path.stat().st_ino
        except FileNotFoundError:
            return False
        except NotADirectoryError:
            raise StoreError(f"The home {self.path.parent} is not a folder. Check LASTRO_HOME.") from None
        except OSError as error:
            raise StoreError(f"Cannot open the catalog: {error}. Check LASTRO_HOME.") from None
        with self._checking:
            if inode != self._checked:
                self._engine.dispose()  # the home may have been deleted and made again
                if not self._check_format():
                    return False
                self._checked = inode
        return True

    def create(self) -> None:
        """Make the catalog, or the tables that it lacks. The caller holds the writer's lock."""
        if is_new := not self.exists():
            self._engine.dispose()
        with self.transaction() as connection:
            tables.schema.create_all(connection)
            if is_new:
                connection.execute(tables.format_version.insert().values(version=tables.FORMAT_VERSION))

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """All of a write or none of it; and for reads, one moment of the catalog."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            raise StoreError(
                f"Cannot use the catalog {self.path}: {error.orig}. Check the disk's free space and the "
                "file's permissions. If it is damaged, restore a backup, or delete it and ingest again."
            ) from None

    def rows(self, statement: Any) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(statement).all()

    def _check_format(self) -> bool:
        with self.transaction() as connection:
            if not inspect(connection).has_table(tables.format_version.name):
                return False
            version = connection.execute(select(tables.format_version.c.version)).scalar_one()
        if version > tables.FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format {version}, and this Lastro reads up to format "
                f"{tables.FORMAT_VERSION}. Upgrade Lastro."
            )
        return True


def slices(items: Sequence[Item], size: int = 5000) -> Iterator[Sequence[Item]]:
    """Pieces small enough for one SQL statement or one Chroma call."""
    return (items[start : start + size] for start in range(0, len(items), size))


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    connection.isolation_level = None  # SQLAlchemy begins transactions; the driver would skip some
    connection.execute("PRAGMA journal_mode = WAL")  # readers never wait for the writer
    connection.execute("PRAGMA foreign_keys = ON")
