"""Refuse a label, type or property that the graph lacks, for which Neo4j would quietly find nothing."""

import difflib
from collections.abc import Callable, Collection

from ...core import QueryError
from ..schema import Schema
from .patterns import Element, Patterns
from .tokens import backticked

_LISTED = 30


def check_names(patterns: Patterns, schema: Schema, matches: Callable[[str], bool]) -> None:
    """`matches` asks the graph itself, since a schema that was sampled or cached may lack a name."""
    labels = {table.name: {column.name for column in table.columns} for table in schema.tables}
    types: dict[str, set[str]] = {}
    for link in schema.links:
        types.setdefault(link.name, set()).update(column.name for column in link.columns)

    for element in patterns.elements:
        known, kind = (labels, "label") if element.is_node else (types, "relationship type")
        for name in element.names:
            if name not in known and not matches(_pattern(element, name)):
                raise _unknown(f"The graph has no {kind} {backticked(name)}", name, known)

    for test in patterns.tests:
        for name in test.names:
            if name not in labels and name not in types and not matches(_pattern(test, name)):
                raise _unknown(f"The graph has no label {backticked(name)}", name, labels)

    for element, name in patterns.properties:
        known, owners = labels if element.is_node else types, element.certain_names
        names = {name for owner in owners for name in known.get(owner, ())}
        if not owners or name in names:
            continue
        if not any(
            matches(f"{_pattern(element, owner)} WHERE x.{backticked(name)} IS NOT NULL") for owner in owners
        ):
            raise _unknown(
                f"{' or '.join(map(backticked, owners))} has no property {backticked(name)}", name, names
            )


def _pattern(element: Element, name: str) -> str:
    return f"(x:{backticked(name)})" if element.is_node else f"()-[x:{backticked(name)}]->()"


def _unknown(problem: str, name: str, known: Collection[str]) -> QueryError:
    closest = difflib.get_close_matches(name, known, n=_LISTED, cutoff=0)
    listed = ", ".join(map(backticked, closest)) + (" and more" if len(known) > _LISTED else "")
    return QueryError(f"{problem}. It has: {listed or 'none'}.")
