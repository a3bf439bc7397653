"""Threads that queue for one slow read share its failure."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..core import UnavailableError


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
