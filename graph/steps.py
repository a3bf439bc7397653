"""The one mechanism that logs every node into `execution`, and turns its errors into a status."""

import time
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..core import InputError, LastroError
from ..core.errors import StoppedError
from ..core.plain_json import plain
from ..core.trace import StartOver, Trace, raise_if_stopped, told, tracing, warn
from ..index.index import EmptyIndexError
from .conversation import reply
from .resources import Parts
from .state import Ending, Execution, Step, Update, begun_again, blank_state

Node = Callable[[Any, Parts], Update]

STOP = "lastro_stop"  # the key in `configurable` of a threading.Event that ends the run
TELL = "lastro_tell"  # and of a function that words a failure for the caller


def has_ended(state: Any) -> bool:
    return state["ending"] is not None


def logged(node: Node, parts: Parts, *, first: bool = False) -> Callable[..., Update]:
    """Wrap a node. What it returns under `execution` is merged into what is there."""

    def run(state: Any, config: RunnableConfig) -> Update:
        update = (begun_again(state) if state.get("starts_over") else blank_state()) if first else {}
        state = state | update
        before: Execution = state["execution"]

        started = time.perf_counter()
        given = config.get("configurable", {})
        trace = Trace(stop=given.get(STOP), tell=given.get(TELL, str), unavailable=list(state["unavailable"]))
        trace.read.update(state["read"])
        trace.model, trace.may_start_over = state["model"], not state["answer"]
        with tracing(trace):
            try:
                raise_if_stopped()
                spent = sum(step["llm_calls"] for step in before["steps"])
                trace.calls_left = parts.settings.max_llm_calls - spent
                try:
                    update |= node(state, parts)
                except StartOver as cause:
                    warn(f"{cause} The question was answered without it.")
                    trace.model = "dropped"
                    update |= node(state, parts) if first else {"starts_over": True}
            except LastroError as error:
                ending = _ending(error)
                status = "no_evidence" if ending == "no_evidence" else "failed"
                update |= reply(state, cause := told(error), status, is_error=True) | {"ending": ending}
                trace.warnings.append(cause)
                trace.detail["error"] = type(error).__name__  # for readers, and for the page's drawing

        step = Step(
            node=node.__name__,
            ms=round((time.perf_counter() - started) * 1000, 1),
            llm_calls=trace.llm_calls,
            tokens_in=trace.tokens_in,
            tokens_out=trace.tokens_out,
            detail=trace.detail,
        )
        execution = before | update.get("execution", {})
        execution["steps"] = [*before["steps"], plain(step)]
        execution["techniques"] = list(dict.fromkeys(before["techniques"] + trace.techniques))
        execution["warnings"] = list(dict.fromkeys(before["warnings"] + trace.warnings))
        carried = {"unavailable": trace.unavailable, "model": trace.model, "read": sorted(trace.read)}
        return update | carried | {"execution": execution}

    return run


def _ending(error: LastroError) -> Ending:
    match error:
        case EmptyIndexError():
            return "no_evidence"
        case InputError():
            return "refused"
        case StoppedError():
            return "stopped"
        case _:
            return "failed"
