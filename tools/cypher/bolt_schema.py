"""Read a Bolt server's schema from bounded samples, with no APOC and no procedure that scans the graph."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ...core import QueryError
from ...core.trace import warn
from ..database import Database, Rows
from ..schema import Column, Link, Schema, Table
from . import shapes
from .parsing import backticked
from .secrets import is_hidden

_LEAST_SAMPLE = 100  # properties and links are found in a sample, even when no value is kept
_MOST_NAMES = 10_000
_TYPE_NAMES = {"STR": "STRING", "INT": "INTEGER", "BOOL": "BOOLEAN"}


class SchemaReader:
    def __init__(
        self, graph: Database, read: Callable[[str, Mapping[str, Any], int], Rows], keys: set[tuple[str, str]]
    ) -> None:
        self._graph, self._read, self._keys = graph, read, keys
        self._kept = graph.settings.sample_rows
        self._size = max(self._kept, _LEAST_SAMPLE)
        self._hidden: set[str] = set()  # labels
        self._has_seen_secret, self._has_seen_all = False, True

    def read(self) -> Schema:
        labels = self._names("db.labels", "(x)", "labels(x)")
        types = self._names("db.relationshipTypes", "()-[x]->()", "[type(x)]")
        self._hidden = {label for label in labels if self._is_hidden(label)}
        tables = [table for label in labels if label not in self._hidden and (table := self._table(label))]
        known = {table.name for table in tables}
        links = [link for name in types for link in self._links(name) if {link.start, link.end} <= known]
        return Schema(
            tables=tuple(tables),
            links=tuple(links),
            hidden_labels=tuple(sorted(self._hidden)),
            may_hide_properties=self._has_seen_secret or self._may_hold_unseen_secret(),
        )

    def _may_hold_unseen_secret(self) -> bool:
        with suppress(QueryError):
            if 0 < len(rows := self._read("CALL db.propertyKeys()", {}, _MOST_NAMES)[1]) < _MOST_NAMES:
                return any(self._is_hidden(row[0]) for row in rows)
        return not self._has_seen_all

    def _is_hidden(self, name: str) -> bool:
        return is_hidden(name, self._graph.settings)

    def _names(self, procedure: str, pattern: str, names: str) -> list[str]:
        try:
            found = {row[0] for row in self._read(f"CALL {procedure}()", {}, _MOST_NAMES)[1]}
        except QueryError:
            warn(
                f"The graph has no {procedure}(), so its schema comes from a sample and may lack rare names."
            )
            found = {name for (some,) in self._sample(pattern, names) for name in some}
        if unwritable := {name for name in found if "\\" in name}:
            warn(f"Names with a backslash are left out of the graph's schema: {sorted(unwritable)}.")
        return sorted(found - unwritable)

    def _table(self, label: str) -> Table | None:
        nodes = [node for (node,) in self._sample(f"(x:{backticked(label)})", "x")]
        sample = [node["properties"] for node in nodes if self._hidden.isdisjoint(node["labels"])]
        if not sample:
            return None
        columns, is_whole = self._columns(sample, label), len(nodes) <= self._kept
        return Table(name=label, quoted=self._graph.quote(label), columns=columns, is_whole=is_whole)

    def _links(self, name: str) -> Iterator[Link]:
        rows = self._sample(f"(a)-[x:{backticked(name)}]->(b)", "labels(a), labels(b), properties(x)")
        columns = self._columns([properties for *_, properties in rows])
        for start, end in sorted(
            {(start, end) for starts, ends, _ in rows for start in starts for end in ends}
        ):
            yield Link(start=start, end=end, name=name, columns=columns)

    def _sample(self, pattern: str, returned: str) -> list[list[Any]]:
        """One row more than is kept, to tell whether that was all."""
        rows = self._read(f"MATCH {pattern} RETURN {returned} LIMIT {self._size + 1}", {}, self._size + 2)[1]
        self._has_seen_all &= len(rows) <= self._size
        return rows

    def _columns(self, sample: Sequence[Mapping[str, Any]], label: str = "") -> tuple[Column, ...]:
        types: dict[str, Counter[str]] = {}
        for properties in sample:
            for name, value in properties.items():
                types.setdefault(name, Counter())[_type_name(value)] += 1
        self._has_seen_secret |= any(map(self._is_hidden, types))
        return tuple(
            shapes.column(
                name, counts.most_common(1)[0][0], sample[: self._kept], (label, name) in self._keys
            )
            for name, counts in sorted(types.items())
            if not self._is_hidden(name)
        )


def _type_name(value: Any) -> str:
    if isinstance(value, list):
        return f"LIST<{_type_name(value[0]) if value else 'ANY'}>"
    name = type(value).__name__.upper()
    return _TYPE_NAMES.get(name, name)
