"""Vector search for a small index: its vectors are held in memory, and a question is compared with them all.

Up to tens of thousands of vectors that is quicker than asking Chroma, and it misses none. A process that only
asks then never loads Chroma, which ingestion still fills so that the index can grow with no pause.
"""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.encoders.embeddings import unit
from ..model import Embedder, Ranking
from ..storage.catalog import Catalog, Snapshot
from ..storage.tables import VECTORS


@dataclass(frozen=True)
class _Rows:
    """A row for each vector, with a chunk's together. They never change, so a search needs no lock."""

    documents: np.ndarray
    parents: np.ndarray
    chunks: np.ndarray
    matrix: np.ndarray

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where each chunk's rows start."""
        return np.flatnonzero(np.diff(self.chunks, prepend=-1))


class ExactVectors:
    """A process's copy of the vectors. It follows the catalog's changes, and any thread may search it."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._updating = catalog, threading.Lock()
        self._snapshot: Snapshot | None = None
        self._rows: dict[Embedder, _Rows] = {}

    def nearest(
        self, snapshot: Snapshot, embedder: Embedder, vector: np.ndarray, among: np.ndarray | None, count: int
    ) -> Ranking:
        """The nearest chunks of some sections, or of all, scored as Chroma's are."""
        rows = self._at(snapshot)[embedder]
        # Unlike a matrix product, this rounds each row alike, so that copies of a text tie.
        firsts, cosines = rows.firsts, np.vecdot(rows.matrix, unit(vector))
        if len(firsts) < len(cosines):  # a chunk with several vectors scores as the nearest of them
            cosines = np.maximum.reduceat(cosines, firsts)
        if among is not None:
            passes = np.isin(rows.parents[firsts], among)
            firsts, cosines = firsts[passes], cosines[passes]
        if count < len(cosines):
            is_near = cosines >= np.partition(cosines, -count)[-count]
            firsts, cosines = firsts[is_near], cosines[is_near]
        scores = ((1 + cosines) / 2).clip(0, 1).astype(float)
        return Ranking(rows.chunks[firsts], rows.parents[firsts], scores).best_first().only(slice(count))

    def release(self) -> None:
        """Free the vectors of an index that has outgrown this search."""
        with self._updating:
            self._snapshot, self._rows = None, {}

    def _at(self, snapshot: Snapshot) -> dict[Embedder, _Rows]:
        """Each embedder's rows, at a snapshot or later."""
        with self._updating:
            held = self._snapshot
            if held == snapshot:
                return self._rows
            # A reindex gives another layout, and a restored backup other stamps.
            start, before = 0, {}
            if held and held.layout == snapshot.layout and held.stamp == self._catalog.stamp(held.generation):
                start, before = held.generation, self._rows
            if start < snapshot.generation:
                self._rows, self._snapshot = self._changed(before, start, snapshot), snapshot
            return self._rows

    def _changed(self, before: dict[Embedder, _Rows], start: int, end: Snapshot) -> dict[Embedder, _Rows]:
        added, dropped = self._catalog.changes(start, end.generation, VECTORS)
        documents, after = self._catalog.parents_of(end.layout, added), {}
        for embedder in end.layout.embedders:
            parents, chunks, matrix = self._catalog.vectors_under(embedder, list(documents))
            owners = np.array([documents[each] for each in parents.tolist()], np.int64)
            columns = [owners, parents, chunks, matrix]
            if old := before.get(embedder):
                stays = ~np.isin(old.documents, [*added, *dropped])
                kept = (column[stays] for column in (old.documents, old.parents, old.chunks, old.matrix))
                columns = list(map(np.concatenate, zip(kept, columns, strict=True)))
            after[embedder] = _Rows(*columns)
        return after
