"""Signs of life during slow work, on standard error: bars for a person, or plain lines for a log."""

import io
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 5  # at first; a long run prints less often

_bars: dict[int, tqdm] = {}  # the bars that are open now
_is_logged = threading.Event()


@contextmanager
def progress_bar(description: str, total: float | None, unit: str, **options: Any) -> Iterator[tqdm]:
    if not _is_watched():  # the bar is hidden but still counts, since `progress_lines` reports it
        options |= {"file": io.StringIO(), "delay": float("inf")}
    with tqdm(desc=description, total=total, unit=unit, leave=False, **options) as bar:
        _bars[id(bar)] = bar
        try:
            yield bar
        finally:
            del _bars[id(bar)]


def announce(message: str) -> None:
    """Say why something will take long, if a person or a command's log is there to read it."""
    if _is_watched() or _is_logged.is_set():
        tqdm.write(message, file=sys.stderr)


@contextmanager
def progress_lines() -> Iterator[None]:
    """For a command: where no bar can be drawn, print a line now and then, even within one long step."""
    if _is_watched():
        yield
        return
    started, done = time.monotonic(), threading.Event()

    def speak() -> None:
        seconds = 0.0
        with suppress(OSError):  # the log's reader has left, which is no reason to stop the work
            while not done.wait(SECONDS_BETWEEN_LINES * min(6, 1 + seconds // 60)):
                seconds = time.monotonic() - started
                steps = "; ".join(map(_described, list(_bars.values()))) or "Working"
                print(f"[{tqdm.format_interval(seconds)}] {steps}", file=sys.stderr, flush=True)

    speaker = threading.Thread(target=speak, name="lastro-progress", daemon=True)
    _is_logged.set()
    speaker.start()
    try:
        yield
    finally:
        done.set()
        speaker.join()
        _is_logged.clear()


def _described(bar: tqdm) -> str:
    unit = re.sub("ies$", "y", bar.unit).removesuffix("s") if (bar.total or bar.n) == 1 else bar.unit
    return f"{bar.desc}: {bar.n:,.0f}{f' of {bar.total:,.0f}' if bar.total else ''}{unit}"


def _is_watched() -> bool:
    """Whether a person sees standard error, in a notebook or a terminal."""
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
