"""What Chroma is sent and asked, whether it is embedded or a server. It holds no text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from ..fields import fields_of
from ..filters import EVERYTHING, NOTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone, Within, Without
from ..layout import Layout
from ..records import Embedder, Hit, Section
from ..storage.catalog import Catalog
from ..storage.database import slices

COSINE: Any = {"hnsw": {"space": "cosine"}}

Found = list[tuple[float, str]]  # scores, and the vectors' ids
Row = tuple[str, np.ndarray, dict[str, Any]]


class VectorSearch(ABC):
    version: ClassVar[int] = 4  # raise it when the same catalog gives other entries, so that all is rebuilt
    catalog: Catalog
    layout: Layout

    def search(
        self, generation: int, embedder: Embedder, vector: np.ndarray, where: Filter, count: int
    ) -> list[Hit]:
        """The nearest chunks, scored 1 - distance/2: 1 for the same direction, 0 for the opposite."""
        if where == NOTHING:
            return []
        clause = None if where == EVERYTHING else compile_filter(where)
        depth = count * (1 + self.layout.recipe.doc2query)  # or a few chunks' questions would fill the list
        found = self._ask(generation, embedder, lambda collection: _query(collection, vector, clause, depth))

        # A chunk can have several vectors, and scores as the nearest of them.
        best: dict[str, Hit] = {}
        for score, name in found:
            chunk, parent, _ = name.split(":")
            if chunk not in best:
                best[chunk] = Hit(int(chunk), int(parent), score)
        return list(best.values())[:count]

    @abstractmethod
    def _ask(self, generation: int, embedder: Embedder, query: Callable[[Any], Found]) -> Found:
        """Run `query` on the embedder's collection, at `generation` or later."""

    def _rows(self, embedder: Embedder, sections: list[Section]) -> list[Row]:
        digests = (digest for section in sections for piece in section.pieces for digest in piece.digests)
        matrices = self.catalog.vectors(embedder, digests)
        rows = []
        for section in sections:
            fields = fields_of(section.doc_id, section.metadata)
            metadata = {"document": section.document, "parent": section.id, "tags": sorted(fields.tags)}
            metadata |= fields.bounds
            for piece in section.pieces:
                vectors = (vector for digest in piece.digests for vector in matrices.get(digest, ()))
                rows += [
                    (f"{piece.id}:{section.id}:{n}", vector, metadata) for n, vector in enumerate(vectors)
                ]
        return rows


def add_rows(collection: Any, rows: Sequence[Row], replay: bool) -> None:
    """In a `replay`, some may be there already."""
    held = set(collection.get([row[0] for row in rows], include=[])["ids"] if replay else ())
    if fresh := [row for row in rows if row[0] not in held]:
        ids, embeddings, metadatas = map(list, zip(*fresh, strict=True))
        collection.add(ids, np.array(embeddings), metadatas)


def ids_of(collection: Any, documents: Sequence[int]) -> Iterator[list[str]]:
    """Those of these documents' vectors, as many at a time as one call takes."""
    for some in slices(documents, 200):
        yield from map(
            list, slices(collection.get(where={"document": {"$in": list(some)}}, include=[])["ids"])
        )


def _query(collection: Any, vector: np.ndarray, clause: Any, count: int) -> Found:
    found = collection.query(
        query_embeddings=vector[None], n_results=count, where=clause, include=["distances"]
    )
    # A server prints its 32-bit floats in decimal, which would read back as slightly other 64-bit ones.
    scores = np.clip(1 - np.array(found["distances"][0], np.float32) / 2, 0, 1)
    return sorted(zip(scores.tolist(), found["ids"][0], strict=True), key=lambda pair: (-pair[0], pair[1]))


def compile_filter(where: Filter) -> dict[str, Any]:
    match where:
        case HasAny(tags):
            return _group("$or", [{"tags": {"$contains": tag}} for tag in tags])
        case HasNone(tags):
            return _group("$and", [{"tags": {"$not_contains": tag}} for tag in tags])
        case AtLeast(key, bound):
            return {key: {"$gte": bound}}
        case Without(documents):
            return {"document": {"$nin": list(documents)}}
        case Within(documents):
            return {"document": {"$in": list(documents)}}
        case AllOf(parts):
            return _group("$and", [compile_filter(part) for part in parts])
        case AnyOf(parts):
            return _group("$or", [compile_filter(part) for part in parts])


def _group(operator: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return parts[0] if len(parts) == 1 else {operator: parts}
