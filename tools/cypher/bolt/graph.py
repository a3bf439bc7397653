"""A graph on a Bolt server: its address and login, its queries, and its schema."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ....core import QueryError, Settings, SettingsError
from ....core.settings import export_provider_keys
from ....core.trace import warn
from ...database import Database, Rows, too_slow
from ...schema import Column, Link, Schema, Table
from ..checks import is_hidden
from ..database import Graph, sampled_column
from ..guard import disarm, guarded
from ..parsing import Query, backticked, declared
from .secrets import confine, harmless, without_secrets

if TYPE_CHECKING:
    from .client import BoltClient

# A password may hold an unescaped `@`, `/` or `#`, so everything before the last `@` is the account.
_URL = re.compile(
    r"(?P<scheme>(?:bolt|neo4j)(?:\+s|\+ssc)?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>(?:[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?)(?:/(?P<database>[\w.-]*))?(?P<routing>\?[\w=&.-]*)?",
    re.IGNORECASE,
)
# The guard refuses SHOW, so this query of Lastro's own is sent without it.
_INDEXES = "SHOW INDEXES YIELD type, entityType, labelsOrTypes, properties, owningConstraint"
_MOST_NAMES = 10_000  # of indexes, labels, types or properties
_LEAST_SAMPLE = 100  # properties and links are learnt from a sample even if `sample_rows` keeps no values
_TYPE_NAMES = {"STR": "STRING", "INT": "INTEGER", "BOOL": "BOOLEAN"}


class BoltGraph(Graph):
    dialect = (
        "Cypher for Neo4j 5, with parameters written $name (`IN $names` for a list). There is no APOC. "
        "Write COUNT { (n)-[:KNOWS]->() } for the size of a pattern, and date('2024-01-31') for a date. "
        "Bound a variable length, as in [:KNOWS*1..4]."
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._login, self._lock = read_login(settings.graph_url or ""), threading.Lock()
        self._client: BoltClient | None = None
        self.name = f"the graph at {self._login.url}"

    def identity(self) -> str:
        return f"{self._login!r} {self.settings.graph_unhidden}"

    def read_schema(self) -> Schema:
        with suppress(AttributeError):
            del self._indexes  # read again with the schema
        keys = {name for name, is_unique in self._indexes.items() if is_unique}
        return SchemaReader(self, self._read_whole, keys).read()

    @cached_property
    def _indexes(self) -> dict[tuple[str, str], bool]:
        """For each label and property that an index can find by equality, whether its values are unique."""
        try:
            rows = self._ask(_INDEXES, {}, _MOST_NAMES)[1]
        except QueryError:
            warn("The graph does not list its indexes, so values are looked for only in each label's sample.")
            return {}
        return {
            (labels[0], names[0]): bool(constraint)
            for kind, entity, labels, names, constraint in sorted(rows, key=lambda row: bool(row[-1]))
            if entity == "NODE" and kind in ("RANGE", "TEXT") and labels and len(names or ()) == 1
        }

    def _execute(self, query: Query, parameters: Mapping[str, Any], limit: int) -> Rows:
        if declared(query) or any(token.mark == "CALL" for token in query):  # otherwise it reads no node
            confine(query, self.schema())
        try:
            columns, rows = self._ask(query.text(), parameters, limit)
        except QueryError as error:
            raise harmless(error, self.settings) from None
        return columns, without_secrets(rows, self.settings)

    def _read_whole(self, text: str, parameters: Mapping[str, Any], limit: int) -> Rows:
        """Run a query without hiding secrets, since reading the schema is how we learn what to hide."""
        disarm(query := guarded(text))
        return self._ask(query.text(), parameters, limit)

    def _ask(self, text: str, parameters: Mapping[str, Any], limit: int) -> Rows:
        from .client import BoltClient  # the driver is slow to import

        with self._lock:
            client = self._client = self._client or BoltClient(self._login)
        try:
            return client.ask(text, parameters, limit, self.settings.query_timeout)
        except TimeoutError:
            raise too_slow(self.settings.query_timeout) from None

    def _matches(self, pattern: str) -> bool:
        return bool(self._read(f"MATCH {pattern} RETURN 1 AS found LIMIT 1", {}, 2)[1])

    def _is_indexed(self, label: str, name: str) -> bool:
        return (label, name) in self._indexes


@dataclass(frozen=True)
class Login:
    """Where the server is and who logs in. The password stays out of `url` and of the repr."""

    url: str
    user: str
    database: str | None
    password: str = field(repr=False)


def read_login(url: str) -> Login:
    """Parse `graph_url`. What it leaves out comes from Neo4j's usual environment variables."""
    parts = _URL.fullmatch(url.strip())
    if parts is None or int(parts["port"] or 0) > 65535:
        raise SettingsError(
            "The setting `graph_url` (LASTRO_GRAPH_URL) is not a Bolt address. "
            "Write it like neo4j://localhost:7687, bolt://host or neo4j+s://host."
        )
    export_provider_keys()
    return Login(
        url=f"{parts['scheme'].lower()}://{parts['host']}{parts['routing'] or ''}",
        user=unquote(parts["user"] or "") or os.environ.get("NEO4J_USERNAME") or "neo4j",
        database=parts["database"] or os.environ.get("NEO4J_DATABASE") or None,
        password=unquote(parts["password"] or "") or os.environ.get("NEO4J_PASSWORD", ""),
    )


class SchemaReader:
    """Reads the schema from bounded samples. It needs no APOC, and calls nothing that scans the graph."""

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
        """The graph's labels or types, from a procedure or, on a server without it, from a sample."""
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
        """Read one row more than we keep, to tell whether the sample holds everything."""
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
            sampled_column(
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
