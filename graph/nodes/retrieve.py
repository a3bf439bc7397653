"""Run the requests that are ready, at once. A search gives one ranked list, and a query its rows."""

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ...core.trace import note, warn
from ...retrievers.search import Rankings, Request
from ...retrievers.techniques.decompose import run_ready
from ..planning.dependencies import earlier_for, is_ready
from ..planning.running import run_step
from ..resources import Parts
from ..state import State, Update


def retrieve(state: State, parts: Parts) -> Update:
    requests = state["requests"]
    rankings: Rankings = [*state["rankings"], *[None] * (len(requests) - len(state["rankings"]))]
    with ContextThreadPoolExecutor() as pool:
        running = {
            place: pool.submit(
                run_step,
                place,
                request["text"],
                earlier_for(request, requests, rankings),
                parts.databases.require(request["source"], state["turn"]["groups"]),
                parts.assistant,
            )
            for place, request in enumerate(requests)
            if request["source"] != "docs" and rankings[place] is None and is_ready(request, rankings)
        }
        rankings = _search(state, rankings, parts)
        outcomes = {place: future.result() for place, future in running.items()}

    for place, outcome in outcomes.items():
        rankings[place] = outcome.evidence
    if outcomes:
        note(queries=[outcome.detail for outcome in outcomes.values()])
    gaps = [gap for outcome in outcomes.values() for gap in outcome.gaps]
    return {"rankings": rankings, "gaps": state["gaps"] + gaps, "rounds": state["rounds"] + 1}


def _search(state: State, rankings: Rankings, parts: Parts) -> Rankings:
    chosen = state["chosen"]
    requests: list[Request] = [
        {**request, "feedback": request["feedback"] or "feedback" in chosen} for request in state["requests"]
    ]
    if not any(
        found is None and each["source"] == "docs" for each, found in zip(requests, rankings, strict=True)
    ):
        return list(rankings)
    view = parts.view(state["turn"])
    if ignored := view.store.ignored_settings(view.snapshot):
        warn(ignored)
    # An enriched answer keeps twice top_k.
    top_k = state["turn"]["top_k"] * (1 if state["turn"]["search_only"] else 2)
    depth = max(top_k, parts.settings.deepest)
    rankings = run_ready(view, requests, rankings, depth, distinct_parents="parent" in chosen)
    note(
        requests=[
            {"text": request["text"], "filter": request["filter"], "hits": len(found)}
            for request, found in zip(requests, rankings, strict=True)
            if found is not None and request["source"] == "docs"
        ]
    )
    return rankings
