"""Answer from the evidence: written by the chat model, or quoted."""

import json

from ...core.trace import warn
from ...index.facets import explain_no_match
from ..answering.draft import Draft
from ..answering.quoting import quote_answer
from ..answering.writing import write_answer
from ..parts import Parts
from ..phrases import language_of, phrase
from ..state import State, Update


def synthesize(state: State, parts: Parts) -> Update:
    turn, evidence, language, draft = state["turn"], state["evidence"], language_of(state), Draft()
    view = parts.view(turn)
    if not evidence and turn["filters"]:
        for hint in explain_no_match(view, turn["filters"]):
            warn(hint)
        draft.say(phrase("no_match", language, filter=json.dumps(turn["filters"], ensure_ascii=False)))
    elif turn["search_only"]:
        for found in evidence:
            draft.cite(found, [])
    elif evidence:
        parts.either(
            lambda chats: write_answer(draft, state["query"], language, evidence, chats.main, parts.settings),
            lambda: quote_answer(draft, state["query"], evidence, view),
            "The answer is quoted from the documents instead.",
        )

    status = "answered" if draft.citations or draft.unbacked else "no_evidence"
    if not draft.text and not turn["search_only"]:
        draft.say(phrase("no_evidence", language))
    return draft.finish(state, status)
