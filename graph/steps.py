"""Wrap each node, so that it is logged in `execution.steps` and its errors become a status."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..core import InputError, LastroError
from ..core.errors import StoppedError
from ..core.plain_json import plain
from ..core.trace import StartOver, Trace, for_caller, raise_if_stopped, tracing, warn
from ..index.index import EmptyIndexError
from ..retrievers.search import Update
from .conversation import reply, withheld
from .resources import Resources
from .state import Ending, Execution, State, Step, begun_again, blank_state
from .turn import groups_in

Node = Callable[[Any, Resources], Update]

# Keys of the run's `configurable`, for the command line and the server.
STOP = "lastro_stop"  # a threading.Event that ends the run
TELL = "lastro_tell"  # a function that puts a failure into words for this caller


def logged(node: Node, resources: Resources) -> Callable[..., Update]:
    return partial(_run, node, resources)  # LangGraph would read a closure's bytecode at every start


def _run(node: Node, resources: Resources, state: Any, config: RunnableConfig) -> Update:
    update: Update = {}
    notices = []
    if node.__name__ == "analyze" and state.get("starts_over"):
        update = begun_again(state)
    elif node.__name__ == "analyze":  # a turn inherits nothing from the one before
        update = blank_state()
        # A parent graph passes its thread's messages, and they go back to it even if this turn fails.
        notices = withheld(state.get("messages") or [], groups_in(state), resources)
    elif state["ending"] or state["starts_over"]:
        return {}
    state = state | update

    started, given = time.perf_counter(), config.get("configurable", {})
    trace = Trace(
        name=node.__name__,
        stop=given.get(STOP),
        tell=given.get(TELL, str),
        unavailable=list(state["unavailable"]),
        read=set(state["read"]),
        model=state["model"],
        may_start_over=not state["answer"],
    )
    with tracing(trace):
        update |= _attempt(node, state, resources, trace)
    if notices:
        update["messages"] = [*notices, *update.get("messages", [])]
    execution = _with_step(state["execution"] | update.get("execution", {}), trace, started)
    carried = {"unavailable": trace.unavailable, "model": trace.model, "read": sorted(trace.read)}
    changed = {key: value for key, value in carried.items() if value != state[key]}
    return update | changed | {"execution": execution}


def _attempt(node: Node, state: State, resources: Resources, trace: Trace) -> Update:
    try:
        raise_if_stopped()
        spent = sum(step["llm_calls"] for step in state["execution"]["steps"])
        trace.calls_left = resources.settings.max_llm_calls - spent
        try:
            return node(state, resources)
        except StartOver as cause:
            warn(f"{cause} The question was answered without it.")
            trace.model = "dropped"
            return node(state, resources) if node.__name__ == "analyze" else {"starts_over": True}
    except LastroError as error:
        ending, cause = _ending(error), for_caller(error)
        trace.warnings.append(cause)
        trace.detail["error"] = type(error).__name__
        status = "no_evidence" if ending == "no_evidence" else "failed"
        return reply(state, cause, status, is_error=True) | {"ending": ending}


def _with_step(execution: Execution, trace: Trace, started: float) -> Execution:
    step = Step(
        node=trace.name,
        ms=round((time.perf_counter() - started) * 1000, 1),
        llm_calls=trace.llm_calls,
        tokens_in=trace.tokens_in,
        tokens_out=trace.tokens_out,
        detail=trace.detail,
    )
    return {
        **execution,
        "steps": [*execution["steps"], plain(step)],
        "techniques": list(dict.fromkeys(execution["techniques"] + trace.techniques)),
        "warnings": list(dict.fromkeys(execution["warnings"] + trace.warnings)),
    }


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
