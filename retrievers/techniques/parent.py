"""Search small chunks, and return the parents that hold them."""

from collections.abc import Sequence

from ...core.evidence import Passage, as_parent
from ...index.view import View
from ..base import IndexRetriever
from ..fusion import on_unit_scale
from ..search import new_request
from ..searching import search


class ParentRetriever(IndexRetriever):
    """`k` distinct parents, each ranked by its best chunk. The settings give their sizes."""

    def _search(self, view: View, question: str) -> list[Passage]:
        return on_unit_scale(
            parents_of(view, search(view, new_request(question), self.k, distinct_parents=True))
        )


def parents_of(view: View, evidence: Sequence[Passage]) -> list[Passage]:
    """Each parent once, in the place of its best chunk."""
    texts = view.parent_texts([found["parent"] for found in evidence])
    return [
        as_parent(found, text) for found in evidence if (text := texts.pop(found["parent"], None)) is not None
    ]
