"""Pick the few excerpts to quote, out of those that were judged."""

from collections.abc import Sequence

from ...core.terms import topic
from ...index.names import CODE, name_key, names_of
from ...index.view import View
from .candidates import Candidate

MOST = 3
LONGEST = 750  # characters, past which no further excerpt is added
# How far below the best an excerpt may score and still be quoted: in its own section, and in another.
MARGIN, MARGIN_ELSEWHERE = 6.0, 3.0
NEIGHBOUR_BONUS = 3.0  # the sentence after the best often completes it, in words that the question lacks


def choose(candidates: Sequence[Candidate], view: View, most: int = MOST) -> list[Candidate]:
    threshold = view.settings.evidence_threshold
    if not (best := next((item for item in candidates if item.relevance >= threshold), None)):
        return []

    def bonus(item: Candidate) -> float:
        # A sub-query has room for just one more, which the runner-up deserves.
        return NEIGHBOUR_BONUS * (most == MOST and item.position == (best.position[0], best.position[1] + 1))

    chosen = [best, *filter(None, [_linked(best, candidates)])]
    for item in sorted(candidates, key=lambda item: -item.score - bonus(item)):
        margin = MARGIN if item.position[0] == best.position[0] else MARGIN_ELSEWHERE
        is_close = (
            item.relevance + bonus(item) >= threshold and item.score + bonus(item) >= best.score - margin
        )
        fits = len(chosen) < most and sum(len(each.excerpt.text) for each in [*chosen, item]) <= LONGEST
        # A table's rows all look alike, so one that lacks the question's key is another row's answer.
        is_stray_row = item.excerpt.is_row and any(item.words < each.words for each in chosen)
        if is_close and fits and not is_stray_row and item not in chosen:
            chosen.append(item)
    return chosen


def _linked(best: Candidate, candidates: Sequence[Candidate]) -> Candidate | None:
    """The other half of a two-step answer. It shares few words with the question, so one is enough."""

    def is_on_topic(item: Candidate) -> bool:
        return bool(item.words - best.words or topic(" ".join(item.words)) & topic(item.excerpt.text))

    onward = [
        item for item in candidates if _amends(item, best) or (_refers(best, item) and is_on_topic(item))
    ]
    back = [item for item in candidates if _refers(item, best) and item.words - best.words]
    return max(onward or back, key=lambda item: (len(item.words - best.words), item.score), default=None)


def _refers(source: Candidate, target: Candidate) -> bool:
    """Whether one excerpt names the document that a hop reached from it."""
    found, text = target.evidence, f" {name_key(source.excerpt.text)} "
    if "via" not in found or found["document"] == source.evidence["document"]:
        return False
    return any(f" {name} " in text for name in names_of(found["doc_id"], found["metadata"]))


def _amends(item: Candidate, best: Candidate) -> bool:
    """Whether it speaks of the same thing in a passage that cites the best one's document by number."""
    cited, found = set(map(name_key, CODE.findall(item.evidence["passage"]))), best.evidence
    if item.evidence["document"] == found["document"] or cited.isdisjoint(
        names_of(found["doc_id"], found["metadata"])
    ):
        return False
    return 2 * len(topic(item.excerpt.text) & topic(best.excerpt.text)) >= len(topic(best.excerpt.text))
