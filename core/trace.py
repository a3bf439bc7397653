"""The record of the graph node that is running. Code at any depth can add to it, without being passed it.

It also carries what one run knows of its chat model: how many calls are left, and whether the model is down.
"""

import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import ModelError, StoppedError

# How the chat model has done in this run. It is "failing" while every call so far has been of no use.
ModelStanding = Literal["untried", "failing", "working", "dropped"]


class StartOver(Exception):
    """The chat model is down. What it decided so far suits only a written answer, so the run begins again."""


@dataclass
class Trace:
    name: str = ""  # under which the step is logged
    calls_left: int | None = None
    stop: threading.Event | None = None
    tell: Callable[[Exception], str] = str  # puts a failure into words for this caller
    unavailable: list[str] = field(default_factory=list)
    read: set[str] = field(default_factory=set)  # the keys of the sources that the run has come across
    model: ModelStanding = "untried"
    may_start_over: bool = False  # true until the first words of the answer have been streamed
    llm_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    detail: dict[str, Any] = field(default_factory=dict)
    techniques: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


_current: ContextVar[Trace | None] = ContextVar("lastro_trace", default=None)
_counting = threading.Lock()


@contextmanager
def tracing(trace: Trace) -> Iterator[Trace]:
    """Send this context's notes, warnings and counts to `trace`."""
    token = _current.set(trace)
    try:
        yield trace
    finally:
        _current.reset(token)


def note(**detail: Any) -> None:
    """Record what the node decided."""
    if trace := _current.get():
        trace.detail.update(detail)


def log_as(name: str) -> None:
    """Log the step under this name, in place of its node's."""
    if trace := _current.get():
        trace.name = name


def ran(technique: str) -> None:
    """Record that a technique really ran."""
    if trace := _current.get():
        trace.techniques.append(technique)


def came_across(sources: Iterable[str] = ()) -> list[str]:
    """Record that the run came across these sources, and give all that it has so far."""
    trace = _current.get() or Trace()
    with _counting:
        trace.read.update(sources)
        return sorted(trace.read)


def warn(message: str) -> None:
    """Tell the user of a fallback or a doubt: in the run's output, or in the log outside a run."""
    trace = _current.get()
    if trace is None:
        logging.getLogger("lastro").warning(message)
    elif message not in trace.warnings:
        trace.warnings.append(message)


def for_caller(error: Exception) -> str:
    """A failure, in words for whoever asked. A server keeps its hosts and paths from its callers."""
    trace = _current.get()
    return trace.tell(error) if trace else str(error)


def count_call(model: str = "") -> None:
    """Count one model call; or refuse it, if the run has spent its budget or given up on the model."""
    if trace := _current.get():
        with _counting:
            if model in trace.unavailable:
                raise ModelError(f"The model {model} had already failed in this run.")
            if calls_left() <= 0:
                raise ModelError("This run reached its limit of model calls. Raise LASTRO_MAX_LLM_CALLS.")
            trace.llm_calls += 1


def calls_left() -> float:
    trace = _current.get()
    return math.inf if trace is None or trace.calls_left is None else trace.calls_left - trace.llm_calls


def give_up_on(model: str) -> None:
    """Spare the run's later steps the same wait, or the same refusal."""
    if trace := _current.get():
        trace.unavailable.append(model)


def has_given_up_on(model: str) -> bool:
    trace = _current.get()
    return trace is not None and model in trace.unavailable


def is_without_model() -> bool:
    trace = _current.get()
    return trace is not None and trace.model == "dropped"


def model_served(well: bool) -> None:
    if (trace := _current.get()) and trace.model != "working":
        trace.model = "working" if well else "failing"


def start_over(cause: str) -> None:
    """Leave the node, so that the run begins again with no chat model. Nothing happens if it is too late."""
    if (trace := _current.get()) and trace.may_start_over:
        raise StartOver(cause)


def begin_answer() -> None:
    """Text that has been streamed cannot be taken back, so this is the last moment to start over."""
    if trace := _current.get():
        if trace.model == "failing":
            start_over("The chat model gave no usable reply.")
        trace.may_start_over = False


def count_tokens(tokens_in: int, tokens_out: int) -> None:
    if trace := _current.get():
        with _counting:
            trace.tokens_in += tokens_in
            trace.tokens_out += tokens_out


def raise_if_stopped() -> None:
    """Call this while waiting on slow work, so that Ctrl-C ends it."""
    trace = _current.get()
    if trace and trace.stop and trace.stop.is_set():
        raise StoppedError("Stopped.")
