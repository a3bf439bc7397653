"""The one filter type, and how the caller's `filters` become it. Each index compiles it for itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core import InputError
from ..core.plain import plain
from .fields import PUBLIC, REST, Fields, Scalar, bound_key, magnitude, tag


@dataclass(frozen=True)
class HasAny:
    tags: tuple[str, ...]


@dataclass(frozen=True)
class HasNone:
    tags: tuple[str, ...]


@dataclass(frozen=True)
class AtLeast:
    key: str
    bound: int


@dataclass(frozen=True)
class Without:
    """Every document but these, by the catalog's ids. Only the indexes can test it."""

    documents: tuple[int, ...]


@dataclass(frozen=True)
class Within:
    """Only these documents, likewise."""

    documents: tuple[int, ...]


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Filter", ...]


Filter = HasAny | HasNone | AtLeast | Without | Within | AllOf | AnyOf
EVERYTHING, NOTHING = AllOf(()), AnyOf(())
OPERATORS = ("$eq", "$ne", "$in", "$nin", "$gt", "$gte", "$lt", "$lte")
_DEEPEST = 12


def all_of(parts: Iterable[Filter]) -> Filter:
    return _join(AllOf, parts, neutral=EVERYTHING, decisive=NOTHING)


def any_of(parts: Iterable[Filter]) -> Filter:
    return _join(AnyOf, parts, neutral=NOTHING, decisive=EVERYTHING)


def visible_to(groups: Iterable[str]) -> Filter:
    return HasAny((PUBLIC, *(tag("access", group) for group in groups)))


def count_tests(where: Filter) -> int:
    match where:
        case HasAny(tags) | HasNone(tags):
            return len(tags)
        case AtLeast():
            return 1
        case Without(documents) | Within(documents):
            return 1 + len(documents) // 50  # one test, but each id is a variable, and those are limited too
        case AllOf(parts) | AnyOf(parts):
            return sum(map(count_tests, parts))


def matches(where: Filter, fields: Fields) -> bool:
    match where:
        case HasAny(tags):
            return not fields.tags.isdisjoint(tags)
        case HasNone(tags):
            return fields.tags.isdisjoint(tags)
        case AtLeast(key, bound):
            return key in fields.bounds and fields.bounds[key] >= bound
        case Without() | Within():
            raise TypeError("Fields do not say whose they are.")
        case AllOf(parts):
            return all(matches(part, fields) for part in parts)
        case AnyOf(parts):
            return any(matches(part, fields) for part in parts)


def parse_filters(filters: Any) -> Filter:
    """Check and convert `{"client": "Vale", "year": {"$gte": 2023}}`."""
    try:
        return EVERYTHING if filters is None else _parse(filters, depth=0)
    except RecursionError:
        raise InputError("The filter nests its values too deeply. Flatten it.") from None


def _parse(filters: Any, depth: int) -> Filter:
    if not isinstance(filters, Mapping):
        raise InputError(f'A filter is a map such as {{"client": "Vale"}}, not {filters!r}.')
    if depth > _DEEPEST:
        raise InputError(f"The filter nests $and and $or more than {_DEEPEST} deep. Flatten it.")
    parts = []
    for field, condition in filters.items():
        if field in ("$and", "$or"):
            if not isinstance(condition, list | tuple):
                raise InputError(f"{field} takes a list of filters, not {condition!r}.")
            join = all_of if field == "$and" else any_of
            parts.append(join([_parse(item, depth + 1) for item in condition]))
        elif str(field).startswith("$"):
            raise InputError(f"{field} cannot stand for a field. Join filters with $and or $or.")
        else:
            tests = operators_of(plain(condition)).items()
            parts += [_condition(str(field), operator, value) for operator, value in tests]
    return all_of(parts)


def operators_of(condition: Any) -> Mapping[str, Any]:
    """A field's condition in full: a bare value means $eq, and a bare list $in."""
    if isinstance(condition, Mapping) and condition:
        return condition
    return {"$in" if isinstance(condition, list) else "$eq": condition}


def _condition(field: str, operator: str, value: Any) -> Filter:
    if operator not in OPERATORS:
        raise InputError(
            f"The filter on `{field}` uses {operator!r}. The operators are {', '.join(OPERATORS)}; "
            "a nested field is written `outer.inner`."
        )
    if operator in ("$in", "$nin") and not isinstance(value, list):
        raise InputError(f"{operator} on `{field}` takes a list, not {value!r}.")
    values: list[Any] = value if operator in ("$in", "$nin") else [value]
    for item in values:
        if not isinstance(item, Scalar):
            raise InputError(
                f"The filter on `{field}` needs text, a number, a date or true/false, not {item!r}."
            )
    tags = tuple(sorted({tag(field, item) for item in values}))
    if operator in ("$eq", "$in"):
        return HasAny(tags) if tags else NOTHING
    if operator in ("$ne", "$nin"):
        return HasNone(tags) if tags else EVERYTHING
    return _range(field, operator, values[0])


def _range(field: str, operator: str, value: Scalar) -> Filter:
    size = magnitude(value)
    if size is None:
        raise InputError(f"{operator} on `{field}` needs a number or a date (YYYY-MM-DD), not {value!r}.")
    side, sign = ("highest", 1) if operator in ("$gt", "$gte") else ("lowest", -1)
    key, beyond = bound_key(field, size.scale, side), int(operator in ("$gt", "$lt"))
    position = sign * (size.last if operator in ("$gt", "$lte") else size.first)
    if size.rest is None:
        return AtLeast(key, position + beyond)
    by_rest = AllOf((AtLeast(key, position), AtLeast(key + REST, sign * size.rest + beyond)))
    return AnyOf((AtLeast(key, position + 1), by_rest))


def _join(kind: type[AllOf | AnyOf], parts: Iterable[Filter], neutral: Filter, decisive: Filter) -> Filter:
    """Simplify as it joins, so that no index meets an empty or one-item group inside a filter."""
    kept = tuple(dict.fromkeys(part for part in parts if part != neutral))
    if decisive in kept:
        return decisive
    return kept[0] if len(kept) == 1 else kind(kept)
