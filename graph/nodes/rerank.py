"""Refine the top of the ranking with a cross-encoder, and keep the best."""

from ...core.trace import note
from ...retrievers.reranking import reranked
from ..parts import Parts
from ..state import State, Update


def rerank(state: State, parts: Parts) -> Update:
    evidence = state["evidence"]
    if "rerank" in state["chosen"]:
        evidence = reranked(parts.view(state["turn"]), state["query"], evidence)
    evidence = evidence[: state["turn"]["top_k"]]
    note(kept=len(evidence), best=[found["doc_id"] for found in evidence[:5]])
    return {"evidence": evidence}
