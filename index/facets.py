"""The fields and values that a caller's documents really have."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..core import InputError
from .filters import OPERATORS, Scalar, fields_of, leaves, loosely, matches, operators_of, parse_filters
from .view import View

Facets = dict[str, Counter[Scalar]]

_SIGNS: dict[str, str] = dict(zip(OPERATORS, "=≠=≠>≥<≤", strict=True))


def facets_of(view: View) -> Facets:
    """For each field, how many documents hold each value. Those that the caller may not see add nothing."""

    def count() -> Facets:
        facets: Facets = defaultdict(Counter)
        for row in view.store.catalog.descriptions():
            if view.may_see(row.metadata):
                for field, value in leaves({**row.metadata, "doc_id": row.doc_id}):
                    facets[field][value] += 1
        return dict(facets)

    return view.remembered("facets", count)


def check_exclusions(view: View, filters: Mapping[str, Any]) -> None:
    """To exclude by a misspelt field would exclude nothing, and the answer would not show it."""
    for field, condition in _conditions(filters):
        if {"$ne", "$nin"}.isdisjoint(operators_of(condition)) or field in (facets := facets_of(view)):
            continue
        stored = {loosely(name): name for name in facets}
        for close in difflib.get_close_matches(loosely(field), stored, n=1, cutoff=0.75):
            raise InputError(f"No document has the field `{field}`. Did you mean `{stored[close]}`?")


def doubts_about(view: View, filters: Mapping[str, Any], found_nothing: bool) -> Iterator[str]:
    """What looks like a slip in a filter: a field that no document has, or a value nearly as stored."""
    facets = facets_of(view)
    for field, condition in _conditions(filters):
        if field == "header_path":
            continue
        if field not in facets:
            yield f"No document has the field `{field}`. The fields are: {', '.join(sorted(facets)[:30])}."
            continue
        if not found_nothing:
            continue
        stored = {loosely(value): str(value) for value in facets[field]}
        operators = operators_of(condition)
        for value in map(str, [operators["$eq"]] if "$eq" in operators else operators.get("$in", [])):
            close = difflib.get_close_matches(loosely(value), stored, n=1, cutoff=0.8)
            if close and loosely(value) not in stored and not value.isdigit():
                yield f"No document has {field} = {value}. Did you mean {stored[close[0]]}?"


def fields_in(filters: Mapping[str, Any]) -> list[str]:
    return [field for field, _ in _conditions(filters)]


def _conditions(filters: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for field, condition in filters.items():
        if field in ("$and", "$or"):
            for part in condition:
                yield from _conditions(part)
        else:
            yield field, condition


def describe(filters: Mapping[str, Any]) -> str:
    """A filter as a person would write it: client = Vale, year ≥ 2023."""
    parts = []
    for field, condition in filters.items():
        if field == "$and":
            parts += map(describe, condition)
        elif field == "$or":
            parts.append(f"({' | '.join(map(describe, condition))})")
        else:
            for operator, value in operators_of(condition).items():
                shown = " | ".join(map(str, value)) if isinstance(value, list) else value
                shown = "()" if value == [] else shown
                parts.append(f"{field} {_SIGNS[operator]} {shown}")
    return ", ".join(parts)


def passes(filters: Mapping[str, Any] | None, found: Mapping[str, Any]) -> bool:
    """Whether a piece of evidence, or a citation, passes a filter."""
    return not filters or matches(parse_filters(filters), fields_of(found["doc_id"], found["metadata"]))
