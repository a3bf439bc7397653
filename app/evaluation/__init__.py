"""Score the graph's searches and answers, on a BEIR folder or on questions about the user's own index."""

from .answers import AnswerEvaluation, evaluate_answers
from .beir import read_collection
from .collection import Collection, Label, Query
from .retrieval import Evaluation, evaluate
from .sheet import read_questions

__all__ = [
    "AnswerEvaluation",
    "Collection",
    "Evaluation",
    "Label",
    "Query",
    "evaluate",
    "evaluate_answers",
    "read_collection",
    "read_questions",
]
