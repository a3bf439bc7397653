"""GET /health. Anyone may call it without a key, so it says which parts are down but never why."""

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
from ..turn_runner import TurnRunner
from .replies import json_response

# All three are in seconds, and were chosen by judgement.
PATIENCE = 3  # a part that takes longer to answer is down, unless it may still be loading
START_UP = 20  # for so long after start-up, a request also waits for the indexes and encoders to load
FRESH = 1  # how long the result of a probe is reused

router = APIRouter()
Finding = Literal["ok", "starting", "down"]


class Report(TypedDict):
    status: Literal["ok", "starting", "degraded", "down"]
    parts: dict[str, Finding]


@router.head("/health", include_in_schema=False)
@router.get("/health", responses={200: {"model": Report}, 503: {"model": Report}})
def health(request: Request) -> Response:
    """`starting`: answers come late. `degraded`: they carry warnings. `down` (status 503): there are none."""
    warming = wait(request.app.state.pool.warming, request.app.state.health.start_up_left).not_done
    report = request.app.state.health.report(is_warming=bool(warming))
    return json_response(report, 503 if report["status"] == "down" else 200)


class Health:
    """Probes each part of Lastro. A part has one probe at a time, so one that hangs ties up one thread."""

    def __init__(self, runner: TurnRunner) -> None:
        self._runner, self._lock, self._pool = (
            runner,
            threading.Lock(),
            ThreadPoolExecutor(8, "lastro-health"),
        )
        self._probes: dict[str, tuple[float, Future[None]]] = {}
        self._started = time.monotonic()

    @property
    def start_up_left(self) -> float:
        return max(0, self._started + START_UP - time.monotonic())

    def report(self, is_warming: bool) -> Report:
        with self._lock:
            for name, probe in self._parts().items():
                started, future = self._probes.get(name, (0.0, None))
                if future is None or (future.done() and time.monotonic() - started > FRESH):
                    self._probes[name] = time.monotonic(), self._pool.submit(_quietly, probe)
            futures = {name: future for name, (_, future) in self._probes.items()}
        wait(futures.values(), PATIENCE)
        parts: dict[str, Finding] = {}
        for name, future in futures.items():
            if future.done():
                parts[name] = "down" if future.exception() else "ok"
            else:
                may_load = is_warming or (self._is_embedded(name) and parts.get("catalog") != "down")
                parts[name] = "starting" if may_load else "down"
        down = {name for name, found in parts.items() if found == "down"}
        needed = {"catalog"} if self._runner.settings.fallbacks else {"catalog", "vectors"}
        sound = "starting" if "starting" in parts.values() else "ok"
        return Report(status="down" if down & needed else "degraded" if down else sound, parts=parts)

    def _is_embedded(self, name: str) -> bool:
        """An embedded part waits for no server, so it is slow only while it opens or catches up."""
        settings = self._runner.settings
        servers = {"catalog": settings.catalog_url, "vectors": settings.chroma_url, "keywords": None}
        return name in servers and not servers[name]

    def _parts(self) -> dict[str, Callable[[], object]]:
        parts: dict[str, Callable[[], object]] = {
            "catalog": self._view,
            "vectors": self._vectors,
            "keywords": self._keywords,
        }
        if self._runner.settings.sql_url:
            parts["sql"] = lambda: self._query("sql", "SELECT 1")
        if self._runner.settings.graph_url:
            parts["graph"] = lambda: self._query("graph", "RETURN 1")
        return parts

    def _vectors(self) -> None:
        if not (view := self._view()):
            return
        embedder = view.embedders[0]
        if view.is_exact:
            view.nearest(embedder, embedder.probe, 1)
        else:  # `nearest` would hide a Chroma server's failure behind its fallback
            vectors = view.store.derived(view.snapshot.layout).vectors
            vectors.search(view.snapshot.generation, embedder, embedder.probe, 1)

    def _keywords(self) -> None:
        if view := self._view():
            view.wait_for_keywords()
            view.parents.matching(EVERYTHING, 1)

    def _query(self, source: DatabaseSource, query: str) -> None:
        databases = self._runner.resources.databases
        databases.require(source, databases.groups_of(source)).run(query)

    def _view(self) -> View | None:
        try:
            return self._runner.resources.index.view()
        except EmptyIndexError:
            return None


def _quietly(probe: Callable[[], object]) -> None:
    """Collect the probe's warnings and drop them, or each call of /health would log them again."""
    with tracing(Trace()):
        probe()
