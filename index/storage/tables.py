"""The catalog's tables, and the steps that upgrade an older catalog to them.

The column types are chosen to hold the same values in SQLite and in PostgreSQL.
"""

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

FORMAT_VERSION = 5  # raise it with any change to the tables, and add a step to MIGRATIONS below
GONE = "gone"  # the stamp of a missing file, until the run that drops its documents has finished
WITH_PICTURES = " with pictures"  # ends the stamp of a file whose pages were drawn
WHOLE, WORDS, VECTORS = "whole", "words", "vectors"  # the part of a document that a change is about

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # PostgreSQL refuses NUL, and both refuse half a surrogate pair
_JSON = json.JSONEncoder(ensure_ascii=False)

# SQLite's integers always have 64 bits, but it numbers rows automatically only if the type is INTEGER.
Number = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


class Text(TypeDecorator[str]):
    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        if not value or (value.isascii() and "\0" not in value):  # quicker to tell than by a search
            return value
        return _UNSTORABLE.sub("\ufffd", value)


class Json(TypeDecorator[Any]):
    """JSON kept as text, since PostgreSQL's JSON types refuse NaN and one of them reorders keys."""

    impl, cache_ok = sqlalchemy.Text, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return _JSON.encode(value).encode(errors="backslashreplace").decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return value and json.loads(value)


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
    required("foreign", Boolean),  # not in English
    required("characters", Integer),
    required("metadata", Json),
    required("text", Text),
)
Index("ix_documents_doc_id", documents.c.doc_id, postgresql_using="hash")  # its B-tree refuses a long value

# The typed tables of each document. The rows come last, so that SQLite reads the rest without them.
document_tables = _numbered(
    "document_tables",
    _owner("document", "documents.id"),
    required("digest", Text, index=True),
    required("description", Json),  # a `model.Table`
    required("data", LargeBinary),  # a serialised SQLite database
)

# The pictures of each document's pages, while there is a page encoder. See `model.Picture`.
document_pictures = _numbered(
    "document_pictures",
    _owner("document", "documents.id"),
    required("unit", Text),
    required("number", Integer),
    required("digest", Text),
    required("data", LargeBinary),
)

# The log of added and dropped documents, which the derived indexes replay to catch up. Its highest id is the
# catalog's generation.
changes = _numbered(
    "changes",
    required("document", Number),
    required("dropped", Boolean),
    # After a backup is restored the same ids are given again, and this tells the two histories apart.
    required("stamp", Text, default=lambda: secrets.token_hex(4)),
    # Which indexes it is for. A document that is stored before it is embedded has a row for each kind.
    required("part", Text, default=WHOLE),
)

# Each embedding model, with its vector of a fixed sentence, which shows whether the model has changed.
embedders = _numbered("embedders", required("name", Text), required("probe", LargeBinary))

# Vectors are keyed by a digest of their text, so that moved or repeated text is embedded once.
vectors = Table(
    "vectors",
    schema,
    Column("embedder", ForeignKey("embedders.id", ondelete="CASCADE"), primary_key=True),
    Column("digest", Text, primary_key=True),
    required("matrix", LargeBinary),  # a row for each window or token of the text: see `matrices.py`
)

# One way to chunk and embed all the documents. A new one is built beside the one that answers.
layouts = Table(
    "layouts",
    schema,
    Column("id", Text, primary_key=True),
    required("active", Boolean),
    required("retired", Boolean),  # a reindex replaced it, but searches may still be using it
    Column("swept", Number),  # the generation at which unused rows were last deleted
    Column("multilingual", Boolean),  # whether the documents are at present, which decides the reranker
    required("recipe", Json),
    required("embedders", Json),
)

# The sections. A section is called the parent of its chunks.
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

# The digests of the embedded texts by which each chunk is found.
entries = Table("entries", schema, _owner("chunk", "chunks.id"), required("digest", Text, index=True))

# The vectors that have yet to be made: see `model.Wanted`. Only keywords find a document until its
# last row here is gone.
unembedded = _numbered(
    "unembedded",
    _owner("layout", "layouts.id"),
    _owner("document", "documents.id"),
    required("kind", Text),
    required("digest", Text),
    required("source", Json),
)

# A row for each text that left `unembedded` with no vector, since an embedder refuses it for good.
refused = Table(
    "refused",
    schema,
    _owner("layout", "layouts.id"),
    _owner("document", "documents.id"),
    required("reason", Text),
)

# The questions and summaries that the chat model wrote, keyed by a digest of its input.
generated = Table(
    "generated",
    schema,
    Column("digest", Text, primary_key=True),
    required("kind", Text),  # questions or summary
    required("texts", Json),
)

# Which generated texts belong to each chunk. A row with no digest records a failed call, which the next
# ingestion makes again.
additions = Table("additions", schema, _owner("chunk", "chunks.id"), Column("digest", Text, index=True))

# The metadata rules that ingestions were given. They are kept so that a later run which does not see their
# file still applies their `access`.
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
    required("checked", Boolean),  # whether they were checked against that text; format 1 did not
)

