"""Answer from the evidence: written by the chat model, or quoted."""

import re
from typing import Any

from ...core.terms import question_words
from ...core.text import words
from ...core.trace import note, warn
from ...index.facets import describe, doubts_about, passes
from ...index.names import CODE
from ...index.view import View
from ...retrievers.follow_ups import focus_of
from ..answering.closing import close, say_unanswered
from ..answering.distortions import unknown_names
from ..answering.draft import Draft, citation_of
from ..answering.quoting import quote_answer, quote_outline
from ..answering.results import is_empty, show_result
from ..answering.versions import quote_changes, say_what_is_not_in_force
from ..answering.writing import write_answer
from ..parts import Parts
from ..phrases import language_of, phrase
from ..state import State, Status, Update, filters_of, kept, reads_documents, results_of

CLOSEST = 3  # passages offered when there is no answer


def synthesize(state: State, parts: Parts) -> Update:
    turn, results, draft = state["turn"], results_of(state), Draft()
    filters = filters_of(state) if reads_documents(state) else {}
    note(passages=len(kept(state)), **({"results": len(results)} if results else {}))
    if filters:
        _doubt_filters(draft, state, parts.view(turn), filters)
    status = _list_hits(draft, state) if turn["search_only"] else _answer(draft, state, parts, filters)
    closest = kept(state)[:CLOSEST] if status == "no_evidence" and not draft.citations else []
    return draft.finish(state, status) | {
        "closest": [citation_of(found, number) for number, found in enumerate(closest, start=1)],
        # Candidates stay out of what a checkpointer keeps of the turn.
        "rankings": [],
        "evidence": [],
    }


def _list_hits(draft: Draft, state: State) -> Status:
    for found in [*results_of(state), *kept(state)]:
        draft.cite(found, [])
    _say_if_beyond_filter(draft, state)
    return "answered" if draft.citations else "no_evidence"


def _answer(draft: Draft, state: State, parts: Parts, filters: dict[str, Any]) -> Status:
    turn, language, evidence, results = state["turn"], language_of(state), kept(state), results_of(state)
    if evidence or not all(map(is_empty, results)):
        parts.assistant.either(
            lambda: write_answer(draft, _dated(state), language, results, evidence, parts.assistant),
            lambda: _quote(draft, state, parts),
            "The answer is quoted from the sources instead.",
        )
        if state["reading"]["task"] == "list" and draft.citations and not results:
            draft.say(phrase("searched_in_part", language, read=len(evidence)), "\n\n")

    _say_if_beyond_filter(draft, state)
    if "compare_versions" not in state["chosen"]:
        say_what_is_not_in_force(draft, language, turn["when"] if state["reading"]["time_words"] else None)
    status = close(draft, state, has_model=parts.assistant.chats is not None)
    if not draft.text:
        draft.say(phrase("nothing_under" if filters else "no_evidence", language, filter=describe(filters)))
    if turn["as_of"] and status == "no_evidence":
        draft.say(phrase("only_as_of", language, day=turn["as_of"]), " ")
    return status


def _doubt_filters(draft: Draft, state: State, view: View, filters: dict[str, Any]) -> None:
    found_nothing = not any(found[0]["source"] == "docs" for found in state["rankings"] if found)
    for doubt in doubts_about(view, filters, found_nothing):
        warn(doubt)
    if found_nothing:
        draft.say(phrase("no_match", language_of(state), filter=describe(filters)))


def _say_if_beyond_filter(draft: Draft, state: State) -> None:
    own = state["requests"][0]["filter"] or {}
    if not all(passes(own, cited) for cited in draft.citations.values() if cited["source"] == "docs"):
        draft.say(phrase("beyond_filter", language_of(state), filter=describe(own)), "\n\n")


def _dated(state: State) -> str:
    """The question, with the caller's date: a model would otherwise distrust a superseded version."""
    day = state["turn"]["as_of"]
    return f"{state['query']} (as of {day})" if day else state["query"]


def _quote(draft: Draft, state: State, parts: Parts) -> None:
    for result in results_of(state):
        if not is_empty(result):
            show_result(draft, result, language_of(state))
    if "read_document" in state["chosen"]:
        quote_outline(draft, language_of(state), state["evidence"])
    elif "compare_versions" in state["chosen"]:
        quote_changes(draft, state["query"], language_of(state), state["evidence"])
    elif reads_documents(state):
        _quote_passages(draft, state, parts.view(state["turn"]))


def _quote_passages(draft: Draft, state: State, view: View) -> None:
    requests = [request for request in state["requests"] if request["source"] == "docs"]
    if "plan" in state["chosen"]:  # the whole question also asks for what the databases hold
        requests = requests[1:] or requests
    is_follow_up = state["turn"]["history"] and "rewrite" in state["chosen"]
    focus = focus_of(state["turn"]["question"]) if is_follow_up else []
    # A word that became the filter is no longer in the search, and need not be in the quote.
    focus = [word for word in focus if word in words(requests[0]["text"])]
    before = draft.quoted
    unanswered = quote_answer(draft, requests, kept(state), view, focus)
    say_unanswered(draft, state, unanswered)
    if draft.quoted > before:
        _warn_of_unknown_names(requests[0]["text"], view)


def _warn_of_unknown_names(question: str, view: View) -> None:
    """Quotes on the subject, but about someone else, look just like an answer."""
    unknown = "|".join(
        re.escape(name)
        for name in [*CODE.findall(question), *unknown_names(question, "")]
        if not all(view.parents.search({word: 1.0}, view.scope, 1) for word in question_words(name))
    )
    for name in re.findall(rf"(?<!\w)(?:{unknown})(?: (?:{unknown}))*(?!\w)", question) if unknown else ():
        warn(f"No document mentions {name}, so the quotes may be about something else.")
