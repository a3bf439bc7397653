"""For a summary, take all of the document that the question names, or of those that it describes."""

from ...core.evidence import scored
from ...core.trace import note, warn
from ...index.facets import fields_in
from ...index.names import CODE
from ...retrievers.self_query.schema import TYPE_FIELDS
from ...retrievers.summary_requests import named_document, without_summary_request
from ..parts import Parts
from ..state import State, Update, filters_of


def read_document(state: State, parts: Parts) -> Update:
    request, evidence = state["requests"][0], state["evidence"][: parts.settings.rerank_depth]
    view = parts.view(state["turn"]).narrowed(request["filter"])
    if named := named_document(without_summary_request(request["text"]), evidence, view):
        chosen = [named]
    else:  # a filter has named it already, and a chat model can tell if it is the wrong one
        chosen = evidence[:1] if filters_of(state) or parts.assistant.chats else []
    if set(fields_in(request["filter"] or {})) & set(TYPE_FIELDS):  # "Vale's contracts" are all of them
        hits, most = view.documents(), parts.settings.max_listed_documents
        chosen = view.evidence(hits[:most])
        if len(hits) > most:
            warn(f"Only the first {most} of {len(hits)} were read. Raise LASTRO_MAX_LISTED_DOCUMENTS.")
    elif (
        request["filter"]
        and chosen
        and (count := len(view.documents())) > 1
        and not CODE.search(request["text"])
    ):
        warn(f"{count} documents fit the question, and only {chosen[0]['doc_id']} was read.")

    sections = [
        scored(found, evidence[0]["score"])
        for each in chosen
        if evidence
        for found in view.sections(each["document"])
    ]
    note(documents=[found["doc_id"] for found in chosen], sections=len(sections))
    return {"evidence": sections}
