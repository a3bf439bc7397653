"""Which labels and properties are hidden, and the refusal of a query that names one."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core import QueryError, Settings
from ..secret_names import is_secret
from .patterns import declared
from .tokens import Query, backticked


def is_hidden(name: str, settings: Settings) -> bool:
    return is_secret(name) and name.lower() not in map(str.lower, settings.graph_unhidden)


def check_secrets(query: Query, parameters: Mapping[str, Any], settings: Settings) -> None:
    """By the name alone, so the refusal does not tell whether the graph holds it."""
    labels = [name for each in declared(query) if each.is_node for name in each.names]
    for name in (*labels, *_properties(query), *_keys(parameters.values())):
        if is_hidden(name, settings):
            raise QueryError(
                f"{backticked(name)} is refused: a name like a secret's is hidden, "
                "unless `graph_unhidden` lists it."
            )


def _properties(query: Query) -> Iterator[str]:
    for at, token in enumerate(query):
        if token.kind == "property":
            yield token.name
        elif token.mark == "{" and query[at + 2].mark == ":":
            yield from (query[key].name for key, _ in query.items(at + 1, query.closing[at]))
        elif token.kind == "string" and query[at + 1].mark == "]" and is_subscript(query, at - 1):
            yield token.written[1:-1]


def is_subscript(query: Query, at: int) -> bool:
    before = query[at - 1]
    follows_value = before.kind in ("name", "property", "parameter") or before.mark in (")", "]", "}", "END")
    return query[at].mark == "[" and follows_value


def _keys(values: Any) -> Iterator[str]:
    """A map that is given whole can be compared with a node's."""
    for value in values:
        if isinstance(value, Mapping):
            yield from map(str, value)
            yield from _keys(value.values())
        elif isinstance(value, list | tuple):
            yield from _keys(value)
