"""PostgreSQL, queried through a cursor in a read-only transaction."""

import math
from typing import Any

import psycopg
from psycopg.types.string import TextLoader
from sqlalchemy import URL, Connection, Engine

from ...core.errors import LastroError, QueryError
from ...index.storage.postgres_timeouts import watched_engine
from ..database import Rows
from ..schema import Column, ColumnKind
from .server import ForeignKey, Inventory, Relation, Server, driver_of, plain_cell
from .tokens import Values

# We leave out partitions, which would get around their parent's allow-list, and extensions' views, which are
# system tables. We also leave out the schema `lastro`, where a shared catalog keeps restricted documents and
# everyone's conversations.
_TABLES = """
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid) AND n.nspname = current_schema(),
       coalesce(obj_description(c.oid, 'pg_class'), ''), c.relkind IN ('v', 'm'),
       CASE WHEN c.relkind IN ('v', 'm') THEN coalesce(pg_get_viewdef(c.oid), '') ELSE '' END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', 'lastro')
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY 2, 3
"""
_COLUMNS = """
SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), t.typcategory::text,
       coalesce(col_description(a.attrelid, a.attnum), ''),
       has_column_privilege(a.attrelid, a.attnum, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE'),
       ARRAY(SELECT enumlabel::text FROM pg_enum
             WHERE enumtypid IN (t.oid, t.typbasetype) ORDER BY enumsortorder),
       EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary
               AND a.attnum = ANY (indkey[0:indnkeyatts - 1])),
       EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_am m ON m.oid = i.relam
               WHERE indrelid = c.oid AND indkey[0] = a.attnum AND indcollation[0] = a.attcollation
               AND indisvalid AND indpred IS NULL AND m.amname IN ('btree', 'hash'))
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid JOIN pg_class c ON c.oid = a.attrelid
WHERE a.attrelid = ANY (%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY 1, 2
"""
_KEYS = "SELECT conrelid, confrelid, conkey, confkey FROM pg_constraint WHERE contype = 'f' ORDER BY oid"
_FIELD_FUNCTIONS = """
SELECT DISTINCT lower(proname) FROM pg_proc
WHERE provolatile <> 'i' AND pronargs >= 1 AND pronargs - pronargdefaults <= 1
  AND proargtypes[0] <> 'internal'::regtype
  AND proname NOT IN (SELECT typname FROM pg_type WHERE typtype = 'b' AND typname !~ '^reg')
"""
# Changing a column or a view rewrites its row here, and with it `xmin`, the transaction that wrote the row.
_STRUCTURE = """
SELECT (SELECT sum(a.xmin::text::bigint) FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND NOT c.relispartition),
       (SELECT sum(xmin::text::bigint) FROM pg_rewrite)
"""
_KINDS: dict[str, ColumnKind] = {"S": "text", "E": "text", "N": "number", "D": "date", "B": "boolean"}
# These are read as text: Python's own types would turn a month into 30 days, and cannot hold 'infinity'.
_AS_TEXT = ("interval", "date", "time", "timetz", "timestamp", "timestamptz")
_DEFAULTS = {"connect_timeout": "5", "application_name": "lastro", "client_encoding": "utf8"}


class Postgres(Server):
    def __init__(self, url: URL) -> None:
        super().__init__(url.set(drivername="postgresql+psycopg", query={**_DEFAULTS, **url.query}))
        self.advice = (
            "Names with capitals or spaces need double quotes, and a table outside the default schema needs "
            "its prefix. Use ILIKE to ignore case (cast an enum to text first); integer / integer truncates, "
            "and round(x, 2) needs a numeric."
        )

    @property
    def parameter_style(self) -> str:
        return "numeric_dollar"

    def structure(self, seconds: float) -> str:
        return str(self.fetch(_STRUCTURE, (), 1, seconds)[1])

    def _create_engine(self) -> Engine:
        return watched_engine(self.url, math.inf)  # each query has a deadline of its own

    def _reflect(self, connection: Connection) -> Inventory:
        return _list_tables(driver_of(connection))

    def _restrain(self, connection: Connection, seconds: float, by_index: bool) -> None:
        driver_of(connection).execute(
            "SET TRANSACTION READ ONLY;"
            f"SET LOCAL statement_timeout = {min(math.ceil(seconds * 1000), 2**31 - 1)};"
            "SET LOCAL standard_conforming_strings = on;"  # so the server reads strings as the guard did
            "SET LOCAL DateStyle = ISO;"
            "SET LOCAL cursor_tuple_fraction = 1;" + ("SET LOCAL enable_seqscan = off" if by_index else "")
        )

    def _read(self, connection: Connection, sql: str, values: Values, limit: int) -> Rows:
        """Read through a cursor: DECLARE accepts only a query, and being prepared it can hold only one."""
        driver = driver_of(connection)
        with psycopg.RawServerCursor(driver, "lastro") as declared, driver.cursor() as reader:
            declared.execute(sql.encode(), values or None)
            for name in _AS_TEXT:
                reader.adapters.register_loader(name, TextLoader)
            rows = [list(map(plain_cell, row)) for row in reader.stream(f"FETCH {limit} FROM lastro")]
            return [column.name for column in declared.description or []], rows

    def _cancel(self, driver: Any) -> None:
        driver.cancel_safe(timeout=1)

    def _explained(self, error: BaseException) -> LastroError:
        if not isinstance(error, psycopg.Error):
            return super()._explained(error)
        is_lost = isinstance(error, psycopg.OperationalError) and error.sqlstate is None
        if is_lost or (error.sqlstate or "").startswith(("08", "57P")):
            return self._unavailable(error)
        message = ". ".join(filter(None, [error.diag.message_primary, error.diag.message_hint]))
        return QueryError(f"The database could not run the query: {message or error}")


def _list_tables(connection: Any) -> Inventory:
    """List the tables of every schema. SQLAlchemy's inspector would leave out the account's privileges."""
    connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL jit = off")
    relations = {
        oid: Relation(namespace, name, bool(is_default), comment, is_view, definition)
        for oid, namespace, name, is_default, comment, is_view, definition in connection.execute(_TABLES)
    }
    names = {}
    for row in connection.execute(_COLUMNS, [list(relations)]):
        oid, number, name, datatype, category, comment, may_read, labels, is_key, is_indexed = row
        names[oid, number] = name
        relations[oid].all_columns.append(name)
        if not may_read:
            continue
        kind = _KINDS.get(category, "other")
        relations[oid].columns.append(
            Column(name=name, type=datatype, kind=kind, comment=comment, is_key=is_key, values=labels)
        )
        if is_indexed:
            relations[oid].indexed[name] = ""
    for start, end, starts, ends in connection.execute(_KEYS):
        if start in relations and end in relations:
            keys = tuple((names[start, a], names[end, b]) for a, b in zip(starts, ends, strict=True))
            target = relations[end]
            relations[start].foreign_keys.append(ForeignKey(target.namespace, target.bare_name, keys))
    search_path = connection.execute("SELECT current_schemas(false)::text[]").fetchone()[0]
    functions = frozenset(name for (name,) in connection.execute(_FIELD_FUNCTIONS))
    return Inventory(list(relations.values()), search_path, functions)
