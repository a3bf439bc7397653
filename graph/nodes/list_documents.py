"""Answer "which contracts are from 2023?" from the catalog, which has them all, and not from a search."""

from ...core.evidence import CERTAIN
from ...core.language import message
from ...core.trace import note
from ...index.facets import describe
from ...index.model import VALIDITY_FIELDS
from ...index.view import View
from ...retrievers.question.constraints import documents_of_kinds
from ...retrievers.search import Update
from ..answering.declining import because
from ..answering.draft import Draft, title_of
from ..answering.excerpts.candidates import excerpts_in
from ..answering.versions import say_what_has_no_dates, standing
from ..resources import Resources
from ..state import State, Turn, filters_of, language_of


def list_documents(state: State, resources: Resources) -> Update:
    turn, kinds = state["turn"], state["limits"]["kinds"] if state["limits"] else []
    if kinds:
        note(kinds=[" ".join(kind) for kind in kinds])

    def asked_for(turn: Turn) -> View:
        view = resources.view(turn).narrowed(state["main"]["filter"])
        return view.within(documents_of_kinds(kinds, view)) if kinds else view

    view, language, draft = asked_for(turn), language_of(state), Draft()
    is_by_standing = state["reading"]["time_words"] and view.when["mode"] in ("in_force", "expired")
    undated = _undated(asked_for({**turn, "when": None})) if is_by_standing else set()
    hits, filters = view.documents(), filters_of(state)
    listed = view.evidence(hits[: resources.settings.max_listed_documents])
    note(documents=len(hits), listed=len(listed))
    if not listed:
        if undated:
            draft.say(message("no_evidence", language))
            draft.say(message("undated_listed", language, count=len(undated)), " ")
        elif kinds:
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
        is_undated = found["document"] in undated
        mark = message("undated", language) if is_undated else standing(found["metadata"], language)
        name = title_of(found, listed) + (f" ({mark})" if mark else "")
        draft.say(f"- {name} {draft.cite({**found, 'score': CERTAIN}, quotes)}", "\n")
    if len(listed) < len(hits):
        draft.say(message("listed_in_part", language, shown=len(listed)), "\n\n")
    if undated:
        draft.say(message("undated_listed", language, count=len(undated)), "\n\n")
    if kinds:
        draft.say(message("kind_inferred", language), "\n\n")
    say_what_has_no_dates(draft, state, resources.settings)
    return draft.finish(state, "answered")


def _undated(view: View) -> set[int]:
    """The documents whose fields do not say whether they are in force."""
    documents = view.inventory.documents
    known = (documents[each] for each in view.document_ids() if each in documents)
    return {each.id for each in known if VALIDITY_FIELDS.isdisjoint(each.metadata.keys() - {"version"})}
