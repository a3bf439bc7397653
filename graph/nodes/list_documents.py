"""Answer "which contracts are from 2023?" from the catalog, which has them all, and not from a search."""

from ...core.evidence import CERTAIN
from ...core.language import message
from ...core.trace import note
from ...index.facets import describe
from ..answering.draft import Draft
from ..answering.excerpts.candidates import excerpts_in
from ..answering.quoting import title_of
from ..answering.versions import say_what_has_no_dates, standing
from ..resources import Parts
from ..state import State, Update, filters_of, language_of


def list_documents(state: State, parts: Parts) -> Update:
    view, language, draft = (
        parts.view(state["turn"]).narrowed(state["requests"][0]["filter"]),
        language_of(state),
        Draft(),
    )
    hits, filters = view.documents(), filters_of(state)
    listed = view.evidence(hits[: parts.settings.max_listed_documents])
    note(documents=len(hits), listed=len(listed))
    if not listed:
        draft.say(message("no_match" if filters else "no_evidence", language, filter=describe(filters)))
        return draft.finish(state, "no_evidence")

    draft.say(
        message("listed" if filters else "listed_all", language, filter=describe(filters), total=len(hits))
    )
    for found in listed:
        quotes = [quote for excerpt in excerpts_in(found)[:1] for quote in excerpt.quotes]
        mark = standing(found["metadata"], language)
        name = title_of(found, listed) + (f" ({mark})" if mark else "")
        draft.say(f"- {name} {draft.cite({**found, 'score': CERTAIN}, quotes)}", "\n")
    if len(listed) < len(hits):
        draft.say(message("listed_in_part", language, shown=len(listed)), "\n\n")
    say_what_has_no_dates(draft, state, parts.settings)
    return draft.finish(state, "answered")
