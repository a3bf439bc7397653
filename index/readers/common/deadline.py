"""End the worker when a reader stops making progress, however long its file has taken so far.

A reader wraps in `advancing` each loop that grows with the file. It must wrap only loops that are sure to
end, or a hang would count as progress.
"""

import faulthandler
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TextIO, TypeVar

Item = TypeVar("Item")

EXPIRED = "Timeout ("  # how faulthandler begins the report that it writes before it exits
INTERVAL = 0.1  # seconds between renewals, each of which starts a thread


class _Deadline:
    def __init__(self) -> None:
        self._next_renewal = math.inf  # Outside `enforced`, there is nothing to renew.

    @contextmanager
    def enforced(self, seconds: float, report: TextIO) -> Iterator[None]:
        """After `seconds` with no progress, write `EXPIRED` and a traceback to `report`, and exit."""
        self._seconds, self._report = seconds, report
        self._process, self._parent = os.getpid(), os.getppid()
        self._renew()
        try:
            yield
        finally:
            self._next_renewal = math.inf
            faulthandler.cancel_dump_traceback_later()

    @property
    def is_enforced(self) -> bool:
        return self._next_renewal < math.inf

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop faulthandler's thread around a fork. The copy would wait for ever for that thread to end."""
        faulthandler.cancel_dump_traceback_later()
        try:
            yield
        finally:
            self.adopt()

    def adopt(self) -> None:
        """Start the deadline in this process, which may be a copy of the one that enforced it."""
        if os.getpid() != self._process:
            self._process, self._parent = os.getpid(), self._process
        self._start()

    def advance(self) -> None:
        """Record progress. This is cheap enough to call for every row."""
        if monotonic() >= self._next_renewal:
            self._renew()

    def _renew(self) -> None:
        self._next_renewal = monotonic() + INTERVAL
        if os.getppid() == self._parent:  # If Lastro itself has died, the deadline is left to run out.
            self._start()

    def _start(self) -> None:
        # faulthandler ends the process even inside a library's C code. One extra interval covers the progress
        # made between renewals. The other lets a program that the reader gave `seconds` be ended first.
        faulthandler.dump_traceback_later(self._seconds + 2 * INTERVAL, file=self._report, exit=True)


deadline = _Deadline()


def advancing(items: Iterable[Item]) -> Iterator[Item]:
    """The items, each of which counts as progress."""
    for item in items:
        deadline.advance()
        yield item
