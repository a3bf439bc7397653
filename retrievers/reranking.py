"""A cross-encoder's opinion, added to a ranking. It refines the order: replacing the order measures worse."""

from collections.abc import Sequence

from ..core.accents import with_accents
from ..core.evidence import Evidence, in_context, scored
from ..core.fallback import with_fallback
from ..core.trace import ran
from ..index.view import View
from .base import IndexRetriever
from .fusion import on_unit_scale
from .hybrid import hybrid_hits

LOGIT_WEIGHT = 1.25


class RerankingRetriever(IndexRetriever):
    """Hybrid search, with its top refined by a cross-encoder."""

    def _search(self, view: View, question: str) -> list[Evidence]:
        hits = hybrid_hits(view, question, max(self.k, view.store.settings.rerank_depth))
        return on_unit_scale(reranked(view, question, view.evidence(hits)))


def reranked(view: View, question: str, evidence: Sequence[Evidence]) -> list[Evidence]:
    settings = view.store.settings
    texts = [in_context(found["passage"], found["metadata"]) for found in evidence[: settings.rerank_depth]]
    logits = with_fallback(
        lambda: judge(view, question, texts), list, "The results were not reranked.", settings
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


def judge(view: View, question: str, texts: Sequence[str]) -> list[float]:
    """The cross-encoder's logit for each text."""
    question = with_accents(question, " ".join(texts))
    return view.reranker.score([(question, text) for text in texts])
