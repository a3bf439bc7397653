"""Search by meaning."""

from ..core.evidence import Passage
from ..index.view import View
from .base import IndexRetriever
from .queries import query_of
from .scoring import dense_hits
from .search import new_request


class DenseRetriever(IndexRetriever):
    """Chunks by cosine distance, scored 1 - distance/2; with several embedders, by RRF."""

    def _search(self, view: View, question: str) -> list[Passage]:
        query = query_of(view, new_request(question))
        # A chunk can have several vectors, so more are fetched than are kept.
        return view.top(dense_hits(view, query, 2 * self.k), self.k)
