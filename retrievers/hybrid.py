"""Rank the index's chunks by keywords, by meaning, or by both.

Hybrid search adds the two as standardised scores. Fusing them by rank would let a weak list drag down a
strong one, and in Portuguese the list by meaning is often weak.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..core.evidence import Passage
from ..core.fallback import with_fallback
from ..core.language import DEFAULT
from ..core.language.detection import detect_language
from ..core.text.terms import content_words, question_words
from ..index.engines.late_interaction import SHORTLIST
from ..index.model import Embedder, Hit, Ranking
from ..index.view import View
from ..models.encoders.embeddings import unit
from ..models.encoders.providers import document_matrices
from . import weights
from .fusion import SAMPLE, Standard, reciprocal_rank_fusion

POOL = 300  # chunks fetched from each index
LEAST_POOL = 50  # enough nearest vectors, where a filter on a large index makes more of them costly
TIE_BREAK = 1e-3
# An imagined passage has so many words that they would drown the question's, so each of the question's
# counts this many times, as in query2doc (Wang et al., 2023).
QUESTION_WEIGHT = 5


@dataclass(frozen=True)
class IndexQuery:
    text: str
    words: dict[str, float]  # each with its weight
    # A function, so that the keywords can be searched while the encoder is still at work.
    vectors: Callable[[], dict[Embedder, np.ndarray]]


def index_query(view: View, text: str, imagined: Sequence[str] = ()) -> IndexQuery:
    """What the indexes are asked for a text, and for the passages that HyDE imagined would answer it."""
    uses_text = not imagined or (view.settings.hyde_with_question and view.settings.hyde_mode == "mean")

    words: dict[str, float] = dict.fromkeys(question_words(text) if uses_text else (), 1.0)
    for passage in imagined:
        for word, count in counted_words(passage).items():
            words[word] = words.get(word, 0) + count / (QUESTION_WEIGHT * len(imagined))

    def vector(embedder: Embedder) -> np.ndarray:
        if not imagined:
            return view.embed(embedder, text)
        matrices = document_matrices(view.store.embedders.model_of(embedder), imagined)
        parts = [unit(matrix.mean(axis=0)) for matrix in matrices]
        return unit(np.mean([*parts, view.embed(embedder, text)] if uses_text else parts, axis=0))

    def vectors() -> dict[Embedder, np.ndarray]:
        return {embedder: vector(embedder) for embedder in view.embedders}

    return IndexQuery(
        text,
        words,
        cache(lambda: with_fallback(vectors, dict, "Only keywords were searched.", view.settings)),
    )


def counted_words(passage: str) -> Counter[str]:
    return Counter(content_words(passage, detect_language(passage) or DEFAULT))


def best_passages(view: View, text: str, count: int) -> list[Passage]:
    """A plain hybrid search, with no technique."""
    return view.top(hybrid_hits(view, index_query(view, text), count), count)


def hybrid_hits(view: View, query: IndexQuery, depth: int) -> Sequence[Hit]:
    """Best first, and at least `depth` if there are so many."""
    return _with_the_other_indexes(view, query, depth, _late_hits(view, query, depth))


def colbert_hits(view: View, query: IndexQuery, depth: int) -> Sequence[Hit]:
    """The ColBERT index's own ranking, on the hybrid's scale. Without that index, the hybrid ranking."""
    if late := _late_hits(view, query, depth):
        return replace(late, scores=weights.COLBERT * late.scores)
    return _with_the_other_indexes(view, query, depth, late)


def _with_the_other_indexes(view: View, query: IndexQuery, depth: int, late: Ranking) -> Ranking:
    parents = view.parents.search(query.words, view.limit, SAMPLE)
    chunks, dense = keyword_hits(view, query, depth), dense_hits(view, query, depth)
    waiting = view.lacking_vectors([parents, chunks]).difference(dense.parents.tolist())
    return _combine(parents, chunks, dense, late, _stand_ins(view, chunks, dense), waiting)


def _late_hits(view: View, query: IndexQuery, depth: int) -> Ranking:
    if not (encoder := view.colbert):
        return Ranking.of([])

    def search() -> list[Hit]:
        [question] = view.store.embedders.late_model_of(encoder).embed_questions([query.text])
        return view.best_matches(encoder, question, max(SHORTLIST, depth))

    return Ranking.of(with_fallback(search, list, "The ColBERT index was not searched.", view.settings))


def keyword_hits(view: View, query: IndexQuery, depth: int) -> Ranking:
    return view.chunks.search(query.words, view.limit, max(POOL, depth))


def dense_hits(view: View, query: IndexQuery, depth: int) -> Ranking:
    """With several embedders, their lists are fused by RRF, since their distances are not on one scale."""
    counts = max(POOL, depth), max(LEAST_POOL, depth)
    lists = [view.nearest(embedder, vector, *counts) for embedder, vector in query.vectors().items()]
    if len(lists) == 1:
        return Ranking.of(lists[0])
    rankings, k = [[(hit.chunk, hit.parent) for hit in hits] for hits in lists], view.settings.rrf_k
    fused = reciprocal_rank_fusion(rankings, k=k)
    # The scores are scaled so that a chunk that is first in every list gets 1.
    return Ranking.of([Hit(*key, score * (k + 1) / len(lists)) for key, score in fused])


def best_of_each_parent(hits: Sequence[Hit]) -> Ranking:
    ranking = Ranking.of(hits)
    return ranking.only(_better_siblings(ranking.parents) == 0)


def _better_siblings(parents: np.ndarray) -> np.ndarray:
    """For each place in a ranking, how many chunks of the same section come before it."""
    order, counts = parents.argsort(kind="stable"), np.empty_like(parents)
    together = parents[order]
    counts[order] = np.arange(len(parents)) - together.searchsorted(together)
    return counts


def _stand_ins(view: View, chunks: Ranking, dense: Ranking) -> dict[Hit, float]:
    """For each keyword hit that has no vector, the best score of a vector in its document.

    Such a chunk holds rows like those of its table that were embedded, so its vector would be like theirs.
    """
    if not dense or not (lacking := view.chunks.without_vectors(chunks)):
        return {}
    documents = view.parents.documents_of([*chunks, *dense])
    best = {documents[hit.parent]: hit.score for hit in dense[::-1] if hit.parent in documents}
    return {
        hit: best[documents[hit.parent]]
        for hit in chunks
        if hit.chunk in lacking and documents.get(hit.parent) in best
    }


def _combine(
    parents: Ranking,
    chunks: Ranking,
    dense: Ranking,
    late: Ranking,
    stand_ins: Mapping[Hit, float],
    waiting: Collection[int],
) -> Ranking:
    # A chunk gains for its own words and for its meaning.
    chunk_scale, dense_scale = _keyword_scale(chunks), _cosine_scale(dense)
    gains = [_gains(chunks, chunk_scale, weights.CHUNK_WORDS), _gains(dense, dense_scale, weights.MEANING)]
    if late:
        gains.append(_gains(late, _cosine_scale(late), weights.LATE))
    if stand_ins:
        # Only the best match of the words gets all of its stand-in's score. Otherwise a word of the header
        # would lift every row of the table to the top.
        hits, best = Ranking.of(list(stand_ins)), max(1.0, chunk_scale(chunks.scores[:1])[0])
        shares = chunk_scale(hits.scores) / best
        gains.append(replace(hits, scores=weights.MEANING * shares * dense_scale(list(stand_ins.values()))))
    # A section may match as a whole though none of its chunks does. Its first chunk then stands for it.
    unreached = parents.only(~np.isin(parents.parents, _joined(gains).parents))
    every = _joined([*gains, replace(unreached, scores=np.zeros(len(unreached)))])

    # Those gains are added to what it scores for its section's words.
    by_parent = weights.SECTION_WORDS * _keyword_scale(parents)(parents.scores)
    from_parent = dict(zip(parents.parents.tolist(), by_parent.tolist(), strict=True))
    _, firsts, places = np.unique(every.chunks, return_index=True, return_inverse=True)
    found = every.only(firsts)
    scores = np.array([from_parent.get(parent, 0.0) for parent in found.parents.tolist()])
    np.add.at(scores, places, every.scores)

    if waiting:  # in the sections that lack their vectors, the words stand in for the meaning too
        lift = (weights.MEANING + weights.LATE * bool(late)) / (weights.SECTION_WORDS + weights.CHUNK_WORDS)
        scores[np.isin(found.parents, list(waiting))] *= 1 + lift

    ranked = replace(found, scores=scores).only(np.lexsort((firsts, -scores)))
    discounted = ranked.scores * weights.SIBLING_DISCOUNT ** _better_siblings(ranked.parents)
    return replace(ranked, scores=discounted).only(np.argsort(-discounted, kind="stable"))


def _gains(hits: Ranking, scale: Standard, weight: float) -> Ranking:
    # Equal scores share a rank, and the fresher one then wins.
    ranks = 1 + np.searchsorted(-hits.scores, -hits.scores)
    return replace(hits, scores=weight * scale(hits.scores) + TIE_BREAK / ranks)


def _joined(rankings: Sequence[Ranking]) -> Ranking:
    columns = zip(*((each.chunks, each.parents, each.scores) for each in rankings), strict=True)
    return Ranking(*map(np.concatenate, columns))


def _cosine_scale(hits: Ranking) -> Standard:
    return Standard.of(best_of_each_parent(hits).scores.tolist(), least_spread=0.005)


def _keyword_scale(hits: Ranking) -> Standard:
    """The chunks that BM25 did not return count as zeros. Without them, a lone match would be the floor."""
    return Standard.of(best_of_each_parent(hits).scores.tolist() + [0.0] * SAMPLE, least_spread=0.1)
