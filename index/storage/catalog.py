"""Read the catalog, the source of truth from which every index is derived. `catalog_writer.py` changes it."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Integer, bindparam, case, cast, exists, func, select

from ...core.evidence import Passage, with_heading
from ...models.encoders.embeddings import unit
from ..building.layout import Layout, Recipe, with_headings
from ..identity import CLOSING, OPENING, Identity, identity_of
from ..model import (
    MOST_WEIGHT,
    Chunk,
    Embedder,
    Hit,
    Picture,
    Record,
    Section,
    StoredTable,
    TableData,
    digest_of,
    table_from,
)
from .database import Database, batches, slices
from .matrices import FLOATS, from_bytes
from .tables import (
    VECTORS,
    WHOLE,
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

_RECORD_FIELDS = [field.name for field in fields(Record) if field.name not in ("tables", "pictures")]


class Snapshot(NamedTuple):
    """The state of the catalog when a search began."""

    layout: Layout
    # The number of the latest change, which goes up whenever a document is added, embedded or dropped.
    generation: int
    stamp: str  # a random token for that change, since a restored backup reuses the numbers
    has_restricted: bool
    multilingual: bool
    is_filling: bool = False  # whether some documents have yet to be embedded


GENERATION = select(func.coalesce(func.max(changes.c.id), 0))
# The same without the changes that only gave documents their vectors, which leave nothing to sweep.
SWEEP_DUE_AT = GENERATION.where(changes.c.part != VECTORS)
_SNAPSHOT = select(
    layouts,
    GENERATION.scalar_subquery().label("generation"),
    select(changes.c.stamp).order_by(changes.c.id.desc()).limit(1).scalar_subquery().label("stamp"),
    exists().where(documents.c.restricted).label("has_restricted"),
    exists().where(unembedded.c.layout == layouts.c.id).label("is_filling"),
).where(layouts.c.active, exists(select(documents.c.id)))
# These statements run for every question. They are built once, since SQLAlchemy takes longer to build one
# than SQLite takes to run it.
_STAMP = select(changes.c.stamp).where(changes.c.id == bindparam("generation"))
_PASSAGES = (
    select(
        chunks.c.id,
        chunks.c.text,
        parents.c.headings,
        parents.c.place,
        parents.c.document,
        documents.c.digest,
        documents.c.doc_id,
        documents.c.metadata,
    )
    .select_from(chunks.join(parents).join(documents))
    .where(chunks.c.id.in_(bindparam("ids", expanding=True)))
)
_ENDS = select(
    documents.c.id,
    documents.c.doc_id,
    documents.c.metadata,
    func.substr(documents.c.text, 1, OPENING).label("opening"),
    func.substr(documents.c.text, func.length(documents.c.text) - CLOSING).label("closing"),
).where(documents.c.id.in_(bindparam("ids", expanding=True)))
_QUESTIONS = chunks.join(additions).join(
    generated, (generated.c.digest == additions.c.digest) & (generated.c.kind == "questions")
)


def is_unembedded(layout: Layout, *tests: Any) -> Any:
    """The condition that a document has vectors yet to be made."""
    # The concatenation keeps SQLite from starting at the layout's rows, and reading them all.
    is_its = (unembedded.c.document == documents.c.id) & (unembedded.c.layout + "" == layout.id)
    return exists().where(is_its, *tests)


class Catalog:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._layout: Layout | None = None

    def snapshot(self) -> Snapshot | None:
        """The catalog's present state, or None while there is nothing to search."""
        if not (rows := self.database.current_rows(_SNAPSHOT)):
            return None
        row, layout = rows[0], self._layout
        if layout is None or layout.id != row.id:
            known = {embedder.id: embedder for embedder in self.embedders()}
            members = (replace(known[number], extra=place > 0) for place, number in enumerate(row.embedders))
            layout = self._layout = Layout(row.id, Recipe.from_json(row.recipe), tuple(members))
        return Snapshot(
            layout, row.generation, row.stamp, row.has_restricted, row.multilingual, row.is_filling
        )

    def layouts(self) -> Sequence[Any]:
        """The rows of all layouts: the active one, and any that is retired or half built."""
        return self.database.rows(select(layouts))

    def has_layout(self, layout: Layout) -> bool:
        return any(row.id == layout.id for row in self.layouts())

    def lacking(self, layout: Layout) -> Sequence[Any]:
        """The id and size of each document that a layout has yet to chunk."""
        # The difference is taken in Python, since PostgreSQL's NOT IN is quadratic once its list outgrows
        # memory.
        chunked = select(parents.c.document).distinct().where(parents.c.layout == layout.id)
        done = {row.document for row in self.database.rows(chunked)}
        sizes = select(documents.c.id, documents.c.characters).order_by(documents.c.id)
        return [row for row in self.database.rows(sizes) if row.id not in done]

    def generation(self) -> int:
        return self.database.rows(GENERATION)[0][0]

    def is_sweep_due(self) -> bool:
        """Whether documents were added or dropped since unused rows were last deleted."""
        due = self.database.rows(SWEEP_DUE_AT)[0][0]
        return any(row.active and row.swept != due for row in self.layouts())

    def stamp(self, generation: int) -> str:
        """A generation's random token. A derived index keeps it, to notice that a backup was restored."""
        rows = self.database.rows(_STAMP, generation=generation)
        return rows[0].stamp if rows else "none"

    def embedders(self) -> list[Embedder]:
        rows = self.database.rows(select(embedders).order_by(embedders.c.id))
        return [Embedder(row.id, row.name, np.frombuffer(row.probe, FLOATS)) for row in rows]

    def evidence(self, hits: Sequence[Hit]) -> list[Passage]:
        """The hits as passages, in order. A hit whose chunk is gone is left out."""
        groups = slices([hit.chunk for hit in hits])
        rows = {row.id: row for ids in groups for row in self.database.rows(_PASSAGES, ids=ids)}
        return [
            Passage(
                id=str(hit.chunk),
                source="docs",
                doc_id=row.doc_id,
                passage=row.text,
                score=hit.score,
                metadata=with_headings(row.metadata | row.place, row.headings),
                document=row.document,
                parent=hit.parent,
                digest=row.digest,
            )
            for hit in hits
            if (row := rows.get(hit.chunk))
        ]

    def parent_texts(self, parent_ids: Sequence[int]) -> dict[int, str]:
        rows = self._among(select(parents.c.id, parents.c.text), parents.c.id, parent_ids)
        return {row.id: row.text for row in rows}

    def identities(self, document_ids: Sequence[int]) -> dict[int, Identity]:
        rows = (row for ids in slices(document_ids) for row in self.database.rows(_ENDS, ids=ids))
        return {row.id: identity_of(row.doc_id, row.metadata, row.opening, row.closing) for row in rows}

    def sections(self, layout: Layout, document_ids: Sequence[int]) -> Iterator[Section]:
        """The sections of these documents with their chunks, in reading order. They load a few at a time."""
        for some in slices(document_ids, 200):
            for parent_ids in slices(list(self.parents_of(layout, some)), 200):
                yield from self._sections(layout, parent_ids)

    def parents_of(self, layout: Layout, document_ids: Sequence[int]) -> dict[int, int]:
        """The ids of these documents' sections, each with its document."""
        query = select(parents.c.id, parents.c.document, parents.c.layout).order_by(parents.c.id)
        # The layout is tested in Python, or SQLite would start from the layout's rows and read them all.
        rows = self._among(query, parents.c.document, document_ids)
        return {parent: document for parent, document, its_layout in rows if its_layout == layout.id}

    def _sections(self, layout: Layout, parent_ids: Sequence[int]) -> list[Section]:
        owned = select(parents, documents.c.doc_id, documents.c.metadata).join(documents)
        rows = self._among(owned.order_by(parents.c.id), parents.c.id, parent_ids)
        by_parent: dict[int, dict[int, Chunk]] = defaultdict(dict)
        query = select(chunks, entries.c.digest).outerjoin(entries).order_by(chunks.c.id, entries.c.digest)
        for row in self._among(query, chunks.c.parent, [row.id for row in rows]):
            has_vector = bool(row.digest and row.text)  # an empty chunk has only its page's picture
            chunk = by_parent[row.parent].setdefault(row.id, Chunk(row.text, has_vector, id=row.id))
            if row.digest:
                chunk.digests.append(row.digest)
        if layout.recipe.doc2query:
            asked = select(chunks.c.id, chunks.c.parent, generated.c.texts).select_from(_QUESTIONS)
            for row in self._among(asked, chunks.c.parent, list(by_parent)):
                by_parent[row.parent][row.id].questions = row.texts
        return [
            Section(
                doc_id=row.doc_id,
                metadata=with_headings(row.metadata | row.place, row.headings),
                place=row.place,
                headings=row.headings,
                language=row.language,
                text=row.text,
                chunks=list(by_parent[row.id].values()),
                document=row.document,
                id=row.id,
            )
            for row in rows
            if by_parent[row.id]  # it has none if it was dropped between the two queries
        ]

    def vectors(self, embedder: Embedder, digests: Iterable[str]) -> dict[str, np.ndarray]:
        query = select(vectors.c.digest, vectors.c.matrix).where(vectors.c.embedder == embedder.id)
        return {
            row.digest: from_bytes(embedder, row.matrix)
            for row in self._among(query, vectors.c.digest, list(set(digests)))
        }

    def embedded(self, embedder: Embedder, digests: Iterable[str]) -> set[str]:
        """Those of these digests that the embedder has vectors for."""
        query = select(vectors.c.digest).where(vectors.c.embedder == embedder.id)
        return {row.digest for row in self._among(query, vectors.c.digest, list(set(digests)))}

    def vectors_leading_to(
        self, embedder: Embedder, chunk_ids: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chunk of each vector that leads to one of these, and those vectors, with a chunk's together."""
        is_its = (vectors.c.embedder == embedder.id) & (vectors.c.digest == entries.c.digest)
        # The join is an outer one, or SQLite would start from the embedder's vectors and read them all.
        query = select(entries.c.chunk, vectors.c.matrix).outerjoin(vectors, is_its)
        rows = sorted(row for row in self._among(query, entries.c.chunk, chunk_ids) if row.matrix)
        owners = np.array([row.chunk for row in rows], np.int64)
        matrices = [from_bytes(embedder, row.matrix) for row in rows]
        every = np.concatenate(matrices) if rows else np.empty((0, len(embedder.probe)), FLOATS)
        return owners.repeat(list(map(len, matrices))), every

    def vectors_under(
        self, embedder: Embedder, parent_ids: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The section and the chunk of each vector that leads into these sections, and those vectors."""
        parent_of = dict(self._among(select(chunks.c.id, chunks.c.parent), chunks.c.parent, parent_ids))
        owners, matrix = self.vectors_leading_to(embedder, list(parent_of))
        return np.array([parent_of[chunk] for chunk in owners.tolist()], np.int64), owners, matrix

    def chunk_vectors(self, embedder: Embedder, chunk_ids: Sequence[int]) -> dict[int, np.ndarray]:
        """The unit vector of each chunk's own text, not of its questions, if it has one."""
        digests = {
            int(found["id"]): digest_of(with_heading(found))
            for found in self.evidence([Hit(chunk, 0, 0) for chunk in chunk_ids])
        }
        matrices = self.vectors(embedder, digests.values())
        return {
            chunk: unit(matrices[digest].mean(axis=0))
            for chunk, digest in digests.items()
            if digest in matrices
        }

    def generated(self, digests: Sequence[str]) -> dict[str, list[str]]:
        """The questions or summaries that are stored under these digests."""
        return {row.digest: row.texts for row in self._among(select(generated), generated.c.digest, digests)}

    def unfinished(self, layout: Layout) -> list[int]:
        """The documents that lack questions or a summary because a call to the chat model failed."""
        if not layout.recipe.needs_chat:
            return []
        query = select(parents.c.document).distinct().select_from(additions.join(chunks).join(parents))
        rows = self.database.rows(query.where(additions.c.digest.is_(None), parents.c.layout == layout.id))
        return sorted(row.document for row in rows)

    def unembedded(self, layout: Layout, start: int, end: int) -> Sequence[Any]:
        """The vectors that have yet to be made, among the rows with these ids."""
        rows = self.database.rows(select(unembedded).where(unembedded.c.id.between(start, end - 1)))
        return sorted(row for row in rows if row.layout == layout.id)

    def first_unembedded(self, layout: Layout, start: int) -> int | None:
        """The lowest id of those rows, from `start` on."""
        own = unembedded.c
        return self.database.rows(select(func.min(own.id)).where(own.layout == layout.id, own.id >= start))[
            0
        ][0]

    def unembedded_among(self, layout: Layout, document_ids: Sequence[int], before: int = 2**62) -> set[int]:
        """Those of these documents that have such a row, with an id under `before`."""
        query = select(documents.c.id).where(is_unembedded(layout, unembedded.c.id < before))
        return {row.id for row in self._among(query, documents.c.id, document_ids)}

    def some_unembedded(self, layout: Layout, count: int) -> list[int]:
        """Up to `count` of the documents that have yet to be embedded."""
        query = select(unembedded.c.document).distinct().where(unembedded.c.layout == layout.id)
        return [row.document for row in self.database.rows(query.limit(count))]

    def count_unembedded(self, layout: Layout) -> Any:
        """How many `documents` have yet to be embedded, and how many `texts` and pictures that takes."""
        counts = func.count(unembedded.c.document.distinct()).label("documents"), func.count().label("texts")
        return self.database.rows(select(*counts).where(unembedded.c.layout == layout.id))[0]

    def refused(self, layout: Layout) -> Sequence[Any]:
        """The `doc_id` and the `reason` of each text that an embedder refused for good."""
        query = select(documents.c.doc_id, refused.c.reason).join_from(refused, documents)
        return sorted(self.database.rows(query.where(refused.c.layout == layout.id)))

    def refused_parents(self, layout: Layout) -> set[int]:
        """The sections that have such a text."""
        rows = self.database.rows(select(refused.c.document).distinct().where(refused.c.layout == layout.id))
        # A picture is an entry too, and only the page encoder has its vectors.
        makers = [each.id for each in (layout.embedders[0], layout.page_encoder) if each]
        is_its = vectors.c.embedder.in_(makers) & (vectors.c.digest == entries.c.digest)
        query = select(parents.c.id).join(chunks).join(entries).where(~exists().where(is_its))
        return {row.id for row in self._among(query, parents.c.document, [row.document for row in rows])}

    def changes(self, after: int, through: int, part: str) -> tuple[list[int], list[int]]:
        """The documents whose WORDS or VECTORS came between two generations, and those that were dropped."""
        rows = self.database.rows(select(changes).where(changes.c.id.between(after + 1, through)))
        added = {row.document for row in rows if not row.dropped and row.part in (WHOLE, part)}
        dropped = {row.document for row in rows if row.dropped}
        return sorted(added - dropped), sorted(dropped)

    def has_dropped_since(self, generation: int) -> bool:
        query = select(changes.c.id).where(changes.c.id > generation, changes.c.dropped)
        return bool(self.database.rows(query.limit(1)))

    def records(self, ids: Sequence[int] | None = None) -> Iterator[tuple[int, Record]]:
        """These documents, or all of them, with their ids. They load a few at a time."""
        sizes = select(documents.c.id, documents.c.characters).order_by(documents.c.id)
        for batch in batches(self._of_documents(sizes, ids), lambda row: row.characters, 1_000_000):
            some = [row.id for row in batch]
            for row in self._among(select(documents).order_by(documents.c.id), documents.c.id, some):
                yield row.id, Record(**{name: getattr(row, name) for name in _RECORD_FIELDS})

    def whole(self, record: Record, document: int) -> Record:
        """A stored document's record with its tables and pictures, so that it can be stored again."""
        query = select(document_tables).where(document_tables.c.document == document)
        rows = self.database.rows(query.order_by(document_tables.c.id))
        query = select(*document_pictures.c[Picture._fields]).where(document_pictures.c.document == document)
        return replace(
            record,
            tables=[TableData(table_from(row.description), row.data) for row in rows],
            pictures=[Picture(*row) for row in self.database.rows(query.order_by(document_pictures.c.id))],
        )

    def pictured_documents(self) -> set[int]:
        return {row.document for row in self.database.rows(select(document_pictures.c.document).distinct())}

    def picture_digests(self, document: int) -> dict[int, str]:
        """The digest of each of a document's pictures, by the number of its page or slide."""
        query = select(document_pictures.c.number, document_pictures.c.digest)
        return dict(sorted(self._among(query, document_pictures.c.document, [document])))

    def pictures_leading_to(self, chunk_ids: Sequence[int]) -> dict[int, str]:
        """The digest of the picture that leads to each of these chunks, if one does."""
        own = document_pictures.c
        is_its = (own.document == parents.c.document) & (own.digest == entries.c.digest)
        joined = entries.join(chunks).join(parents).join(document_pictures, is_its)
        query = select(entries.c.chunk, entries.c.digest).select_from(joined)
        return dict(self._among(query, entries.c.chunk, chunk_ids))

    def picture(self, document: int, digest: str) -> bytes | None:
        own = document_pictures.c
        rows = self.database.rows(
            select(own.data).where(own.document == document, own.digest == digest).limit(1)
        )
        return rows[0].data if rows else None

    def tables(self, document_ids: Sequence[int] | None = None) -> list[StoredTable]:
        """The tables of these documents, or of all, without their rows."""
        own = (document_tables.c[name] for name in ("id", "document", "description"))
        query = select(*own, documents.c.doc_id, documents.c.metadata, documents.c.digest).join(documents)
        return [
            StoredTable(
                row.id, row.document, row.doc_id, row.metadata, table_from(row.description), row.digest
            )
            for row in self._of_documents(query.order_by(document_tables.c.id), document_ids)
        ]

    def table_data(self, table: int) -> bytes | None:
        rows = self.database.rows(select(document_tables.c.data).where(document_tables.c.id == table))
        return rows[0].data if rows else None

    def stored(self) -> Sequence[Any]:
        """What a plan needs to know of every document, which leaves out its text and metadata."""
        names = ("id", "location", "key", "digest", "doc_id", "named", "restricted")
        return self.database.rows(select(*(documents.c[name] for name in names)).order_by(documents.c.id))

    def descriptions(self, document_ids: Sequence[int] | None = None) -> Sequence[Any]:
        """These documents, or all of them, without their text."""
        names = ("id", "digest", "location", "key", "doc_id", "characters", "metadata", "named")
        query = select(*(documents.c[name] for name in names))
        return self._of_documents(query.order_by(documents.c.id), document_ids)

    def descriptions_at(self, locations: Sequence[str]) -> Sequence[Any]:
        """The location and metadata of each document of a few files."""
        query = select(documents.c.location, documents.c.metadata)
        return self.database.rows(query.where(documents.c.location.in_(locations)))

    def openings(self, document_ids: Sequence[int], characters: int) -> dict[int, str]:
        query = select(documents.c.id, func.substr(documents.c.text, 1, characters))
        return dict(self._among(query, documents.c.id, document_ids))

    def named(self, doc_ids: Sequence[str]) -> list[int]:
        """The documents whose metadata gave them one of these doc_ids."""
        query = select(documents.c.id).where(documents.c.named)
        return [row.id for row in self._among(query, documents.c.doc_id, doc_ids)]

    def files(self) -> dict[str, Any]:
        rows = self.database.rows(select(files.c.location, files.c.root, files.c.name, files.c.stamp))
        return {row.location: row for row in sorted(rows)}

    def skipped(self) -> Sequence[Any]:
        """The files that ingestion left out. It creates no catalog."""
        return self.database.rows(select(skipped)) if self.database.exists() else []

    def has_lost(self, skipped_row: Any) -> bool:
        """Whether a skipped file is gone. Only the machine that found it can tell."""
        return skipped_row.host == self.database.host and not os.path.lexists(skipped_row.location)

    def others_folders(self) -> set[str]:
        """The ingested folders of which another machine read any file."""
        query = select(files.c.root).distinct().where(files.c.host != self.database.host)
        return {row.root for row in self.database.rows(query)}

    def totals(self) -> Any:
        """`documents`, `restricted`, `characters`, `weight` and `foreign_weight`: see `MOST_WEIGHT`."""
        weight = case((documents.c.characters < MOST_WEIGHT, documents.c.characters), else_=MOST_WEIGHT)
        sums = {
            "restricted": cast(documents.c.restricted, Integer),
            "characters": documents.c.characters,
            "weight": weight,
            "foreign_weight": cast(documents.c.foreign, Integer) * weight,
        }
        columns = [func.coalesce(func.sum(value), 0).label(name) for name, value in sums.items()]
        return self.database.rows(select(func.count(documents.c.id).label("documents"), *columns))[0]

    def count_chunks(self, layout: Layout) -> int:
        query = select(func.count()).select_from(chunks.join(parents)).where(parents.c.layout == layout.id)
        return self.database.rows(query)[0][0]

    def count_entries(self, layout: Layout) -> int:
        """How many texts and pictures lead to a layout's chunks."""
        query = select(func.count()).select_from(entries.join(chunks).join(parents))
        return self.database.rows(query.where(parents.c.layout == layout.id))[0][0]

    def _of_documents(self, query: Any, ids: Sequence[int] | None) -> Sequence[Any]:
        return self.database.rows(query) if ids is None else self._among(query, documents.c.id, ids)

    def _among(self, query: Any, column: Any, values: Sequence[Any]) -> list[Any]:
        """The rows of a query where `column` is one of `values`, however many those are."""
        conditions = (self.database.is_among(column, some) for some in slices(values))
        return [row for condition in conditions for row in self.database.rows(query.where(condition))]
