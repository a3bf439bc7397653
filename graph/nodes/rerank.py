"""Refine the top of the ranking, and see whether the search should go on."""

from ...core.trace import note
from ...retrievers.techniques.colbert import with_colbert
from ...retrievers.techniques.decompose import with_parts_first
from ...retrievers.techniques.rerank import reranked
from ..next_steps import next_step
from ..resources import Parts
from ..state import State, Update


def rerank(state: State, parts: Parts) -> Update:
    evidence, chosen, settings = state["evidence"], state["chosen"], parts.settings
    if evidence and "rerank" in chosen:
        depth = settings.candidates if state["escalated"] else settings.rerank_depth
        # Beside a chat model's seconds, there is no point in saving a tenth of one.
        thorough = parts.assistant.chats is not None or "rerank" in state["turn"]["techniques"]
        evidence = reranked(parts.view(state["turn"]), evidence, depth, thorough=thorough)
    if evidence and "colbert" in chosen:
        evidence = with_colbert(parts.view(state["turn"]), evidence)
    evidence = with_parts_first(evidence, state["requests"], state["rankings"])

    step = next_step({**state, "evidence": evidence}, parts)
    note(best=[found["doc_id"] for found in evidence[:5]], **({"next": step} if step else {}))
    return {"evidence": evidence, "next_step": step}
