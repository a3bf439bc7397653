"""Run one turn of the graph, in a way that Ctrl-C can stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from langchain_core.messages import AIMessageChunk
from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph

from ...graph.state import Output, blank_state
from ...graph.steps import STOP


def run_turn(
    graph: CompiledStateGraph,
    request: dict[str, Any],
    on_piece: Callable[[str], object] | None = None,
    thread: str | None = None,
) -> Output:
    """The graph's output. `on_piece` gets the answer as it is written."""
    stop, state = threading.Event(), {}
    config: RunnableConfig = {"configurable": {STOP: stop, "thread_id": thread}}
    events: Iterator[Any] = graph.stream(request, config, stream_mode=["messages", "values"])
    with _set_on_interrupt(stop):
        for mode, event in events:
            if mode == "values":
                state = event
            elif on_piece and isinstance(event[0], AIMessageChunk):  # an error comes as a whole message
                on_piece(event[0].text)
    return _public(state)


def failed_turn(message: str) -> Output:
    """The output for a failure that came before the graph could run."""
    state = blank_state()
    state["answer"] = message
    state["execution"] |= {"status": "failed", "warnings": [message]}
    return _public(state)


def _public(state: dict[str, Any]) -> Output:
    return cast(Output, {key: state[key] for key in Output.__annotations__ if key != "messages"})


@contextmanager
def _set_on_interrupt(stop: threading.Event) -> Iterator[None]:
    """Nodes run on other threads, which KeyboardInterrupt does not reach. A second Ctrl-C still raises it."""

    def interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        stop.set()  # nobody is reading any more, as when a pipe closes
        signal.signal(signal.SIGINT, previous)
