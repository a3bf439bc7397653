"""How alike short texts are, by a default embedder, whose scale is known whatever embeds the index."""

from collections.abc import Sequence

import numpy as np

from ...core import Settings
from .defaults import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from .embeddings import unit
from .network import load_network

REMEMBERED = 30_000  # words, which come up again and again
LONGEST_WORD = 30

_words: dict[tuple[str, str], np.ndarray] = {}


def likeness(
    ours: Sequence[str], theirs: Sequence[str], multilingual: bool, settings: Settings
) -> np.ndarray:
    """The cosines, with a row for each of `ours`."""
    if not (ours and theirs):
        return np.zeros((len(ours), len(theirs)))
    model = MULTILINGUAL_EMBEDDER if multilingual else ENGLISH_EMBEDDER
    vectors = {text: _words.get((model, text)) for text in (*ours, *theirs)}
    if new := [text for text, vector in vectors.items() if vector is None]:
        made = dict(zip(new, unit(np.array(load_network("embedder", model, settings).run(new))), strict=True))
        vectors |= made
        if len(_words) > REMEMBERED:
            _words.clear()
        _words.update({(model, text): vector for text, vector in made.items() if len(text) <= LONGEST_WORD})
    return np.array([vectors[text] for text in ours]) @ np.array([vectors[text] for text in theirs]).T
