"""Recognise a request for a summary, and find the document to summarise."""

from collections.abc import Sequence

from ...core.evidence import Passage
from ...core.language.phrases import Phrases
from ...core.text.folding import fold_in_place
from ...index.identity import CODE
from ...index.view import View
from ..coverage import Coverage

# The share of the subject's words that a document's name and fields must hold. Chosen by judgement.
NAMED = 0.6

_REQUEST = Phrases("summaries.requests")


def without_summary_request(question: str) -> str:
    """What the question wants a summary of, or the question unchanged if it wants none."""
    request = _REQUEST.opening(fold_in_place(question))
    return question[request.end() :].strip() if request else question


def named_document(subject: str, evidence: Sequence[Passage], view: View) -> Passage | None:
    """A passage of the document that the subject names, and not of one that only mentions the subject."""
    coverage, codes = Coverage(view, subject), CODE.findall(subject)

    def fit(found: Passage) -> tuple[bool, float]:
        metadata = found["metadata"]
        fields = [str(value) for name, value in metadata.items() if name not in ("path", "related_entities")]
        name = " ".join([found["doc_id"], *fields, "" if "title" in metadata else found["passage"]])
        # A contract and its amendment both have its number in their titles, but only one as its own field.
        has_code = any(code in (found["doc_id"], *fields) for code in codes)
        return has_code, coverage.share(coverage.found_in(name))

    best = max(evidence, key=fit, default=None)
    return best if best and fit(best) >= (False, NAMED) else None
