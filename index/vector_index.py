"""Dense search in Chroma, which holds vectors and filter fields but no text."""

import json
import weakref
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .database import slices
from .derived import DamageError, Derived
from .fields import fields_of
from .filters import EVERYTHING, NOTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone, Without
from .records import Embedder, Hit, Section

MOST_TESTS = 400  # Chroma makes one SQL expression of a filter, and SQLite refuses one that is 1,000 deep


class VectorIndex(Derived):
    name = "chroma"
    version = 2
    _release: Callable[[], object] | None = None

    def search(
        self, generation: int, embedder: Embedder, vector: np.ndarray, where: Filter, count: int
    ) -> list[Hit]:
        """The nearest chunks, scored 1 - distance/2: 1 for the same direction, 0 for the opposite."""
        if where == NOTHING:
            return []
        clause = None if where == EVERYTHING else compile_filter(where)
        return self._nearest(generation, embedder, vector, [clause], count)

    def search_under(
        self, generation: int, embedder: Embedder, vector: np.ndarray, parents: Sequence[int], count: int
    ) -> list[Hit]:
        """The same among the chunks of these parents, however many they are."""
        clauses = [{"parent": {"$in": list(some)}} for some in slices(parents)]
        return self._nearest(generation, embedder, vector, clauses, count)

    def _nearest(
        self, generation: int, embedder: Embedder, vector: np.ndarray, clauses: Sequence[Any], count: int
    ) -> list[Hit]:
        depth = count * (1 + self.layout.recipe.doc2query)  # or a few chunks' questions would fill the list

        def query() -> list[tuple[float, str]]:
            return sorted(pair for clause in clauses for pair in self._query(embedder, vector, clause, depth))

        # A chunk can have several vectors, and scores as the nearest of them.
        best: dict[int, Hit] = {}
        for distance, name in self._use(generation, query)[:depth]:
            chunk, parent, _ = map(int, name.split(":"))
            best.setdefault(chunk, Hit(chunk, parent, min(1.0, max(0.0, 1 - distance / 2))))
        return list(best.values())[:count]

    def _query(
        self, embedder: Embedder, vector: np.ndarray, clause: Any, count: int
    ) -> list[tuple[float, str]]:
        found = self._collections[embedder.id].query(
            query_embeddings=vector[None], n_results=count, where=clause, include=["distances"]
        )
        return list(zip(found["distances"][0], found["ids"][0], strict=True))

    @property
    def _seal(self) -> Path:
        """Lists the vectors' files as written. Chroma reads them unchecked, and damage can crash it."""
        return self.folder / "seal.json"

    def _connect(self, create: bool) -> None:
        for name, fingerprint in [] if create else json.loads(self._seal.read_bytes()):
            if _fingerprint(self.folder / name) != fingerprint:
                raise DamageError(f"{name} has changed")
        client = _open_client(self.folder)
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

    def _check(self) -> None:
        for embedder in self.layout.embedders:
            for name in self._collections[embedder.id].get(limit=1, include=[])["ids"]:
                if not len(self._collections[embedder.id].get(name, include=["embeddings"])["embeddings"]):
                    raise DamageError("its vectors are missing")

    def _apply(self, added: Iterable[list[Section]], dropped: Sequence[int]) -> None:
        for sections in added:
            for embedder in self.layout.embedders:
                for rows in slices(self._rows(embedder, sections)):
                    ids, embeddings, metadatas = map(list, zip(*rows, strict=True))
                    self._collections[embedder.id].add(ids, np.array(embeddings), metadatas)
        # Deleting comes last: files saved with no vector left would be rewritten at each opening.
        for collection in self._collections.values():
            for some in slices(dropped, 200):
                collection.delete(where={"document": {"$in": list(some)}})
        # Until Chroma first saves its vectors, beside a pickle, it writes these files afresh at each opening.
        saved = (path for pickle in self.folder.glob("*/*.pickle") for path in pickle.parent.glob("*.bin"))
        seal = [(str(path.relative_to(self.folder)), _fingerprint(path)) for path in saved]
        self._seal.write_text(json.dumps(seal), "utf-8")

    def _rows(
        self, embedder: Embedder, sections: list[Section]
    ) -> list[tuple[str, np.ndarray, dict[str, Any]]]:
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


def _open_client(folder: Path) -> Any:
    import chromadb  # slow to import, and not every command searches
    from chromadb.api.shared_system_client import SharedSystemClient
    from chromadb.config import Settings

    # A client that failed to start stays in Chroma's cache, where it would fail every later one.
    SharedSystemClient._identifier_to_system.pop(str(folder), None)
    return chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))


def _fingerprint(path: Path) -> int:
    """A checksum of a file's size and its two ends, which costs the same however large the index grows."""
    size, end = path.stat().st_size, 1 << 16
    with path.open("rb") as stream:
        head = stream.read(end)
        stream.seek(max(0, size - end))
        return zlib.crc32(head + stream.read(), size % 2**32)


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
        case AllOf(parts):
            return _group("$and", [compile_filter(part) for part in parts])
        case AnyOf(parts):
            return _group("$or", [compile_filter(part) for part in parts])


def _group(operator: str, parts: list[dict[str, Any]]) -> dict[str, Any]:
    return parts[0] if len(parts) == 1 else {operator: parts}
