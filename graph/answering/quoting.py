"""Answer with no chat model: the few excerpts that best answer, quoted exactly and whole."""

import math
import re
from collections.abc import Sequence
from itertools import combinations, groupby, pairwise
from typing import NamedTuple

from ...core.evidence import SHEETS, Passage, has_no_values, is_indexed, with_heading
from ...core.language import message
from ...core.language.phrases import Phrases
from ...core.text.folding import words
from ...core.text.markers import disarmed
from ...core.text.terms import question_words, topic
from ...core.trace import note, warn
from ...index.facets import describe, passes
from ...index.identity import CODE, KINDS_WITH_PARTIES
from ...index.view import View
from ...retrievers.packing import description
from ...retrievers.question.follow_ups import focus_of
from ...retrievers.question.naming import speaks_of
from ...retrievers.search import Search, kept, searches_of
from ...retrievers.sections import Piece, joined
from ..state import State, language_of, rows_of
from .checks.wording import unknown_names
from .draft import Draft, title_of
from .excerpts.answerability import Asking
from .excerpts.candidates import Candidate, excerpts_in, judged_candidates
from .excerpts.choosing import MOST, choose
from .rows import show_rows
from .versions import quote_changes

OUTLINE = 10  # the most excerpts that stand for a summary
OWN = 1.0  # in log-odds, how much better a wider search must answer than the question's own documents
CLOSE = 3.0  # another party's excerpt this close to the best one's score is about the same thing


class Attempt(NamedTuple):
    """The excerpts that were weighed for one search, and those that were chosen."""

    search: Search
    asking: Asking
    candidates: list[Candidate]
    chosen: list[Candidate]

    @property
    def odds(self) -> float:
        return self.chosen[0].odds if self.chosen else -math.inf


def quote_answer(draft: Draft, state: State, view: View | None) -> list[Attempt]:
    """Show the rows and quote the passages. Give back the attempts that found nothing to quote."""
    language, main = language_of(state), state["main"]
    for rows in rows_of(state):
        if not has_no_values(rows):
            show_rows(draft, rows, language)
    if "read_document" in state["chosen"]:
        _quote_outline(draft, language, state["evidence"])
    elif "compare_versions" in state["chosen"]:
        quote_changes(draft, state["reading"]["question"], language, state["evidence"])
    elif view and "read_part" in state["chosen"]:
        is_named = (
            main["naming"] is not None
            and not main["naming"]["is_guess"]
            and len(main["documents"] or ()) == 1
        )
        _quote_numbered_part(draft, state["evidence"], view, is_named=is_named)
    elif view:
        return _quote_passages(draft, state, view)
    return []


def _quote_passages(draft: Draft, state: State, view: View) -> list[Attempt]:
    language, evidence = language_of(state), kept(state)
    if any(rows["source"] == SHEETS for rows in rows_of(state)):  # a row beside their total would confuse
        spreadsheets = view.spreadsheets()
        evidence = [found for found in evidence if found["document"] not in spreadsheets]
    # In a plan, the whole question also asks for what the databases hold, so only its parts are answered.
    first, *others = (state["extra"] if "plan" in state["chosen"] else None) or searches_of(state)
    unknown = _unknown_names(first["text"], view, evidence)
    first, places = _without_places(first, unknown)
    # A follow-up's new words must be in the quote, unless they became the filter and so left the search.
    is_follow_up = state["turn"]["history"] and "rewrite" in state["chosen"]
    focus = [
        word for word in focus_of(state["turn"]["question"]) if is_follow_up and word in words(first["text"])
    ]

    before = draft.quoted
    failed = _quote_best(draft, first, others, evidence, view, language, focus)
    # A part that was also put to a database is accounted for with the queries.
    queried = {query["text"] for query in state["queries"]}
    planned = {number: step["question"] for number, step in enumerate(state["plan_by_rule"], start=1)}
    for search in (attempt.search for attempt in failed if draft.quoted or queried):
        if search["step"] and planned.get(search["step"], search["text"]) not in queried:
            limit = f" ({describe(search['filter'])})" if search["filter"] else ""
            draft.say(
                message("part_no_evidence", language, question=disarmed(search["text"] + limit)), "\n\n"
            )
    for name in unknown if draft.quoted > before else ():
        # Quotes on the subject, but about someone else, look just like an answer.
        warn(f"No document mentions {name}, so the quotes may be about something else.")
        if name in places:
            draft.say(message("general_rule", language, name=disarmed(name)), "\n\n")
    return failed


