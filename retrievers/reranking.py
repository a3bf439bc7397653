"""A cross-encoder's opinion, added to a ranking. It refines the order: replacing the order measures worse."""

from collections.abc import Sequence

from ..core.accents import with_accents
from ..core.evidence import Evidence, in_context, scored
from ..core.fallback import with_fallback
from ..core.trace import ran
from ..index.view import View

LOGIT_WEIGHT = 1.25
LONGEST_QUESTION = 700  # characters; more would crowd the passage out of what the model reads


def reranked(view: View, evidence: Sequence[Evidence], depth: int) -> list[Evidence]:
    """Each passage is judged by the query that found it, and keeps its logit."""
    head = evidence[:depth]
    pairs = [(found.get("query", ""), in_context(found["passage"], found["metadata"])) for found in head]
    logits = with_fallback(lambda: judge(view, pairs), list, "The results were not reranked.", view.settings)
    if not logits:
        return list(evidence)
    ran("rerank")
    refined: list[Evidence] = [
        {**found, "score": found["score"] + LOGIT_WEIGHT * logit, "logit": logit}
        for found, logit in zip(head, logits, strict=True)
    ]
    # What was not read takes the lowest opinion, and so stays below all that was.
    refined += [scored(found, found["score"] + LOGIT_WEIGHT * min(logits)) for found in evidence[depth:]]
    return sorted(refined, key=lambda found: -found["score"])


def judge(view: View, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """The cross-encoder's logit for each question and text."""
    reference = " ".join(text for _, text in pairs)
    accented = {question: with_accents(question[:LONGEST_QUESTION], reference) for question in dict(pairs)}
    return view.reranker.score([(accented[question], text) for question, text in pairs])
