"""Recognise a request for a summary, and find the documents that it is of."""

import re
from collections.abc import Sequence

from ...core.evidence import Passage
from ...core.text.folding import fold_in_place
from ...index.identity import CODE
from ...index.view import View
from ..coverage import Coverage

NAMED = 0.6  # the share of the subject's words that a document's name and fields must hold

_REQUEST = re.compile(
    r"(?:(?:can you |pode )?summari[sz]e|resum(?:a|e|ir)|"
    r"(?:(?:give me|faca|me de) (?:a|um) )?(?:summary of|resumo d[oae]s?))\b"
)


def without_summary_request(question: str) -> str:
    """What a summary is asked of; or the question as it is, when it asks for none."""
    asking = _REQUEST.match(fold_in_place(question))
    return question[asking.end() :].strip() if asking else question


def named_document(subject: str, evidence: Sequence[Passage], view: View) -> Passage | None:
    """A passage of the document that the subject names. One that only mentions it will not do."""
    coverage, codes = Coverage(view, subject), CODE.findall(subject)

    def fit(found: Passage) -> tuple[bool, float]:
        fields = [
            str(value)
            for name, value in found["metadata"].items()
            if name not in ("path", "related_entities")
        ]
        name = " ".join([found["doc_id"], *fields, "" if "title" in found["metadata"] else found["passage"]])
        # A contract and its amendment both have its number in their titles, but only one as its own field.
        return any(code in (found["doc_id"], *fields) for code in codes), coverage.share(
            coverage.found_in(name)
        )

    best = max(evidence, key=fit, default=None)
    return best if best and fit(best) >= (False, NAMED) else None
