"""Put every request under the filter that the question states."""

from ...retrievers.self_query import self_query as with_filter
from ..parts import Parts
from ..state import State, Update


def self_query(state: State, parts: Parts) -> Update:
    requests, only_lists = with_filter(state["requests"], parts.view(state["turn"]), parts.assistant)
    answers_alone = not state["turn"]["search_only"] and "plan" not in state["chosen"]
    lists = only_lists and answers_alone and state["reading"]["task"] == "list"
    return {"requests": requests, "chosen": ["list_documents"] if lists else state["chosen"]}
