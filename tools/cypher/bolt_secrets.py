"""Keep a Bolt server's secrets out of what a query matches, returns, or fails with."""

import re
from typing import Any

from ...core import QueryError, Settings
from .patterns import declared
from .secrets import is_hidden
from .tokens import Query, backticked
from .wholes import exposure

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
