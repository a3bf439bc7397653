"""GET /health. It needs no key, so it says which parts are down and never why."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Literal

from fastapi import APIRouter, Request, Response
from typing_extensions import TypedDict

from ...core.evidence import DatabaseSource
from ...core.trace import Trace, tracing
from ...index.filters import EVERYTHING
from ...index.index import EmptyIndexError
from ...index.view import View
from ..turns import Turns
from .replies import json_response

PATIENCE = 3  # seconds, after which a part counts as down
START_UP = 20  # seconds more, while the indexes are first opened: to be loading is not to be down
FRESH = 1  # seconds for which a finding is reused

router = APIRouter()


class Report(TypedDict):
    status: Literal["ok", "degraded", "down"]
    parts: dict[str, Literal["ok", "down"]]


class Health:
    """A part is probed by one thread at a time, however many ask and however long it hangs."""

    def __init__(self, turns: Turns) -> None:
        self._turns, self._lock, self._pool = turns, threading.Lock(), ThreadPoolExecutor(8, "lastro-health")
        self._probes: dict[str, tuple[float, Future[None]]] = {}

    def report(self) -> Report:
        with self._lock:
            for name, probe in self._parts().items():
                started, future = self._probes.get(name, (0.0, None))
                if future is None or (future.done() and time.monotonic() - started > FRESH):
                    self._probes[name] = time.monotonic(), self._pool.submit(_quietly, probe)
            futures = {name: future for name, (_, future) in self._probes.items()}
        wait(futures.values(), PATIENCE)
        down = {name for name, future in futures.items() if not future.done() or future.exception()}
        needed = {"catalog"} if self._turns.settings.fallbacks else {"catalog", "vectors"}
        return Report(
            status="down" if down & needed else "degraded" if down else "ok",
            parts={name: "down" if name in down else "ok" for name in futures},
        )

    def _parts(self) -> dict[str, Callable[[], object]]:
        parts: dict[str, Callable[[], object]] = {
            "catalog": self._catalog,
            "vectors": self._vectors,
            "keywords": self._keywords,
        }
        if self._turns.settings.sql_url:
            parts["sql"] = lambda: self._query("sql", "SELECT 1")
        if self._turns.settings.graph_url:
            parts["graph"] = lambda: self._query("graph", "RETURN 1")
        return parts

    def _catalog(self) -> None:
        self._view()

    def _vectors(self) -> None:
        if view := self._view():
            vectors, _ = view.store.derived(view.moment.layout)
            vectors.search(view.moment.generation, view.embedders[0], view.embedders[0].probe, EVERYTHING, 1)

    def _keywords(self) -> None:
        if view := self._view():
            view.parents.matching(EVERYTHING, 1)

    def _query(self, source: DatabaseSource, query: str) -> None:
        databases = self._turns.parts.databases
        databases.require(source, databases.groups_of(source)).run(query)

    def _view(self) -> View | None:
        try:
            return self._turns.parts.index.view()
        except EmptyIndexError:
            return None


def _quietly(probe: Callable[[], object]) -> None:
    with tracing(Trace()):
        probe()


@router.head("/health", include_in_schema=False)
@router.get("/health", responses={200: {"model": Report}, 503: {"model": Report}})
def health(request: Request) -> Response:
    """`degraded` still answers, with warnings. `down`, with status 503, does not."""
    wait(request.app.state.runner.warming, START_UP)
    report = request.app.state.health.report()
    return json_response(report, 503 if report["status"] == "down" else 200)
