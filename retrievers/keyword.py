"""Stemmed, accent-blind BM25 for Portuguese and English."""

from ..core.evidence import Passage
from ..core.text.terms import question_words
from ..index.view import View
from .base import IndexRetriever
from .scoring import POOL


class KeywordRetriever(IndexRetriever):
    """Chunks by their BM25 score. The question is only ever words, never query syntax."""

    def _search(self, view: View, question: str) -> list[Passage]:
        words = dict.fromkeys(question_words(question), 1.0)
        return view.top(view.chunks.search(words, view.limit, max(POOL, self.k)), self.k)
