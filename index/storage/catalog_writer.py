"""Change the catalog. Each method is one transaction, and no two transactions overlap.

The caller holds the writer's lock, except for `add_vectors` and `settle`, which check what is still stored.
"""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from sqlalchemy import Connection, Table, bindparam, exists, select

from ..building.layout import Layout, Recipe
from ..model import Chunked, Embedder, Picture, Record, Section, SkippedFile
from .catalog import SWEEP_DUE_AT, is_unembedded
from .database import Database, slices
from .matrices import FLOATS, to_bytes
from .tables import (
    GONE,
    VECTORS,
    WHOLE,
    WITH_PICTURES,
    WORDS,
    additions,
    changes,
    chunks,
    document_pictures,
    document_tables,
    documents,
    embedders,
    entries,
    files,
    generated,
    layouts,
    parents,
    refused,
    skipped,
    unembedded,
    vectors,
)


class CatalogWriter:
    def __init__(self, database: Database) -> None:
        self._transaction, self._host = database.transaction, database.host

    def add_embedder(self, name: str, probe: np.ndarray) -> Embedder:
        with self._transaction() as connection:
            [number] = _insert(
                connection, embedders, [{"name": name, "probe": probe.astype(FLOATS).tobytes()}]
            )
        return Embedder(number, name, probe)

    def add_vectors(self, embedder: Embedder, matrices: Mapping[str, np.ndarray]) -> None:
        """Store those that a chunk still needs. One may have been erased, or filled, while they were made."""
        if not matrices:
            return
        own = (vectors.c.embedder == embedder.id) & (vectors.c.digest == entries.c.digest)
        needed = (
            select(entries.c.digest).distinct().where(entries.c.digest.in_(matrices), ~exists().where(own))
        )
        with self._transaction() as connection:
            if rows := [
                {"embedder": embedder.id, "digest": digest, "matrix": to_bytes(embedder, matrices[digest])}
                for digest in connection.scalars(needed.where(exists().where(embedders.c.id == embedder.id)))
            ]:
                connection.execute(vectors.insert(), rows)

    def settle(self, layout: Layout, filled: Sequence[Any], refusals: Mapping[str, str]) -> None:
        """Delete these rows of `unembedded`, and log the documents that wait for nothing more.

        `refusals` has the reason for each text that gets no vector, by its digest.
        """
        done = unembedded.delete().where(unembedded.c.id.in_([row.id for row in filled]))
        with self._transaction() as connection:
            settled = connection.execute(done.returning(unembedded.c.document, unembedded.c.digest)).all()
            touched = {document for document, _ in settled}
            if rows := [
                {"layout": layout.id, "document": document, "reason": refusals[digest]}
                for document, digest in settled
                if digest in refusals
            ]:
                connection.execute(refused.insert(), rows)
            if connection.scalar(select(layouts.c.active).where(layouts.c.id == layout.id)):
                whole = select(documents.c.id).where(documents.c.id.in_(touched), ~is_unembedded(layout))
                _log(connection, dict.fromkeys(sorted(connection.scalars(whole)), VECTORS))

    def add_generated(self, digest: str, kind: str, texts: list[str]) -> None:
        with self._transaction() as connection:
            connection.execute(generated.insert(), {"digest": digest, "kind": kind, "texts": texts})

    def add_layout(self, recipe: Recipe, members: Sequence[Embedder]) -> Layout:
        # The id is random, so that folders left in this home by an earlier catalog are never mistaken for its
        # own.
        layout = Layout(uuid.uuid4().hex[:12], recipe, tuple(members))
        row = {
            "id": layout.id,
            "active": False,
            "retired": False,
            "recipe": recipe.as_json(),
            "embedders": [e.id for e in members],
        }
        with self._transaction() as connection:
            connection.execute(layouts.insert(), row)
        return layout

    def activate(self, layout: Layout, multilingual: bool, *, retire: bool = False) -> None:
        """Make a layout the one that answers. With `retire`, the old one is kept until the next write."""
        with self._transaction() as connection:
            if retire:
                connection.execute(layouts.update().values(retired=layouts.c.active))
                # The new layout has the vectors of the documents that the old one was still waiting for.
                waiting = connection.scalars(select(unembedded.c.document).distinct())
                _log(connection, dict.fromkeys(sorted(waiting), VECTORS))
                connection.execute(unembedded.delete())
            connection.execute(
                layouts.update().values(active=layouts.c.id == layout.id, multilingual=multilingual)
            )

    def add_documents(
        self, layout: Layout, added: Sequence[tuple[Record, Chunked]], replaced: Sequence[int]
    ) -> None:
        rows = [
            {
                **{name: value for name, value in vars(record).items() if name not in ("tables", "pictures")},
                "restricted": "access" in record.metadata,
                "characters": len(record.text),
            }
            for record, _ in added
        ]
        with self._transaction() as connection:
            _drop(connection, replaced)
            ids = _insert(connection, documents, rows)
            by_document = dict(zip(ids, (chunked for _, chunked in added), strict=True))
            _log(connection, {key: WORDS if each.unembedded else WHOLE for key, each in by_document.items()})
            tables = [
                {"document": number, "digest": table.digest, "description": asdict(table), "data": data}
                for number, (record, _) in zip(ids, added, strict=True)
                for table, data in record.tables
            ]
            _insert(connection, document_tables, tables)
            for number, (record, _) in zip(ids, added, strict=True):
                _add_pictures(connection, number, record.pictures)
            _add_sections(connection, layout, by_document)

    def add_sections(self, layout: Layout, by_document: Mapping[int, Chunked]) -> None:
        with self._transaction() as connection:
            _add_sections(connection, layout, by_document)

    def add_pictures(self, document: int, location: str, pictures: Sequence[Picture] | None) -> None:
        """Give a stored document its pictures. With None, its file is left for the next ingestion to draw."""
        is_its = files.c.location == location
        with self._transaction() as connection:
            _add_pictures(connection, document, pictures or ())
            if stamp := connection.scalar(select(files.c.stamp).where(is_its)):
                stamp = stamp.removesuffix(WITH_PICTURES) + WITH_PICTURES * (pictures is not None)
                connection.execute(files.update().where(is_its).values(stamp=stamp))

    def begin(self, rows: Sequence[Mapping[str, Any]], gone: Sequence[str], dropped: Sequence[int]) -> None:
        """Drop documents, and mark a plan's files as unfinished, so that a kill has them read again."""
        with self._transaction() as connection:
            _put_files(connection, [{**row, "stamp": None} for row in rows], self._host)
            for some in slices(gone):
                connection.execute(files.update().where(files.c.location.in_(some)).values(stamp=GONE))
            _drop(connection, dropped)

    def end(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Stamp the files that are now stored whole, and forget those that are gone."""
        with self._transaction() as connection:
            _put_files(connection, rows, self._host)
            connection.execute(files.delete().where(files.c.stamp == GONE))

    def replace_skipped(self, cleared: Sequence[int], added: Sequence[SkippedFile]) -> None:
        with self._transaction() as connection:
            for some in slices(cleared):
                connection.execute(skipped.delete().where(skipped.c.id.in_(some)))
            _insert(connection, skipped, [each._asdict() | {"host": self._host} for each in added])

    def drop_layouts(self, ids: Sequence[str]) -> None:
        """Delete these layouts.

        Their vectors stay until the next sweep, so that a new layout can use them.
        """
        with self._transaction() as connection:
            connection.execute(layouts.delete().where(layouts.c.id.in_(ids)))

    def sweep(self, kept: Sequence[str]) -> None:
        """Delete what the `kept` layouts do not use. It comes last, so that moved text keeps its vectors."""
        with self._transaction() as connection:
            connection.execute(layouts.delete().where(layouts.c.id.not_in(kept)))
            connection.execute(layouts.update().values(swept=SWEEP_DUE_AT.scalar_subquery()))
            used = [number for ids in connection.scalars(select(layouts.c.embedders)) for number in ids]
            connection.execute(embedders.delete().where(embedders.c.id.not_in(used)))
            recipes = map(Recipe.from_json, connection.scalars(select(layouts.c.recipe)).all())
            if not any(recipe.has_pictures for recipe in recipes):
                connection.execute(document_pictures.delete())
            connection.execute(vectors.delete().where(~exists().where(entries.c.digest == vectors.c.digest)))
            connection.execute(
                generated.delete().where(~exists().where(additions.c.digest == generated.c.digest))
            )


def _put_files(connection: Connection, rows: Sequence[Mapping[str, Any]], host: str) -> None:
    if rows:
        connection.execute(files.delete().where(files.c.location == bindparam("location")), rows)
        connection.execute(files.insert().values(host=host), rows)


def _log(connection: Connection, parts: Mapping[int, str]) -> None:
    """Record which part of each of these documents has been added."""
    if rows := [{"document": number, "dropped": False, "part": part} for number, part in parts.items()]:
        connection.execute(changes.insert(), rows)


def _drop(connection: Connection, document_ids: Sequence[int]) -> None:
    for some in slices(document_ids):
        connection.execute(documents.delete().where(documents.c.id.in_(some)))
        connection.execute(changes.insert(), [{"document": number, "dropped": True} for number in some])


def _add_pictures(connection: Connection, document: int, pictures: Sequence[Picture]) -> None:
    for some in slices(pictures, 50):
        connection.execute(
            document_pictures.insert(), [{"document": document, **each._asdict()} for each in some]
        )


def _add_sections(connection: Connection, layout: Layout, by_document: Mapping[int, Chunked]) -> None:
    sections = [(document, section) for document, own in by_document.items() for section in own.sections]
    for some in slices(sections, 1000):
        _add_parents(connection, layout, some)
    wanted = [(document, each) for document, own in by_document.items() for each in own.unembedded]
    for some in slices(wanted):
        rows = [{"layout": layout.id, "document": document, **each._asdict()} for document, each in some]
        connection.execute(unembedded.insert(), rows)


def _add_parents(connection: Connection, layout: Layout, sections: Sequence[tuple[int, Section]]) -> None:
    parent_rows = [
        {
            "layout": layout.id,
            "document": document,
            "headings": s.headings,
            "place": s.place,
            "language": s.language,
            "text": s.text,
        }
        for document, s in sections
    ]
    parent_ids = _insert(connection, parents, parent_rows)
    owned = [
        (parent, chunk)
        for parent, (_, section) in zip(parent_ids, sections, strict=True)
        for chunk in section.chunks
    ]
    ids = _insert(connection, chunks, [{"parent": parent, "text": chunk.text} for parent, chunk in owned])
    stored = [(number, chunk) for number, (_, chunk) in zip(ids, owned, strict=True)]
    entry_rows = [{"chunk": number, "digest": each} for number, chunk in stored for each in chunk.digests]
    addition_rows = [
        {"chunk": number, "digest": each} for number, chunk in stored for each in chunk.generated
    ]
    for table, rows in ((entries, entry_rows), (additions, addition_rows)):
        if rows:
            connection.execute(table.insert(), rows)


def _insert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> Sequence[int]:
    """Gives the new ids, in the rows' order."""
    # To keep that order in SQLite, SQLAlchemy would insert one row at a time. But there the ids only rise.
    is_sqlite = connection.dialect.name == "sqlite"
    statement = table.insert().returning(table.c.id, sort_by_parameter_order=not is_sqlite)
    return sorted(connection.scalars(statement, rows).all()) if rows else []
