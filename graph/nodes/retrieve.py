"""Run every request, each giving one ranked list."""

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ...core.evidence import Evidence
from ...core.trace import note, warn
from ...retrievers.hybrid import hybrid_hits
from ..parts import Parts
from ..state import Request, State, Update


def retrieve(state: State, parts: Parts) -> Update:
    view, requests = parts.view(state["turn"]), state["requests"]
    depth = max(state["turn"]["top_k"], parts.settings.rerank_depth)
    if ignored := view.store.ignored_settings(view.moment):
        warn(ignored)

    def search(request: Request) -> list[Evidence]:
        return view.evidence(hybrid_hits(view, request["text"], depth))

    with ContextThreadPoolExecutor() as pool:
        rankings = list(pool.map(search, requests))
    note(requests=[request | {"hits": len(found)} for request, found in zip(requests, rankings, strict=True)])
    return {"rankings": rankings}
