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


def difference_of_means(scores: Mapping[str, float], baseline: Mapping[str, float]) -> Estimate:
    """The same, where each mean is over its own questions. Both are taken from each resample."""
    names, random = list({**scores, **baseline}), np.random.default_rng(0)
    table = np.array([[each.get(name, np.nan) for each in (scores, baseline)] for name in names], float)
    samples = (random.choice(table, len(table)) for _ in range(RESAMPLES))
    gaps = [_gap(sample) for sample in samples if not np.isnan(sample).all(axis=0).any()]
    return Estimate(_gap(table), *np.percentile(gaps, [2.5, 97.5]).tolist())


def _gap(table: np.ndarray) -> float:
    return float(np.subtract(*np.nanmean(table, axis=0)))
