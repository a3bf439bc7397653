"""Run queries on the embedded graph in processes of their own, kept between queries."""

import contextlib
import pickle
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...core import QueryError, UnavailableError
from ..database import Rows

_AT_ONCE = 4


class Workers:
    """For one revision of the file. They end when this object does."""

    def __init__(self, path: Path) -> None:
        self._path, self._turns = path, threading.Semaphore(_AT_ONCE)
        self._idle: list[subprocess.Popen[bytes]] = []
        weakref.finalize(self, _stop_all, self._idle)

    def ask(self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float) -> Rows:
        """Raises TimeoutError past the deadline."""
        with self._turns:
            worker = self._take()
            started = time.monotonic()
            reply = _exchange(worker, (query, dict(parameters), limit, seconds))
            if isinstance(reply, tuple):
                self._idle.append(worker)
                return reply
            if reply is None or "alloc" in reply or "memory" in reply.lower():
                _stop(worker)
            else:
                self._idle.append(worker)
        if reply == "Interrupted." or time.monotonic() - started >= seconds:
            raise TimeoutError
        if reply is None or reply in ("std::bad_alloc", "MemoryError"):
            raise QueryError(
                "The query ran out of memory or crashed the embedded graph's engine. Simplify it."
            )
        raise QueryError(reply.strip())

    def _take(self) -> subprocess.Popen[bytes]:
        with contextlib.suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                _stop(worker)
            return worker
        command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py")), str(self._path)]
        pipe = subprocess.PIPE
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        if _exchange(worker) is None:
            _stop(worker)
            raise UnavailableError(
                "The embedded graph cannot be opened: its file is missing, damaged or of another version. "
                "Run `lastro load-graph` again."
            )
        return worker


def _exchange(worker: subprocess.Popen[bytes], request: Any = None) -> Any:
    """The worker's next reply, or None if it died."""
    assert worker.stdin and worker.stdout
    try:
        if request is not None:
            worker.stdin.write(pickle.dumps(request))
            worker.stdin.flush()
        return pickle.load(worker.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None
    except BaseException:  # Ctrl-C
        _stop(worker)
        raise


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


def _stop_all(workers: list[subprocess.Popen[bytes]]) -> None:
    for worker in workers:
        _stop(worker)
