"""95% confidence intervals, by a seeded percentile bootstrap over questions."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000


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
