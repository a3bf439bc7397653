"""Answer with no chat model: the few sentences that best answer, quoted exactly."""

from collections.abc import Sequence

from ...core.evidence import Evidence
from ...core.trace import note
from ...index.names import name_key, names_of
from ...index.view import View
from ...retrievers.requests import Request
from ..phrases import phrase
from .candidates import Candidate, excerpts_in, judged_candidates
from .draft import Draft

MOST = 3
LONGEST = 650  # characters, past which no further excerpt is added
MARGIN = 5.0  # how far below the best an excerpt may score and still be quoted
OUTLINE = 10  # the most excerpts that stand for a summary


def quote_answer(
    draft: Draft,
    requests: Sequence[Request],
    language: str,
    evidence: Sequence[Evidence],
    view: View,
    focus: Sequence[str],
) -> None:
    """Each sub-query gets its own excerpt. With none, or none answered, the whole question picks them."""
    parts = dict.fromkeys(
        request["text"] for request in requests if request["is_part"] and request["after"] is None
    )
    by_part = {part: _choose(judged_candidates(part, evidence, view), view, most=2) for part in parts}
    chosen = [item for items in by_part.values() for item in items]
    unanswered = [part for part, items in by_part.items() if chosen and not items]
    if not chosen:
        candidates = judged_candidates(requests[0]["text"], evidence, view, focus)
        note(relevance=round(max((item.relevance for item in candidates), default=0), 2))
        chosen = _choose(candidates, view, MOST)
    _write(draft, chosen)
    for part in unanswered:
        draft.say(phrase("nothing_on", language, question=part), "\n\n")


def quote_outline(draft: Draft, language: str, sections: Sequence[Evidence]) -> None:
    """What stands for a summary: the opening of each section, or of some spread through a long document."""
    spread = [sections[place * len(sections) // OUTLINE] for place in range(OUTLINE)]
    shown = list({found["id"]: found for found in spread}.values())
    for found in shown:
        for place, excerpt in enumerate(excerpts_in(found)[: max(1, 6 // len(shown))]):
            draft.quote(found, excerpt, " " if place and "\n" not in excerpt.text else "\n\n")
    draft.say(phrase("outline", language, read=len(shown), total=len(sections)), "\n\n")


def _choose(candidates: Sequence[Candidate], view: View, most: int) -> list[Candidate]:
    relevant = [item for item in candidates if item.relevance >= view.settings.evidence_threshold]
    chosen = relevant[:1]
    if chosen and (linked := _linked(chosen[0], candidates)):
        chosen.append(linked)
    for item in relevant[1:]:
        fits = len(chosen) < most and sum(len(each.excerpt.text) for each in [*chosen, item]) <= LONGEST
        # A table's rows all look alike, so one that lacks the question's key is another row's answer.
        is_stray_row = item.excerpt.is_row and any(item.words < each.words for each in chosen)
        if fits and item.score >= chosen[0].score - MARGIN and not is_stray_row and item not in chosen:
            chosen.append(item)
    return chosen


def _linked(best: Candidate, candidates: Sequence[Candidate]) -> Candidate | None:
    """The other half of a two-step answer. It shares few words with the question, so no threshold applies."""
    linked = [
        item
        for item in candidates
        if _refers(best, item) or (_refers(item, best) and item.words - best.words)
    ]
    return max(linked, key=lambda item: (len(item.words - best.words), item.score), default=None)


def _refers(source: Candidate, target: Candidate) -> bool:
    """Whether one excerpt names the document that a hop reached from it."""
    found, text = target.evidence, f" {name_key(source.excerpt.text)} "
    if "via" not in found or found["document"] == source.evidence["document"]:
        return False
    return any(f" {name} " in text for name in names_of(found["doc_id"], found["metadata"]))


def _write(draft: Draft, chosen: Sequence[Candidate]) -> None:
    """The best parent's excerpts come first, and each parent's in reading order."""
    parents, previous = [item.position[0] for item in chosen], None
    said = {quote for citation in draft.citations.values() for quote in citation["quotes"]}
    distinct = {item.position: item for item in chosen if item.excerpt.quotes[-1] not in said}
    for item in sorted(distinct.values(), key=lambda item: (parents.index(item.position[0]), item.position)):
        excerpt, gap, shown = item.excerpt, "\n\n", None
        if previous and previous.position[0] == item.position[0]:
            if len(excerpt.quotes) > 1 and previous.excerpt.quotes[0] == excerpt.quotes[0]:
                shown, gap = excerpt.quotes[1], "\n"  # under the header that is already there
            elif "\n" not in previous.excerpt.text + excerpt.text:
                gap = " "
        draft.quote(item.evidence, excerpt, gap, shown)
        previous = item
