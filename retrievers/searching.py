"""Run requests: each gives one ranked list of passages."""

from collections.abc import Sequence

from langchain_core.runnables.config import ContextThreadPoolExecutor

from ..core.evidence import Passage
from ..index.view import View
from .queries import query_of
from .question.naming import is_anothers
from .scoring import best_of_each_parent, hybrid_hits
from .search import Request
from .techniques.feedback import with_feedback

PART_HITS = 4


def search_all(
    view: View, requests: Sequence[Request], depth: int, distinct_parents: bool = False
) -> list[list[Passage]]:
    """The requests run at once."""
    if len(requests) == 1:
        return [search(view, requests[0], depth, distinct_parents)]
    with ContextThreadPoolExecutor() as pool:
        return list(pool.map(lambda request: search(view, request, depth, distinct_parents), requests))


def search(view: View, request: Request, depth: int, distinct_parents: bool = False) -> list[Passage]:
    if request["documents"] == []:
        return []
    view = view.narrowed(request["filter"]).within(request["documents"])
    depth, naming = PART_HITS if request["is_part"] else depth, request["naming"]
    query = query_of(view, request)
    hits = hybrid_hits(view, query, depth)
    if request["feedback"] and hits:
        hits = hybrid_hits(view, with_feedback(view, query, hits), depth)
    if distinct_parents:
        hits = best_of_each_parent(hits)
    if naming and request["documents"] is None:
        top = [found for found in view.top(hits, 3 * depth) if not is_anothers(found, naming, view)][:depth]
    else:
        top = view.top(hits, depth)
    return [{**found, "query": request["text"]} for found in top]
