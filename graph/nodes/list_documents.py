"""Answer "which contracts are from 2023?" from the catalog, which has them all, and not from a search."""

from ...core.evidence import CERTAIN
from ...core.language import message
from ...core.trace import note
from ...index.facets import describe
from ...retrievers.question.constraints import documents_of_kinds
from ...retrievers.search import Update
from ..answering.declining import because
from ..answering.draft import Draft, title_of
from ..answering.excerpts.candidates import excerpts_in
from ..answering.versions import say_what_has_no_dates, standing
from ..resources import Resources
from ..state import State, filters_of, language_of


def list_documents(state: State, resources: Resources) -> Update:
    view = resources.view(state["turn"]).narrowed(state["main"]["filter"])
    if kinds := state["limits"] and state["limits"]["kinds"]:
        note(kinds=[" ".join(kind) for kind in kinds])
        view = view.within(documents_of_kinds(kinds, view))
    language, draft = language_of(state), Draft()
    hits, filters = view.documents(), filters_of(state)
    listed = view.evidence(hits[: resources.settings.max_listed_documents])
    note(documents=len(hits), listed=len(listed))
    if not listed:
        if kinds:
            draft.say(because("no_kind_under" if filters else "no_kind", language, filter=describe(filters)))
            draft.say(message("kind_inferred", language), " ")
        else:
            draft.say(because("no_match" if filters else "no_evidence", language, filter=describe(filters)))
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
    if kinds:
        draft.say(message("kind_inferred", language), "\n\n")
    say_what_has_no_dates(draft, state, resources.settings)
    return draft.finish(state, "answered")
