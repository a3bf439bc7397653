"""What a database says of its own tables, before any row is read."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, inspect, types
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import SQLAlchemyError

from ..schema import Column


@dataclass(frozen=True)
class ForeignKey:
    namespace: str
    table: str
    keys: tuple[tuple[str, str], ...]


@dataclass
class Relation:
    namespace: str
    bare_name: str
    in_default_namespace: bool = True
    comment: str = ""
    is_view: bool = False
    definition: str = ""  # a view's query, if the database tells it
    is_broken: bool = False
    all_columns: list[str] = field(default_factory=list)  # in order, with those that may not be read
    columns: list[Column] = field(default_factory=list)  # none, if the table may not be read
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    indexed: dict[str, str] = field(default_factory=dict)  # columns that lead an index, and its collation

    @property
    def hidden_columns(self) -> set[str]:
        return set(self.all_columns) - {column.name for column in self.columns}

    @property
    def name(self) -> str:
        return self.bare_name if self.in_default_namespace else self.full_name

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.bare_name}"


@dataclass
class Catalog:
    """Never holds the system's own tables, so that no query can name one."""

    relations: list[Relation]
    search_path: list[str]
    field_functions: frozenset[str] = frozenset()  # PostgreSQL calls f(x) when it reads x.f

    @property
    def visible(self) -> list[Relation]:
        return [relation for relation in self.relations if relation.columns]


# The default schema of a database other than SQLite and PostgreSQL, through SQLAlchemy's inspector.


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
