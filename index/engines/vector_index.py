"""Dense search in an embedded Chroma, in a folder of the home."""

import sqlite3
import uuid
import weakref
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ...core.memory import release_freed_memory
from ..records import Embedder, Section
from ..storage.database import batches, slices
from .derived import DamageError, Derived
from .seal import checksum_of, is_as, is_trusted, stamp_of
from .vector_search import COSINE, Found, VectorSearch, add_rows, ids_of

# Chroma saves all of its ids after every so many writes, which makes a long write quadratic. It replays what
# is unsaved at each opening, so saves are rare only while a long write lasts.
USUAL_SAVES, RARE_SAVES, LONG_WRITE = 1000, 24_000, 12_000


class VectorIndex(VectorSearch, Derived):
    name = "chroma"
    _release: Callable[[], object] | None = None

    def _ask(self, generation: int, embedder: Embedder, query: Callable[[Any], Found]) -> Found:
        return self._use(generation, lambda: query(self._collections[embedder.id]))

    def take_checksums(self) -> None:
        """Once a run and not once a batch, since they cost as much as the whole index."""
        with self._threads, self._locked(), suppress(ValueError, FileNotFoundError):  # `_check` reports those
            self._seal.take_checksums()

    def _connect(self, folder: Path | None, create: bool) -> None:
        client, self._is_on_disk = _open_client(folder), folder is not None
        self._release = weakref.finalize(self, client.close)
        options = {"configuration": COSINE} if create else {}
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
        self._blank_unsaved_files()

    def _close(self) -> None:
        if self._release:
            self._release()
            release_freed_memory()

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
        self._written = 0
        for sections in batches(added, lambda section: len(section.pieces), 4000):
            for embedder in self.layout.embedders:
                for rows in slices(self._rows(embedder, sections)):
                    add_rows(self._collections[embedder.id], rows, replay)
                    self._wrote(len(rows))
        # Deleting comes last: files saved with no vector left would be rewritten at each opening.
        for embedder in self.layout.embedders:
            for ids in list(ids_of(self._collections[embedder.id], dropped)):
                self._collections[embedder.id].delete(ids)
                self._wrote(len(ids))
        self._save_every(USUAL_SAVES)
        self._reseal()

    def _wrote(self, count: int) -> None:
        self._reseal()
        self._written += count
        if self._written >= LONG_WRITE:
            self._save_every(RARE_SAVES)

    def _save_every(self, writes: int) -> None:
        collections = self._collections.values()
        if self._is_on_disk and any(
            each.configuration_json["hnsw"]["sync_threshold"] != writes for each in collections
        ):
            for collection in collections:
                collection.modify(configuration={"hnsw": {"sync_threshold": writes}})
            self._close()  # Chroma reads it when it opens a collection, and then saves what is overdue
            self._connect(self.folder, create=False)
            self._reseal()

    def _reseal(self) -> None:
        """After each call, so that only a kill while Chroma saves its files costs a rebuild."""
        if self._is_on_disk:
            self._require_room()
            self._blank_unsaved_files()
            self._seal.renew(self._files())

    def _blank_unsaved_files(self) -> None:
        """Until its first save, Chroma fills them with uncleared memory, which may hold any text."""
        for path in self.folder.glob("*/*.bin") if self._is_on_disk else ():
            if path.name != "header.bin" and not any(path.parent.glob("*.pickle")):
                with path.open("r+b") as file:
                    file.write(bytes(path.stat().st_size))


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
