"""A cache in the home of passages' ColBERT vectors, filled as questions need them. It is safe to delete."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

import numpy as np

from ...core import Settings
from ...core.trace import warn
from ...models.encoders.colbert import Colbert
from ...models.encoders.defaults import COLBERT_DIMENSIONS
from ...models.encoders.embeddings import unit
from ..model import digest_of

MOST_BYTES = 500_000_000  # about 30,000 chunks of the default size

_TABLE = "CREATE TABLE IF NOT EXISTS passages (digest TEXT PRIMARY KEY, vectors BLOB NOT NULL)"
_BYTES_USED = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
_DROP_OLDEST_QUARTER = """
    DELETE FROM passages WHERE rowid <= (SELECT (3 * min(rowid) + max(rowid)) / 4 FROM passages)
"""


class TokenCache:
    """Each use has a connection of its own, so SQLite's locks keep threads and processes apart."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._path = settings, settings.home / "colbert.sqlite"

    def vectors(self, texts: Sequence[str]) -> list[np.ndarray]:
        """Each passage's token vectors, the same whether or not they were stored."""
        model = f"{self._settings.colbert_model} {self._settings.int8}"
        digests = {text: digest_of(f"{model}\n{text}") for text in texts}
        packed = self._read(list(digests.values()))
        if missing := [text for text, digest in digests.items() if digest not in packed]:
            matrices = Colbert(self._settings).embed_passages(missing)
            fresh = {digests[text]: _pack(matrix) for text, matrix in zip(missing, matrices, strict=True)}
            self._write(fresh)
            packed |= fresh
        return [_unpack(packed[digests[text]]) for text in texts]

    def _read(self, digests: Sequence[str]) -> dict[str, bytes]:
        query = "SELECT digest, vectors FROM passages WHERE digest = ?"
        try:
            with self._connect() as connection:
                connection.execute(_TABLE)
                return dict(row for digest in digests for row in connection.execute(query, [digest]))
        except sqlite3.Error as error:
            self._give_up(error)
            return {}

    def _write(self, packed: Mapping[str, bytes]) -> None:
        try:
            with self._connect() as connection, connection:
                connection.execute(_TABLE)
                connection.executemany("INSERT OR IGNORE INTO passages VALUES (?, ?)", packed.items())
                if connection.execute(_BYTES_USED).fetchone()[0] > MOST_BYTES:
                    connection.execute(_DROP_OLDEST_QUARTER)
        except sqlite3.Error as error:
            self._give_up(error)

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self._path, timeout=30))

    def _give_up(self, error: sqlite3.Error) -> None:
        warn(f"The cache {self._path} could not be used ({error}), so ColBERT encoded the passages again.")
        # It is damaged, and not just locked, full or read-only.
        if not isinstance(error, sqlite3.OperationalError):
            with suppress(OSError):  # if this fails, the warning is repeated next time
                self._path.unlink()


def _pack(matrix: np.ndarray) -> bytes:
    """Store each number in one byte. No scale is kept, since only a vector's direction matters.

    The catalog packs twice as tightly, with more error. This file has a limit, so it can afford the bytes.
    """
    return np.round(127 * matrix / np.abs(matrix).max(axis=1, keepdims=True)).astype(np.int8).tobytes()


def _unpack(packed: bytes) -> np.ndarray:
    return unit(np.frombuffer(packed, np.int8).reshape(-1, COLBERT_DIMENSIONS))
