"""Ways to make one ranking out of several."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from ..core import InputError, Settings
from ..core.evidence import Passage, scored

Key = TypeVar("Key", bound=Hashable)

SAMPLE = 100  # how many of a list's top scores set its scale


def reciprocal_rank_fusion(
    rankings: Sequence[Iterable[Key]], weights: Sequence[float] | None = None, k: float = 60
) -> list[tuple[Key, float]]:
    """Each id with the sum of weight / (k + rank), best first. An id counts once in each list.

    Ties keep the order in which the ids first appear.
    """
    weights = [1.0] * len(rankings) if weights is None else weights
    if len(weights) != len(rankings) or k < 0 or any(weight < 0 for weight in weights):
        raise InputError("Fusion needs one weight for each ranking, and neither they nor k may be negative.")
    scores: dict[Key, float] = defaultdict(float)
    for ranking, weight in zip(rankings, weights, strict=True):
        for rank, key in enumerate(dict.fromkeys(ranking), start=1):
            scores[key] += weight / (k + rank)
    return sorted(scores.items(), key=lambda item: -item[1])


def fuse_evidence(rankings: Sequence[Sequence[Passage]], settings: Settings) -> list[Passage]:
    """Fuse lists of passages by RRF. A lone list keeps its own scores."""
    if len(rankings) == 1:
        return list(rankings[0])
    # A passage in several lists keeps the query that ranked it highest, or on a tie the later one.
    ranked = sorted(
        (pair for ranking in reversed(rankings) for pair in enumerate(ranking)), key=itemgetter(0)
    )
    by_id = {found["id"]: found for _, found in reversed(ranked)}

    # Only the top of each list is fused, and the rest follows it. So a deeper search has the same top.
    tops = [[found["id"] for found in ranking[: settings.candidates]] for ranking in rankings]
    fused = dict(reciprocal_rank_fusion(tops, k=settings.rrf_k))
    # Raw RRF scores, about 0.016, would vanish beside a cross-encoder's logit.
    standard = Standard.of(list(fused.values()), least_spread=1e-9)
    order = dict.fromkeys([*fused, *(found["id"] for _, found in ranked)])
    scores = standard([fused.get(key, 0) for key in order]).tolist()
    return [scored(by_id[key], score) for key, score in zip(order, scores, strict=True)]


def scored_by_rank(ranking: Sequence[Passage], settings: Settings) -> list[Passage]:
    """Give scores on the shared scale to a list that has only an order."""
    return fuse_evidence([ranking, []], settings)


def with_opinions(evidence: Sequence[Passage], opinions: Sequence[float]) -> list[Passage]:
    """Add a reranker's opinion of each passage at the top. The rest stay below, and gain nothing."""
    every = zip(evidence, chain(opinions, repeat(min(*opinions, 0))), strict=False)
    return sorted(
        (scored(found, found["score"] + opinion) for found, opinion in every),
        key=lambda found: -found["score"],
    )


class Standard(NamedTuple):
    """The scale that all lists share: standard deviations above the lowest of a list's top scores."""

    floor: float
    spread: float

    @classmethod
    def of(cls, scores: Sequence[float], least_spread: float) -> "Standard":
        top = np.array(scores[:SAMPLE] or [0.0])
        return cls(float(top.min()), max(float(top.std()), least_spread))

    def __call__(self, scores: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.maximum(0.0, (np.asarray(scores) - self.floor) / self.spread)


def unit_score(score: float) -> float:
    """A standardised score as users see it: from 0 to 1, in the same order. It is not a probability."""
    return round(0.5 + 0.5 * math.tanh((score - 4) / 15), 6)


def on_unit_scale(evidence: Sequence[Passage]) -> list[Passage]:
    return [scored(found, unit_score(found["score"])) for found in evidence]
