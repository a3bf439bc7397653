"""Dense search in Chroma, which holds vectors and filter fields but no text."""

import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .database import slices
from .derived import Derived
from .fields import fields_of
from .filters import EVERYTHING, NOTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone
from .records import Embedder, Hit, Section


class VectorIndex(Derived):
    name = "chroma"
    _release: Callable[[], object] | None = None

    def search(
        self, generation: int, embedder: Embedder, vector: np.ndarray, where: Filter, count: int
    ) -> list[Hit]:
        """The nearest chunks, scored 1 - distance/2: 1 for the same direction, 0 for the opposite."""
        if where == NOTHING:
            return []
        found = self._use(
            generation,
            lambda: self._collections[embedder.id].query(
                query_embeddings=vector[None],
                n_results=count,
                where=None if where == EVERYTHING else compile_filter(where),
                include=["distances"],
            ),
        )
        # A chunk can have several vectors, and scores as the nearest of them.
        best: dict[int, Hit] = {}
        for name, distance in zip(found["ids"][0], found["distances"][0], strict=True):
            chunk, parent, _ = map(int, name.split(":"))
            best.setdefault(chunk, Hit(chunk, parent, min(1.0, max(0.0, 1 - distance / 2))))
        return list(best.values())

    def _connect(self, create: bool) -> None:
        import chromadb  # slow to import, and not every command searches

        client: Any = chromadb.PersistentClient(self.folder, chromadb.Settings(anonymized_telemetry=False))
        self._release = weakref.finalize(self, client.close)
        options = {"configuration": {"hnsw": {"space": "cosine"}}} if create else {}
        open_collection = client.create_collection if create else client.get_collection
        self._collections = {
            embedder.id: open_collection(f"embedder-{embedder.id}", embedding_function=None, **options)
            for embedder in self.layout.embedders
        }

    def _close(self) -> None:
        if self._release:
            self._release()

    def _apply(self, added: Iterable[list[Section]], dropped: Sequence[int]) -> None:
        for collection in self._collections.values():
            for some in slices(dropped, 200):
                collection.delete(where={"document": {"$in": list(some)}})
        for sections in added:
            for embedder in self.layout.embedders:
                for rows in slices(self._rows(embedder, sections)):
                    ids, embeddings, metadatas = map(list, zip(*rows, strict=True))
                    self._collections[embedder.id].add(ids, np.array(embeddings), metadatas)

    def _rows(
        self, embedder: Embedder, sections: list[Section]
    ) -> list[tuple[str, np.ndarray, dict[str, Any]]]:
        digests = (digest for section in sections for piece in section.pieces for digest in piece.digests)
        matrices = self.catalog.vectors(embedder, digests)
        rows = []
        for section in sections:
            fields = fields_of(section.doc_id, section.metadata)
            metadata = {"document": section.document, "tags": sorted(fields.tags), **fields.bounds}
            for piece in section.pieces:
                vectors = (vector for digest in piece.digests for vector in matrices.get(digest, ()))
                rows += [
                    (f"{piece.id}:{section.id}:{n}", vector, metadata) for n, vector in enumerate(vectors)
                ]
        return rows


def compile_filter(where: Filter) -> dict[str, Any]:
    match where:
        case HasAny(tags):
            return _group("$or", [{"tags": {"$contains": tag}} for tag in tags])
        case HasNone(tags):
            return _group("$and", [{"tags": {"$not_contains": tag}} for tag in tags])
        case AtLeast(key, bound):
            return {key: {"$gte": bound}}
        case AllOf(parts):
            return _group("$and", [compile_filter(part) for part in parts])
        case AnyOf(parts):
            return _group("$or", [compile_filter(part) for part in parts])


def _group(operator: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return parts[0] if len(parts) == 1 else {operator: parts}
