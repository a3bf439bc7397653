"""Answer with no chat model: the few sentences that best answer, quoted exactly."""

from collections.abc import Sequence
from itertools import combinations

from ...core.evidence import Evidence
from ...core.terms import topic
from ...core.trace import note
from ...index.facets import passes
from ...index.names import CODE
from ...index.view import View
from ...retrievers.requests import Request
from ..phrases import phrase
from ..state import Citation
from .candidates import Candidate, excerpts_in, judged_candidates
from .choosing import choose
from .draft import Draft
from .markers import disarmed
from .packing import description

OUTLINE = 10  # the most excerpts that stand for a summary


def quote_answer(
    draft: Draft,
    requests: Sequence[Request],
    evidence: Sequence[Evidence],
    view: View,
    focus: Sequence[str],
) -> list[Request]:
    """Each sub-query gets its own excerpt. With none, or none answered, the whole question picks them.

    Returns the sub-queries that were left without one.
    """

    def judged(request: Request, focus: Sequence[str] = ()) -> list[Candidate]:
        return judged_candidates(request["text"], _within(request, evidence), view, focus)

    parts = [request for request in requests if request["is_part"] and not request["after"]]
    answers = [choose(judged(part), view, most=2) for part in parts]
    chosen = [item for items in answers for item in items]
    unanswered = [part for part, items in zip(parts, answers, strict=True) if not items]
    # An escalation's wider request is quoted only when the question's own filter yields nothing.
    wider = [each for each in requests if not each["is_part"] and each["filter"] != requests[0]["filter"]]
    for request in [requests[0], *wider]:
        if not chosen:
            candidates = judged(request, focus)
            note(relevance=round(max((item.relevance for item in candidates), default=0), 2))
            chosen = choose(candidates, view)
    _write(draft, chosen)
    return unanswered if any(answers) or not chosen else []


def title_of(found: Evidence | Citation, among: Sequence[Evidence | Citation] = ()) -> str:
    """With its doc_id too, if another has the same title, as contracts made from one template do."""
    title = found["metadata"].get("title") or found["doc_id"]
    if any(other["metadata"].get("title") == title and other["doc_id"] != found["doc_id"] for other in among):
        title = f"{title} ({found['doc_id']})"
    return disarmed(" ".join(str(title).split()))


def _within(request: Request, evidence: Sequence[Evidence]) -> list[Evidence]:
    """What passes the request's filter; and if it holds a code, what bears or cites that code."""
    within = [found for found in evidence if passes(request["filter"], found)]
    codes = CODE.findall(request["text"])
    citing = {
        found["document"]
        for found in within
        if any(code in f"{description(found)} {found['passage']}" for code in codes)
    }
    return [found for found in within if found["document"] in citing or "via" in found or not citing]


def quote_outline(draft: Draft, language: str, sections: Sequence[Evidence]) -> None:
    """What stands for a summary: the opening of each section, or of some spread through a long document."""
    spread = [sections[place * len(sections) // OUTLINE] for place in range(OUTLINE)]
    shown = list({found["id"]: found for found in spread}.values())
    for previous, found in zip([None, *shown], shown, strict=False):
        if not previous or previous["document"] != found["document"]:
            draft.say(f"{title_of(found, shown)}:", "\n\n")
        for place, excerpt in enumerate(excerpts_in(found)[: max(1, 6 // len(shown))]):
            draft.quote(found, excerpt, " " if place and "\n" not in excerpt.text else "\n\n")
    draft.say(phrase("outline", language, read=len(shown), total=len(sections)), "\n\n")


def _write(draft: Draft, chosen: Sequence[Candidate]) -> None:
    """The best parent's excerpts come first, and each parent's in reading order."""
    parents, previous = [item.position[0] for item in chosen], None
    said = {quote for citation in draft.citations.values() for quote in citation["quotes"]}
    distinct = {item.position: item for item in chosen if item.excerpt.quotes[-1] not in said}
    needs_titles = any(_are_twins(*pair) for pair in combinations(chosen, 2))
    for item in sorted(distinct.values(), key=lambda item: (parents.index(item.position[0]), item.position)):
        excerpt, gap, shown = item.excerpt, "\n\n", None
        if previous and previous.position[0] == item.position[0]:
            if len(excerpt.quotes) > 1 and previous.excerpt.quotes[0] == excerpt.quotes[0]:
                shown, gap = excerpt.quotes[1], "\n"  # under the header that is already there
            elif "\n" not in previous.excerpt.text + excerpt.text:
                gap = " "
        if needs_titles and not (previous and previous.evidence["document"] == item.evidence["document"]):
            draft.say(f"{title_of(item.evidence, [each.evidence for each in chosen])}:", gap)
            gap = "\n"
        draft.quote(item.evidence, excerpt, gap, shown)
        previous = item


def _are_twins(first: Candidate, second: Candidate) -> bool:
    """One clause from two documents, such as two clients' fines, says nothing without whose it is."""
    ours, theirs = topic(first.excerpt.text), topic(second.excerpt.text)
    return first.evidence["document"] != second.evidence["document"] and len(ours & theirs) > len(
        ours ^ theirs
    )
