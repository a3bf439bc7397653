"""A fast stand-in for an embedding model, and a way to see all that an index holds."""

import re
import zlib

import numpy as np
from langchain_core.embeddings import Embeddings

from lastro.index.filters import EVERYTHING
from lastro.models.encoders.colbert import Colbert
from lastro.models.encoders.embeddings import unit


class WordEmbeddings(Embeddings):
    """Texts that share words get close vectors. Another `seed` makes another model of the same size.

    `embedded` counts the documents' texts that it was given; queries do not count.
    """

    def __init__(self, dimensions=32, seed=0):
        self.embedded = 0
        self._table = np.random.default_rng(seed).standard_normal((4099, dimensions), np.float32)

    def embed_query(self, text):
        numbers = np.array([zlib.crc32(word.encode()) for word in re.findall(r"\w+", text.lower())] or [0])
        # Two rows a word, so that words rarely collide.
        return (self._table[numbers % 4099] + self._table[numbers % 4093, ::-1]).sum(axis=0).tolist()

    def embed_documents(self, texts):
        self.embedded += len(texts)
        return [self.embed_query(text) for text in texts]


def stand_in_for_colbert(monkeypatch):
    """Give each word a random vector of its own. The list that is returned collects the passages encoded."""
    words, passages = WordEmbeddings(128), []

    def matrices(_, texts):
        return [unit([words.embed_query(word) for word in text.split()]) for text in texts]

    monkeypatch.setattr(Colbert, "embed_questions", matrices)
    monkeypatch.setattr(Colbert, "embed_passages", lambda _, some: passages.extend(some) or matrices(_, some))
    return passages


def held_by_chroma(view):
    """All that Chroma finds, which a search of so small an index would not ask it for."""
    vectors, embedder = view.store.derived(view.snapshot.layout)[0], view.embedders[0]
    return vectors.search(view.snapshot.generation, embedder, view.embed(embedder, "anything"), 20_000)


def searchable(index, filters=None, groups=()):
    """Every chunk within the limits, as evidence, once the vectors and tantivy are seen to agree on them."""
    view = index.view(filters, groups)
    embedder = view.embedders[0]
    dense = view.nearest(embedder, view.embed(embedder, "anything"), 20_000)
    keyword = view.chunks.matching(view.limit)
    assert sorted(hit.chunk for hit in dense) == sorted(hit.chunk for hit in keyword)
    everything = view.chunks.matching(EVERYTHING)
    assert sorted(hit.chunk for hit in held_by_chroma(view)) == sorted(hit.chunk for hit in everything)
    evidence = view.evidence(keyword)
    assert len(evidence) == len(keyword), "the indexes hold chunks that the catalog lacks or hides"
    return evidence


def doc_ids(index, filters=None, groups=()):
    """The doc_id of each of those chunks, sorted."""
    return sorted(found["doc_id"] for found in searchable(index, filters, groups))


def count_vectors(index):
    """How many vectors Chroma can read back. Among thousands, its approximate search may miss a few."""
    view = index.view()
    vectors = view.store.derived(view.snapshot.layout).vectors
    held_by_chroma(view)  # opens the collection
    collection = vectors._collections[view.embedders[0].id]
    pages = range(0, collection.count(), 10_000)
    return sum(
        len(collection.get(offset=n, limit=10_000, include=["embeddings"])["embeddings"]) for n in pages
    )
