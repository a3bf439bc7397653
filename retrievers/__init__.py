"""LangChain retrievers over an Index, one for each technique, and the fusion of ranked lists."""

from .dense import DenseRetriever
from .fusion import reciprocal_rank_fusion
from .hybrid import FeedbackRetriever, HybridRetriever, RerankingRetriever
from .keyword import KeywordRetriever
from .techniques.colbert import ColbertRetriever
from .techniques.decompose import DecompositionRetriever
from .techniques.hop import HopRetriever
from .techniques.hyde import HydeRetriever
from .techniques.multi_query import MultiQueryRetriever
from .techniques.parent import ParentRetriever
from .techniques.rewrite import RewritingRetriever
from .techniques.self_query import SelfQueryRetriever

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
