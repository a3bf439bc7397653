"""Pseudo-relevance feedback: take the first results as right, and move the query towards them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.language.detection import detect_language
from ...core.text.terms import content_words
from ...core.trace import note, ran
from ...index.model import Hit
from ...index.view import View
from ...models.encoders.embeddings import unit
from ..queries import Query

TRUSTED = 3
VECTOR_WEIGHT = 0.4  # Rocchio's beta, with alpha at 1
NEW_WORDS, WORD_WEIGHT = 10, 0.25


def with_feedback(view: View, query: Query, hits: Sequence[Hit]) -> Query:
    trusted = view.top(hits, TRUSTED)
    if not trusted:
        return query

    # Rocchio, on each embedder's vector.
    vectors = {}
    for embedder, vector in query.vectors().items():
        stored = view.store.catalog.chunk_vectors(embedder, [int(found["id"]) for found in trusted])
        vectors[embedder] = unit(vector + VECTOR_WEIGHT * np.mean(list(stored.values()) or [vector], axis=0))

    # For BM25, the words that are common in those results and rare elsewhere.
    counts: Counter[str] = Counter()
    for found in trusted:
        counts.update(content_words(found["passage"], detect_language(found["passage"]) or "en"))
    keywords = view.chunks
    merit = {
        word: count * keywords.rarity(keywords.frequency(word))
        for word, count in counts.items()
        if word.isalpha() and word not in query.words
    }
    best = sorted(merit, key=lambda word: -merit[word])[:NEW_WORDS]
    ran("feedback")
    note(feedback_words=best)
    words = {word: WORD_WEIGHT * merit[word] / merit[best[0]] for word in best}
    return Query(query.words | words, lambda: vectors)
