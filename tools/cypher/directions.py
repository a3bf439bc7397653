"""Turn round a relationship that the graph holds only the other way."""

from collections.abc import Callable, Sequence

from ..schema import Link, Schema
from .patterns import Hop, Patterns
from .tokens import Query, backticked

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
