"""Run the requests that are ready, at once, each giving one ranked list."""

from ...core.trace import note, warn
from ...retrievers.decomposition import run_ready
from ...retrievers.requests import Request
from ..parts import Parts
from ..state import State, Update


def retrieve(state: State, parts: Parts) -> Update:
    view, chosen = parts.view(state["turn"]), state["chosen"]
    if ignored := view.store.ignored_settings(view.moment):
        warn(ignored)
    requests: list[Request] = [
        {**request, "feedback": request["feedback"] or "feedback" in chosen} for request in state["requests"]
    ]
    # An enriched answer keeps twice top_k.
    top_k = state["turn"]["top_k"] * (1 if state["turn"]["search_only"] else 2)
    depth = max(top_k, parts.settings.candidates)
    rankings = run_ready(view, requests, state["rankings"], depth, distinct_parents="parent" in chosen)
    note(
        requests=[
            {"text": request["text"], "filter": request["filter"], "hits": len(found)}
            for request, found in zip(requests, rankings, strict=True)
            if found is not None
        ]
    )
    return {"rankings": rankings, "rounds": state["rounds"] + 1}
