"""The fields and values that a caller's documents have, and checking and describing a filter."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..core import InputError
from .filters import (
    OPERATORS,
    Scalar,
    fields_of,
    loosely,
    magnitude,
    matches,
    operators_of,
    parse_filters,
)
from .inventory import Counts
from .view import View

MANY_VALUES = 5000  # comparing a value with more would take longer than the search

_SIGNS: dict[str, str] = dict(zip(OPERATORS, "=≠=≠>≥<≤", strict=True))


class Facets(Mapping[str, Counter[Scalar]]):
    """The sum of several counts. A field is added up on demand, since some have a value for each document."""

    def __init__(self, parts: Sequence[Counts]) -> None:
        self._parts, self._names = parts, dict.fromkeys(name for part in parts for name in part)

    def __getitem__(self, name: str) -> Counter[Scalar]:
        if name not in self._names:
            raise KeyError(name)
        total: Counter[Scalar] = Counter()
        for part in self._parts:
            own = part.get(name, Counter())
            # Counter's own sum is a loop in Python, so it is kept for the values that both have.
            sums = {value: total[value] + own[value] for value in total.keys() & own.keys()}
            dict.update(total, own)
            dict.update(total, sums)
        return total

    def has_many_values(self, name: str) -> bool:
        return any(len(part.get(name, ())) > MANY_VALUES for part in self._parts)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def facets_of(view: View) -> Facets:
    """For each field, how many of the documents that the caller may see have each value."""

    def visible() -> Facets:
        counts = view.inventory.counts
        # The order is fixed, so that every replica lists the fields alike.
        audiences = sorted(each for each in counts if each and view.may_see({"access": list(each)}))
        return Facets([counts.get(None, {}), *(counts[each] for each in audiences)])

    return view.remembered("facets", visible)


def check_exclusions(view: View, filters: Mapping[str, Any]) -> None:
    """Refuse `$ne` or `$nin` on a misspelt field. It would exclude nothing, and nobody would notice."""
    for field, condition in _conditions(filters):
        excludes = not {"$ne", "$nin"}.isdisjoint(operators_of(condition))
        if excludes and field not in facets_of(view) and (meant := _closest(field, facets_of(view), 0.75)):
            raise InputError(f"No document has the field `{field}`. Did you mean `{meant}`?")


def doubts_about(view: View, filters: Mapping[str, Any], found_nothing: bool) -> Iterator[str]:
    """Warnings of likely mistakes in a filter: a field that no document has, or a misspelt value."""
    facets = facets_of(view)
    for field, condition in _conditions(filters):
        if field == "header_path":
            continue
        if field not in facets:
            yield f"No document has the field `{field}`. The fields are: {', '.join(sorted(facets)[:30])}."
            continue
        if not found_nothing:
            continue
        operators = operators_of(condition)
        if ends := _backward_ends(operators):
            yield f"The range of `{field}` is backwards: {ends[0]} comes after {ends[1]}. Swap its ends."
        if facets.has_many_values(field):
            continue
        for value in map(str, [operators["$eq"]] if "$eq" in operators else operators.get("$in", [])):
            meant = _closest(value, facets[field], 0.8)
            if meant and loosely(meant) != loosely(value) and not value.isdigit():
                yield f"No document has {field} = {value}. Did you mean {meant}?"


def fields_in(filters: Mapping[str, Any]) -> list[str]:
    return [field for field, _ in _conditions(filters)]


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
    """Whether a passage or a citation passes a filter."""
    return not filters or matches(parse_filters(filters), fields_of(found["doc_id"], found["metadata"]))


def _conditions(filters: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for field, condition in filters.items():
        if field in ("$and", "$or"):
            for part in condition:
                yield from _conditions(part)
        else:
            yield field, condition


def _backward_ends(operators: Mapping[str, Any]) -> tuple[Scalar, Scalar] | None:
    """A range's start and end, if the start is beyond the end."""
    start, end = (operators.get(name, operators.get(f"{name}e", "")) for name in ("$gt", "$lt"))
    low, high = magnitude(start), magnitude(end)
    return (start, end) if low and high and low.scale == high.scale and low.first > high.last else None


def _closest(given: str, known: Iterable[Scalar], likeness: float) -> str | None:
    """The known name or value that is most like the given one, ignoring case and accents, if any is."""
    stored = {loosely(each): str(each) for each in known}
    close = difflib.get_close_matches(loosely(given), stored, n=1, cutoff=likeness)
    return stored[close[0]] if close else None
