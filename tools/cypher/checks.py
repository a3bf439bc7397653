"""Refuse a label, type or property that the graph lacks, for which Neo4j would quietly find nothing."""

import difflib
from collections.abc import Callable, Collection, Sequence

from ...core import QueryError
from ..schema import Link, Schema
from .parsing import Element, Hop, Patterns, Query, backticked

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


# Turn round a relationship that the graph holds only the other way.


Names = Sequence[str]


def repair_directions(
    query: Query, patterns: Patterns, schema: Schema, matches: Callable[[str], bool]
) -> None:
    """`matches` asks the graph itself, since a schema that was sampled or cached may lack a link."""
    for hop in patterns.hops:
        if not hop.direction or hop.relationship.names != hop.relationship.certain_names:
            continue
        types, start, end = hop.relationship.names, hop.left.certain_names, hop.right.certain_names
        if hop.direction == "<":
            start, end = end, start
        if _may_be_empty(query, hop):
            continue
        links = [link for link in schema.links if not types or link.name in types]
        # Of a longer path, only the first and the last steps are known.
        written = [(start, end)] if hop.star is None else [(start, ()), ((), end)]
        lacking = [ends for ends in written if not _fits(links, *ends)]
        fits_reversed = all(_fits(links, second, first) for first, second in written)
        if lacking and fits_reversed and not all(_is_stored(matches, types, *ends) for ends in lacking):
            _reverse(query, hop)


def _may_be_empty(query: Query, hop: Hop) -> bool:
    return hop.star is not None and query[hop.star + 1].written == "0"


def _fits(links: Sequence[Link], start: Names, end: Names) -> bool:
    return any((not start or link.start in start) and (not end or link.end in end) for link in links)


def _is_stored(matches: Callable[[str], bool], types: Names, start: Names, end: Names) -> bool:
    kinds = ":" + "|".join(map(backticked, types)) if types else ""
    starts, ends = ([f":{backticked(label)}" for label in labels] or [""] for labels in (start, end))
    return any(matches(f"({first})-[r{kinds}]->({second})") for first in starts for second in ends)


def _reverse(query: Query, hop: Hop) -> None:
    first, last = query[hop.start], query[hop.end - 1]
    first.text, last.text = ("<-", "") if hop.direction == ">" else ("", "->")
