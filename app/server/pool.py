"""Run turns on a bounded pool of threads, and stop one whose client has hung up."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from fastapi import HTTPException, Request

from ...core import InputError, ModelError, QueryError, Settings, StoreError, UnavailableError
from ...core.errors import StoppedError
from ...graph.state import Ending, Output
from ...retrievers import RerankingRetriever
from ..history import Caller, StoredThread, Thread
from ..turn_runner import Listener, Outcome, TurnRunner, failed_turn
from .replies import for_remote

# A name and a value: "step" and "token" events as the run goes on, and last one "result" with a `Result`.
Event = tuple[str, Any]

_PARTS = {ModelError: "A model", UnavailableError: "A database", StoreError: "The store"}
# A run that finished has status 200 even if one of its sources failed. Its output says so.
_STATUSES: dict[Ending | None, int] = {"refused": 422, "stopped": 503, "failed": 503}
_log = logging.getLogger("uvicorn.error")


class Result(NamedTuple):
    output: Output
    status: int  # the HTTP status


class RunPool:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.runner = settings, TurnRunner(settings)
        self._threads = ThreadPoolExecutor(settings.max_concurrent_runs, "lastro-run")
        self._stops: set[threading.Event] = set()  # one for each run that is under way or queued
        self.warming: list[Future[Any]] = []  # /health waits for these

    def start(
        self, connection: Request, request: Mapping[str, Any], caller: Caller, thread_id: str | None = None
    ) -> AsyncIterator[Event]:
        """Queue a run and return its events, or refuse it with 429 if the queue is full."""
        if len(self._stops) >= self.settings.max_concurrent_runs + self.settings.max_waiting_runs:
            message = "The server is busy. Try again, or raise LASTRO_MAX_WAITING_RUNS."
            raise HTTPException(429, message, {"Retry-After": "2"})
        loop, stop, events = asyncio.get_running_loop(), threading.Event(), asyncio.Queue[Event]()
        thread = StoredThread(self.runner.history, caller, thread_id) if thread_id else None

        def tell(name: str, value: Any) -> None:
            loop.call_soon_threadsafe(events.put_nowait, (name, value))

        async def watch() -> None:
            while (await connection.receive())["type"] != "http.disconnect":
                pass
            stop.set()
            if running.cancel():  # the run was still queued, so it will send no result itself
                tell("result", _result(failed_turn("Stopped.")))

        def finish(_: object) -> None:
            watching.cancel()
            self._stops.discard(stop)

        listener = Listener(
            stop, lambda text: tell("token", {"text": text}), lambda step: tell("step", step), self.explain
        )
        self._stops.add(stop)
        running = self._threads.submit(lambda: tell("result", self._run(request, caller, listener, thread)))
        watching = asyncio.create_task(watch())
        asyncio.wrap_future(running).add_done_callback(finish)
        return _until_result(events)

    def warm_up(self) -> None:
        """Load the indexes and encoders ahead of time. If that fails, the first question reports it."""
        self.warming = [
            self._threads.submit(
                lambda: RerankingRetriever(index=self.runner.resources.index).invoke("Lastro")
            )
        ]

    def explain(self, error: Exception) -> str:
        """What a caller is told of a failure. With API keys, only the server's log gets the cause."""
        if isinstance(error, InputError | QueryError | StoppedError):
            return str(error)
        _log.warning(str(error))
        if not self.settings.api_keys:
            return str(error)
        part = next((name for kind, name in _PARTS.items() if isinstance(error, kind)), "The server's set-up")
        return f"{part} failed; the server's log has the cause."

    def stop_all(self) -> None:
        for stop in list(self._stops):
            stop.set()

    def close(self) -> None:
        self.stop_all()
        self._threads.shutdown(cancel_futures=True)

    def _run(
        self, request: Mapping[str, Any], caller: Caller, listener: Listener, thread: Thread | None
    ) -> Result:
        try:
            return _result(self.runner.run(request, caller, listener, thread))
        except Exception:  # a client that waits for a result must get one
            _log.exception("A run failed unexpectedly.")
            output, _ = failed_turn("The run failed unexpectedly. The server's log has the cause.")
            return Result(output, 500)


def _result(outcome: Outcome) -> Result:
    return Result(for_remote(outcome.output), _STATUSES.get(outcome.ending, 200))


async def _until_result(events: asyncio.Queue[Event]) -> AsyncIterator[Event]:
    while True:
        yield (event := await events.get())
        if event[0] == "result":
            return
