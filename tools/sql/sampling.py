"""Read a few rows of each table, and find text through indexes. Nothing here sorts, counts or scans."""

import time
from collections.abc import Iterator, Sequence

from sqlglot import Dialect

from ...core import Settings
from ...core.errors import QueryError
from ...core.trace import for_caller, warn
from ..schema import LONGEST_VALUE, Column, Table, Value, sample_values
from ..secret_names import is_secret
from .server import Relation, Server
from .tokens import bound, pieces_of

_TABLE_SECONDS = 2.0  # the longest that one table may take
_MAX_SPELLINGS = 900  # Oracle takes 1,000 items in a list, and an old SQLite 999 parameters


def sample_tables(relations: list[Relation], server: Server, settings: Settings) -> list[Table]:
    """Describe each table with sampled values, all within one query's deadline.

    Views go last, since they are the likeliest to be slow.
    """
    deadline = time.monotonic() + settings.query_timeout
    tables: dict[str, Table] = {}
    late = 0
    for relation in sorted(relations, key=lambda relation: relation.is_view):
        table = Table(
            name=relation.name,
            quoted=relation.quoted(server.quote),
            columns=tuple(relation.columns),
            comment=relation.comment,
            is_view=relation.is_view,
            is_whole=False,
        )
        if settings.sample_rows and time.monotonic() > deadline:
            late += 1
        elif settings.sample_rows:
            try:
                table = _with_values(table, server, settings)
            except QueryError as error:
                warn(f"The values of {table.name} were not sampled. {for_caller(error)}")
        tables[table.name] = table
    if late:
        warn(f"Time ran out before {late} tables were sampled. Set `sql_tables`, or lower `sample_rows`.")
    return [tables[relation.name] for relation in relations]


def _with_values(table: Table, server: Server, settings: Settings) -> Table:
    columns = [
        c for c in table.columns if c.kind != "other" and not c.values and not is_secret(c.name, c.kind)
    ]
    selected = ", ".join(_shortened(column, server) for column in columns) or "1"
    limit = settings.sample_rows
    sql = _limited(f"{selected} FROM {table.quoted}", limit, server)
    _, rows = server.fetch(sql, (), limit, min(_TABLE_SECONDS, settings.query_timeout / 4))
    values = {}
    for place, column in enumerate(columns):
        cells = (str(row[place]) for row in rows if row[place] is not None)
        texts = (text for text in cells if text.strip() and not text.startswith("base64:"))
        values[column.name] = sample_values(texts, column.kind)
    filled = tuple(c.model_copy(update={"values": values.get(c.name, c.values)}) for c in table.columns)
    return table.model_copy(update={"columns": filled, "is_whole": len(rows) < limit})


def _shortened(column: Column, server: Server) -> str:
    name = server.quote(column.name)
    function = "substring" if server.grammar == "tsql" else "substr"
    return f"{function}({name}, 1, {LONGEST_VALUE + 1})" if column.kind == "text" else name


def _limited(selection: str, limit: int, server: Server) -> str:
    if server.grammar == "tsql":
        return f"SELECT TOP {limit} {selection}"
    if server.grammar == "oracle":
        return f"SELECT {selection} FETCH FIRST {limit} ROWS ONLY"
    return f"SELECT {selection} LIMIT {limit}"


def find_stored_values(
    phrases: Sequence[str], relations: list[Relation], server: Server, seconds: float
) -> list[Value]:
    """Look for phrases in each text column that has an index, for tables too large to sample whole."""
    spellings = list(dict.fromkeys(s for phrase in phrases for s in _spellings(phrase)))[:_MAX_SPELLINGS]
    deadline = time.monotonic() + seconds
    found = []
    for relation in relations:
        for column in relation.columns:
            is_text = column.kind == "text" and not column.values and not is_secret(column.name)
            if not is_text or column.name not in relation.indexed:
                continue
            if time.monotonic() > deadline:
                warn("Time ran out while looking for the question's words in the database. Set `sql_tables`.")
                return found
            try:
                for stored in _stored(spellings, relation, column.name, server, min(seconds, _TABLE_SECONDS)):
                    found.append(Value(table=relation.name, column=column.name, stored=stored))
            except QueryError as error:
                warn(f"Values could not be looked up in {relation.name}. {for_caller(error)}")
    return found


def _spellings(phrase: str) -> list[str]:
    """An index finds only the exact text, so we try each usual way of capitalising it."""
    if not phrase.strip() or len(phrase) > LONGEST_VALUE or not phrase.isprintable():
        return []
    first, *others = phrase.lower().split()
    name = " ".join([first.capitalize(), *(word.capitalize() if len(word) > 3 else word for word in others)])
    return [phrase, phrase.lower(), phrase.upper(), phrase.title(), phrase.capitalize(), name]


def _stored(
    left: list[str], relation: Relation, column: str, server: Server, seconds: float
) -> Iterator[str]:
    """The spellings that a column holds, one row at a time: a common one could fill any larger limit."""
    grammar, name = Dialect.get_or_raise(server.grammar), server.quote(column)
    collated = f"{name} COLLATE {server.quote(order)}" if (order := relation.indexed[column]) else name
    selection = f"{name} FROM {relation.quoted(server.quote)} WHERE {collated} IN :spellings"
    pieces = pieces_of(_limited(selection, 1, server), grammar)
    while left:
        sql, values = bound(pieces, {"spellings": left}, grammar, server.parameter_style)
        _, rows = server.fetch(sql, values, 1, seconds, by_index=True)
        if not rows:
            return
        stored = str(rows[0][0]).rstrip()
        yield stored
        others = [spelling for spelling in left if spelling.casefold() != stored.casefold()]
        left = others if len(others) < len(left) else []
