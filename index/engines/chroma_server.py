"""Dense search on a Chroma server. Each collection says how far it has followed the catalog."""

import base64
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ...core import LastroError, SettingsError, StoreError
from ...core.trace import warn
from ..building.layout import Layout
from ..model import Embedder
from ..storage.catalog import Catalog
from ..storage.database import batches, slices
from .vectors import COSINE, Found, VectorSearch, add_rows, ids_of

# The connection to a Chroma server. No message repeats its URL, which may hold a secret.


CONNECT_SECONDS, READ_SECONDS, WRITE_SECONDS = 2, 5, 60
REST_SECONDS = 5  # after a timeout, during which no one else waits for the same


class ChromaServerError(StoreError):
    """The server cannot give vectors now. The catalog has them all, so nothing is lost."""


class ChromaServer:
    def __init__(self, address: str) -> None:
        self._url, self._headers, self._database = _parsed(address)
        self._silent_until = 0.0

    def find(self, name: str, *, to_write: bool = False) -> Any:
        """The collection with its metadata as it is now, or None."""
        from chromadb.errors import NotFoundError

        with suppress(NotFoundError):
            model = self._reader.get_collection(name, **self._database)
            return _collection(self._writer if to_write else self._reader, model)
        return None

    def create(self, name: str) -> Any:
        from chromadb.errors import NotFoundError

        try:
            self._reader.get_database(self._database["database"], self._database["tenant"])
        except NotFoundError:
            self._writer.create_database(self._database["database"], self._database["tenant"])
        model = self._writer.create_collection(name, configuration=COSINE, **self._database)
        return _collection(self._writer, model)

    def delete(self, name: str) -> None:
        self._writer.delete_collection(name, **self._database)

    def names(self) -> list[str]:
        return [model.name for model in self._reader.list_collections(**self._database)]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Around every use of the server or of its collections."""
        import httpx

        cause = "it does not answer in time"
        if time.monotonic() >= self._silent_until:
            if self._silent_until:  # one caller finds out whether it is back, and the others go on without it
                self._silent_until = time.monotonic() + READ_SECONDS
            try:
                yield
                self._silent_until = 0.0
                return
            except LastroError:
                raise
            except httpx.TimeoutException:
                self._silent_until = time.monotonic() + REST_SECONDS
            except Exception as error:  # the client raises a bare Exception for a reply that it does not know
                self._silent_until = 0.0
                cause = " ".join(str(error).split())[:200].rstrip(".") or "it refused the request"
                for value in self._headers.values():
                    cause = cause.replace(value.rpartition(" ")[2], "***")
        raise ChromaServerError(
            f"Cannot use the Chroma server: {cause}. Check that it is running, and LASTRO_CHROMA_URL."
        )

    @cached_property
    def _reader(self) -> Any:
        return self._connect(READ_SECONDS)

    @cached_property
    def _writer(self) -> Any:
        return self._connect(WRITE_SECONDS)

    def _connect(self, seconds: float) -> Any:
        """The API under chromadb.HttpClient, which calls the server before a timeout can be set."""
        import httpx
        from chromadb.api.fastapi import FastAPI
        from chromadb.config import Settings, System

        settings = Settings(
            chroma_api_impl="chromadb.api.fastapi.FastAPI",
            chroma_server_host=self._url,
            chroma_server_http_port=0,  # required, and unused beside a whole URL
            chroma_server_headers=dict(self._headers),
            anonymized_telemetry=False,
        )
        api = System(settings).instance(FastAPI)
        api._session.timeout = httpx.Timeout(seconds, connect=CONNECT_SECONDS)
        return api


def _collection(api: Any, model: Any) -> Any:
    from chromadb.api.models.Collection import Collection

    return Collection(api, model, embedding_function=None)


def _parsed(address: str) -> tuple[str, dict[str, str], dict[str, str]]:
    """The URL without its secrets, the headers that carry them, and the tenant and database."""
    with suppress(ValueError):
        url, database = (
            urlsplit(address.strip()),
            {"tenant": "default_tenant", "database": "default_database"},
        )
        options = dict(parse_qsl(url.query, strict_parsing=True))
        # With a bare / or # in a password, its start would pass for the host.
        is_whole = url.hostname and url.port != 0 and "@" not in url.path + url.fragment
        if url.scheme in ("http", "https") and is_whole and options.keys() <= database.keys():
            user, headers = unquote(url.username or ""), {}
            if url.password is not None:
                pair = base64.b64encode(f"{user}:{unquote(url.password)}".encode()).decode()
                headers = {"Authorization": f"Basic {pair}"}
            elif user:
                headers = {"Authorization": f"Bearer {user}", "X-Chroma-Token": user}
            if all(value.isascii() and value.isprintable() for value in headers.values()):
                place = url.netloc.rpartition("@")[2] + url.path.rstrip("/")
                return f"{url.scheme}://{place}", headers, database | options
    raise SettingsError(
        "LASTRO_CHROMA_URL must be a URL such as http://host:8000, https://TOKEN@host or "
        "https://user:password@host, with any / ? or # of a secret percent-encoded. "
        "Its only options are `tenant` and `database`."
    )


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
        for some in batches(sections, lambda section: len(section.chunks), 1000):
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
