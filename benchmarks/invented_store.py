"""Fill a shared store with invented documents and stand-in vectors, for `shared_scale.py`.

Sections and vectors are written straight to the catalog, since embedding a million chunks takes hours.
"""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings

from lastro.app.evaluation import Query
from lastro.core.evidence import in_context
from lastro.index.building.layout import Layout, sections_of
from lastro.index.model import Chunk, Chunked, Record, Section, digest_of
from lastro.index.storage.catalog_writer import CatalogWriter
from lastro.index.storage.database import batches
from lastro.index.store import Store
from lastro.models.encoders.embeddings import unit

DIMENSIONS, SUBJECTS, TOPICS = 32, 10, 500
SECTIONS, CHUNKS, WORDS = 3, 4, 25  # in a document, in a section, and in a chunk
ONE_IN = (2, 10, 30, 100, 300, 1000)  # of the documents, how many pass each filter
SERIALS = 10**12
GROUPS = [f"team{number}" for number in range(10)]

Made = tuple[Record, list[Section], np.ndarray]  # with a vector for each chunk

_centres = np.random.default_rng(0).normal(size=(SUBJECTS + TOPICS, DIMENSIONS))


def topic_of(text: str) -> int:
    return zlib.crc32(text.encode()) % TOPICS


def around(topic: int, seed: str, rows: int) -> np.ndarray:
    """Vectors that cluster by topic, as the topics do by subject."""
    noise = np.random.default_rng(zlib.crc32(seed.encode())).normal(size=(rows, DIMENSIONS))
    return unit(_centres[topic % SUBJECTS] + 0.7 * _centres[SUBJECTS + topic] + 0.6 * noise)


class StandIn(Embeddings):
    def embed_query(self, text: str) -> list[float]:
        return around(topic_of(text), text, 1)[0].tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self.embed_query, texts))


def fields_for(name: str) -> dict[str, Any]:
    """A document's value in a field for each filter, drawn without regard to its text."""
    draw = random.Random(name)
    lots = {f"one_in_{values}": f"lot{draw.randrange(values)}" for values in ONE_IN}
    # No other document has either of these values.
    return lots | {"reference": f"ref{draw.getrandbits(48):012x}", "serial": draw.randrange(SERIALS)}


def far_from(query: Query) -> dict[str, str]:
    """A subject that is not the question's. Its own abstract is filed there, far from the others."""
    return {"subject": f"area{(topic_of(query.text) + 1) % SUBJECTS}"}


def fill(store: Store, real: dict[str, dict[str, str]], queries: Sequence[Query], chunks: int) -> None:
    """Store the abstracts that answer the questions, and invented documents up to this many chunks."""
    database, recipe = store.catalog.database, store.wanted_recipe(None)
    with database.writing():
        writer = CatalogWriter(database)
        embedder = store.embedders.register(recipe.embedder, False, store.catalog, writer)
        layout = writer.add_layout(recipe, [embedder])
        writer.activate(layout, multilingual=False)
        for batch in batches(_documents(layout, real, queries, chunks), lambda made: len(made[2]), 6000):
            _store(writer, layout, batch)


def change_one(store: Store, number: int) -> None:
    """Store an invented document again, as an ingestion would if it had changed, and update Chroma."""
    catalog, snapshot = store.catalog, store.catalog.snapshot()
    assert snapshot
    with catalog.database.writing():
        [(old, record)] = catalog.records(catalog.named([f"invented-{20 * number}"])[:1])
        chunked = Chunked(list(catalog.sections(snapshot.layout, [old])), [])
        CatalogWriter(catalog.database).add_documents(snapshot.layout, [(record, chunked)], [old])
        store.derived(snapshot.layout).vectors.follow(catalog.generation())


def _store(writer: CatalogWriter, layout: Layout, batch: Sequence[Made]) -> None:
    matrices = {}
    for _, sections, vectors in batch:
        owned = ((section, chunk) for section in sections for chunk in section.chunks)
        for (section, chunk), vector in zip(owned, vectors, strict=True):
            chunk.digests.append(digest_of(in_context(chunk.text, section.metadata)))
            matrices[chunk.digests[0]] = vector[None]
    writer.add_documents(layout, [(record, Chunked(sections, [])) for record, sections, _ in batch], [])
    writer.add_vectors(layout.embedders[0], matrices)


def _documents(
    layout: Layout, real: dict[str, dict[str, str]], queries: Sequence[Query], chunks: int
) -> Iterator[Made]:
    asked_by = {name: query for query in queries for name in sorted(query.relevant)}
    for name, query in asked_by.items():
        metadata = {"title": real[name]["title"], **fields_for(name), **far_from(query)}
        record = _record(name, name, metadata, real[name]["text"])
        sections = sections_of(record, layout.recipe, len, None)
        rows = sum(len(section.chunks) for section in sections)
        yield record, sections, unit(StandIn().embed_query(query.text) + 0.3 * around(0, name, rows))
        chunks -= rows
    invented = _invented([word for each in real.values() for word in each["text"].split()])
    for _ in range(0, chunks, SECTIONS * CHUNKS):
        yield next(invented)


def _invented(words: list[str]) -> Iterator[Made]:
    """Endless documents, made by a Markov chain over real words.

    Half are restricted to one group each, and a tenth are one of two dated versions.
    """
    draw, following = random.Random(0), defaultdict(list)
    for word, after in pairwise([*words, words[0]]):
        following[word].append(after)

    def phrase(length: int) -> str:
        word = draw.choice(words)
        return " ".join([word := draw.choice(following[word]) for _ in range(length)])

    for number in count():
        name = doc_id = f"invented-{number}"
        topic = draw.randrange(TOPICS)
        metadata: dict[str, Any] = {"title": phrase(6), "subject": f"area{topic % SUBJECTS}"}
        if (version := number % 20) < 2:
            doc_id = f"invented-{number - version}"
            metadata |= {"version": version + 1, "valid_from": f"{2020 + 2 * version}-01-01"}
        metadata |= fields_for(doc_id)
        if (reader := zlib.crc32(doc_id.encode()) % (2 * len(GROUPS))) < len(GROUPS):
            metadata["access"] = [GROUPS[reader]]
        parts = [[phrase(WORDS) + "." for _ in range(CHUNKS)] for _ in range(SECTIONS)]
        sections = [Section(doc_id, metadata, (), "en", " ".join(own), [*map(Chunk, own)]) for own in parts]
        record = _record(name, doc_id, metadata, "\n\n".join(section.text for section in sections))
        yield record, sections, around(topic, name, SECTIONS * CHUNKS)


def _record(name: str, doc_id: str, metadata: dict[str, Any], text: str) -> Record:
    return Record(f"invented:{name}", "", digest_of(text), doc_id, True, False, metadata, text)
