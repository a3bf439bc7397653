"""The connection to a Chroma server. No message repeats its URL, which may hold a secret."""

import base64
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ...core import LastroError, SettingsError, StoreError
from .vector_search import COSINE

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
