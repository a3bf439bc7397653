"""The catalog's tables."""

import json
import re
import secrets
from collections.abc import Callable
from typing import Any

import sqlalchemy
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    TypeDecorator,
)

# Column types that hold the same values in SQLite and in PostgreSQL.


_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # PostgreSQL refuses NUL, and both refuse half a surrogate pair

# SQLite's integers all have 64 bits, and it numbers rows only under this name.
Number = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


class Text(TypeDecorator[str]):
    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class Json(TypeDecorator[Any]):
    """Kept as text, since PostgreSQL's own types refuse NaN and one of them reorders keys."""

    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and json.loads(value)


FORMAT_VERSION = 2  # any change to the tables raises it, and adds a step to migrations.py
GONE = "gone"  # the stamp of a file whose documents wait for their successors at another path

schema = MetaData()


def _numbered(name: str, *columns: Column[Any]) -> Table:
    # An id is never used twice, so a stale hit from a derived index cannot resolve to another row.
    return Table(name, schema, Column("id", Number, primary_key=True), *columns, sqlite_autoincrement=True)


def _owner(name: str, target: str) -> Column[Any]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), nullable=False, index=True)


format_version = Table("format", schema, required("version", Integer), required("catalog", Text))

files = Table(
    "files",
    schema,
    Column("location", Text, primary_key=True),  # the real path, links resolved
    required("root", Text),  # the outermost ingested folder that holds it
    required("name", Text),  # its path under that root
    Column("stamp", Text),  # its size and times when it was last stored whole
    required("host", Text),  # the machine that read it, if the catalog is shared
)

# A row is never updated: a changed document is dropped, and added under a new id.
documents = _numbered(
    "documents",
    required("location", Text),
    required("key", Text),  # tells apart the documents of one location
    required("digest", Text),
    required("doc_id", Text),
    required("named", Boolean),  # whether metadata gave the doc_id: only such documents have versions
    required("restricted", Boolean, index=True),
    required("dated", Boolean, index=True),  # it has one of the fields that decide when it is in force
    required("foreign", Boolean),  # not in English
    required("characters", Integer),
    required("metadata", Json),
    required("text", Text),
)
Index("ix_documents_doc_id", documents.c.doc_id, postgresql_using="hash")  # its B-tree refuses a long value

# What the derived indexes replay to catch up. The highest id is the catalog's generation.
changes = _numbered(
    "changes",
    required("document", Number),
    required("dropped", Boolean),
    # After a backup is restored the same ids are given again, and this tells the two histories apart.
    required("stamp", Text, default=lambda: secrets.token_hex(4)),
)

# An embedding version: a name, and the vector of a fixed sentence that shows whether a model is the same.
embedders = _numbered("embedders", required("name", Text), required("probe", LargeBinary))

# Keyed by what was embedded, so that moved or repeated text is embedded once.
vectors = Table(
    "vectors",
    schema,
    Column("embedder", ForeignKey("embedders.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),
    required("matrix", LargeBinary),  # little-endian float32, a row for each window of the text
)

# One way to chunk and embed all the documents. A new one is built beside the one that answers.
layouts = Table(
    "layouts",
    schema,
    Column("id", Text, primary_key=True),
    required("active", Boolean),
    required("retired", Boolean),  # it answered until the last write, and searches may still be using it
    Column("swept", Number),  # the generation at which what it does not use was last deleted
    Column("multilingual", Boolean),  # whether the documents are now, which picks the reranker
    required("recipe", Json),
    required("embedders", Json),
)

parents = _numbered(
    "parents",
    _owner("layout", "layouts.id"),
    _owner("document", "documents.id"),
    required("headings", Json),
    required("place", Json),  # its page, slide or sheet
    required("language", Text),
    required("text", Text),
)

chunks = _numbered("chunks", _owner("parent", "parents.id"), required("text", Text))

# The embedded texts that lead to a chunk.
entries = Table("entries", schema, _owner("chunk", "chunks.id"), required("digest", Text, index=True))

# What the chat model wrote, keyed by what it was asked and what it read.
generated = Table(
    "generated",
    schema,
    Column("digest", Text, primary_key=True),
    required("kind", Text),  # questions or summary
    required("texts", Json),
)

# Which of that belongs to a chunk. With no digest, the call failed, and the next ingestion makes it again.
additions = Table("additions", schema, _owner("chunk", "chunks.id"), Column("digest", Text, index=True))

# The rules by path that ingestions were given, by where they came from. They guard `access`.
rule_sets = Table(
    "rule_sets",
    schema,
    Column("position", Integer, primary_key=True, autoincrement=False),
    required("origin", Text),
    required("folder", Text),
    required("rules", Json),
)

# The fields that the chat model extracted, keyed by the text that it read.
extractions = Table(
    "extractions",
    schema,
    Column("digest", Text, primary_key=True),
    required("answers", Json),
    required("checked", Boolean),  # against that text, which format 1 did not do
)

# Hashes of restricted text that is no longer stored, so that a copy of it is still held back.
fingerprints = Table(
    "fingerprints",
    schema,
    Column("digest", Text, primary_key=True),
    required("place", Text),  # a digest of its document's location
    required("words", Integer),  # in that document
    required("hashes", LargeBinary),  # little-endian uint64, sorted
)


def _to_format_2(connection: Connection) -> None:
    binary = "BLOB" if connection.dialect.name == "sqlite" else "BYTEA"
    connection.exec_driver_sql(
        "CREATE TABLE fingerprints (digest TEXT NOT NULL PRIMARY KEY, place TEXT NOT NULL, "
        f"words INTEGER NOT NULL, hashes {binary} NOT NULL)"
    )
    connection.exec_driver_sql("ALTER TABLE extractions ADD COLUMN checked BOOLEAN NOT NULL DEFAULT FALSE")


# Each format's step from the one before it; raise tables.FORMAT_VERSION along with it. A step spells out
# its own SQL, valid in SQLite and PostgreSQL, since tables.py moves on. It runs in one transaction with
# foreign keys on, so dropping a table also deletes the rows that it owns.
MIGRATIONS: dict[int, Callable[[Connection], object]] = {2: _to_format_2}
