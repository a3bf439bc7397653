"""What Neo4j and the embedded graph share: all that happens to a query before it runs."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core import QueryError
from ...core.plain_json import plain
from ..database import Database, Result, Rows, unwrapped
from ..schema import Table, Value
from .checks import check_names, repair_directions
from .guard import disarm, guarded
from .keywords import LITERALS, RESERVED
from .parsing import Query, backticked, patterns_in
from .secrets import check_secrets


class Graph(Database):
    source = "graph"

    def run(self, query: str, parameters: Mapping[str, Any] | None = None) -> Result:
        tokens = guarded(unwrapped(query))
        given, wanted = parameters or {}, _parameters(tokens)
        if missing := sorted(wanted - given.keys()):
            raise QueryError(f"The query needs a value for ${', $'.join(missing)}. Give one, or remove it.")
        values = {name: plain(given[name]) for name in wanted}
        check_secrets(tokens, values, self.settings)
        if (patterns := patterns_in(tokens)).elements:
            schema = self.schema()
            check_names(patterns, schema, self._matches)
            repair_directions(tokens, patterns, schema, self._matches)
        text, cap = tokens.text(), self.settings.max_rows
        columns, rows = self._read(text, values, cap + 1)
        return Result(query=text, columns=columns, rows=plain(rows[:cap]), truncated=len(rows) > cap)

    def parameters_in(self, query: str) -> set[str]:
        return _parameters(Query(unwrapped(query)))

    def quote(self, name: str) -> str:
        is_bare = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.upper() not in RESERVED | LITERALS
        return name if is_bare else backticked(name)

    def find_values(self, phrases: Sequence[str]) -> list[Value]:
        # An index finds only the exact text, so the usual capitals are tried.
        cases = (str, str.lower, str.upper, str.title, str.capitalize)
        spellings = sorted({case(phrase) for phrase in phrases for case in cases})
        unread = [table for table in self.schema().tables if spellings and not table.is_whole]
        return [value for table in unread for value in self._find_in(table, spellings)]

    def _find_in(self, table: Table, spellings: list[str]) -> Iterator[Value]:
        for column in table.columns:
            if column.kind == "text" and (column.is_key or self._is_indexed(table.name, column.name)):
                stored = f"n.{self.quote(column.name)}"
                query = f"MATCH (n:{table.quoted}) WHERE {stored} IN $texts RETURN DISTINCT {stored}"
                for (text,) in self._read(query, {"texts": spellings}, len(spellings))[1]:
                    yield Value(table=table.name, column=column.name, stored=text)

    def _read(self, text: str, parameters: Mapping[str, Any], limit: int) -> Rows:
        """Lastro's own queries are guarded too: the names in them come from the data."""
        query = guarded(text)
        disarm(query)
        return self._execute(query, parameters, limit)

    @abstractmethod
    def _execute(self, query: Query, parameters: Mapping[str, Any], limit: int) -> Rows:
        """At most `limit` rows, within the deadline, where nothing can be written."""

    @abstractmethod
    def _matches(self, pattern: str) -> bool:
        """Whether the graph holds a pattern that its schema lacks."""

    @abstractmethod
    def _is_indexed(self, label: str, name: str) -> bool:
        """Whether a property other than the key can be searched without a scan."""


def _parameters(query: Query) -> set[str]:
    return {token.name for token in query if token.kind == "parameter"}
