"""Keyword and dense search together, and the frame that the other techniques' retrievers fill in."""

from functools import cached_property

from langchain_core.language_models import BaseChatModel

from ..core.evidence import Passage
from ..index.view import View
from ..models.assistant import Assistant
from ..models.chat import open_chats
from .base import IndexRetriever
from .fusion import fuse_evidence, on_unit_scale
from .search import Request, new_request
from .searching import search_all
from .techniques.rerank import reranked


class HybridRetriever(IndexRetriever):
    """Chunks by BM25 and by vectors together, scored from 0 to 1."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        """A technique on the question's side changes what is searched."""
        return requests

    def _refine(self, evidence: list[Passage], question: str, view: View) -> list[Passage]:
        """A technique on the results' side changes what was found."""
        return evidence

    def _search(self, view: View, question: str) -> list[Passage]:
        requests = self._requests([new_request(question)], view)
        rankings = search_all(view, requests, max(self.k, view.settings.deepest))
        evidence = fuse_evidence(rankings, view.settings)
        return on_unit_scale(self._refine(evidence, question, view))


class RerankingRetriever(HybridRetriever):
    """Hybrid search, with its top refined by a cross-encoder."""

    def _refine(self, evidence: list[Passage], question: str, view: View) -> list[Passage]:
        return reranked(view, evidence, view.settings.rerank_depth)


class FeedbackRetriever(HybridRetriever):
    """Hybrid search done twice, the second time moved towards the first one's best results."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        return [{**request, "feedback": True} for request in requests]


class AssistedRetriever(HybridRetriever):
    """One that can use a chat model: `llm`, or else the one in the index's settings."""

    llm: BaseChatModel | None = None

    @cached_property
    def assistant(self) -> Assistant:
        return Assistant(self.index.settings, open_chats(self.index.settings, self.llm))
