"""Search by meaning."""

from ..core.evidence import Evidence
from ..index.view import View
from .base import IndexRetriever
from .queries import query_of
from .requests import new_request
from .scoring import dense_hits


class DenseRetriever(IndexRetriever):
    """Chunks by cosine distance, scored 1 - distance/2; with several embedders, by RRF."""

    def _search(self, view: View, question: str) -> list[Evidence]:
        query = query_of(view, new_request(question))
        # A chunk can have several vectors, so more are fetched than are kept.
        return view.top(dense_hits(view, query, 2 * self.k), self.k)
