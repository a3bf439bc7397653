"""SQLite, opened read-only and under an authorizer: read-only alone still allows ATTACH and VACUUM INTO."""

import os
import re
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sqlalchemy import URL, Connection, Engine, QueuePool, create_engine

from ...core.errors import SettingsError, UnavailableError
from ..database import Rows
from .binding import Values
from .catalog import Catalog
from .cells import plain_cell
from .server import Server, driver_of
from .sqlite_catalog import sqlite_catalog

_MAX_VALUE_BYTES = 32_000_000
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer", "readfile", "writefile", "edit"}


class SQLite(Server):
    def __init__(self, url: URL) -> None:
        super().__init__(url)
        location = url.database or ":memory:"
        if location.startswith("file:"):
            location = unquote(re.sub("^file:(//(?=/))?", "", location))
        if location == ":memory:" or "\0" in location:
            raise SettingsError("LASTRO_SQL_URL must name a file, as in sqlite:///shop.db.")
        self._path = Path(os.path.realpath(os.path.expanduser(location)))  # noqa: PTH111 (Path's can raise)
        self.url = URL.create("sqlite", database=str(self._path))
        self.name, self.title = Path(location).name, "SQLite"
        self.advice = (
            "Strings take single quotes and odd names double quotes; = minds case, LIKE ignores it in ASCII, "
            "and there is no ILIKE. Dates are text (use date and strftime), and integer / integer truncates."
        )

    def revision(self) -> str:
        marks = []
        for path in (self._path, Path(f"{self._path}-wal")):
            with suppress(OSError):
                if (status := path.stat()).st_size:  # a reader may leave an empty log behind
                    marks.append(f"{status.st_ino} {status.st_size} {status.st_mtime_ns}")
        return " ".join(marks)

    def version(self, seconds: float) -> str:
        return sqlite3.sqlite_version

    def catalog(self, seconds: float) -> Catalog:
        self.engine.dispose()  # the file may have been replaced since it was opened
        return super().catalog(seconds)

    def _create_engine(self) -> Engine:
        creator = partial(_connect, self._path)
        return create_engine(self.url, creator=creator, poolclass=QueuePool, max_overflow=-1)

    def _reflect(self, connection: Connection) -> Catalog:
        driver = driver_of(connection)
        driver.set_authorizer(None)
        driver.set_progress_handler(None, 0)
        return sqlite_catalog(driver)

    def _restrain(self, connection: Connection, seconds: float, by_index: bool) -> None:
        deadline, driver = time.monotonic() + seconds, driver_of(connection)
        driver.set_authorizer(_authorize)
        driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)

    def _read(self, connection: Connection, sql: str, values: Values, limit: int) -> Rows:
        with closing(driver_of(connection).execute(sql, values)) as cursor:
            rows = [
                [plain_cell(value) for value in row] for _, row in zip(range(limit), cursor, strict=False)
            ]
            return [column[0] for column in cursor.description], rows

    def _cancel(self, driver: Any) -> None:
        driver.interrupt()

    def _explained(self, error: BaseException) -> Any:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_CORRUPT", "SQLITE_IOERR", "SQLITE_NOTADB")):
            return self._unavailable(error)
        return super()._explained(error)

    def _unavailable(self, cause: object) -> UnavailableError:
        reason = cause if os.path.lexists(self._path) else "there is no such file"
        return UnavailableError(
            f"The SQL database {self.name} cannot be read: {reason}. Check LASTRO_SQL_URL."
        )


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.text_factory = partial(bytes.decode, errors="replace")
    connection.execute("PRAGMA query_only = ON")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection


def _authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Opening a virtual table, such as json_each or a text index, asks for a little more than reading."""
    match action:
        case sqlite3.SQLITE_SELECT | sqlite3.SQLITE_RECURSIVE:
            allowed = True
        case sqlite3.SQLITE_READ:
            allowed = not str(first).startswith("sqlite_") or second == "ROWID"
        case sqlite3.SQLITE_FUNCTION:
            allowed = second not in _UNSAFE_FUNCTIONS
        case sqlite3.SQLITE_UPDATE:
            allowed = first == "sqlite_master"
        case sqlite3.SQLITE_PRAGMA:
            allowed = first in ("data_version", "page_size") and second is None
        case _:
            allowed = False
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
