"""A cross-encoder's opinion, added to a ranking. It refines the order: replacing the order measures worse."""

from collections import Counter
from collections.abc import Sequence

from ...core.evidence import Passage, in_context, scored
from ...core.fallback import with_fallback
from ...core.text.terms import with_accents
from ...core.trace import ran
from ...index.filters import Within
from ...index.view import View
from ..fusion import with_opinions

LOGIT_WEIGHT = 1.25
# Reading further behind a leader that seems to answer changes few rankings.
REACH = 3.0
LEAST = 4  # passages read: a question of two steps needs more than its best one
LONG_DOCUMENT = 40  # chunks
SAME_SECTION = 1.5  # off a chunk's score, for each of its section that ranks above it
TOSS_UP = 0.0  # a logit; under it, a text more likely does not answer
LONGEST_QUESTION = 700  # characters; more would crowd the passage out of what the model reads


def reranked(view: View, evidence: Sequence[Passage], depth: int, *, thorough: bool = False) -> list[Passage]:
    """Refine the top. Unless `thorough`, it is read only as far as is likely to change the order."""
    if is_long := bool(evidence) and _is_long(evidence[0]["document"], view):
        depth, thorough = view.settings.deepest, True
    judged = _contenders if may_stop_early(view) and not thorough else _with_logits
    read = with_fallback(
        lambda: judged(view, evidence[:depth]), list, "The results were not reranked.", view.settings
    )
    if not read:
        return list(evidence)
    ran("rerank")
    opinions = [LOGIT_WEIGHT * found.get("logit", 0) for found in read]
    ranked = with_opinions([*read, *evidence[len(read) :]], opinions)
    return _varied(ranked) if is_long else ranked


def _varied(ranked: Sequence[Passage]) -> list[Passage]:
    """A section's chunks share its headings and score alike, so one section could take all the top places."""
    seen: Counter[int] = Counter()
    lowered = []
    for found in ranked:
        lowered.append(scored(found, found["score"] - SAME_SECTION * seen[found["parent"]]))
        seen[found["parent"]] += 1
    return sorted(lowered, key=lambda found: -found["score"])


def may_stop_early(view: View) -> bool:
    """Outside English the first ranking is weaker, and the cross-encoder corrects it twice as much."""
    return not view.snapshot.multilingual


def _is_long(document: int, view: View) -> bool:
    """In a long document many passages are on the subject, and the first ranking tells them apart badly."""
    return view.chunks.count_matching(Within((document,))) > LONG_DOCUMENT


def _contenders(view: View, top: Sequence[Passage]) -> list[Passage]:
    """Those within reach of the best. If none of them seems to answer, all."""
    close = max(LEAST, sum(found["score"] >= top[0]["score"] - REACH for found in top))
    read = _with_logits(view, top[:close])
    if all(found.get("logit", 0) < TOSS_UP for found in read):
        read += _with_logits(view, top[close:])
    return read


def _with_logits(view: View, evidence: Sequence[Passage]) -> list[Passage]:
    """Each passage is judged once, by the query that found it."""
    unread = [found for found in evidence if "logit" not in found]
    pairs = [(found.get("query", ""), in_context(found["passage"], found["metadata"])) for found in unread]
    logits = iter(judge(view, pairs))
    return [found if "logit" in found else {**found, "logit": next(logits)} for found in evidence]


def judge(view: View, pairs: Sequence[tuple[str, str]]) -> list[float]:
    """The cross-encoder's logit for each question and text."""
    reference = " ".join(text for _, text in pairs)
    accented = {question: with_accents(question[:LONGEST_QUESTION], reference) for question in dict(pairs)}
    return view.reranker.score([(accented[question], text) for question, text in pairs])