def _quote_best(
    draft: Draft,
    first: Search,
    others: Sequence[Search],
    evidence: Sequence[Passage],
    view: View,
    language: str,
    focus: Sequence[str],
) -> list[Attempt]:
    """Each part of the question gets its own excerpts. If none is answered, the whole question picks them."""

    def attempt(search: Search, most: int = MOST, focus: Sequence[str] = (), party: str = "") -> Attempt:
        inside, found = view.narrowed(search["filter"]).within(search["documents"]), _within(search, evidence)
        if search is not first and not search["step"] and search["documents"] is None:
            # The named documents had their turn. With the name back in the text, their preamble would win.
            found = [each for each in found if each["document"] not in (first["documents"] or ())]
            if party:
                found = [each for each in found if speaks_of(each, party)]
        with_names = search["naming"]["question"] if search["naming"] else ""
        asking = Asking(search["text"], inside, _unindexed_text(found), with_names)
        several = _fits_several(search, view)
        candidates = judged_candidates(asking, found, focus, for_each_document=several)
        return Attempt(
            search, asking, candidates, choose(candidates, asking, most, for_each_document=several)
        )

    parts = [
        attempt(search, most=2) for search in (first, *others) if search["step"] and not search["waits_for"]
    ]
    if any(each.chosen for each in parts):
        _write(draft, parts, view, language)
        return [each for each in parts if not each.chosen]

    limits = (first["filter"], first["documents"])
    wider = [each for each in others if not each["step"] and (each["filter"], each["documents"]) != limits]
    own = attempt(first, focus=focus)
    rest = [attempt(search, focus=focus, party=_party_asked_about(own)) for search in wider]
    note(odds=[round(item.odds, 2) for item in own.candidates if item.signs])
    best = max([own, *rest], key=lambda each: each.odds + OWN * (each is own))
    _write(draft, [best], view, language)
    return [] if best.chosen else parts or [own]


def _party_asked_about(attempt: Attempt) -> str:
    """The party's name, if its own address or the like is asked for, which no general rule can give."""
    naming, documents = attempt.search["naming"], attempt.search["documents"] or ()
    return naming["name"] if naming and any(map(attempt.asking.particular_in, documents)) else ""


def _unindexed_text(evidence: Sequence[Passage]) -> list[str]:
    """What the user's own retrievers found. The index knows nothing of the words in it."""
    return [with_heading(passage) for passage in evidence if not is_indexed(passage)]


def _unknown_names(question: str, view: View, evidence: Sequence[Passage]) -> list[str]:
    """The names and codes in the question that no document has, with neighbouring ones joined."""
    elsewhere = set(words(" ".join(_unindexed_text(evidence))))
    unknown = "|".join(
        re.escape(name)
        for name in [*CODE.findall(question), *unknown_names(question, "")]
        if not all(word in elsewhere or view.parents.has(word, view.scope) for word in question_words(name))
    )
    return re.findall(rf"(?<!\w)(?:{unknown})(?: (?:{unknown}))*(?!\w)", question) if unknown else []


def _without_places(search: Search, unknown: list[str]) -> tuple[Search, list[str]]:
    """A rule seldom lists every city, so a place that no document has is answered by the general rule."""
    text, places = search["text"], []
    for name in unknown:
        text, count = re.subn(rf" {Phrases('words.in')} {re.escape(name)}(?!\w)", "", text)
        places += [name] * bool(count)
    return {**search, "text": text}, places