# Hashes of restricted text that is no longer stored, so that a copy of it is still recognised.
fingerprints = Table(
    "fingerprints",
    schema,
    Column("digest", Text, primary_key=True),
    required("place", Text),  # a digest of its document's location
    required("words", Integer),  # in that document
    required("hashes", LargeBinary),  # little-endian uint64, sorted
)

# The files that ingestion left out, until they are mended, gone or removed. See `model.SkippedFile`.
skipped = _numbered(
    "skipped",
    required("location", Text),
    required("path", Text),
    required("name", Text),
    required("reason", Text),
    required("unreadable", Boolean),
    required("access", Json),
    required("is_certain", Boolean),
    required("host", Text),
)


def _to_format_2(connection: Connection) -> None:
    binary = "BLOB" if connection.dialect.name == "sqlite" else "BYTEA"
    connection.exec_driver_sql(
        "CREATE TABLE fingerprints (digest TEXT NOT NULL PRIMARY KEY, place TEXT NOT NULL, "
        f"words INTEGER NOT NULL, hashes {binary} NOT NULL)"
    )
    connection.exec_driver_sql("ALTER TABLE extractions ADD COLUMN checked BOOLEAN NOT NULL DEFAULT FALSE")


def _to_format_3(connection: Connection) -> None:
    number, binary = _number_and_binary(connection)
    connection.exec_driver_sql(
        f"CREATE TABLE document_tables (id {_numbered_key(connection)}, "
        f"document {number} NOT NULL REFERENCES documents (id) ON DELETE CASCADE, "
        f"digest TEXT NOT NULL, description TEXT NOT NULL, data {binary} NOT NULL)"
    )
    for name in ("document", "digest"):
        connection.exec_driver_sql(f"CREATE INDEX ix_document_tables_{name} ON document_tables ({name})")


def _to_format_4(connection: Connection) -> None:
    connection.exec_driver_sql(
        f"CREATE TABLE skipped (id {_numbered_key(connection)}, location TEXT NOT NULL, path TEXT NOT NULL, "
        "name TEXT NOT NULL, reason TEXT NOT NULL, unreadable BOOLEAN NOT NULL, access TEXT NOT NULL, "
        "is_certain BOOLEAN NOT NULL, host TEXT NOT NULL)"
    )
    number, binary = _number_and_binary(connection)
    connection.exec_driver_sql(
        f"CREATE TABLE document_pictures (id {_numbered_key(connection)}, "
        f"document {number} NOT NULL REFERENCES documents (id) ON DELETE CASCADE, "
        f"unit TEXT NOT NULL, number INTEGER NOT NULL, digest TEXT NOT NULL, data {binary} NOT NULL)"
    )
    connection.exec_driver_sql("CREATE INDEX ix_document_pictures_document ON document_pictures (document)")
    connection.exec_driver_sql("ALTER TABLE changes ADD COLUMN part TEXT NOT NULL DEFAULT 'whole'")
    connection.exec_driver_sql(
        f"CREATE TABLE unembedded (id {_numbered_key(connection)}, "
        "layout TEXT NOT NULL REFERENCES layouts (id) ON DELETE CASCADE, "
        f"document {number} NOT NULL REFERENCES documents (id) ON DELETE CASCADE, "
        "kind TEXT NOT NULL, digest TEXT NOT NULL, source TEXT NOT NULL)"
    )
    for name in ("layout", "document"):
        connection.exec_driver_sql(f"CREATE INDEX ix_unembedded_{name} ON unembedded ({name})")


def _to_format_5(connection: Connection) -> None:
    number, _ = _number_and_binary(connection)
    connection.exec_driver_sql(
        "CREATE TABLE refused (layout TEXT NOT NULL REFERENCES layouts (id) ON DELETE CASCADE, "
        f"document {number} NOT NULL REFERENCES documents (id) ON DELETE CASCADE, reason TEXT NOT NULL)"
    )
    for name in ("layout", "document"):
        connection.exec_driver_sql(f"CREATE INDEX ix_refused_{name} ON refused ({name})")
    connection.exec_driver_sql("DROP INDEX ix_documents_dated")
    connection.exec_driver_sql("ALTER TABLE documents DROP COLUMN dated")


def _number_and_binary(connection: Connection) -> tuple[str, str]:
    return ("INTEGER", "BLOB") if connection.dialect.name == "sqlite" else ("BIGINT", "BYTEA")


def _numbered_key(connection: Connection) -> str:
    is_sqlite = connection.dialect.name == "sqlite"
    return "INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT" if is_sqlite else "BIGSERIAL PRIMARY KEY"


# The step that leads to each format from the one before. A step spells out its own SQL, valid in SQLite and
# PostgreSQL, since the tables above will change again. It runs in one transaction with foreign keys on, so
# dropping a table also deletes the rows that refer to it.
MIGRATIONS: dict[int, Callable[[Connection], object]] = {
    2: _to_format_2,
    3: _to_format_3,
    4: _to_format_4,
    5: _to_format_5,
}
