"""LangChain retrievers over an Index, and the fusion of ranked lists. `pipeline.py` has their steps."""

from .fusion import reciprocal_rank_fusion
from .langchain import (
    ColbertRetriever,
    DecompositionRetriever,
    DenseRetriever,
    FeedbackRetriever,
    HopRetriever,
    HybridRetriever,
    HydeRetriever,
    KeywordRetriever,
    MultiQueryRetriever,
    ParentRetriever,
    RerankingRetriever,
    RewritingRetriever,
    SelfQueryRetriever,
)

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
