"""Measures of one ranking of documents, from 0 to 1, as trec_eval defines them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

Ranking = Sequence[str]
Grades = Mapping[str, int]


def ndcg(ranking: Ranking, grades: Grades, depth: int) -> float:
    ideal = _discounted(sorted(grades.values(), reverse=True)[:depth])
    return _discounted(grades.get(name, 0) for name in ranking[:depth]) / ideal if ideal else 0.0


def recall(ranking: Ranking, grades: Grades, depth: int) -> float:
    relevant = {name for name, grade in grades.items() if grade > 0}
    return len(relevant.intersection(ranking[:depth])) / len(relevant) if relevant else 0.0


def reciprocal_rank(ranking: Ranking, grades: Grades) -> float:
    return next((1 / rank for rank, name in enumerate(ranking, 1) if grades.get(name, 0) > 0), 0.0)


def _discounted(gains: Iterable[int]) -> float:
    return sum(max(gain, 0) / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


METRICS: dict[str, Callable[[Ranking, Grades], float]] = {
    "nDCG@10": partial(ndcg, depth=10),
    "Recall@5": partial(recall, depth=5),
    "Recall@100": partial(recall, depth=100),
    "MRR": reciprocal_rank,
}
