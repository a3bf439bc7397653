"""A cross-encoder's opinion, added to a ranking. It refines the order: replacing the order measures worse."""

from collections.abc import Sequence

from ..core.evidence import Evidence, in_context, scored
from ..core.fallback import with_fallback
from ..core.trace import ran
from ..index.view import View
from .base import IndexRetriever
from .fusion import on_unit_scale
from .hybrid import hybrid_hits

LOGIT_WEIGHT = 1.0


class RerankingRetriever(IndexRetriever):
    """Hybrid search, with its top refined by a cross-encoder."""

    def _search(self, view: View, question: str) -> list[Evidence]:
        hits = hybrid_hits(view, question, max(self.k, view.store.settings.rerank_depth))
        return on_unit_scale(reranked(view, question, view.evidence(hits)))


def reranked(view: View, question: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    settings = view.store.settings
    pairs = [
        (question, in_context(found["passage"], found["metadata"]))
        for found in evidence[: settings.rerank_depth]
    ]
    logits = with_fallback(
        lambda: view.reranker.score(pairs), list, "The results were not reranked.", settings
    )
    if not logits:
        return list(evidence)
    ran("rerank")
    # What was not read takes the lowest opinion, and so stays below all that was.
    logits += [min(logits)] * (len(evidence) - len(logits))
    refined = [
        scored(found, found["score"] + LOGIT_WEIGHT * logit)
        for found, logit in zip(evidence, logits, strict=True)
    ]
    return sorted(refined, key=lambda found: -found["score"])
