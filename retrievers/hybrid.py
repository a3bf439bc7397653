"""Keyword and dense search as one ranking.

They are added as standardised scores. Fusing them by rank lets a weak list drag down a strong one, and in
Portuguese the dense list is often weak.
"""

from collections import Counter
from collections.abc import Sequence

from ..core.evidence import Evidence
from ..core.fallback import with_fallback
from ..core.terms import question_words
from ..index.filters import EVERYTHING
from ..index.records import Hit
from ..index.view import View
from .base import IndexRetriever
from .fusion import SAMPLE, Standard, on_unit_scale

POOL = 300  # chunks fetched from each index
PARENT_WEIGHT, CHUNK_WEIGHT, DENSE_WEIGHT = 0.5, 0.5, 0.8
SIBLING_DISCOUNT = 0.8  # for each better chunk of the same parent, so that one section does not fill the top
TIE_BREAK = 1e-3


class HybridRetriever(IndexRetriever):
    """Chunks by BM25 and by vectors together, scored from 0 to 1."""

    def _search(self, view: View, question: str) -> list[Evidence]:
        return on_unit_scale(view.evidence(hybrid_hits(view, question, self.k)))


def hybrid_hits(view: View, text: str, count: int) -> list[Hit]:
    words, where, pool = dict.fromkeys(question_words(text), 1.0), view.limit(), max(POOL, count)
    embedder = view.embedders[0]
    dense = with_fallback(
        lambda: view.nearest(embedder, view.embed(embedder, text), EVERYTHING, pool),
        list,
        "Only keywords were searched.",
        view.store.settings,
    )
    parents = view.parents.search(words, where, SAMPLE)
    chunks = view.chunks.search(words, where, pool)
    return _combine(parents, chunks, dense)[:count]


def _combine(parents: Sequence[Hit], chunks: Sequence[Hit], dense: Sequence[Hit]) -> list[Hit]:
    # A chunk scores for its parent's words, for its own words, and for its meaning.
    parent_scale, chunk_scale = _keyword_scale(parents), _keyword_scale(chunks)
    dense_scale = Standard.of(_best_of_each_parent(dense), least_spread=0.005)
    from_parent = {hit.parent: PARENT_WEIGHT * parent_scale(hit.score) for hit in parents}
    scores: dict[tuple[int, int], float] = {}
    for hits, scale, weight in ((chunks, chunk_scale, CHUNK_WEIGHT), (dense, dense_scale, DENSE_WEIGHT)):
        for rank, (chunk, parent, score) in enumerate(hits, start=1):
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
    return Standard.of(_best_of_each_parent(hits) + [0.0] * SAMPLE, least_spread=0.1)


def _best_of_each_parent(hits: Sequence[Hit]) -> list[float]:
    best: dict[int, float] = {}
    for hit in hits:
        best.setdefault(hit.parent, hit.score)
    return list(best.values())