def _quote_outline(draft: Draft, language: str, sections: Sequence[Passage]) -> None:
    """What stands for a summary: the opening of each section, or of some spread through a long document."""
    if not (sections := [found for found in sections if found["passage"]]):  # A page may be only a picture.
        return
    spread = [sections[place * len(sections) // OUTLINE] for place in range(OUTLINE)]
    shown = list({found["id"]: found for found in spread}.values())
    for previous, found in zip([None, *shown], shown, strict=False):
        if not previous or previous["document"] != found["document"]:
            draft.say(f"{title_of(found, shown)}:", "\n\n")
        for place, excerpt in enumerate(excerpts_in(found)[: max(1, 6 // len(shown))]):
            draft.quote(found, excerpt.quotes, " " if place and "\n" not in excerpt.text else "\n\n")
    draft.say(message("outline", language, read=len(shown), total=len(sections)), "\n\n")


def _quote_numbered_part(draft: Draft, passages: Sequence[Passage], view: View, *, is_named: bool) -> None:
    """A numbered part whole, under its document's name unless the question named that very one."""
    identities = view.identities({found["document"] for found in passages})
    for document, own in groupby(passages, key=lambda found: found["document"]):
        if document in identities and (len(identities) > 1 or not is_named):
            draft.say(f"{disarmed(identities[document].label)}:", "\n\n")
        for found in own:
            draft.quote(found, [found["passage"]], "\n\n", re.sub(r"(?m)^#+ ", "", found["passage"]))


def _fits_several(search: Search, view: View) -> bool:
    """Whether the question's name, or its "the contract", fits several parties' documents."""
    naming = search["naming"]
    if not naming or (naming["outcome"] != "unnamed" and not search["documents"]):
        return False
    return sum(each.has_parties for each in view.identities(naming["documents"]).values()) > 1


def _within(search: Search, evidence: Sequence[Passage]) -> list[Passage]:
    """What passes the search's limits; and if it holds a code, what bears or cites that code."""
    within = [
        found
        for found in evidence
        if passes(search["filter"], found)
        and (search["documents"] is None or found["document"] in search["documents"])
    ]
    codes = CODE.findall(search["text"])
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
            _fits_several(each.search, view) or _could_be_anothers(each) for each in attempts if each.chosen
        )
    )
    said = {quote for citation in draft.citations.values() for quote in citation["quotes"]}
    documents = list(dict.fromkeys(item.evidence["document"] for item in chosen))
    identities = view.identities(documents)
    for document in documents:
        own = [item for item in chosen if item.evidence["document"] == document]
        sections = [pieces for pieces in _by_section(own) if pieces[-1].text not in said]
        is_gone = is_indexed(own[0].evidence) and document not in identities  # removed during this run
        if is_gone or not sections:
            continue
        if needs_names:
            title = title_of(own[0].evidence, [item.evidence for item in chosen])
            identity = identities.get(document)
            draft.say(f"{disarmed(identity.label) if identity and identity.roles else title}:", "\n\n")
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
    for before, piece in pairwise(pieces):
        is_inline = not passage[: piece.span[0]].rstrip(" ").endswith("\n")
        text += ("\n" if not is_inline else " " if before.text[-1] in ".!?" else " … ") + piece.text
    return text


def _could_be_anothers(attempt: Attempt) -> bool:
    """Whether its document was a guess, or is one of several parties' and was not named."""
    naming, view, own = attempt.search["naming"], attempt.asking.view, attempt.chosen[0].evidence["document"]
    if attempt.search["documents"]:
        return bool(naming and naming["is_guess"])
    kinds = [kind for each in view.identities([own]).values() for kind in each.kinds & KINDS_WITH_PARTIES]
    return any(
        view.parents.documents_holding("called", [f"kind:{kind}"], view.scope, 2) - {own} for kind in kinds
    )


def _rivals(attempt: Attempt, view: View) -> set[int]:
    """The other parties' documents that speak of the same thing, when the question named none."""
    if not attempt.chosen or attempt.search["documents"] or attempt.search["filter"]:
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
