"""Dense search in Chroma, which holds vectors and filter fields but no text."""

import sqlite3
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from .database import batches, slices
from .derived import DamageError, Derived
from .fields import fields_of
from .filters import EVERYTHING, NOTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone, Without
from .records import Embedder, Hit, Section
from .seal import checksum_of, is_as, is_trusted, stamp_of

MOST_TESTS = 400  # Chroma makes one SQL expression of a filter, and SQLite refuses one that is 1,000 deep


class VectorIndex(Derived):
    name = "chroma"
    version = 3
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

    def take_checksums(self) -> None:
        """Once a run and not once a batch, since they cost as much as the whole index."""
        with self._threads, self._locked(), suppress(ValueError, FileNotFoundError):  # `_check` reports those
            self._seal.take_checksums()

    def _connect(self, folder: Path | None, create: bool) -> None:
        client, self._is_on_disk = _open_client(folder), folder is not None
        self._release = weakref.finalize(self, client.close)
        options = {"configuration": {"hnsw": {"space": "cosine"}}} if create else {}
        open_collection = client.create_collection if create else client.get_collection
        prefix = "embedder" if folder else uuid.uuid4().hex  # clients in memory share their collections
        self._collections = {
            embedder.id: open_collection(f"{prefix}-{embedder.id}", embedding_function=None, **options)
            for embedder in self.layout.embedders
        }
        for collection in () if create else self._collections.values():
            for name in collection.get(limit=1, include=[])["ids"]:
                if not len(collection.get(name, include=["embeddings"])["embeddings"]):
                    raise DamageError("its vectors are missing")

    def _close(self) -> None:
        if self._release:
            self._release()

    def _check(self, thorough: bool) -> None:
        """Chroma reads its vectors' files unchecked, and damage can crash it. It saves them in place."""
        sealed = self._seal.read()
        if set(self._files()) != sealed.keys():
            raise DamageError("its files are not those that were last written whole")
        for path, stamp in sealed.items():
            if stamp.checksum is None:
                is_sound = is_as(path, stamp)
            else:
                is_sound = (not thorough and is_trusted(path, stamp)) or (
                    stamp_of(path).size == stamp.size and checksum_of(path, stamp.size) == stamp.checksum
                )
            if not is_sound:
                raise DamageError(f"{path.name} is not as it was last written whole")
        # A copy has other times, and need be read only once.
        stamps = {path: stamp_of(path)._replace(checksum=stamp.checksum) for path, stamp in sealed.items()}
        if stamps != sealed:
            self._seal.write(stamps)
        if thorough:
            with closing(sqlite3.connect(self.folder / "chroma.sqlite3")) as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise DamageError("chroma.sqlite3 is malformed")

    def _files(self) -> list[Path]:
        # Until Chroma first saves its vectors, beside a pickle, it writes these files afresh at each opening.
        pickles = list(self.folder.glob("*/*.pickle"))
        return pickles + [path for pickle in pickles for path in pickle.parent.glob("*.bin")]

    def _apply(self, added: Iterable[Section], dropped: Sequence[int], replay: bool) -> None:
        for sections in batches(added, lambda section: len(section.pieces), 2000):
            for embedder in self.layout.embedders:
                collection = self._collections[embedder.id]
                for rows in slices(self._rows(embedder, sections)):
                    held = set(collection.get([row[0] for row in rows], include=[])["ids"] if replay else ())
                    if fresh := [row for row in rows if row[0] not in held]:
                        ids, embeddings, metadatas = map(list, zip(*fresh, strict=True))
                        collection.add(ids, np.array(embeddings), metadatas)
                        self._reseal()
        # Deleting comes last: files saved with no vector left would be rewritten at each opening.
        for collection in self._collections.values():
            for some in slices(dropped, 200):
                for ids in slices(collection.get(where={"document": {"$in": list(some)}}, include=[])["ids"]):
                    collection.delete(list(ids))
                    self._reseal()
        self._reseal()

    def _reseal(self) -> None:
        """After each call, so that only a kill while Chroma saves its files costs a rebuild."""
        if self._is_on_disk:
            self._require_room()
            self._seal.renew(self._files())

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


def _open_client(folder: Path | None) -> Any:
    import chromadb  # slow to import, and not every command searches
    from chromadb.api.shared_system_client import SharedSystemClient
    from chromadb.config import Settings

    settings = Settings(anonymized_telemetry=False)
    if folder is None:
        return chromadb.EphemeralClient(settings)
    # A client that failed to start stays in Chroma's cache, where it would fail every later one.
    SharedSystemClient._identifier_to_system.pop(str(folder), None)
    return chromadb.PersistentClient(folder, settings)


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
