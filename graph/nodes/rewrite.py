"""Search the question as analysis reworded it; and when the caller asks, in a model's fuller words too."""

from ...core.trace import note, ran
from ...retrievers.question.time import without
from ...retrievers.search import new_request
from ...retrievers.techniques.rewrite import expanded, with_wordings
from ..resources import Parts
from ..state import State, Update


def rewrite(state: State, parts: Parts) -> Update:
    reading = state["reading"]
    requests = with_wordings(
        [new_request(without(reading["standalone"], reading["time_words"]))], [reading["translation"] or ""]
    )
    if state["turn"]["techniques"].get("rewrite") and (view := parts.documents(state["turn"])):
        requests = expanded(requests, view, parts.assistant)
    ran("rewrite")
    note(question=reading["standalone"])
    return {"query": reading["standalone"], "requests": requests}
