"""Keyword and dense search as one ranking.

They are added as standardised scores. Fusing them by rank lets a weak list drag down a strong one, and in
Portuguese the dense list is often weak.
"""

from collections import Counter
from collections.abc import Sequence

from ..index.records import Hit
from ..index.view import View
from .fusion import SAMPLE, Standard, reciprocal_rank_fusion
from .queries import Query

POOL = 300  # chunks fetched from each index
PARENT_WEIGHT, CHUNK_WEIGHT, DENSE_WEIGHT = 0.5, 0.5, 0.8
SIBLING_DISCOUNT = 0.8  # for each better chunk of the same parent, so that one section does not fill the top
TIE_BREAK = 1e-3


def hybrid_hits(view: View, query: Query, pool: int) -> list[Hit]:
    parents = view.parents.search(query.words, view.limit, SAMPLE)
    chunks = view.chunks.search(query.words, view.limit, pool)
    return _combine(parents, chunks, dense_hits(view, query, pool))


def dense_hits(view: View, query: Query, pool: int) -> list[Hit]:
    """Several embedders' lists are fused by RRF, since their distances are not on one scale."""
    lists = [view.nearest(embedder, vector, pool) for embedder, vector in query.vectors.items()]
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
    parent_scale, chunk_scale = _keyword_scale(parents), _keyword_scale(chunks)
    dense_scale = Standard.of([hit.score for hit in best_of_each_parent(dense)], least_spread=0.005)
    from_parent = {hit.parent: PARENT_WEIGHT * parent_scale(hit.score) for hit in parents}
    scores: dict[tuple[int, int], float] = {}
    for hits, scale, weight in ((chunks, chunk_scale, CHUNK_WEIGHT), (dense, dense_scale, DENSE_WEIGHT)):
        ranks: dict[float, int] = {}  # a true tie stays one, for `freshness_ts` to break
        for place, (chunk, parent, score) in enumerate(hits, start=1):
            rank = ranks.setdefault(score, place)
            so_far = scores.get((chunk, parent), from_parent.get(parent, 0.0))
            scores[chunk, parent] = so_far + weight * scale(score) + TIE_BREAK / rank

    # A parent whose matches are spread too thin for any one chunk stands by its first.
    reached = {parent for _, parent in scores}
    scores |= {
        (hit.chunk, hit.parent): from_parent[hit.parent] for hit in parents if hit.parent not in reached
    }

    better: Counter[int] = Counter()
    combined = []
    for (chunk, parent), score in sorted(scores.items(), key=lambda item: -item[1]):
        combined.append(Hit(chunk, parent, score * SIBLING_DISCOUNT ** better[parent]))
        better[parent] += 1
    return sorted(combined, key=lambda hit: -hit.score)


def _keyword_scale(hits: Sequence[Hit]) -> Standard:
    """What BM25 did not return scored 0, so a lone match stands out and is not taken for the floor."""
    return Standard.of([hit.score for hit in best_of_each_parent(hits)] + [0.0] * SAMPLE, least_spread=0.1)
