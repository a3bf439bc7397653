"""The fields and values that a caller's documents really have."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.text import fold
from .fields import Scalar, leaves
from .filters import operators_of
from .view import View

Facets = dict[str, Counter[Scalar]]


def facets_of(view: View) -> Facets:
    """For each field, how many documents hold each value. Those that the caller may not see add nothing."""
    facets: Facets = defaultdict(Counter)
    for row in view.store.catalog.descriptions():
        if view.may_see(row.metadata):
            for field, value in leaves({**row.metadata, "doc_id": row.doc_id}):
                facets[field][value] += 1
    return dict(facets)


def explain_no_match(view: View, filters: Mapping[str, Any]) -> Iterator[str]:
    """Hints for a filter that matches nothing: a field that no document has, or a value nearly as stored."""
    facets = facets_of(view)
    for field, condition in _conditions(filters):
        if field == "header_path":
            continue
        if field not in facets:
            yield f"No document has the field `{field}`. The fields are: {', '.join(sorted(facets)[:30])}."
            continue
        stored = {fold(str(value)): str(value) for value in facets[field]}
        operators = operators_of(condition)
        for value in map(str, [operators["$eq"]] if "$eq" in operators else operators.get("$in", [])):
            close = difflib.get_close_matches(fold(value), stored, n=1, cutoff=0.8)
            if close and value not in stored.values() and not value.isdigit():
                yield f"No document has {field} = {value}. Did you mean {stored[close[0]]}?"


def _conditions(filters: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for field, condition in filters.items():
        if field in ("$and", "$or"):
            for part in condition:
                yield from _conditions(part)
        else:
            yield field, condition
