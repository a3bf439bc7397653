"""What the indexes are asked: weighted words, and a vector for each embedder."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.fallback import with_fallback
from ..core.language.detection import detect_language
from ..core.text.terms import content_words, question_words
from ..index.model import Embedder
from ..index.view import View
from ..models.encoders.embeddings import unit
from ..models.encoders.providers import document_matrices
from .search import Request

# As in query2doc (Wang et al., 2023): a passage has so many words that it would drown the question's.
QUESTION_WEIGHT = 5


@dataclass(frozen=True)
class Query:
    words: dict[str, float]
    vectors: Callable[[], dict[Embedder, np.ndarray]]  # asked for last: the encoder may still be at work


def query_of(view: View, request: Request) -> Query:
    text, passages = request["text"], request["passages"]
    uses_text = not passages or (view.settings.hyde_with_question and view.settings.hyde_mode == "mean")

    words: dict[str, float] = dict.fromkeys(question_words(text) if uses_text else (), 1.0)
    for passage in passages:
        for word, count in Counter(content_words(passage, detect_language(passage) or "en")).items():
            words[word] = words.get(word, 0) + count / (QUESTION_WEIGHT * len(passages))

    def vector(embedder: Embedder) -> np.ndarray:
        model = view.store.embedders.model_of(embedder)
        parts = (
            [unit(matrix.mean(axis=0)) for matrix in document_matrices(model, passages)] if passages else []
        )
        return unit(np.mean([*parts, view.embed(embedder, text)] if uses_text else parts, axis=0))

    def vectors() -> dict[Embedder, np.ndarray]:
        return {embedder: vector(embedder) for embedder in view.embedders}

    return Query(
        words, cache(lambda: with_fallback(vectors, dict, "Only keywords were searched.", view.settings))
    )
