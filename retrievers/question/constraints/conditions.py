"""The conditions that a question sets on documents, and the filter that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ....index.filters import Scalar


@dataclass(frozen=True)
class Condition:
    field: str
    operator: str  # $eq, $ne, $gt, $gte, $lt or $lte; or `within` or `outside` a first and a last value
    values: tuple[Scalar, ...]
    span: tuple[int, int] = (0, 0)  # where the question says it
    is_alternative: bool = False  # whether "or" joins it to the condition before it

    @property
    def is_range(self) -> bool:
        return self.operator not in ("$eq", "$ne")


@dataclass(frozen=True)
class Unread:
    """A limit on the documents that could not be made a condition. An answer must not ignore it."""

    words: str
    # Whether it is about what their text says, which a chat model can check: "with a penalty over 5%".
    is_in_text: bool = False


@dataclass(frozen=True)
class Constraints:
    """All that a question says about which documents should answer it."""

    conditions: Sequence[Condition]
    text: str  # what is left to search for; it is empty if the question only asks which documents match
    unread: Sequence[Unread] = ()
    kinds: Sequence[list[str]] = ()  # the words of each kind to be listed, if no field tells them apart

    @property
    def sets_a_limit(self) -> bool:
        """Whether the question bounds a number or a date of the documents themselves."""
        return any(each.is_range for each in self.conditions) or any(not u.is_in_text for u in self.unread)

    @property
    def filter(self) -> dict[str, Any] | None:
        """The conditions in the form of a caller's `filters`."""
        groups: list[list[Condition]] = []
        for condition in self.conditions:
            if not (groups and condition.is_alternative):
                groups.append([])
            groups[-1].append(condition)
        choices = [{"$or": [_all_of([each]) for each in group]} for group in groups if len(group) > 1]
        return _all_of([group[0] for group in groups if len(group) == 1], choices) or None


def _all_of(conditions: Sequence[Condition], more: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
    """Several values or ranges for one field are alternatives. Everything else must hold together."""
    tests: dict[str, dict[str, Any]] = {}
    spans: dict[str, list[dict[str, Any]]] = {}
    parts = list(more)
    for condition in conditions:
        field, values = condition.field, condition.values
        if condition.operator == "within":
            spans.setdefault(field, []).append({field: {"$gte": values[0], "$lte": values[1]}})
        elif condition.operator == "outside":
            parts.append({"$or": [{field: {"$lt": values[0]}}, {field: {"$gt": values[1]}}]})
        elif listed := {"$eq": "$in", "$ne": "$nin"}.get(condition.operator):
            known = tests.setdefault(field, {}).get(listed, [])
            tests[field][listed] = list(dict.fromkeys([*known, *values]))
        else:
            tests.setdefault(field, {})[condition.operator] = values[0]
    parts += [{field: _simplest(test)} for field, test in tests.items()]
    parts += [choices[0] if len(choices) == 1 else {"$or": choices} for choices in spans.values()]
    merged = {key: value for part in parts for key, value in part.items()}
    return merged if len(merged) == len(parts) else {"$and": parts}


def _simplest(test: dict[str, Any]) -> Any:
    return test["$in"][0] if list(test) == ["$in"] and len(test["$in"]) == 1 else test
