"""Keyword and dense search as one ranking.

They are added as standardised scores. Fusing them by rank lets a weak list drag down a strong one, and in
Portuguese the dense list is often weak.
"""

from collections.abc import Sequence
from operator import attrgetter, itemgetter

import numpy as np

from ..index.model import Hit
from ..index.view import View
from .fusion import SAMPLE, Standard, reciprocal_rank_fusion
from .queries import Query

POOL = 300  # chunks fetched from each index
LEAST_POOL = 50  # of the nearest, where a filter on a large index makes more of them costly
PARENT_WEIGHT, CHUNK_WEIGHT, DENSE_WEIGHT = 0.5, 0.5, 0.8
SIBLING_DISCOUNT = 0.8  # for each better chunk of the same parent, so that one section does not fill the top
TIE_BREAK = 1e-3


def hybrid_hits(view: View, query: Query, depth: int) -> list[Hit]:
    """Best first, and at least `depth` if there are so many."""
    parents = view.parents.search(query.words, view.limit, SAMPLE)
    chunks = view.chunks.search(query.words, view.limit, max(POOL, depth))
    return _combine(parents, chunks, dense_hits(view, query, depth))


def dense_hits(view: View, query: Query, depth: int) -> list[Hit]:
    """Several embedders' lists are fused by RRF, since their distances are not on one scale."""
    counts = max(POOL, depth), max(LEAST_POOL, depth)
    lists = [view.nearest(embedder, vector, *counts) for embedder, vector in query.vectors().items()]
    if len(lists) == 1:
        return lists[0]
    rankings, k = [[(hit.chunk, hit.parent) for hit in hits] for hits in lists], view.settings.rrf_k
    # Scaled so that first in every list is 1.
    return [Hit(*key, score * (k + 1) / len(lists)) for key, score in reciprocal_rank_fusion(rankings, k=k)]


def best_of_each_parent(hits: Sequence[Hit]) -> list[Hit]:
    best: dict[int, Hit] = {}
    for hit in hits:
        best.setdefault(hit.parent, hit)
    return list(best.values())


def _combine(parents: Sequence[Hit], chunks: Sequence[Hit], dense: Sequence[Hit]) -> list[Hit]:
    # A chunk scores for its parent's words, for its own words, and for its meaning.
    by_parent = PARENT_WEIGHT * _keyword_scale(parents)([hit.score for hit in parents])
    from_parent = dict(zip((hit.parent for hit in parents), by_parent.tolist(), strict=True))
    dense_scale = Standard.of([hit.score for hit in best_of_each_parent(dense)], least_spread=0.005)
    scores: dict[tuple[int, int], float] = {}
    for hits, scale, weight in (
        (chunks, _keyword_scale(chunks), CHUNK_WEIGHT),
        (dense, dense_scale, DENSE_WEIGHT),
    ):
        own = np.array([hit.score for hit in hits])
        ranks = 1 + np.searchsorted(-own, -own)  # a true tie stays one, for `freshness_ts` to break
        gains = weight * scale(own) + TIE_BREAK / ranks
        for (chunk, parent, _), gain in zip(hits, gains.tolist(), strict=True):
            scores[chunk, parent] = scores.get((chunk, parent), from_parent.get(parent, 0.0)) + gain

    # A parent whose matches are spread too thin for any one chunk stands by its first.
    reached = {parent for _, parent in scores}
    scores |= {
        (hit.chunk, hit.parent): from_parent[hit.parent] for hit in parents if hit.parent not in reached
    }

    discounts, combined = {}, []
    for (chunk, parent), score in sorted(scores.items(), key=itemgetter(1), reverse=True):
        discount = discounts.get(parent, 1.0)
        combined.append(Hit(chunk, parent, score * discount))
        discounts[parent] = discount * SIBLING_DISCOUNT
    return sorted(combined, key=attrgetter("score"), reverse=True)


def _keyword_scale(hits: Sequence[Hit]) -> Standard:
    """What BM25 did not return scored 0, so a lone match stands out and is not taken for the floor."""
    return Standard.of([hit.score for hit in best_of_each_parent(hits)] + [0.0] * SAMPLE, least_spread=0.1)
