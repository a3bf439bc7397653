"""Answer with no chat model: the few excerpts that best answer, quoted exactly and whole."""

import math
import re
from collections.abc import Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from ...core.evidence import Passage
from ...core.language import message
from ...core.text.terms import topic
from ...core.trace import note
from ...index.facets import passes
from ...index.identity import CODE, KINDS_WITH_PARTIES
from ...index.view import View
from ...retrievers.search import Request
from ...retrievers.sections import Piece, joined
from ..state import Citation
from .draft import Draft
from .excerpts.answerability import Asking
from .excerpts.candidates import Candidate, excerpts_in, judged_candidates
from .excerpts.choosing import MOST, choose
from .markers import disarmed
from .packing import description

OUTLINE = 10  # the most excerpts that stand for a summary
OWN = 1.0  # log-odds
CLOSE = 3.0  # to the best excerpt's score, for another party's to be about the same thing


class Attempt(NamedTuple):
    """To answer one search."""

    request: Request
    asking: Asking
    candidates: list[Candidate]
    chosen: list[Candidate]

    @property
    def odds(self) -> float:
        return self.chosen[0].odds if self.chosen else -math.inf


def quote_answer(
    draft: Draft,
    requests: Sequence[Request],
    evidence: Sequence[Passage],
    view: View,
    language: str,
    focus: Sequence[str],
) -> list[Attempt]:
    """Each sub-query gets its own excerpt. With none, or none answered, the whole question picks them.

    Returns the attempts that came to nothing: the sub-queries', or the whole question's.
    """

    def attempt(request: Request, most: int = MOST, focus: Sequence[str] = ()) -> Attempt:
        inside = view.narrowed(request["filter"]).within(request["documents"])
        asking, several = Asking(request["text"], inside), _fits_several(request, view)
        found = _within(request, evidence)
        if request is not requests[0] and not request["is_part"] and request["documents"] is None:
            # The named documents had their turn. With the name back in, their preamble would win.
            found = [each for each in found if each["document"] not in (requests[0]["documents"] or ())]
        candidates = judged_candidates(asking, found, focus, for_each_document=several)
        return Attempt(
            request, asking, candidates, choose(candidates, asking, most, for_each_document=several)
        )

    parts = [attempt(request, most=2) for request in requests if request["is_part"] and not request["after"]]
    if any(each.chosen for each in parts):
        _write(draft, parts, view, language)
        return [each for each in parts if not each.chosen]

    whole = requests[0]
    wider = [
        each
        for each in requests
        if not each["is_part"]
        and (each["filter"], each["documents"]) != (whole["filter"], whole["documents"])
    ]
    own, *others = (attempt(request, focus=focus) for request in [whole, *wider])
    note(odds=[round(item.odds, 2) for item in own.candidates if item.signs])
    # An escalation's wider search is quoted only if it answers much better than the question's own documents.
    best = max([own, *others], key=lambda each: each.odds + OWN * (each is own))
    _write(draft, [best], view, language)
    return [] if best.chosen else parts or [own]


def title_of(found: Passage | Citation, among: Sequence[Passage | Citation] = ()) -> str:
    """With its doc_id too, if another has the same title, as contracts made from one template do."""
    title = found["metadata"].get("title") or found["doc_id"]
    if any(other["metadata"].get("title") == title and other["doc_id"] != found["doc_id"] for other in among):
        title = f"{title} ({found['doc_id']})"
    return disarmed(" ".join(str(title).split()))


