"""Keep a schema and its sampled values, in memory and under the home, so that each is read seldom."""

import hashlib
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..core import Settings
from ..core.home import make_home
from ..core.trace import warn
from .schema import Schema


class _Entry(BaseModel):
    revision: str
    read_at: float
    found: Schema


class SchemaCache:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._entry: _Entry | None = None

    def get(self, identity: str, revision: str, read: Callable[[], Schema]) -> Schema:
        name = hashlib.sha256(f"{identity} {self._settings.sample_rows}".encode()).hexdigest()[:32]
        path = self._settings.home / "schemas" / f"{name}.json"
        with self._lock:
            entry = self._if_fresh(self._entry, revision) or self._if_fresh(_load(path), revision)
            if entry is None:
                entry = _Entry(revision=revision, read_at=time.time(), found=read())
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
