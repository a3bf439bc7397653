"""LangChain retrievers over an Index, and the fusion of ranked lists."""

from .dense import DenseRetriever
from .fusion import reciprocal_rank_fusion
from .hybrid import HybridRetriever
from .keyword import KeywordRetriever
from .reranking import RerankingRetriever

__all__ = [
    "DenseRetriever",
    "HybridRetriever",
    "KeywordRetriever",
    "RerankingRetriever",
    "reciprocal_rank_fusion",
]
