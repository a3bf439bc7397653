"""Score the graph's retrieval on a collection with relevance judgements."""

from .beir import Collection, read_collection
from .retrieval import Evaluation, evaluate

__all__ = ["Collection", "Evaluation", "evaluate", "read_collection"]
