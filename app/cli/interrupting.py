"""Run one turn in a way that Ctrl-C can stop."""

import signal
import threading
from collections.abc import Callable
from typing import Any

from ..history.caller import Caller
from ..history.threads import Thread
from ..turns import Listener, Outcome, Turns


def caller_of(options: dict[str, Any]) -> Caller:
    return Caller("cli", options.get("groups", ()))


def run_turn(
    turns: Turns,
    request: dict[str, Any],
    on_piece: Callable[[str], object] = lambda _: None,
    thread: Thread | None = None,
) -> Outcome:
    """Nodes run on other threads, which KeyboardInterrupt does not reach. A second Ctrl-C still raises it."""
    stop = threading.Event()

    def interrupt(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        return turns.run(request, caller_of(request), Listener(stop, on_piece), thread)
    finally:
        stop.set()  # nobody is reading any more, as when a pipe closes
        signal.signal(signal.SIGINT, previous)
