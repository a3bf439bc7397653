"""Neo4j, or another server that speaks Bolt and Cypher."""

import contextlib
import re
import threading
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...core import QueryError, Settings
from ...core.trace import warn
from ..database import Rows, too_slow
from ..schema import Schema
from . import shapes
from .backend import Graph
from .bolt_client import read_login
from .bolt_schema import SchemaReader
from .guard import disarm, guarded
from .parsing import Query, backticked, declared
from .secrets import exposure, is_hidden

# Keep a Bolt server's secrets out of what a query matches, returns, or fails with.


_UNMATCHED_NODES = {"NODES", "STARTNODE", "ENDNODE"}
_KEY = re.compile(r"(\w+)\W? ?(?:->|=|:)")  # as servers print a map


def indirect_reading(query: Query, hidden_labels: tuple[str, ...]) -> str | None:
    """What in a query could reach a secret that it does not name."""
    for at, token in enumerate(query):
        if token.kind == "function" and query[at - 1].mark == "CALL":
            return f"CALL {token.name}"  # an index or a catalog may hold anything
        if hidden_labels and token.kind == "function" and token.name.upper() in _UNMATCHED_NODES:
            return f"{token.name}()"
    return exposure(query)


def exclude_labels(query: Query, labels: tuple[str, ...]) -> None:
    """No node of a pattern matches one that has any of them."""
    excluded = "&".join(f"!{backticked(label)}" for label in labels)
    for element in declared(query) if labels else ():
        start, end = element.span
        if not element.is_node:
            continue
        if start == end:
            query[start - 1].text += f":{excluded}"
            continue
        for token in query.tokens[start + 1 : end]:
            token.text = "&" if token.mark == ":" else token.text
        query[start].text = ":("
        query[end - 1].text += f")&{excluded}"


def without_secrets(value: Any, settings: Settings) -> Any:
    if isinstance(value, list):
        return [without_secrets(item, settings) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"labels", "properties"} and _is_hidden_node(value["labels"], settings):
        return {"labels": [], "properties": {}}  # in the middle of a path
    return {
        key: without_secrets(item, settings) for key, item in value.items() if not is_hidden(key, settings)
    }


def _is_hidden_node(labels: Any, settings: Settings) -> bool:
    return isinstance(labels, list) and any(is_hidden(str(label), settings) for label in labels)


def harmless(error: QueryError, settings: Settings) -> QueryError:
    """A server may quote the value that it could not use."""
    if any(is_hidden(key, settings) for key in _KEY.findall(str(error))):
        return QueryError("The query gave a map or a node where another type is needed. Name its properties.")
    return error


if TYPE_CHECKING:
    from .bolt_client import BoltClient

# SHOW is closed to users' queries, so this one goes round the guard.
_INDEXES = "SHOW INDEXES YIELD type, entityType, labelsOrTypes, properties, owningConstraint"
_MOST_INDEXES = 10_000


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
        with contextlib.suppress(AttributeError):
            del self._indexes  # read again with the schema
        keys = {name for name, is_unique in self._indexes.items() if is_unique}
        return SchemaReader(self, self._read_whole, keys).read()

    @cached_property
    def _indexes(self) -> dict[tuple[str, str], bool]:
        """Each label and property that an index finds by equality, and whether it is unique."""
        try:
            rows = self._ask(_INDEXES, {}, _MOST_INDEXES)[1]
        except QueryError:
            warn("The graph does not list its indexes, so values are looked for only in each label's sample.")
            return {}
        return {
            (labels[0], names[0]): bool(constraint)
            for kind, entity, labels, names, constraint in sorted(rows, key=lambda row: bool(row[-1]))
            if entity == "NODE" and kind in ("RANGE", "TEXT") and labels and len(names or ()) == 1
        }

    def _execute(self, query: Query, parameters: Mapping[str, Any], limit: int) -> Rows:
        if declared(query) or any(token.mark == "CALL" for token in query):  # else it reads no node
            self._confine(query, self.schema())
        try:
            columns, rows = self._ask(query.text(), parameters, limit)
        except QueryError as error:
            raise harmless(error, self.settings) from None
        return columns, without_secrets(_shaped(rows), self.settings)

    def _confine(self, query: Query, schema: Schema) -> None:
        has_secrets = schema.hidden_labels or schema.may_hide_properties
        if has_secrets and (found := indirect_reading(query, schema.hidden_labels)):
            raise QueryError(
                f"{found[:80]!r} is refused: it could show a hidden secret. "
                "Name the properties that you need, as in n.name, or return the node itself."
            )
        exclude_labels(query, schema.hidden_labels)

    def _read_whole(self, text: str, parameters: Mapping[str, Any], limit: int) -> Rows:
        """With the secrets, for the schema to learn what it must hide."""
        disarm(query := guarded(text))
        columns, rows = self._ask(query.text(), parameters, limit)
        return columns, _shaped(rows)

    def _ask(self, text: str, parameters: Mapping[str, Any], limit: int) -> Rows:
        from .bolt_client import BoltClient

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


def _shaped(rows: list[list[Any]]) -> list[list[Any]]:
    from neo4j.graph import Node, Path, Relationship

    def shaped(value: Any) -> Any:
        if isinstance(value, Node):
            return shapes.node(value.labels, dict(value))
        if isinstance(value, Relationship):
            return shapes.relationship(value.type, dict(value))
        if isinstance(value, Path):
            steps = list(value.relationships)
            forwards = [step.start_node == node for step, node in zip(steps, value.nodes, strict=False)]
            return shapes.path(shaped(list(value.nodes)), shaped(steps), forwards)
        if isinstance(value, dict):
            return {key: shaped(item) for key, item in value.items()}
        return [shaped(item) for item in value] if isinstance(value, list) else value

    return shaped(rows)
