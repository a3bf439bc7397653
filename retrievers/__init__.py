"""LangChain retrievers over an Index, one for each technique, and the fusion of ranked lists."""

from .colbert import ColbertRetriever
from .decomposition import DecompositionRetriever
from .dense import DenseRetriever
from .fusion import reciprocal_rank_fusion
from .hop import HopRetriever
from .hybrid import FeedbackRetriever, HybridRetriever, RerankingRetriever
from .hyde import HydeRetriever
from .keyword import KeywordRetriever
from .multi_query import MultiQueryRetriever
from .parent import ParentRetriever
from .rewriting import RewritingRetriever
from .self_query import SelfQueryRetriever

__all__ = [
    "ColbertRetriever",
    "DecompositionRetriever",
    "DenseRetriever",
    "FeedbackRetriever",
    "HopRetriever",
    "HybridRetriever",
    "HydeRetriever",
    "KeywordRetriever",
    "MultiQueryRetriever",
    "ParentRetriever",
    "RerankingRetriever",
    "RewritingRetriever",
    "SelfQueryRetriever",
    "reciprocal_rank_fusion",
]
