"""For a summary, take all of the document that the question names."""

from ...core.evidence import Evidence, in_context, scored
from ...core.text import fold_in_place
from ...core.trace import note
from ...index.names import CODE
from ...retrievers.coverage import Coverage
from ..parts import Parts
from ..state import State, Update
from .analyze import SUMMARY

NAMED = 0.5  # the share of the question's words that a passage must hold for its document to be the one


def read_document(state: State, parts: Parts) -> Update:
    request = state["requests"][0]
    view, asking = (
        parts.view(state["turn"]).narrowed(request["filter"]),
        SUMMARY.match(fold_in_place(request["text"])),
    )
    subject = request["text"][asking.end() if asking else 0 :]
    coverage = Coverage(view, subject)
    for best in sorted(state["evidence"][:10], key=lambda found: not _bears_code(found, subject))[:1]:
        share = coverage.share(
            coverage.found_in(f"{best['doc_id']} {in_context(best['passage'], best['metadata'])}")
        )
        # A chat model can tell for itself that this is the wrong document.
        if share >= NAMED or request["filter"] or state["turn"]["filters"] or parts.assistant.chats:
            sections = [scored(found, best["score"]) for found in view.sections(best["document"])]
            note(document=best["doc_id"], sections=len(sections))
            return {"evidence": sections}
    note(document=None)
    return {"evidence": []}


def _bears_code(found: Evidence, subject: str) -> bool:
    """A contract and its amendment both have its number in their titles, but only one as its own field."""
    return any(
        code in found["metadata"].values() or code == found["doc_id"] for code in CODE.findall(subject)
    )
