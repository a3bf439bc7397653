"""PostgreSQL connections that never wait for ever.

A frozen server enforces none of its own timeouts, and its kernel still answers TCP keepalives. So when a
reply is late, a second connection finds out whether the server is only busy or has gone silent.
"""

import threading
import time
from functools import cache, partial
from typing import Any, Self

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import make_conninfo
from psycopg.errors import ConnectionTimeout
from sqlalchemy import URL, Engine, create_engine, event

_QUIET_SECONDS = 2  # how long a reply may take before the server is probed
_THAW_SECONDS = 0.25  # how long a caller waits for a server that is known to be silent
_SILENT = "it did not answer in time"


class WatchedConnection(psycopg.Connection[Any]):
    patience: float = _QUIET_SECONDS  # the longest wait for a reply, even if the server answers others
    _address: str

    @classmethod
    def open(cls, address: str, patience: float, **options: Any) -> Self:
        if not _pulse_of(address).is_heard():
            raise psycopg.OperationalError(_SILENT)
        try:
            connection = cls.connect(address, **options)
        except ConnectionTimeout:
            _pulse_of(address).lose(address)
            raise psycopg.OperationalError(_SILENT) from None
        connection._address, connection.patience = address, patience
        return connection

    def wait(self, gen: PQGen[RV], *arguments: Any, **options: Any) -> RV:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except TimeoutError:
            self.pgconn.finish()
            raise psycopg.OperationalError(_SILENT) from None

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        """Wrap psycopg's generator, which is resumed several times a second even if the socket is idle."""
        heard = probed = time.monotonic()
        pulse, is_lost = _pulse_of(self._address), False
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard, probed, is_lost = time.monotonic(), time.monotonic(), False
                elif is_lost or time.monotonic() - heard > self.patience or not pulse.is_heard():
                    raise TimeoutError
                elif time.monotonic() - probed > _QUIET_SECONDS:  # the reply may come meanwhile
                    is_lost, probed = not pulse.probe(self._address), time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


def watched_engine(url: URL, patience: float, **options: Any) -> Engine:
    """An engine that gives up on a silent server within seconds, and on any reply after `patience`."""
    engine = create_engine(url, pool_pre_ping=True, use_native_hstore=False, **options)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, _arguments: Any, given: dict[str, Any]) -> WatchedConnection:
        address = make_conninfo(**{k: v for k, v in given.items() if k != "context"})
        # A pooler such as PgBouncer may not keep named statements from one transaction to the next.
        return WatchedConnection.open(address, patience, context=given.get("context"), prepare_threshold=None)

    # A connection in the pool only answers pings, so one that is slow there is replaced quickly.
    event.listen(engine, "checkin", partial(_allow, _QUIET_SECONDS))
    event.listen(engine, "checkout", partial(_allow, patience))
    return engine


def _allow(seconds: float, connection: WatchedConnection | None, *_: Any) -> None:
    if connection:
        connection.patience = seconds


class _Pulse:
    """Tracks whether one server answers.

    While it is silent, callers fail fast and one thread keeps trying.
    """

    def __init__(self) -> None:
        self._is_heard, self._lock = threading.Event(), threading.Lock()
        self._is_heard.set()

    def is_heard(self) -> bool:
        return self._is_heard.wait(_THAW_SECONDS)

    def probe(self, address: str) -> bool:
        if self.is_heard() and not _answers(address):
            self.lose(address)
        return self._is_heard.is_set()

    def lose(self, address: str) -> None:
        with self._lock:
            if self._is_heard.is_set():
                self._is_heard.clear()
                threading.Thread(
                    target=self._listen, args=[address], name="lastro-pulse", daemon=True
                ).start()

    def _listen(self, address: str) -> None:
        try:
            while not _answers(address):
                pass
        finally:
            self._is_heard.set()


@cache
def _pulse_of(address: str) -> _Pulse:
    """The catalog, the history and any other user of one address share one pulse."""
    return _Pulse()


def _answers(address: str) -> bool:
    try:
        psycopg.connect(address).close()
    except psycopg.Error as error:
        return not isinstance(error, ConnectionTimeout)  # a refusal is an answer
    return True
