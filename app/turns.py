"""Run one turn of the graph for the command line, the server or MCP, and log it."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, cast

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig

from ..core import Settings, StoreError
from ..core.decoding import clean
from ..graph.parts import Parts
from ..graph.state import Output, Step, blank_state
from ..graph.steps import STOP, TELL
from ..graph.wiring import wired
from .history.caller import Caller
from .history.runs import Runs
from .history.store import HistoryStore
from .history.threads import Thread

_NOT_OPTIONS = ("question", "messages", "groups")
# Apart from `failed`, so that real outages stand out in the log.
_LOGGED_AS: dict[str | None, str] = {"InputError": "refused", "StoppedError": "stopped"}


class Listener(NamedTuple):
    """Follows a run from another thread, or from a terminal."""

    stop: threading.Event
    on_piece: Callable[[str], object] = lambda _: None
    on_step: Callable[[Step], object] = lambda _: None
    tell: Callable[[Exception], str] = str  # words a failure


class Turns:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.history, self.parts = settings, HistoryStore(settings), Parts(settings)
        self.graph = wired(self.parts)

    @property
    def is_logged(self) -> bool:
        """A question asked in the wrong folder must not leave a home there."""
        return self.settings.log_runs and (self.settings.home.exists() or self.history.exists())

    def run(
        self, request: Mapping[str, Any], caller: Caller, listener: Listener, thread: Thread | None = None
    ) -> Output:
        """`request` is the graph's input. Its groups are always the caller's."""
        problems: list[str] = []
        given = {**request, "groups": list(caller.groups)}
        if thread:
            try:
                given["messages"] = thread.messages()
            except StoreError as error:
                problems.append(f"{listener.tell(error)} The question was answered without its conversation.")
        output = self._stream(given, listener)

        question = clean(str(request.get("question") or ""))[: self.settings.max_question_characters]
        options = {name: value for name, value in request.items() if value and name not in _NOT_OPTIONS}
        status = _LOGGED_AS.get(error_of(output), str(output["execution"]["status"]))
        try:
            if thread and not request.get("search_only") and status != "refused":
                thread.add(question, options, output)
            if self.is_logged:
                Runs(self.history).add(caller, question, options, output, status)
        except StoreError as error:
            problems.append(f"{listener.tell(error)} This run was not recorded.")
        output["execution"]["warnings"] += problems
        return output

    def _stream(self, given: dict[str, Any], listener: Listener) -> Output:
        config: RunnableConfig = {"configurable": {STOP: listener.stop, TELL: listener.tell}}
        events: Iterator[Any] = self.graph.stream(given, config, stream_mode=["messages", "values"])
        state, told = {}, 0
        for mode, event in events:
            if mode == "values":
                state, steps = event, event.get("execution", {}).get("steps", [])
                for step in steps[told:]:
                    listener.on_step(step)
                told = len(steps)
            elif isinstance(event[0], AIMessageChunk):  # an error comes as a whole message
                listener.on_piece(event[0].text)
        return _public(state)


def failed_turn(message: str) -> Output:
    """The output for a failure that came before the graph could run."""
    state = blank_state()
    state["answer"] = message
    state["execution"] |= {"status": "failed", "warnings": [message]}
    return _public(state)


def error_of(output: Output) -> str | None:
    """The name of the kind of error that ended a run, if one did."""
    steps = output["execution"]["steps"]
    return steps[-1]["detail"].get("error") if steps else None


def _public(state: dict[str, Any]) -> Output:
    return cast(Output, {key: state[key] for key in Output.__annotations__ if key != "messages"})
