"""Two things that must happen before the graph's first node.

LangGraph drops input keys that it does not know, so a misspelt `filters` would be ignored. And it streams the
state of a thread's last turn to the next caller, who may not be allowed to see it.
"""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from langchain_core.messages import AnyMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.channels import LastValue
from langgraph.graph import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import NodeBuilder

from .conversation import withheld
from .resources import Resources
from .state import Input, Output, blank_state
from .turn import groups_in

KNOWN = (*Input.__annotations__, *Output.__annotations__)
# A thread's withheld messages, by id. They are no part of the state, so no stream or output shows them.
SET_ASIDE = "set_aside"

ById = dict[str | None, AnyMessage]


def with_opening(graph: CompiledStateGraph, resources: Resources) -> CompiledStateGraph:
    """Extend LangGraph's own START step, so that it notes unknown keys and clears the last turn's state."""
    clearing, noting = _writer_of(blank_state()), _writer_of(["unknown_keys", "messages"])
    setting_aside, graph.channels[SET_ASIDE] = _writer_of([SET_ASIDE]), LastValue(dict)

    def open_turn(read: dict[str, Any], config: RunnableConfig) -> Any:
        given = read[START] if isinstance(read[START], Mapping) else {}
        is_nested = "|" in config.get("configurable", {}).get("checkpoint_ns", "")
        aside = read.get(SET_ASIDE, {})
        changed, now_aside = _for_caller(read["messages"], aside, groups_in(given), resources)
        if "execution" in read:  # the thread has had a turn
            clearing.invoke(blank_state(), config)
        if now_aside != aside:
            setting_aside.invoke({SET_ASIDE: now_aside}, config)
        noting.invoke({"unknown_keys": _unknown_keys(given, is_nested), "messages": changed}, config)
        return read[START]

    opening = {
        "channels": [START, "messages", "execution", SET_ASIDE],
        "bound": NodeBuilder().do(open_turn).build().bound,
    }
    graph.nodes[START] = graph.nodes[START].copy(opening)
    return graph


def _for_caller(
    messages: Sequence[AnyMessage], aside: ById, groups: Sequence[str], resources: Resources
) -> tuple[list[AnyMessage], ById]:
    """The messages to replace, with a notice or with what a notice stood for, and all that are withheld."""
    originals = {each.id: aside.get(each.id, each) for each in messages}
    notices = {each.id: each for each in withheld(list(originals.values()), groups, resources)}
    shown = originals | notices
    changed = [shown[each.id] for each in messages if shown[each.id] != each]
    return changed, {key: originals[key] for key in notices}


def _writer_of(keys: Iterable[str]) -> Runnable:
    [writer] = NodeBuilder().write_to(**{key: itemgetter(key) for key in keys}).build().writers
    return writer


def _unknown_keys(given: Mapping[Any, Any], is_nested: bool) -> list[str]:
    """As a node of another graph, it is handed that graph's keys too. Then only a near miss is a mistake."""
    unknown = [str(key) for key in given if key not in KNOWN]
    return [key for key in unknown if not is_nested or difflib.get_close_matches(key.lower(), KNOWN, 1, 0.8)]
