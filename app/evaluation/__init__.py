"""Score the graph's searches and answers, on a BEIR folder or on questions about the user's own index.

`questions` reads the questions, `corpus` opens the index that they are about, `scoring` runs them, `judging`
decides whether each result is right, and `results` sums the scores up with confidence intervals.
"""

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
