"""The default schema of a database other than SQLite and PostgreSQL, through SQLAlchemy's inspector."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, inspect, types
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import SQLAlchemyError

from ..schema import Column
from .catalog import Catalog, ForeignKey, Relation

_KINDS: dict[Any, Any] = {
    types.String: "text",
    types.Boolean: "boolean",
    (types.Integer, types.Numeric, types.Float): "number",
    (types.Date, types.DateTime, types.Time): "date",
}
_SYSTEM = {"information_schema", "mysql", "performance_schema", "sys"}


def reflected(connection: Connection) -> Catalog:
    inspector = inspect(connection)
    namespace = inspector.default_schema_name or ""
    if namespace.lower() in _SYSTEM:
        return Catalog([], [])
    primary, foreign = inspector.get_multi_pk_constraint(), inspector.get_multi_foreign_keys()
    indexes = inspector.get_multi_indexes()
    comments = inspector.get_multi_table_comment() if connection.dialect.supports_comments else {}
    relations = []
    for key, columns in inspector.get_multi_columns(kind=ObjectKind.ANY).items():
        keys = primary[key]["constrained_columns"] if key in primary else []
        leading = [*keys[:1], *(name for index in indexes.get(key, []) for name in index["column_names"][:1])]
        relation = Relation(namespace, key[1], is_view=key not in primary)
        relation.comment = (key in comments and comments[key]["text"]) or ""
        relation.columns = [_column(column, keys) for column in columns]
        relation.all_columns = [column["name"] for column in columns]
        with suppress(SQLAlchemyError, NotImplementedError):  # the account may not have the right
            relation.definition = (relation.is_view and inspector.get_view_definition(key[1])) or ""
        relation.indexed = {name: "" for name in leading if name}
        for link in foreign.get(key, []):
            pairs = tuple(zip(link["constrained_columns"], link["referred_columns"], strict=False))
            relation.foreign_keys.append(
                ForeignKey(link["referred_schema"] or namespace, link["referred_table"], pairs)
            )
        relations.append(relation)
    return Catalog(relations, [namespace])


def _column(column: Any, keys: list[str]) -> Column:
    datatype = column["type"]
    return Column(
        name=column["name"],
        type=type(datatype).__name__,
        kind=next((kind for classes, kind in _KINDS.items() if isinstance(datatype, classes)), "other"),
        comment=column.get("comment") or "",
        is_key=column["name"] in keys,
        values=tuple(getattr(datatype, "enums", ())),
    )
