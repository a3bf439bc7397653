"""Rewrite Neo4j's functions, list comprehensions and zero-based positions for ladybug."""

from ...core import QueryError
from .layout import HIDDEN, SEPARATOR
from .patterns import starts_pattern
from .tokens import Query

_LONGEST = 1_000_000
_ALL = 1_000_000_000
# By name and number of arguments.
_FUNCTIONS = {
    ("TYPE", 1): f"CASE WHEN {{0}} IS NOT NULL THEN substring(label({{0}}), 2, {_ALL}) END",
    ("LABELS", 1): f"CASE WHEN {{0}} IS NOT NULL THEN string_split(label({{0}}), '{SEPARATOR}') END",
    ("STARTNODE", 1): "start_node({0})",
    ("ENDNODE", 1): "end_node({0})",
    ("EXISTS", 1): "({0} IS NOT NULL)",
    ("ISEMPTY", 1): "(size({0}) = 0)",
    ("HEAD", 1): "list_any_value({0})",
    ("LAST", 1): "list_any_value(list_reverse({0}))",
    ("TAIL", 1): "list_slice({0}, 2, -1)",
    # The engine drops empty parts, so each gets a mark that is then cut off.
    ("SPLIT", 2): "list_transform(string_split('\x01' + replace({0}, {1}, {1} + '\x01'), {1}), "
    f"{HIDDEN} -> substring({HIDDEN}, 2, {_ALL}))",
    ("SUBSTRING", 2): f"substring({{0}}, ({{1}}) + 1, {_ALL})",
    ("SUBSTRING", 3): "substring({0}, ({1}) + 1, {2})",
    ("TOSTRING", 1): "CAST({0} AS STRING)",
    ("TOBOOLEAN", 1): "CAST({0} AS BOOL)",
    ("TOFLOAT", 1): "CAST({0} AS DOUBLE)",
    ("TOINTEGER", 1): "CAST(sign(CAST({0} AS DOUBLE)) * floor(abs(CAST({0} AS DOUBLE))) AS INT64)",
    ("ROUND", 1): "round({0}, 0)",
    ("LOG", 1): "ln({0})",
    ("RAND", 0): "random()",
    ("SUM", 1): "coalesce(sum({0}), 0)",
    ("DATE", 0): "current_date()",
    ("DATETIME", 0): "CAST(current_timestamp() AS TIMESTAMP)",
    ("DATETIME", 1): "timestamp({0})",
    ("LOCALDATETIME", 1): "timestamp({0})",
}
_OF_PATTERNS = {"SIZE": "COUNT", "EXISTS": "EXISTS"}


def translate_expressions(query: Query) -> None:
    # Inner brackets close first, so each rewrite finds its parts already translated.
    for opening, closing in sorted(query.closing.items(), key=lambda pair: pair[1]):
        before = query[opening - 1]
        if query[opening].mark == "(" and before.kind == "function":
            _function(query, opening - 1, closing)
        elif query[opening].mark == "[":
            if before.kind in ("name", "property", "parameter") or before.mark in (")", "]"):
                _position(query, opening, closing)
            elif query[opening + 1].kind == "name" and query[opening + 2].mark == "IN":
                _comprehension(query, opening, closing)


def _function(query: Query, at: int, closing: int) -> None:
    name, first = query[at].name.upper(), at + 2
    if name in _OF_PATTERNS and starts_pattern(query, first):
        text = f"{_OF_PATTERNS[name]} {{ MATCH {query.text(first, closing)} }}"
    elif name == "SIZE" and query[first].mark == "[" and starts_pattern(query, first + 1):
        text = f"COUNT {{ MATCH {query.text(first + 1, query.find(first + 1, '|'))} }}"
    elif name == "PROPERTIES" and at > query.find(0, "RETURN") and query[closing + 1].mark != ".":
        # The engine's own would list the properties of other labels too.
        text = f"{{{HIDDEN}: {query.text(first, closing)}}}"
    elif template := _FUNCTIONS.get((name, len(arguments := query.items(first, closing)))):
        text = template.format(*(query.text(*argument) for argument in arguments))
    else:
        return
    query.replace(at, closing + 1, _bounded(text))


def _position(query: Query, opening: int, closing: int) -> None:
    """ladybug counts from 1, and a slice includes its end."""
    if query[opening + 1].kind == "string":
        return
    dots = query.find(opening + 1, "..")
    start, end = query.text(opening + 1, dots), query.text(dots + 1, closing)
    start = _shifted(start or "0", negative=0, other=1)
    if dots == closing:
        query.replace(opening, closing + 1, f"[{start}]")
    else:
        query.replace(
            opening, closing + 1, f"[{start}..{_shifted(end, negative=-1, other=0) if end else -1}]"
        )


def _shifted(position: str, negative: int, other: int) -> str:
    if position.isdecimal():
        return str(int(position) + other)
    return _bounded(f"(({position}) + CASE WHEN ({position}) < 0 THEN {negative} ELSE {other} END)")


def _bounded(text: str) -> str:
    """Some rewrites repeat their argument, so nesting them doubles the text at each level."""
    if len(text) > _LONGEST:
        raise QueryError("An expression is nested too deeply for the embedded graph. Split it with WITH.")
    return text


def _comprehension(query: Query, opening: int, closing: int) -> None:
    bar, variable = query.find(opening + 1, "|"), query[opening + 1].text
    where = query.find(opening + 1, "WHERE", "|")
    text = query.text(opening + 3, where)
    if where < bar:
        text = f"list_filter({text}, {variable} -> {query.text(where + 1, bar)})"
    if bar < closing:
        text = f"list_transform({text}, {variable} -> {query.text(bar + 1, closing)})"
    query.replace(opening, closing + 1, text)
