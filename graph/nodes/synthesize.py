"""Answer from the evidence: written by the chat model, or quoted."""

from ...core.text import fold, words
from ...core.trace import note, warn
from ...index.facets import describe, doubts_about, passes
from ...index.view import View
from ...retrievers.follow_ups import focus_of
from ..answering.distortions import unknown_names
from ..answering.draft import Draft
from ..answering.quoting import quote_answer, quote_outline
from ..answering.writing import write_answer
from ..parts import Parts
from ..phrases import language_of, phrase
from ..state import State, Update, filters_of, kept


def synthesize(state: State, parts: Parts) -> Update:
    turn, evidence, language, draft = state["turn"], kept(state), language_of(state), Draft()
    view, filters, found_nothing = parts.view(turn), filters_of(state), not any(state["rankings"])
    note(passages=len(evidence))
    for doubt in doubts_about(view, filters, found_nothing) if filters else ():
        warn(doubt)

    if found_nothing and filters:
        draft.say(phrase("no_match", language, filter=describe(filters)))
    elif turn["search_only"]:
        for found in evidence:
            draft.cite(found, [])
    elif evidence:
        parts.assistant.either(
            lambda: write_answer(draft, state["query"], language, evidence, parts.assistant),
            lambda: _quote(draft, state, view),
            "The answer is quoted from the documents instead.",
        )
        if state["reading"]["task"] == "list" and draft.citations:
            draft.say(phrase("searched_in_part", language, read=len(evidence)), "\n\n")

    own = state["requests"][0]["filter"] or {}
    if not all(passes(own, citation) for citation in draft.citations.values()):
        draft.say(phrase("beyond_filter", language, filter=describe(own)), "\n\n")
    if not draft.text and not turn["search_only"]:
        draft.say(phrase("nothing_under" if filters else "no_evidence", language, filter=describe(filters)))
    update = draft.finish(state, "answered" if draft.citations or draft.unbacked else "no_evidence")
    # Candidates stay out of what a checkpointer keeps of the turn.
    return update | {"rankings": [], "evidence": []}


def _quote(draft: Draft, state: State, view: View) -> None:
    if "read_document" in state["chosen"]:
        return quote_outline(draft, language_of(state), state["evidence"])
    is_follow_up = state["turn"]["history"] and "rewrite" in state["chosen"]
    focus = focus_of(state["turn"]["question"]) if is_follow_up else []
    # A word that became the filter is no longer in the search, and need not be in the quote.
    focus = [word for word in focus if word in words(state["requests"][0]["text"])]
    quote_answer(draft, state["requests"], language_of(state), kept(state), view, focus)

    # Quotes on the subject, but about someone else, look just like an answer.
    for name in unknown_names(state["requests"][0]["text"], "") if draft.citations else ():
        if not view.parents.search({fold(name): 1.0}, view.scope, 1):
            warn(f"No document mentions {name}, so the quotes may be about something else.")
    return None
