"""Look at a turn's input before LangGraph does, which drops unknown keys and shows the last turn's state."""

import difflib
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any

from langchain_core.runnables import RunnableConfig, RunnableLambda
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import NodeBuilder

from ..core import LastroError
from .conversation import withheld
from .resources import Parts
from .state import Input, Output, blank_state
from .turn import read_groups

KNOWN = (*Input.__annotations__, *Output.__annotations__)


def with_opening(graph: CompiledStateGraph, parts: Parts) -> CompiledStateGraph:
    """Add to the hidden step that writes the input. No node could do this: they all come after it."""
    keys = (*blank_state(), "unknown_keys", "messages")
    [writer] = NodeBuilder().write_to(**{key: itemgetter(key) for key in keys}).build().writers

    def open_turn(read: dict[str, Any], config: RunnableConfig) -> Any:
        given = read[START] if isinstance(read[START], Mapping) else {}
        is_nested = "|" in config.get("configurable", {}).get("checkpoint_ns", "")
        update = blank_state() | {"unknown_keys": _unknown_keys(given, is_nested), "messages": []}
        with suppress(LastroError):  # the first node meets it again, and tells it
            update["messages"] = withheld(read["messages"], read_groups(given.get("groups")), parts)
        writer.invoke(update, config)
        return read[START]

    opening = {"channels": [START, "messages"], "bound": RunnableLambda(open_turn)}
    graph.nodes[START] = graph.nodes[START].copy(opening)
    return graph


def _unknown_keys(given: Mapping[Any, Any], is_nested: bool) -> list[str]:
    """As a node of another graph, it is handed that graph's keys too. Then only a near miss is a mistake."""
    unknown = [str(key) for key in given if key not in KNOWN]
    return [key for key in unknown if not is_nested or difflib.get_close_matches(key.lower(), KNOWN, 1, 0.8)]
