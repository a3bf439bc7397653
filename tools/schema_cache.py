"""Keep a schema and its sampled values, in memory and under the home, so that each is read seldom."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..core import Settings
from ..core.home import make_home
from ..core.trace import warn
from .schema import Schema
from .turnstile import Turnstile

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
