"""Dense search on a Chroma server. Each collection says how far it has followed the catalog."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import cached_property
from typing import Any

from ...core.trace import warn
from ..layout import Layout
from ..records import Embedder
from ..storage.catalog import Catalog
from ..storage.database import batches, slices
from .chroma_server import ChromaServer, ChromaServerError
from .vector_search import Found, VectorSearch, add_rows, ids_of

PATIENCE = 5  # seconds for which searches wait for a collection to catch up
KEPT = "The catalog has every change, and Chroma will catch up from it once it is back."


class SharedVectors(VectorSearch):
    """A search takes no lock. One that finds the collection behind has it caught up in the background."""

    def __init__(self, server: ChromaServer, catalog: Catalog, layout: Layout) -> None:
        self._server, self.catalog, self.layout = server, catalog, layout
        self._job: tuple[float, Future[None]] | None = None  # when to stop waiting for it
        self._starting = threading.Lock()

    @staticmethod
    def remove_collections(server: ChromaServer, catalog: Catalog, kept: Sequence[str]) -> None:
        """Of this catalog's, all but these layouts'. What an outage leaves, the next write removes."""
        prefix = _prefix_of(catalog)
        try:
            with server.explained():
                for name in server.names():
                    if name.startswith(prefix) and name.removeprefix(prefix).partition("-")[0] not in kept:
                        server.delete(name)
        except ChromaServerError as error:
            warn(f"{error} {KEPT}")

    def follow(self, generation: int) -> None:
        """For the writer, which goes on through an outage: a document that loses a reader cannot wait."""
        try:
            self._update()
        except ChromaServerError as error:
            warn(f"{error} {KEPT}")

    def _ask(self, generation: int, embedder: Embedder, query: Callable[[Any], Found]) -> Found:
        # Twice, since a job that is under way may have begun before this generation.
        for jobs_left in (2, 1, 0):
            with self._server.explained():
                collection = self._server.find(self._name(embedder))
                if (self._reached(collection) or 0) >= generation:
                    return query(collection)
            if not self.catalog.has_layout(self.layout):
                return []
            if not jobs_left or not self._wait_for_update():
                break
        raise ChromaServerError(
            "The Chroma server is being filled from the catalog. `lastro ingest` waits for it."
        )

    def _wait_for_update(self) -> bool:
        with self._starting:
            if self._job is None or self._job[1].done():
                self._job = time.monotonic() + PATIENCE, Future()
                # A daemon, so that a command can end. The next one goes on from the vectors that were added.
                threading.Thread(target=self._run, args=[self._job[1]], daemon=True).start()
            deadline, job = self._job
        if not wait([job], max(0, deadline - time.monotonic())).done:
            return False
        job.result()
        return True

    def _run(self, job: Future[None]) -> None:
        try:
            job.set_result(self._update())
        except Exception as error:
            job.set_exception(error)

    def _update(self) -> None:
        with self.catalog.database.locked("chroma-server"), self._server.explained():
            for embedder in self.layout.embedders:
                self._advance(embedder)

    def _advance(self, embedder: Embedder) -> None:
        name, end = self._name(embedder), self.catalog.generation()
        collection = self._server.find(name, to_write=True)
        if (start := self._reached(collection)) == end:
            return
        if start is None:
            if collection is not None:
                self._server.delete(name)
            collection, start = self._server.create(name), 0
            self._mark(collection, 0)
        # The mark moves last, so any of this may have been done by a process that died.
        added, dropped = self.catalog.changes(start, end)
        if collection.count():
            for ids in ids_of(collection, dropped):
                collection.delete(ids)
        sections = self.catalog.sections(self.layout, added)
        for some in batches(sections, lambda section: len(section.pieces), 1000):
            for rows in slices(self._rows(embedder, some), 1000):  # the server limits a request's size
                add_rows(collection, rows, replay=True)
        self._mark(collection, end)

    def _mark(self, collection: Any, generation: int) -> None:
        stamp = self.catalog.stamp(generation)
        collection.modify(metadata={"generation": generation, "stamp": stamp, "version": self.version})

    def _reached(self, collection: Any) -> int | None:
        """The generation that it holds. None if it has to be built."""
        mark = {} if collection is None else collection.metadata or {}
        is_ours = mark.get("version") == self.version and mark["stamp"] == self.catalog.stamp(
            mark["generation"]
        )
        return mark["generation"] if is_ours else None

    def _name(self, embedder: Embedder) -> str:
        return f"{self._prefix}{self.layout.id}-{embedder.id}"

    @cached_property
    def _prefix(self) -> str:
        return _prefix_of(self.catalog)


def _prefix_of(catalog: Catalog) -> str:
    return f"lastro-{catalog.database.identity()}-"
