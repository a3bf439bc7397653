"""A SQL database that can only be read."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError
from sqlglot import Dialect

from ...core import Settings
from ...core.errors import SettingsError, UnavailableError
from ...core.trace import warn
from ..database import Database, Result
from ..schema import Link, Schema, Turnstile, Value
from .catalog import Relation
from .confinement import Confinement, UnknownNameError
from .guard import guarded
from .hiding import restricted
from .sampling import looked_up, sampled
from .server import MAX_CELL, Server, was_shortened
from .sqlite import SQLite, with_strict_names
from .statement import bound, written

# From a URL to the kind of server that it names. No message repeats the URL, which may hold a password.


_EXAMPLES = "such as sqlite:///shop.db or postgresql://reader:password@host/shop"


def server_at(address: str | None) -> Server:
    if not address:
        raise SettingsError(f"No SQL database is set. Set LASTRO_SQL_URL to a URL {_EXAMPLES}.")
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(address.strip())
    if url is None:
        raise SettingsError(f"LASTRO_SQL_URL must be a URL {_EXAMPLES}.")
    if url.get_backend_name() == "sqlite":
        return SQLite(url)
    if url.password and address.split(":", 2)[2].count("@") > 1:  # part of it would pass for the host
        raise SettingsError("In LASTRO_SQL_URL, write each @ of the password or the options as %40.")
    if url.get_backend_name() in ("postgresql", "postgres"):
        from .postgres import Postgres

        return Postgres(url)
    return Server(url)


class SQLDatabase(Database):
    source = "sql"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._server = server_at(settings.sql_url)
        self.name = self._server.name
        if Dialect.get(self._server.grammar) is None:
            raise SettingsError(
                f"LASTRO_SQL_URL names {self._server.grammar}, whose queries Lastro cannot guard. "
                "Use SQLite, PostgreSQL, or another database that sqlglot can parse."
            )
        self._grammar = Dialect.get_or_raise(self._server.grammar)
        self._turnstile = Turnstile()
        self._known: tuple[Confinement, str, float] | None = None

    @property
    def dialect(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        title = self._server.title
        with suppress(UnavailableError):  # the query that follows will report it
            title += f" {self._server.version(self.settings.query_timeout)}"
        return f"{title}. Write a parameter as :name, and a list as IN :name. {self._server.advice}".strip()

    def run(self, query: str, parameters: Mapping[str, Any] | None = None) -> Result:
        pieces, tree = guarded(query, self._grammar)
        asked, asked_at = written(pieces), time.monotonic()
        try:
            pieces = self._confinement().confined(pieces, tree)
        except UnknownNameError:  # it may have been created a moment ago
            pieces = self._confinement(read_after=asked_at).confined(pieces, tree)
        sql, values = bound(pieces, parameters or {}, self._grammar, self._server.parameter_style)
        if self._grammar == "sqlite" and (strict := with_strict_names(pieces, tree)) != pieces:
            # Only compiled, since the result's columns are named as the query spells them.
            checked, _ = bound(strict, parameters or {}, self._grammar, self._server.parameter_style)
            self._server.fetch(f"EXPLAIN {checked}", values, 1, self.settings.query_timeout)
        cap = self.settings.max_rows
        columns, rows = self._server.fetch(sql, values, cap + 1, self.settings.query_timeout)
        if any(was_shortened(value) for row in rows[:cap] for value in row):
            warn(f"Values longer than {MAX_CELL:,} characters were cut.")
        return Result(query=asked, columns=columns, rows=rows[:cap], truncated=len(rows) > cap)

    def parameters_in(self, query: str) -> set[str]:
        pieces, _ = guarded(query, self._grammar)
        return {piece.parameter for piece in pieces if piece.parameter}

    def quote(self, name: str) -> str:
        return self._server.quote(name)

    def find_values(self, phrases: Sequence[str]) -> list[Value]:
        partial = {table.name for table in self.schema().tables if not table.is_whole}
        if not partial or not phrases:
            return []
        relations = [relation for relation in self._confinement().catalog.visible if relation.name in partial]
        return looked_up(phrases, relations, self._server, self.settings.query_timeout)

    def read_schema(self) -> Schema:
        visible = self._confinement(read_after=time.monotonic()).catalog.visible
        return Schema(tables=tuple(sampled(visible, self._server, self.settings)), links=_links(visible))

    def identity(self) -> str:
        address = self._server.url.difference_update_query(["password"]).render_as_string(hide_password=True)
        return json.dumps([address, self.settings.sql_tables, self.settings.sql_columns], sort_keys=True)

    def revision(self) -> str:
        return self._server.revision()

    def _confinement(self, read_after: float | None = None) -> Confinement:
        """Kept apart from the schema, so that a query never waits for values to be sampled."""
        if read_after is None:
            read_after = time.monotonic() - self.settings.schema_seconds
        revision = self._server.structure(self.settings.query_timeout)
        with self._turnstile.passing():
            if self._known is None or self._known[1] != revision or self._known[2] <= read_after:
                catalog = self._server.catalog(self.settings.query_timeout)
                catalog = restricted(catalog, self.settings, self._server.grammar)
                self._known = Confinement(catalog, self._grammar, self.quote), revision, time.monotonic()
            return self._known[0]


def _links(relations: list[Relation]) -> tuple[Link, ...]:
    """Only those whose every table and column may be seen."""
    names = {(relation.namespace, relation.bare_name): relation.name for relation in relations}
    columns = {(relation.name, column.name) for relation in relations for column in relation.columns}
    links = [
        Link(start=relation.name, end=end, keys=key.keys)
        for relation in relations
        for key in relation.foreign_keys
        if (end := names.get((key.namespace, key.table)))
        and all({(relation.name, here), (end, there)} <= columns for here, there in key.keys)
    ]
    return tuple(dict.fromkeys(links))
