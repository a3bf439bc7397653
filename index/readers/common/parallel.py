"""Share the parts of a long file among the cores, with the same results as on one.

The worker forks, so each copy of it has the open file and the loaded libraries. A copy only saves time: what
it does not finish soundly is tried again by fewer copies, which have more memory each, and at last by the
worker itself. So every error comes from the worker. Only Linux can both fork safely and cap memory.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar

from ....core.trace import Trace, tracing, warn
from .deadline import INTERVAL, advancing, deadline

Item = TypeVar("Item")
Result = TypeVar("Result")

_ALONE = 0.1  # seconds that the worker tries alone, so that a short file does not pay for a fork
_LEAST_ROOM = 100_000_000  # bytes that a copy may take, beyond those that it starts with
_END_WITH_PARENT = 1  # Linux's PR_SET_PDEATHSIG


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], is_sound: Callable[[Result], bool] = lambda _: True
) -> Iterator[Result]:
    """Like `map`, with each item counted as progress. `work` may warn, but must change nothing else.

    `is_sound` must reject a result that a lack of memory may have spoiled.
    """
    done: dict[int, tuple[Result, list[str]]] = {}
    share_at = monotonic() + _ALONE
    may_share = sys.platform == "linux" and deadline.is_enforced  # Lastro's own process must not fork.
    for at, item in enumerate(advancing(items)):
        if may_share and monotonic() > share_at:
            may_share = False
            done = _shared(lambda place: work(items[place]), range(at, len(items)), is_sound)
        result, warnings = done.pop(at) if at in done else (work(item), [])
        for warning in warnings:
            warn(warning)
        yield result


def _shared(work: Callable[[int], Any], places: range, is_sound: Callable[[Any], bool]) -> dict[int, Any]:
    """The result and the warnings of each place that the copies could do. They share the cap on memory."""
    import resource

    def serve(own: list[int], pipe: Connection, memory: int) -> None:
        ctypes.CDLL(None).prctl(_END_WITH_PARENT, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        deadline.adopt()
        for place in advancing(own):
            with tracing(Trace()) as trace:
                result = work(place)
            if is_sound(result):
                pipe.send((place, (result, trace.warnings)))

    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    free = resource.getrlimit(resource.RLIMIT_DATA)[0] - used
    count, done = min(len(os.sched_getaffinity(0)), free // (used + _LEAST_ROOM)), {}
    while (count := min(count, len(left := [place for place in places if place not in done]))) > 1:
        done.update(_from_copies(serve, [left[at::count] for at in range(count)], free // count))
        count //= 2
    return done


def _from_copies(serve: Callable[..., None], shares: list[list[int]], memory: int) -> Iterator[Any]:
    """Start a copy for each share, and yield what they send until all have ended."""
    context, copies = multiprocessing.get_context("fork"), {}
    try:
        with deadline.paused(), suppress(OSError):  # The system may allow no more processes.
            for share in shares:
                receiver, sender = context.Pipe(duplex=False)
                with sender:
                    (copy := context.Process(target=serve, args=(share, sender, memory))).start()
                copies[receiver] = copy
        sending: list[Any] = list(copies)
        while sending:
            deadline.advance()  # Each copy has a deadline of its own, so this wait is sure to end.
            ready: list[Any] = wait(sending, INTERVAL)
            for receiver in ready:
                try:
                    yield receiver.recv()
                except (EOFError, OSError):
                    sending.remove(receiver)
    finally:
        for receiver, copy in copies.items():
            copy.kill()
            copy.join()
            receiver.close()
