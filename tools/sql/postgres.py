"""PostgreSQL, through a cursor in a read-only transaction."""

import math
from typing import Any

import psycopg
from psycopg.types.string import TextLoader
from sqlalchemy import URL, Connection, Engine

from ...core.errors import LastroError, QueryError
from ...index.storage.deadlines import watched_engine
from ..database import Rows
from .binding import Values
from .catalog import Catalog
from .cells import plain_cell
from .postgres_catalog import STRUCTURE, postgres_catalog
from .server import Server, driver_of

# Python's own types would turn a month into 30 days, and cannot hold 'infinity'.
_AS_TEXT = ("interval", "date", "time", "timetz", "timestamp", "timestamptz")
_DEFAULTS = {"connect_timeout": "5", "application_name": "lastro", "client_encoding": "utf8"}


class Postgres(Server):
    def __init__(self, url: URL) -> None:
        super().__init__(url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query}))
        self.advice = (
            "Names with capitals or spaces need double quotes, and a table outside the default schema needs "
            "its prefix. Use ILIKE to ignore case (cast an enum to text first); integer / integer truncates, "
            "and round(x, 2) needs a numeric."
        )

    @property
    def parameter_style(self) -> str:
        return "numeric_dollar"

    def structure(self, seconds: float) -> str:
        return str(self.fetch(STRUCTURE, (), 1, seconds)[1])

    def _create_engine(self) -> Engine:
        return watched_engine(self.url, math.inf)  # each query has a deadline of its own

    def _reflect(self, connection: Connection) -> Catalog:
        return postgres_catalog(driver_of(connection))

    def _restrain(self, connection: Connection, seconds: float, by_index: bool) -> None:
        driver_of(connection).execute(
            "SET TRANSACTION READ ONLY;"
            f"SET LOCAL statement_timeout = {min(math.ceil(seconds * 1000), 2**31 - 1)};"
            "SET LOCAL standard_conforming_strings = on;"  # as the guard reads strings
            "SET LOCAL DateStyle = ISO;"
            "SET LOCAL cursor_tuple_fraction = 1;" + ("SET LOCAL enable_seqscan = off" if by_index else "")
        )

    def _read(self, connection: Connection, sql: str, values: Values, limit: int) -> Rows:
        """DECLARE takes only a query, and is sent as a prepared statement, which cannot hold a second one."""
        driver = driver_of(connection)
        with psycopg.RawServerCursor(driver, "lastro") as declared, driver.cursor() as reader:
            declared.execute(sql.encode(), values or None)
            for name in _AS_TEXT:
                reader.adapters.register_loader(name, TextLoader)
            rows = [
                [plain_cell(value) for value in row] for row in reader.stream(f"FETCH {limit} FROM lastro")
            ]
            return [column.name for column in declared.description or []], rows

    def _cancel(self, driver: Any) -> None:
        driver.cancel_safe(timeout=1)

    def _explained(self, error: BaseException) -> LastroError:
        if not isinstance(error, psycopg.Error):
            return super()._explained(error)
        is_lost = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
        if is_lost or (error.sqlstate or "").startswith(("08", "57P")):
            return self._unavailable(error)
        message = ". ".join(filter(None, [error.diag.message_primary, error.diag.message_hint]))
        return QueryError(f"The database could not run the query: {message or error}")
