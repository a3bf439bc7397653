"""Rewrite Neo4j's clauses and patterns for ladybug, above all where it would quietly answer otherwise."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from ...core import QueryError
from .expressions import translate_expressions
from .layout import HIDDEN, SEPARATOR, names_of, relationship_table
from .patterns import Element, Hop, patterns_in
from .tokens import Query, backticked
from .vocabulary import CLAUSES, RESERVED

DIALECT = (
    "Cypher as in Neo4j 5, with parameters written $name (`IN $names` for a list), on an engine that lacks "
    "some of it. There is no CALL, APOC, pattern comprehension, COLLECT { } or map projection: use OPTIONAL "
    "MATCH with collect(), COUNT { MATCH ... } or EXISTS { MATCH ... } (no WITH or RETURN inside), and "
    "{key: n.key}. There is no reduce(), stDev() or duration.between(): use UNWIND with an aggregate, and "
    "subtract dates. Write date_part('year', n.day) for n.day.year, and date('2024-01-31') for a date. "
    "Give an aggregate an alias before ordering by it, and order by properties, never by nodes or lists. "
    "Bound a variable length, as in [:KNOWS*1..4]."
)
_CLAUSE_ENDS = (*CLAUSES, "UNION")


def column_names(query: Query) -> list[str] | None:
    """As Neo4j names them: the alias, or else the expression as written. None for `RETURN *`."""
    start = query.find(0, "RETURN") + 1
    start += query[start].mark == "DISTINCT"
    if query[start].mark == "*":
        return None
    return [
        query[end - 1].name
        if query[end - 2].mark == "AS" or end - at == 1 == (query[at].kind == "name")
        else query.text(at, end)
        for at, end in query.items(start, query.find(start, "ORDER", "SKIP", "LIMIT", "UNION"))
    ]


def translate(
    query: Query, parameters: Mapping[str, Any], tables: Sequence[str], limit: int
) -> tuple[str, dict[str, Any]]:
    """The query and its parameters as ladybug takes them. `query` is used up."""
    patterns = patterns_in(query)
    renamed = {name: f"p{number}" for number, name in enumerate(parameters)}  # `$end` would not parse
    for at, token in enumerate(query):
        if token.kind == "parameter":
            token.text = f"${renamed[token.name]}"
            if type(parameters[token.name]) is int and query[at - 1].mark not in ("SKIP", "LIMIT"):
                token.text = f"CAST({token.text} AS INT64)"  # or a small number overflows as one byte
        elif token.kind in ("name", "property") and token.text.upper() in RESERVED:
            token.text = token.text if query[at + 1].mark == "{" else backticked(token.text)
        elif token.mark == "!=":
            token.text = "<>"
    for element in patterns.elements:
        if element.span[0] < element.span[1]:
            query.replace(*element.span, ":" + "|".join(map(backticked, _tables_of(element, tables))))
    for test in patterns.tests:
        query.replace(test.span[0] - 1, test.span[1], _label_test(test))
    for at, token in enumerate(query):
        if token.mark == "MATCH":
            _keep_relationships_apart(query, at + 1, patterns.hops)
        elif (
            token.mark == "{"
            and query[at - 1].written.upper() in ("COUNT", "EXISTS")
            and query[at + 1].mark != "MATCH"
        ):
            token.text = "{ MATCH "
            _keep_relationships_apart(query, at + 1, patterns.hops)
    _mark_path_kinds(query, patterns.hops)
    translate_expressions(query)
    _keep_orders(query)
    # The engine builds a whole result before it gives the first row.
    is_open = query.find(query.find(0, "RETURN"), "LIMIT", "UNION") == len(query)
    text = query.text() + (f" LIMIT {limit}" if is_open else "")
    return text, {renamed[name]: value for name, value in parameters.items()}


def _tables_of(element: Element, tables: Sequence[str]) -> list[str]:
    if not element.is_node and element.operators <= {"|", ":"}:
        return [relationship_table(name) for name in element.names]
    wanted = any if _is_either(element) else all
    nodes = [table for table in tables if not table.startswith(SEPARATOR)]
    found = [table for table in nodes if wanted(name in names_of(table) for name in element.names)]
    if not found:
        raise QueryError(f"No node has all of the labels {', '.join(element.names)}. Use one of them.")
    return found


def _is_either(element: Element) -> bool:
    if element.operators - {":", "&"} and element.operators != {"|"}:
        raise QueryError("The embedded graph takes labels as :A, :A:B or :A|B. Put the rest in WHERE.")
    return "|" in element.operators


def _label_test(test: Element) -> str:
    labels = f"string_split(label({backticked(test.variable)}), '{SEPARATOR}')"
    checks = [f"list_contains({labels}, {name!r})" for name in test.names]
    holds = (" OR " if _is_either(test) else " AND ").join(checks)
    return f"(CASE WHEN {backticked(test.variable)} IS NOT NULL THEN {holds} END)"


def _keep_relationships_apart(query: Query, start: int, hops: Sequence[Hop]) -> None:
    """In Neo4j one MATCH never uses a relationship twice, so nobody is their own colleague."""
    where = query.find(start, "WHERE", *_CLAUSE_ENDS)
    own = {at for at in query.level(start) if at < where}
    pairs = [
        (first, second)
        for first, second in combinations([hop for hop in hops if hop.start in own and hop.star is None], 2)
        if not (types := first.relationship.names)
        or not (others := second.relationship.names)
        or {*types} & {*others}
    ]
    if not pairs:
        return
    names = {hop: _variable(query, hop) for hop in {hop for pair in pairs for hop in pair}}
    apart = " AND ".join(f"id({names[first]}) <> id({names[second]})" for first, second in pairs)
    if query[where].mark == "WHERE":
        query[where].text = f"WHERE {apart} AND ("
        _insert(query, _clause_end(query, where), ")")
    else:
        _insert(query, where, f"WHERE {apart}")


def _variable(query: Query, hop: Hop) -> str:
    """The relationship's variable, which is added if it has none."""
    if hop.relationship.variable:
        return backticked(hop.relationship.variable)
    name, dash = f"{HIDDEN}{hop.start}", hop.start + (query[hop.start].mark == "<")
    if query[dash + 1].mark == "[":
        query[dash + 1].text += name
    else:
        query[dash].text += f"[{name}]"
    return name


