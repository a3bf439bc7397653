"""All of PostgreSQL's schemas in a few queries, with what SQLAlchemy's inspector leaves out: privileges."""

from typing import Any

from ..schema import Column
from .catalog import Catalog, ForeignKey, Relation

# A partition would be a way around its parent's allow-list, and an extension's views are system catalogs.
# The schema `lastro` is a shared catalog's, which holds restricted documents and everyone's conversations.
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
# Changing a column or a view rewrites its row, and `xmin` is the transaction that wrote a row.
STRUCTURE = """
SELECT (SELECT sum(a.xmin::text::bigint) FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND NOT c.relispartition),
       (SELECT sum(xmin::text::bigint) FROM pg_rewrite)
"""
_KINDS: dict[str, Any] = {"S": "text", "E": "text", "N": "number", "D": "date", "B": "boolean"}


def postgres_catalog(connection: Any) -> Catalog:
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
    return Catalog(list(relations.values()), search_path, functions)
