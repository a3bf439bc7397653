"""One description for both kinds of database: a label is a table, and a relationship is a link."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ..core import Settings, UnavailableError
from ..core.settings import make_home
from ..core.trace import warn


class Column(BaseModel, frozen=True):
    """A column, or a property of a node or relationship."""

    name: str
    type: str  # as the database names it
    kind: Literal["text", "number", "date", "boolean", "other"]
    comment: str = ""
    is_key: bool = False  # the primary key, or part of it
    # Of text: the sample's distinct short values, commonest first. Of other kinds: a few, as examples.
    values: tuple[str, ...] = ()


class Table(BaseModel, frozen=True):
    """A table, a view, or the nodes with one label."""

    name: str  # unique and unquoted: `Order Details`, or `sales.orders` outside the default namespace
    quoted: str  # as a query writes it
    columns: tuple[Column, ...]
    comment: str = ""
    is_view: bool = False
    is_whole: bool = True  # the sample held every row


class Link(BaseModel, frozen=True):
    """A foreign key, or a type of relationship between two labels. Its ends are tables' names."""

    start: str
    end: str
    name: str = ""  # the relationship's type
    keys: tuple[tuple[str, str], ...] = ()  # a foreign key's columns: in `start`, and in `end`
    columns: tuple[Column, ...] = ()  # the relationship's properties


class Schema(BaseModel, frozen=True):
    """Holds only what the allow-lists let through."""

    tables: tuple[Table, ...]
    links: tuple[Link, ...] = ()
    # Of a graph server, whose queries must be kept from them.
    hidden_labels: tuple[str, ...] = ()
    may_hide_properties: bool = False


class Value(BaseModel, frozen=True):
    """Text that is stored in a column."""

    table: str
    column: str
    stored: str


# Threads that queue for one slow read share its failure.


class Turnstile:
    """A lock. Without this, each thread in the queue would wait its own deadline on a silent database."""

    def __init__(self) -> None:
        self._lock, self._failed_at, self._failure = threading.Lock(), 0.0, ""

    @contextmanager
    def passing(self) -> Iterator[None]:
        came_at = time.monotonic()
        with self._lock:
            if self._failed_at > came_at:
                raise UnavailableError(self._failure)
            try:
                yield
            except UnavailableError as error:
                self._failed_at, self._failure = time.monotonic(), str(error)
                raise


# Keep a schema and its sampled values, in memory and under the home, so that each is read seldom.


_VERSION = 2  # raise it when the same database gives another schema, as when more is hidden


class _Entry(BaseModel):
    revision: str
    read_at: float
    found: Schema


class SchemaCache:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._turnstile = settings, Turnstile()
        self._entry: _Entry | None = None

    def get(self, identity: str, revision: str, read: Callable[[], Schema]) -> Schema:
        name = hashlib.sha256(f"{_VERSION} {identity} {self._settings.sample_rows}".encode()).hexdigest()[:32]
        path = self._settings.home / "schemas" / f"{name}.json"
        with self._turnstile.passing():
            entry = self._if_fresh(self._entry, revision) or self._if_fresh(_load(path), revision)
            if entry is None:
                entry = _Entry(revision=revision, read_at=time.time(), found=read())
                _drop_stale(path.parent, self._settings.schema_seconds)
                _save(entry, path)
            self._entry = entry
            return entry.found

    def _if_fresh(self, entry: _Entry | None, revision: str) -> _Entry | None:
        if entry is None or entry.revision != revision:
            return None
        return entry if 0 <= time.time() - entry.read_at < self._settings.schema_seconds else None


def _load(path: Path) -> _Entry | None:
    try:
        return _Entry.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None  # it is only a cache


def _drop_stale(folder: Path, seconds: float) -> None:
    """A file from other settings may hold values that are hidden now."""
    for path in folder.glob("*.json"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > seconds:
                path.unlink()


def _save(entry: _Entry, path: Path) -> None:
    try:
        make_home(path.parents[1])
        path.parent.mkdir(exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=path.parent)  # readable by its owner alone
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.write(entry.model_dump_json())
        Path(draft).replace(path)
    except OSError as error:
        warn(f"The schema could not be cached ({error.strerror}), so each process will read it again.")
