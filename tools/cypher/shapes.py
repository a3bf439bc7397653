"""Nodes, relationships and paths as plain JSON, and sampled properties as columns, alike on both backends."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from ...core.plain_json import plain
from ..schema import Column
from ..secret_names import is_secret

_LONGEST_VALUE = 100
_EXAMPLES = 3
_KINDS: dict[str, Literal["text", "number", "date", "boolean", "other"]] = {
    "STRING": "text",
    "INTEGER": "number",
    "FLOAT": "number",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "DATETIME": "date",
}


def node(labels: Iterable[str], properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"labels": sorted(labels), "properties": dict(sorted(properties.items()))}


def relationship(name: str, properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": name, "properties": dict(sorted(properties.items()))}


def path(nodes: Sequence[Any], relationships: Sequence[Any], forwards: Sequence[bool]) -> list[Any]:
    steps = list(nodes[:1])
    for step, is_forward, reached in zip(relationships, forwards, nodes[1:], strict=True):
        steps += [{**step, "direction": "->" if is_forward else "<-"}, reached]
    return steps


def column(name: str, type_name: str, sample: Iterable[Mapping[str, Any]], is_key: bool = False) -> Column:
    kind = _KINDS.get(type_name, "other")
    counts = Counter(str(plain(row[name])) for row in sample if row.get(name) is not None)
    values = [value for value, _ in counts.most_common() if 0 < len(value) <= _LONGEST_VALUE]
    values = [] if is_secret(name) else values
    shown = values if kind == "text" else values[:_EXAMPLES]
    return Column(name=name, type=type_name, kind=kind, is_key=is_key, values=tuple(shown))
