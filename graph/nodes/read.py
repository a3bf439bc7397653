"""The nodes that read a document in order, once the search has found it."""

from ...core.evidence import CERTAIN, Passage, is_indexed, scored, with_heading
from ...core.text.terms import question_words, topic
from ...core.trace import note, warn
from ...index.facets import fields_in
from ...index.identity import KIND_OF
from ...index.versions import Version, before_and_after, periods_of, version_key
from ...index.view import View
from ...retrievers import pipeline
from ...retrievers.question.constraints import TYPE_FIELDS
from ...retrievers.question.naming import Naming
from ...retrievers.question.summaries import named_document, without_summary_request
from ...retrievers.question.time import LOOKED_AT, named_versions
from ...retrievers.search import Update
from ..resources import Resources
from ..state import State, filters_of

MOST_WITH_THE_PART = 3  # if more documents have the part that is asked for, Lastro asks which is meant
MOST_COMPARED = 20  # of the documents that fit a summary's subject, to tell the amendments among them


def read_part(state: State, resources: Resources) -> Update:
    """For "art. 75, II" or "section 4(b)", take that very part, whole."""
    update = pipeline.read_part(state, resources.context(state))
    documents = list(dict.fromkeys(passage["document"] for passage in update.get("evidence", ())))
    is_ambiguous = len(documents) > MOST_WITH_THE_PART and not state["turn"]["search_only"]
    return _ask_which(documents, state) if is_ambiguous else update


def read_document(state: State, resources: Resources) -> Update:
    """For a summary, take all of the document that the question names, or of those that it describes."""
    main, most = state["main"], resources.settings.max_listed_documents
    view = resources.view(state["turn"]).narrowed(main["filter"])
    if set(fields_in(main["filter"] or {})) & set(TYPE_FIELDS):  # "Vale's contracts" means all of them
        documents = view.within(main["documents"]).document_ids()
        if len(documents) > most:
            warn(f"Only the first {most} of {len(documents)} were read. Raise LASTRO_MAX_LISTED_DOCUMENTS.")
    elif len(documents := _without_amendments(_fitting(state, view, resources), view)) > 1:
        return _ask_which(documents, state)

    sections = [scored(section, CERTAIN) for each in documents[:most] for section in view.sections(each)]
    note(documents=list(dict.fromkeys(section["doc_id"] for section in sections)), sections=len(sections))
    return {"evidence": sections}


def _fitting(state: State, view: View, resources: Resources) -> list[int]:
    """The documents that a request for a summary may mean."""
    naming, subject = state["main"]["naming"], without_summary_request(state["main"]["text"])
    if naming and naming["outcome"] != "mentioned":
        is_found = naming["outcome"] in ("chosen", "unnamed")
        return view.within(naming["documents"]).document_ids() if is_found else []
    if all(word in KIND_OF for word in question_words(subject)):  # it says no more than "the document"
        return view.document_ids()
    best = list(filter(is_indexed, state["evidence"]))[: resources.settings.rerank_depth]
    if named := named_document(subject, best, view):
        return [named["document"]]
    # A chat model will notice if the best one found is the wrong one, unless a filter hides the right one.
    may_guess = resources.assistant.has_model and not (naming or filters_of(state))
    return [passage["document"] for passage in best[:1] if may_guess]


def _without_amendments(documents: list[int], view: View) -> list[int]:
    """A contract and its amendment both fit "the Acme contract", which means the first."""
    identities = view.identities(documents[:MOST_COMPARED])
    amendments = {each for each, identity in identities.items() if "amendment" in identity.kinds}
    return [each for each in documents if each not in amendments] or documents


def _ask_which(documents: list[int], state: State) -> Update:
    """Make `synthesize` ask which of these documents is meant."""
    note(fitting=len(documents))
    naming = Naming(
        outcome="ambiguous",
        name="",
        kind="",
        documents=documents,
        question="",
        rest="",
        is_firm=True,
        is_guess=False,
    )
    return {"evidence": [], "main": {**state["main"], "naming": naming}}


def compare_versions(state: State, resources: Resources) -> Update:
    """For "what changed?", take the sections that differ between two versions of the document found."""
    view = resources.view(state["turn"])
    families = ((each, view.versions_of(each["document"])) for each in state["evidence"][:LOOKED_AT])
    best, family = next((pair for pair in families if len(pair[1]) > 1), (None, []))
    if best is None or (named := _versions_named(family, state["reading"]["question"])) is None:
        return {"evidence": []}

    def sections(version: Version, is_older: bool) -> list[Passage]:
        own = (section for row in version.documents for section in view.sections(row.id))
        return [{**section, "score": best["score"], "is_older": is_older} for section in own]

    older, newer = before_and_after(family, named, periods_of(view.when))
    subject = topic(state["main"]["text"]) - topic(f"{best['metadata'].get('title')} {best['doc_id']}")
    old, new = _on_subject(subject, sections(older, is_older=True), sections(newer, is_older=False))
    lost, gained = _only_in(old, new), _only_in(new, old)
    note(document=best["doc_id"], sections=len(old) + len(new), changed=len(lost) + len(gained))
    # A version that only gained or only lost a section is still shown, so that both are cited.
    return {"evidence": [*(lost or old[:1]), *(gained or new[:1])] if older is not newer else new[:1]}


def _versions_named(family: list[Version], question: str) -> list[Version] | None:
    """The versions that the question names by number. None if one of them does not exist."""
    stored = {str(version_key(each.metadata.get("version"))): each for each in family}
    names = named_versions(question)
    if missing := [name for name in names if str(version_key(name)) not in stored]:
        known = ", ".join(str(each.metadata["version"]) for each in family if "version" in each.metadata)
        warn(f"There is no version {missing[0]}. The numbered versions are: {known or 'none'}.")
        return None
    return [stored[str(version_key(name))] for name in names]


def _on_subject(subject: set[str], *versions: list[Passage]) -> list[list[Passage]]:
    """Each version's sections that hold most of the subject's words. All, if none holds over half of them."""

    def shared(section: Passage) -> int:
        return len(subject & topic(with_heading(section)))

    most = max((shared(section) for sections in versions for section in sections), default=0)
    return [
        [section for section in sections if 2 * most <= len(subject) or shared(section) == most]
        or sections[:1]
        for sections in versions
    ]


def _only_in(sections: list[Passage], others: list[Passage]) -> list[Passage]:
    texts = {tuple(section["passage"].split()) for section in others}
    return [section for section in sections if tuple(section["passage"].split()) not in texts]
