"""Self-query: turn a question's constraints into a filter, checked against what is really in the index."""

from .retriever import SelfQueryRetriever, self_query
from .rules import read_constraints

__all__ = ["SelfQueryRetriever", "read_constraints", "self_query"]
