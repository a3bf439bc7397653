"""Compare words across languages, with the multilingual encoder."""

import threading
from collections.abc import Sequence

import numpy as np

from ...core import ModelError, Settings
from ...core.trace import told, warn
from ...models.encoders.defaults import MULTILINGUAL_EMBEDDER
from ...models.encoders.embeddings import LocalEmbeddings

_REMEMBERED = 20_000
_vectors: dict[str, np.ndarray] = {}
_lock = threading.Lock()


def similarities(texts: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """A row of cosines for each of `texts`. They are all 0 if the encoder cannot be loaded."""
    if texts and others:
        try:
            vectors = _encode([*texts, *others], settings)
            return vectors[: len(texts)] @ vectors[len(texts) :].T
        except ModelError as error:
            if not settings.fallbacks:
                raise
            warn(f"The question was matched to the schema by its spelling alone. {told(error)}")
    return np.zeros((len(texts), len(others)))


def word_similarities(words: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """The encoder reads a word alone poorly, so each is also compared as a noun in a short phrase."""
    own, other = ([f"list of {word.removesuffix('s')}s" for word in side] for side in (words, others))
    return np.maximum(similarities(words, others, settings), similarities(own, other, settings))


def _encode(texts: list[str], settings: Settings) -> np.ndarray:
    with _lock:
        if len(_vectors) > _REMEMBERED:
            _vectors.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in _vectors]:
            found = LocalEmbeddings(MULTILINGUAL_EMBEDDER, settings).embed_documents(new)
            _vectors.update(zip(new, np.array(found, np.float32), strict=True))
        return np.array([_vectors[text] for text in texts])
