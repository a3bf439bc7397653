"""Two things that must happen before the graph's first node.

LangGraph drops input keys that it does not know, so a misspelt `filters` would be ignored. And it streams the
state of a thread's last turn to the next caller, who may not be allowed to see it.
"""

import difflib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import NodeBuilder

from ..core import LastroError
from .conversation import withheld
from .resources import Resources
from .state import Input, Output, blank_state
from .turn import read_options

KNOWN = (*Input.__annotations__, *Output.__annotations__)


def with_opening(graph: CompiledStateGraph, resources: Resources) -> CompiledStateGraph:
    """Extend LangGraph's own START step, so that it notes unknown keys and clears the last turn's state."""
    clearing, noting = _writer_of(blank_state()), _writer_of(["unknown_keys", "messages"])

    def open_turn(read: dict[str, Any], config: RunnableConfig) -> Any:
        given = read[START] if isinstance(read[START], Mapping) else {}
        is_nested = "|" in config.get("configurable", {}).get("checkpoint_ns", "")
        update = {"unknown_keys": _unknown_keys(given, is_nested), "messages": []}
        with suppress(LastroError):  # `analyze` meets the same error, and reports it
            groups = read_options({"groups": given.get("groups")}).groups
            update["messages"] = withheld(read["messages"], groups, resources)
        if "execution" in read:  # the thread has had a turn
            clearing.invoke(blank_state(), config)
        noting.invoke(update, config)
        return read[START]

    opening = {
        "channels": [START, "messages", "execution"],
        "bound": NodeBuilder().do(open_turn).build().bound,
    }
    graph.nodes[START] = graph.nodes[START].copy(opening)
    return graph


def _writer_of(keys: Iterable[str]) -> Runnable:
    [writer] = NodeBuilder().write_to(**{key: itemgetter(key) for key in keys}).build().writers
    return writer


def _unknown_keys(given: Mapping[Any, Any], is_nested: bool) -> list[str]:
    """As a node of another graph, it is handed that graph's keys too. Then only a near miss is a mistake."""
    unknown = [str(key) for key in given if key not in KNOWN]
    return [key for key in unknown if not is_nested or difflib.get_close_matches(key.lower(), KNOWN, 1, 0.8)]
