"""What scoring searches and scoring answers share: running each question, and summing up the scores.

Every mean comes with a 95% confidence interval, from a seeded percentile bootstrap over the questions.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ...core import LastroError
from ...core.progress import progress_bar
from .questions import Collection, Query

Scores = dict[str, dict[str, float]]  # by measure, then by the id of each query that it applies to

TRUST = "Trust"  # the share of the given answers that are right
RESAMPLES = 2000


@dataclass(frozen=True)
class Attempt:
    """One question's run through the graph."""

    query: Query
    ms: float
    failure: str | None
    warnings: list[str]


Each = TypeVar("Each", bound=Attempt)


@dataclass(frozen=True)
class Results(ABC, Generic[Each]):
    """The runs of a whole collection under one configuration."""

    collection: Collection
    documents: int
    runs: list[Each]

    @abstractmethod
    def scores(self) -> Scores: ...

    def summary(self, baseline: "Results[Each] | None" = None) -> dict[str, Any]:
        """The means as plain JSON, and their differences from `baseline`. A run that failed scores 0."""
        scores = {name: each for name, each in self.scores().items() if each}
        estimates = {name: _rounded(estimate(each.values())) for name, each in scores.items()}
        median, p95 = np.percentile([run.ms for run in self.runs], [50, 95]).round(1).tolist()
        summary = {
            "collection": self.collection.name,
            "split": self.collection.split,
            "documents": self.documents,
            "queries": len(self.runs),
            "metrics": {name: mean for name, (mean, *_) in estimates.items()},
            "intervals": {name: interval for name, (_, *interval) in estimates.items()},
            "counts": {name: len(each) for name, each in scores.items()},
            "latency_ms": {"median": median, "p95": p95},
            "failed": [run.query.id for run in self.runs if run.failure],
            "warnings": dict(Counter(warning for run in self.runs for warning in run.warnings)),
        }
        return summary | ({"differences": _differences(scores, baseline.scores())} if baseline else {})


def run_each(label: str, queries: Sequence[Query], attempt: Callable[[Query], Each]) -> list[Each]:
    runs: list[Each] = []
    with progress_bar(label, len(queries), " queries") as bar:
        for query in queries:
            runs.append(attempt(query))
            if runs[0].failure:  # the set-up is probably wrong, and the rest would fail too
                raise LastroError(runs[0].failure)
            bar.update()
    return runs


def _differences(scores: Scores, baseline: Scores) -> dict[str, Any]:
    gaps = {}
    for name, each in scores.items():
        # Trust rises by declining more, and pairing only the questions that both answered would hide that.
        if name == TRUST and baseline[name]:
            gaps[name] = _rounded(difference_of_means(each, baseline[name]))
        elif each.keys() & baseline[name].keys():
            gaps[name] = _rounded(difference(each, baseline[name]))
    return {name: {"mean": mean, "interval": interval} for name, (mean, *interval) in gaps.items()}


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value, 5) for value in values]


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(scores: Iterable[float]) -> Estimate:
    """The mean of one score for each question, with its interval."""
    values, random = np.fromiter(scores, float), np.random.default_rng(0)
    if not values.size:
        raise ValueError("There are no scores to estimate from.")
    means = [random.choice(values, values.size).mean() for _ in range(RESAMPLES)]
    return Estimate(float(values.mean()), *np.percentile(means, [2.5, 97.5]).tolist())


def difference(scores: Mapping[str, float], baseline: Mapping[str, float]) -> Estimate:
    """How far `scores` are above `baseline`, paired on the questions that both have."""
    return estimate(scores[name] - baseline[name] for name in scores if name in baseline)


def difference_of_means(scores: Mapping[str, float], baseline: Mapping[str, float]) -> Estimate:
    """Like `difference`, where the two means are over different questions. Each resample gives both."""
    names, random = list({**scores, **baseline}), np.random.default_rng(0)
    table = np.array([[each.get(name, np.nan) for each in (scores, baseline)] for name in names], float)
    samples = (random.choice(table, len(table)) for _ in range(RESAMPLES))
    gaps = [_gap(sample) for sample in samples if not np.isnan(sample).all(axis=0).any()]
    return Estimate(_gap(table), *np.percentile(gaps, [2.5, 97.5]).tolist())


def _gap(table: np.ndarray) -> float:
    return float(np.subtract(*np.nanmean(table, axis=0)))
