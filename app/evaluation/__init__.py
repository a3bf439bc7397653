"""Score the graph's searches and answers, on a BEIR folder or on questions about the user's own index."""

from .questions import Collection, Label, Query, read_collection, read_questions
from .scoring import AnswerEvaluation, Evaluation, evaluate, evaluate_answers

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
