"""Write a look-up as SQL or Cypher. Names come from the schema, and values are bound."""

from collections.abc import Sequence
from typing import Any

from ..database import Database
from ..linking.names import name_words, naming_columns
from ..schema import Column, Table
from .anchors import Anchor
from .edges import Edge, Step
from .reading import Reading
from .statement import Statement

_MOST_COLUMNS = 40


def build_statement(reading: Reading, database: Database) -> Statement:
    table, anchor, edge, is_sql = reading.table, reading.anchor, reading.edge, database.source == "sql"
    if anchor is None:
        count = f"count(*) AS {database.quote('_'.join(['number_of', *name_words(table.name)]))}"
        query = (
            f"SELECT {count} FROM {table.quoted}" if is_sql else f"MATCH (n:{table.quoted}) RETURN {count}"
        )
        return Statement(query, {}, f"Count of {table.name}")

    steps = edge.steps if edge else ()
    aliases = ["named", "via", "found"] if len(steps) == 2 else ["named", "found"][: len(steps) + 1]
    shown = {column.name: (aliases[-1], column) for column in _shown(reading)}
    if edge and len(anchor.names) < len(naming_columns(anchor.table)):
        # A first name alone may fit several rows, so say whose each neighbour is.
        shown |= {f"{anchor.table.name} {c.name}": ("named", c) for c in naming_columns(anchor.table)}
    quote = database.quote
    selected = ", ".join(f"{alias}.{quote(c.name)} AS {quote(name)}" for name, (alias, c) in shown.items())

    where, parameters = _filter(anchor, database)
    order = f" ORDER BY {quote(next(iter(shown)))}" if edge else ""
    if is_sql:
        source, distinct = _joins(anchor.table, steps, aliases, database), "DISTINCT " * (len(steps) == 2)
        query = f"SELECT {distinct}{selected} FROM {source} WHERE {where}{order}"
    else:
        query = (
            f"MATCH {_pattern(anchor.table, steps, table, database)} WHERE {where} RETURN {selected}{order}"
        )
    return Statement(query, parameters, _description(anchor, edge))


def _filter(anchor: Anchor, database: Database) -> tuple[str, dict[str, Any]]:
    tests, parameters = [], {}
    for number, (column, stored) in enumerate(anchor.names.items(), start=1):
        sign, parameters[f"name_{number}"] = ("=", stored[0]) if len(stored) == 1 else ("IN", stored)
        mark = ":" if database.source == "sql" else "$"
        tests.append(f"named.{database.quote(column)} {sign} {mark}name_{number}")
    return " AND ".join(tests), parameters


def _shown(reading: Reading) -> list[Column]:
    table, names = reading.table, naming_columns(reading.table)
    if reading.columns or (reading.edge and names):
        return list(dict.fromkeys([*names, *reading.columns]))
    readable = [column for column in table.columns if column.kind != "other"]  # no pictures or vectors
    return list(dict.fromkeys([*names, *(readable or table.columns)]))[:_MOST_COLUMNS]


def _joins(table: Table, steps: Sequence[Step], aliases: Sequence[str], database: Database) -> str:
    quoted, quote = {table.name: table.quoted for table in database.schema().tables}, database.quote
    text = f"{table.quoted} named"
    for step, before, alias in zip(steps, aliases, aliases[1:], strict=False):
        start, end = (before, alias) if step.is_forward else (alias, before)
        pairs = (f"{start}.{quote(own)} = {end}.{quote(other)}" for own, other in step.link.keys)
        text += f" JOIN {quoted[step.target]} {alias} ON {' AND '.join(pairs)}"
    return text


def _pattern(table: Table, steps: Sequence[Step], target: Table, database: Database) -> str:
    text = f"(named:{table.quoted})"
    for step in steps:
        line = f"-[:{database.quote(step.link.name)}]-"
        text += (f"{line}>" if step.is_forward else f"<{line}") + f"(found:{target.quoted})"
    return text


def _description(anchor: Anchor, edge: Edge | None) -> str:
    named = f"{anchor.table.name} '{' '.join(stored[0] for stored in anchor.names.values())}'"
    if edge is None:
        return named
    link, is_forward = edge.steps[0]
    if len(edge.steps) == 2:
        return f"{edge.target} linked to {named} through {link.start}"
    start, end = (named, edge.target) if is_forward else (edge.target, named)
    if link.name:
        return f"{start} {link.name} {end}"
    return (
        f"{end}: the {link.keys[0][0]} of {start}"
        if is_forward
        else f"{start} whose {link.keys[0][0]} is {end}"
    )