def quote_outline(draft: Draft, language: str, sections: Sequence[Passage]) -> None:
    """What stands for a summary: the opening of each section, or of some spread through a long document."""
    spread = [sections[place * len(sections) // OUTLINE] for place in range(OUTLINE)]
    shown = list({found["id"]: found for found in spread}.values())
    for previous, found in zip([None, *shown], shown, strict=False):
        if not previous or previous["document"] != found["document"]:
            draft.say(f"{title_of(found, shown)}:", "\n\n")
        for place, excerpt in enumerate(excerpts_in(found)[: max(1, 6 // len(shown))]):
            draft.quote(found, excerpt.quotes, " " if place and "\n" not in excerpt.text else "\n\n")
    draft.say(message("outline", language, read=len(shown), total=len(sections)), "\n\n")


def quote_parts(draft: Draft, passages: Sequence[Passage], view: View, *, is_named: bool) -> None:
    """A numbered part whole, under its document's name unless the question named that very one."""
    identities = view.identities({found["document"] for found in passages})
    for document, own in groupby(passages, key=lambda found: found["document"]):
        if document in identities and (len(identities) > 1 or not is_named):
            draft.say(f"{disarmed(identities[document].label)}:", "\n\n")
        for found in own:
            draft.quote(found, [found["passage"]], "\n\n", re.sub(r"(?m)^#+ ", "", found["passage"]))


def _fits_several(request: Request, view: View) -> bool:
    """Whether the question's name, or its "the contract", fits several parties' documents."""
    naming = request["naming"]
    if not naming or (naming["outcome"] != "unnamed" and not request["documents"]):
        return False
    return sum(each.has_parties for each in view.identities(naming["documents"]).values()) > 1


def _within(request: Request, evidence: Sequence[Passage]) -> list[Passage]:
    """What passes the request's limits; and if it holds a code, what bears or cites that code."""
    within = [
        found
        for found in evidence
        if passes(request["filter"], found)
        and (request["documents"] is None or found["document"] in request["documents"])
    ]
    codes = CODE.findall(request["text"])
    citing = {
        found["document"]
        for found in within
        if any(code in f"{description(found)} {found['passage']}" for code in codes)
    }
    return [found for found in within if found["document"] in citing or "via" in found or not citing]


def _write(draft: Draft, attempts: Sequence[Attempt], view: View, language: str) -> None:
    """The best document's excerpts come first, and those of one section in reading order."""
    chosen = [item for each in attempts for item in each.chosen]
    rivals = {document for each in attempts for document in _rivals(each, view)}
    needs_names = (
        rivals
        or any(_are_twins(*pair) for pair in combinations(chosen, 2))
        or any(
            _fits_several(each.request, view) or _could_be_anothers(each) for each in attempts if each.chosen
        )
    )
    said = {quote for citation in draft.citations.values() for quote in citation["quotes"]}
    documents = list(dict.fromkeys(item.evidence["document"] for item in chosen))
    for document, identity in sorted(
        view.identities(documents).items(), key=lambda pair: documents.index(pair[0])
    ):
        own = [item for item in chosen if item.evidence["document"] == document]
        if not (sections := [pieces for pieces in _by_section(own) if pieces[-1].text not in said]):
            continue
        if needs_names:
            title = title_of(own[0].evidence, [item.evidence for item in chosen])
            draft.say(f"{disarmed(identity.label) if identity.roles else title}:", "\n\n")
        for place, pieces in enumerate(sections):
            quotes = [piece.text for piece in pieces]
            holder = next(
                (item.evidence for item in own if all(q in item.evidence["passage"] for q in quotes)), None
            )
            draft.quote(
                holder or pieces[0].section,
                quotes,
                "\n" if needs_names and not place else "\n\n",
                _shown(pieces),
            )
    if rivals - set(documents):
        draft.say(message("others_too", language), "\n\n")


def _by_section(chosen: Sequence[Candidate]) -> list[list[Piece]]:
    pieces = [piece for item in chosen for piece in item.pieces]
    sections = {piece.section["parent"]: piece.section for piece in pieces}
    return [
        [
            Piece(section, span)
            for span in joined(
                (each.span for each in pieces if each.section["parent"] == parent), section["passage"]
            )
        ]
        for parent, section in sections.items()
    ]


def _shown(pieces: Sequence[Piece]) -> str:
    """What is left out inside a paragraph is marked, since the rest must not read as one sentence."""
    text, passage = pieces[0].text, pieces[0].section["passage"]
    for before, piece in zip(pieces, pieces[1:], strict=False):  # noqa: RUF007
        is_inline = not passage[: piece.span[0]].rstrip(" ").endswith("\n")
        text += ("\n" if not is_inline else " " if before.text[-1] in ".!?" else " … ") + piece.text
    return text


def _could_be_anothers(attempt: Attempt) -> bool:
    """Whether its document was a guess, or is one of several parties' and was not named."""
    naming, view, own = attempt.request["naming"], attempt.asking.view, attempt.chosen[0].evidence["document"]
    if attempt.request["documents"]:
        return bool(naming and naming["is_guess"])
    kinds = [kind for each in view.identities([own]).values() for kind in each.kinds & KINDS_WITH_PARTIES]
    return any(
        view.parents.documents_holding("called", [f"kind:{kind}"], view.scope, 2) - {own} for kind in kinds
    )


def _rivals(attempt: Attempt, view: View) -> set[int]:
    """The other parties' documents that speak of the same thing, when the question named none."""
    if not attempt.chosen or attempt.request["documents"] or attempt.request["filter"]:
        return set()
    best = attempt.chosen[0]
    close = {item.evidence["document"] for item in attempt.candidates if item.score >= best.score - CLOSE}
    deals = {document for document, each in view.identities(close).items() if each.has_parties}
    return deals - {best.evidence["document"]} if best.evidence["document"] in deals else set()


def _are_twins(first: Candidate, second: Candidate) -> bool:
    """One clause from two documents, such as two clients' fines, says nothing without whose it is."""
    ours, theirs = topic(first.excerpt.text), topic(second.excerpt.text)
    return first.evidence["document"] != second.evidence["document"] and len(ours & theirs) > len(
        ours ^ theirs
    )
