"""Search by meaning."""

from ..core.evidence import Evidence
from ..index.filters import EVERYTHING
from ..index.view import View
from .base import IndexRetriever


class DenseRetriever(IndexRetriever):
    """Chunks by the cosine distance of their vectors, scored 1 - distance/2."""

    def _search(self, view: View, question: str) -> list[Evidence]:
        embedder = view.embedders[0]
        # A chunk can have several vectors, so more are fetched than are kept.
        hits = view.nearest(embedder, view.embed(embedder, question), EVERYTHING, 2 * self.k + 10)
        return view.evidence(hits[: self.k])
