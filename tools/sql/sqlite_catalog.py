"""SQLite's tables, from its pragmas: these keep the declared types, and one broken view spoils nothing."""

import re
import sqlite3
from itertools import groupby
from typing import Any

from ..schema import Column
from .catalog import Catalog, ForeignKey, Relation

_KINDS: dict[str, Any] = {
    "BOOL": "boolean",
    "DATE|TIME": "date",
    "INT|REAL|FLOA|DOUB|NUM|DEC|MONEY|YEAR": "number",
    "BLOB|BINARY|JSON": "other",
}
_SHADOWS = "config content data docsize idx node parent rowid segdir segments stat"
_COMMENT = re.compile(r"""((?:'[^']*'|"[^"]*"|[^'"])*?)(?:--(.*)|/\*(.*?)\*/)""")
_FIRST_NAME = re.compile(r"""[\s,(]*(?:"([^"]+)"|`([^`]+)`|\[([^\]]+)\]|(\w+))""")


def sqlite_catalog(connection: sqlite3.Connection) -> Catalog:
    listed = connection.execute(
        "SELECT name, type, sql FROM sqlite_master "
        "WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
    ).fetchall()
    virtual = [name for name, _, sql in listed if sql.upper().startswith("CREATE VIRTUAL")]
    shadows = {f"{name}_{suffix}" for name in virtual for suffix in _SHADOWS.split()}
    relations = {
        name.lower(): _relation(connection, name, kind == "view", sql)
        for name, kind, sql in listed
        if name not in shadows
    }
    for relation in relations.values():
        if relation.columns:
            relation.foreign_keys = _foreign_keys(connection, relation, relations)
    return Catalog(list(relations.values()), ["main"])


def _relation(connection: sqlite3.Connection, name: str, is_view: bool, sql: str) -> Relation:
    comments = _comments(sql)
    relation = Relation("main", name, comment=comments.get("", ""), is_view=is_view)
    relation.definition = sql if is_view else ""
    try:
        columns = connection.execute(
            "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1", [name]
        ).fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise
        relation.is_broken = True
        return relation
    for column, declared, key in columns:
        kind: Any = next((kind for mark, kind in _KINDS.items() if re.search(mark, declared.upper())), "text")
        comment = comments.get(column.lower(), "")
        relation.all_columns.append(column)
        relation.columns.append(
            Column(name=column, type=declared, kind=kind, comment=comment, is_key=key > 0)
        )
    relation.indexed = dict(
        connection.execute(
            "SELECT part.name, part.coll FROM pragma_index_list(?) list, pragma_index_xinfo(list.name) part "
            "WHERE NOT list.partial AND part.seqno = 0 AND part.name IS NOT NULL",
            [name],
        )
    )
    return relation


def _foreign_keys(
    connection: sqlite3.Connection, relation: Relation, relations: dict[str, Relation]
) -> list[ForeignKey]:
    """A key may spell its target in any case, and leave out the columns to mean the primary key."""
    rows = connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
        [relation.bare_name],
    ).fetchall()
    keys = []
    for (_, table), group in groupby(rows, lambda row: row[:2]):
        target = relations.get(table.lower())
        if target is None or not target.columns:
            continue
        starts, ends = zip(*(row[2:] for row in group), strict=True)
        if None in ends:
            primary = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
            ends = [str(name) for (name,) in connection.execute(primary, [table])]
        spelled = {column.name.lower(): column.name for column in target.columns}
        if len(starts) == len(ends):
            pairs = zip(starts, (spelled.get(end.lower(), str(end)) for end in ends), strict=True)
            keys.append(ForeignKey("main", target.bare_name, tuple(pairs)))
    return keys


def _comments(sql: str) -> dict[str, str]:
    """The comment that ends each column's line. The table's own, on the first line, is under ''."""
    comments = {}
    for number, line in enumerate(sql.splitlines()):
        if (found := _COMMENT.match(line)) and (name := _FIRST_NAME.match(found[1])):
            owner = name[name.lastindex or 0].lower() if number else ""
            comments[owner] = (found[2] or found[3] or "").strip()
    return comments