def _mark_path_kinds(query: Query, hops: Sequence[Hop]) -> None:
    kinds = {"SHORTESTPATH": "SHORTEST", "ALLSHORTESTPATHS": "ALL SHORTEST"}
    calls = {
        at: kinds[token.name.upper()]
        for at, token in enumerate(query)
        if token.kind == "function" and token.name.upper() in kinds
    }
    for hop in hops:
        if hop.star is not None and query[hop.star + 1].kind not in ("name", "keyword"):
            around = (kind for at, kind in calls.items() if at < hop.start < query.closing[at + 1])
            query[hop.star].text = f"* {next(around, 'TRAIL')} "
    for at in calls:
        query[at].text = query[at + 1].text = query[query.closing[at + 1]].text = ""


def _keep_orders(query: Query) -> None:
    """After WITH, ladybug takes an ORDER BY only with a SKIP or a LIMIT.

    It also drops one that an aggregate follows, so that an average of the top three is of any three.
    An UNWIND between them stops that.
    """
    for at in query.level(0):
        if query[at].mark == "ORDER" and query[end := _clause_end(query, at)].mark in CLAUSES:
            _insert(query, end, f"UNWIND [1] AS {HIDDEN}{at}")
            if query[after := query.find(at, "SKIP", "LIMIT", "WHERE", *CLAUSES)].mark not in (
                "SKIP",
                "LIMIT",
            ):
                _insert(query, after, "SKIP 0")


def _clause_end(query: Query, at: int) -> int:
    at = query.find(at + 1, *_CLAUSE_ENDS)
    return _clause_end(query, at) if query[at - 1].mark in ("STARTS", "ENDS") else at


def _insert(query: Query, before: int, text: str) -> None:
    query[before].gap = f" {text} {query[before].gap}"
