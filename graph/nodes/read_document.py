"""For a summary, take all of the document that the question names, or of those that it describes."""

from ...core.evidence import CERTAIN, scored
from ...core.text.terms import question_words
from ...core.trace import note, warn
from ...index.facets import fields_in
from ...index.identity import KIND_OF
from ...index.view import View
from ...retrievers.question.constraints import TYPE_FIELDS
from ...retrievers.question.summaries import named_document, without_summary_request
from ..answering.declining import which_of
from ..resources import Parts
from ..state import State, Update, filters_of


def read_document(state: State, parts: Parts) -> Update:
    request, most = state["requests"][0], parts.settings.max_listed_documents
    view = parts.view(state["turn"]).narrowed(request["filter"])
    if set(fields_in(request["filter"] or {})) & set(TYPE_FIELDS):  # "Vale's contracts" are all of them
        documents = view.within(request["documents"]).document_ids()
        if len(documents) > most:
            warn(f"Only the first {most} of {len(documents)} were read. Raise LASTRO_MAX_LISTED_DOCUMENTS.")
    elif len(documents := _without_amendments(_fitting(state, view, parts), view)) > 1:
        return which_of(documents, state)

    sections = [scored(found, CERTAIN) for each in documents[:most] for found in view.sections(each)]
    note(documents=list(dict.fromkeys(found["doc_id"] for found in sections)), sections=len(sections))
    return {"evidence": sections}


def _fitting(state: State, view: View, parts: Parts) -> list[int]:
    request, evidence = state["requests"][0], state["evidence"][: parts.settings.rerank_depth]
    naming, subject = request["naming"], without_summary_request(request["text"])
    if naming and naming["outcome"] != "mentioned":
        return (
            view.within(naming["documents"]).document_ids()
            if naming["outcome"] in ("chosen", "unnamed")
            else []
        )
    if all(word in KIND_OF for word in question_words(subject)):  # it says no more than "the document"
        return view.document_ids()
    if named := named_document(subject, evidence, view):
        return [named["document"]]
    # A chat model can tell if the best one found is the wrong one, unless a filter hides the right one.
    may_guess = parts.assistant.chats and not (naming or filters_of(state))
    return [found["document"] for found in evidence[:1] if may_guess]


def _without_amendments(documents: list[int], view: View) -> list[int]:
    identities = view.identities(documents[:20])
    return [
        each for each in documents if each not in identities or "amendment" not in identities[each].kinds
    ] or documents
