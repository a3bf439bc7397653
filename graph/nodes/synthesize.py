"""Answer from the evidence: written by the chat model, or quoted. Or say why there is no answer."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from ...core.evidence import Passage
from ...core.language import message
from ...core.text.folding import words
from ...core.text.terms import question_words
from ...core.trace import calls_left, note, warn
from ...index.facets import describe, doubts_about, passes
from ...index.identity import CODE
from ...index.view import View
from ...models.assistant import RESERVED_CALLS
from ...retrievers.question.follow_ups import focus_of
from ...retrievers.search import Request
from ...retrievers.sections import with_its_list
from ..answering.checks.wording import unknown_names
from ..answering.closing import close, say_unanswered
from ..answering.context import with_context
from ..answering.declining import closest_passages, nothing_found, obstacle, why_not
from ..answering.draft import Draft
from ..answering.markers import disarmed
from ..answering.quoting import Attempt, quote_answer, quote_outline, quote_parts
from ..answering.rereading import picked_sections
from ..answering.results import is_empty, show_result
from ..answering.versions import quote_changes, say_what_has_no_dates, say_what_is_not_in_force
from ..answering.writing import RESULTS_SHARE, write_answer
from ..resources import Parts
from ..state import (
    State,
    Status,
    Update,
    filters_of,
    kept,
    language_of,
    reads_documents,
    reads_whole,
    results_of,
)

REREADINGS = 2  # the most times that a chat model picks more sections to read


def synthesize(state: State, parts: Parts) -> Update:
    turn, results, draft = state["turn"], results_of(state), Draft()
    view = parts.documents(turn) if reads_documents(state) else None
    note(passages=len(kept(state)), **({"results": len(results)} if results else {}))
    if view and not results and (reason := obstacle(state, view)):
        draft.say(reason)
        status: Status = "no_evidence"
    else:
        if view and (filters := filters_of(state)):
            _doubt_filters(draft, state, view, filters)
        status = _list_hits(draft, state, view) if turn["search_only"] else _answer(draft, state, parts, view)
        say_what_has_no_dates(draft, state, parts.settings)
        if status == "no_evidence" and not (draft.citations or draft.closest):
            draft.closest = closest_passages([], kept(state))
    # Candidates stay out of what a checkpointer keeps of the turn.
    return draft.finish(state, status) | {"rankings": [], "evidence": []}


def _list_hits(draft: Draft, state: State, view: View | None) -> Status:
    hits = (hit for found in state["evidence"] if view for hit in with_its_list(found, view))
    for found in [*results_of(state), *_without_repeats(hits, state["turn"]["top_k"])]:
        draft.cite(found, [])
    _say_if_beyond_filter(draft, state)
    return "answered" if draft.citations else "no_evidence"


def _without_repeats(hits: Iterable[Passage], count: int) -> list[Passage]:
    """A hit that ran on through its list may hold another. The longer one takes the better place."""
    distinct: list[Passage] = []
    for hit in takewhile(lambda _: len(distinct) < count, hits):
        for place, other in enumerate(distinct):
            shorter, longer = sorted((other["passage"], hit["passage"]), key=len)
            if other["parent"] == hit["parent"] and shorter in longer:
                distinct[place] = {**other, "passage": longer}
                break
        else:
            distinct.append(hit)
    return distinct


def _answer(draft: Draft, state: State, parts: Parts, view: View | None) -> Status:
    turn, language, evidence, results = state["turn"], language_of(state), kept(state), results_of(state)
    failed: list[Attempt] = []
    if evidence or not all(map(is_empty, results)):
        failed = parts.assistant.either(
            lambda: _write(draft, state, parts, view) or [],
            lambda: _quote(draft, state, view),
            "The answer is quoted from the sources instead.",
            is_answer=True,
        )
        if state["reading"]["task"] == "list" and draft.citations and not results:
            draft.say(message("searched_in_part", language, read=len(evidence)), "\n\n")

    _say_if_beyond_filter(draft, state)
    if "compare_versions" not in state["chosen"]:
        say_what_is_not_in_force(draft, language, turn["when"] if state["reading"]["time_words"] else None)
    status = close(draft, state, has_model=parts.assistant.chats is not None)
    if not draft.text:
        draft.say(nothing_found(state, view))
        if view and (reason := why_not(state, view, failed)):
            draft.say(reason, " ")
    if status == "no_evidence" and failed and not draft.citations:
        draft.closest = closest_passages(failed[0].candidates, evidence)
    if turn["as_of"] and status == "no_evidence" and view and view.timeline:
        draft.say(message("only_as_of", language, day=turn["as_of"]), " ")
    return status


def _doubt_filters(draft: Draft, state: State, view: View, filters: dict[str, Any]) -> None:
    found_nothing = not any(found[0]["source"] == "docs" for found in state["rankings"] if found)
    found_nothing = found_nothing and not view.parents.matching(view.narrowed(filters).scope, 1)
    for doubt in doubts_about(view, filters, found_nothing):
        warn(doubt)
    if found_nothing:
        draft.say(message("no_match", language_of(state), filter=describe(filters)))


def _say_if_beyond_filter(draft: Draft, state: State) -> None:
    own = state["requests"][0]["filter"] or {}
    if not all(passes(own, cited) for cited in draft.citations.values() if cited["source"] == "docs"):
        draft.say(message("beyond_filter", language_of(state), filter=describe(own)), "\n\n")


def _write(draft: Draft, state: State, parts: Parts, view: View | None) -> None:
    assistant, results, evidence = parts.assistant, results_of(state), kept(state)
    # With the caller's date: a model would otherwise distrust a superseded version.
    day = state["turn"]["as_of"]
    named = list(dict.fromkeys(each for request in state["requests"] for each in request["documents"] or ()))
    question = f"{state['query']} (as of {day})" if day else state["query"]
    if not (view and evidence) or reads_whole(state) or "compress" in state["chosen"]:
        return write_answer(draft, question, language_of(state), results, evidence, assistant)

    view = view.narrowed(state["requests"][0]["filter"])
    budget = int(assistant.evidence_tokens * (1 - RESULTS_SHARE * bool(results)))
    read: list[Passage] = with_context(evidence, named, view, budget)
    write_answer(draft, question, language_of(state), results, read, assistant)
    for _ in range(REREADINGS):
        if draft.text or calls_left() <= RESERVED_CALLS:
            break
        picked = assistant.either(
            lambda read=read: picked_sections(question, read, named, view, assistant),
            list,
            "No other sections were read.",
        )
        if not picked:
            break
        read = [*read, *picked]
        note(read_again=[found["metadata"].get("header_path", found["doc_id"]) for found in picked])
        write_answer(
            draft, question, language_of(state), results, with_context(picked, named, view, budget), assistant
        )
    return None


def _quote(draft: Draft, state: State, view: View | None) -> list[Attempt]:
    language, request = language_of(state), state["requests"][0]
    for result in results_of(state):
        if not is_empty(result):
            show_result(draft, result, language)
    if "read_document" in state["chosen"]:
        quote_outline(draft, language, state["evidence"])
    elif "compare_versions" in state["chosen"]:
        quote_changes(draft, state["query"], language, state["evidence"])
    elif view and "read_part" in state["chosen"]:
        naming = request["naming"]
        is_named = naming is not None and len(request["documents"] or ()) == 1 and not naming["is_guess"]
        quote_parts(draft, state["evidence"], view, is_named=is_named)
    elif view:
        return _quote_passages(draft, state, view)
    return []


def _quote_passages(draft: Draft, state: State, view: View) -> list[Attempt]:
    requests = [request for request in state["requests"] if request["source"] == "docs"]
    if "plan" in state["chosen"]:  # the whole question also asks for what the databases hold
        requests = requests[1:] or requests
    unknown = _unknown_names(requests[0]["text"], view)
    requests, places = _without_places(requests, unknown)
    is_follow_up = state["turn"]["history"] and "rewrite" in state["chosen"]
    focus = focus_of(state["turn"]["question"]) if is_follow_up else []
    # A word that became the filter is no longer in the search, and need not be in the quote.
    focus = [word for word in focus if word in words(requests[0]["text"])]
    before = draft.quoted
    failed = quote_answer(draft, requests, kept(state), view, language_of(state), focus)
    say_unanswered(draft, state, [each.request for each in failed if each.request["is_part"]])
    for name in unknown if draft.quoted > before else ():
        # Quotes on the subject, but about someone else, look just like an answer.
        warn(f"No document mentions {name}, so the quotes may be about something else.")
        if name in places:
            draft.say(message("general_rule", language_of(state), name=disarmed(name)), "\n\n")
    return failed


def _unknown_names(question: str, view: View) -> list[str]:
    unknown = "|".join(
        re.escape(name)
        for name in [*CODE.findall(question), *unknown_names(question, "")]
        if not all(view.parents.search({word: 1.0}, view.scope, 1) for word in question_words(name))
    )
    return re.findall(rf"(?<!\w)(?:{unknown})(?: (?:{unknown}))*(?!\w)", question) if unknown else []


def _without_places(requests: list[Request], unknown: list[str]) -> tuple[list[Request], list[str]]:
    """A rule seldom lists every city, so a place that no document has is answered by the general rule."""
    text, places = requests[0]["text"], []
    for name in unknown:
        text, count = re.subn(rf" (?:in|em) {re.escape(name)}(?!\w)", "", text)
        places += [name] * bool(count)
    return [{**requests[0], "text": text}, *requests[1:]], places
