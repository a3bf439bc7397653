"""Any database that SQLAlchemy reaches: a transaction that is always rolled back, under a deadline."""

import json
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine
from sqlalchemy.exc import ArgumentError

from ...core.errors import LastroError, QueryError, SettingsError, UnavailableError
from ...core.plain_json import plain
from ...core.trace import raise_if_stopped
from ..database import Rows, too_slow
from .catalog import Catalog, reflected
from .statement import Values

# Make a cell plain JSON, of bounded size.


MAX_CELL = 10_000
_CUT = "… [cut]"


def plain_cell(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        value = value[:MAX_CELL]
    value = plain(value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    return text[:MAX_CELL] + _CUT if isinstance(text, str) and len(text) > MAX_CELL else value


def was_shortened(value: Any) -> bool:
    return isinstance(value, str) and len(value) > MAX_CELL


T = TypeVar("T")

_CATALOG_SECONDS = 60
_GRAMMARS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "cockroachdb": "postgres"}
_ADVICE = {
    "mysql": "Quote odd names with backticks, and join text with CONCAT.",
    "tsql": "Quote odd names with square brackets, and use TOP instead of LIMIT.",
    "oracle": "Use FETCH FIRST n ROWS ONLY instead of LIMIT, and no AS before a table's alias.",
}
_TITLES = {"mysql": "MySQL", "mariadb": "MariaDB", "mssql": "SQL Server", "postgresql": "PostgreSQL"}


class Server:
    def __init__(self, url: URL) -> None:
        kind = url.get_backend_name()
        self.url = url
        self.name = url.database or kind
        self.grammar = _GRAMMARS.get(kind, kind)
        self.title = _TITLES.get(kind, kind.title())
        self.advice = _ADVICE.get(self.grammar, "")

    @cached_property
    def engine(self) -> Engine:
        try:
            engine = self._create_engine()
        except (ImportError, ArgumentError, TypeError, ValueError) as error:
            problem = self._without_password(error)
        else:
            weakref.finalize(self, engine.dispose)
            return engine
        raise SettingsError(f"LASTRO_SQL_URL cannot be used ({problem}). Check it, and install its driver.")

    @property
    def parameter_style(self) -> str:
        return self.engine.dialect.paramstyle

    def quote(self, name: str) -> str:
        preparer = self.engine.dialect.identifier_preparer
        quoted = preparer.quote(name)
        return quoted.replace("%%", "%") if "format" in self.engine.dialect.paramstyle else quoted

    def revision(self) -> str:
        return ""

    def structure(self, seconds: float) -> str:
        """Something that changes with the tables and views, so that a new secret is hidden at once."""
        return self.revision()

    def version(self, seconds: float) -> str:
        if not getattr(self.engine.dialect, "server_version_info", None):
            self._within(seconds, lambda _: None)
        return ".".join(map(str, (self.engine.dialect.server_version_info or ())[:2]))

    def catalog(self, seconds: float) -> Catalog:
        return self._within(max(seconds, _CATALOG_SECONDS), self._reflect, to_connect=seconds)

    def fetch(self, sql: str, values: Values, limit: int, seconds: float, *, by_index: bool = False) -> Rows:
        """The second line of defence: it assumes nothing of `sql`."""

        def work(connection: Connection) -> Rows:
            self._restrain(connection, seconds, by_index)
            return self._read(connection, sql, values, limit)

        return self._within(seconds, work)

    def _create_engine(self) -> Engine:
        return create_engine(self.url, pool_pre_ping=True)

    def _reflect(self, connection: Connection) -> Catalog:
        return reflected(connection)

    def _restrain(self, connection: Connection, seconds: float, by_index: bool) -> None:
        if self.grammar == "mysql":
            is_mariadb = getattr(connection.dialect, "is_mariadb", False)
            limit = f"statement_time = {seconds}" if is_mariadb else f"execution_time = {seconds * 1000:.0f}"
            connection.exec_driver_sql(f"SET SESSION max_{limit}")
        if self.grammar in ("mysql", "oracle"):
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")

    def _read(self, connection: Connection, sql: str, values: Values, limit: int) -> Rows:
        connection.execution_options(stream_results=True, no_parameters=not values)
        with closing(connection.exec_driver_sql(sql, values or None)) as result:
            return list(result.keys()), [
                [plain_cell(value) for value in row] for row in result.fetchmany(limit)
            ]

    def _cancel(self, driver: Any) -> None:
        driver.cancel()

    def _explained(self, error: BaseException) -> LastroError:
        cause = getattr(error, "orig", None) or error
        if getattr(error, "connection_invalidated", False):
            return self._unavailable(cause)
        return QueryError(f"The database could not run the query: {cause}")

    def _unavailable(self, cause: object) -> UnavailableError:
        return UnavailableError(
            f"The SQL database {self.name} cannot be reached: {self._without_password(cause)}. "
            "Check that it is running, and LASTRO_SQL_URL."
        )

    def _without_password(self, cause: object) -> str:
        text = str(cause)
        options = self.url.normalized_query
        secrets = [
            v for key in options for v in options[key] if "pass" in key.lower() or "pwd" in key.lower()
        ]
        for secret in filter(None, [self.url.password, *secrets]):
            text = text.replace(secret, "***")
        return text.strip().partition("\n")[0].rstrip(".")

    def _within(self, seconds: float, work: Callable[[Connection], T], to_connect: float | None = None) -> T:
        """Work in another thread, so that neither a driver nor a silent network can hold the caller."""
        raise_if_stopped()
        engine, started = self.engine, time.monotonic()
        outcome: Future[T] = Future()
        connected, abandoned, lock = threading.Event(), threading.Event(), threading.Lock()
        in_use: list[Any] = []

        def attempt() -> None:
            try:
                with engine.connect() as connection:  # leaving it rolls back
                    in_use.append(driver_of(connection))
                    connected.set()
                    try:
                        if abandoned.is_set():
                            return
                        found = work(connection)
                    except Exception as error:
                        outcome.set_exception(self._explained(error))
                        connection.invalidate()
                        return
                    finally:
                        with lock:  # never cancel the next user's query
                            in_use.clear()
                outcome.set_result(found)
            except Exception as error:  # not chained, since a driver's error may quote the address
                if not outcome.done():
                    outcome.set_exception(self._unavailable(getattr(error, "orig", None) or error))

        threading.Thread(target=attempt, name="lastro-sql", daemon=True).start()
        try:
            while not wait([outcome], timeout=0.05).done:
                raise_if_stopped()
                waited = time.monotonic() - started
                if not connected.is_set() and waited > (to_connect or seconds):
                    raise self._unavailable("it did not answer in time")
                if waited > seconds:
                    break
            else:
                if not (
                    isinstance(outcome.exception(), QueryError) and time.monotonic() - started >= seconds
                ):
                    return outcome.result()
        finally:
            abandoned.set()
            with lock, suppress(Exception):  # not every driver can cancel
                for driver in in_use if not outcome.done() else ():
                    self._cancel(driver)
        raise too_slow(seconds)


def driver_of(connection: Connection) -> Any:
    return connection.connection.driver_connection
