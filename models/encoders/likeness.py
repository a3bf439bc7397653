"""How alike short texts are, by a default embedder, whose scale is known whatever embeds the index."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core import ModelError, Settings
from .defaults import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER
from .embeddings import unit
from .network import Network, load_network

REMEMBERED = 30_000  # words, which come up again and again
LONGEST_WORD = 30

_words: dict[tuple[str, str], np.ndarray] = {}
_failures: dict[tuple[str, Path], str] = {}


def likeness(
    ours: Sequence[str], theirs: Sequence[str], multilingual: bool, settings: Settings
) -> np.ndarray:
    """The cosines, with a row for each of `ours`."""
    if not (ours and theirs):
        return np.zeros((len(ours), len(theirs)))
    model = MULTILINGUAL_EMBEDDER if multilingual else ENGLISH_EMBEDDER
    vectors = {text: _words.get((model, text)) for text in (*ours, *theirs)}
    if new := [text for text, vector in vectors.items() if vector is None]:
        made = dict(zip(new, unit(np.array(_network(model, settings).run(new))), strict=True))
        vectors |= made
        if len(_words) > REMEMBERED:
            _words.clear()
        _words.update({(model, text): vector for text, vector in made.items() if len(text) <= LONGEST_WORD})
    return np.array([vectors[text] for text in ours]) @ np.array([vectors[text] for text in theirs]).T


def _network(model: str, settings: Settings) -> Network:
    """A machine with its own encoders and no network must not wait for the hub at every question."""
    if (key := (model, settings.cache)) not in _failures:
        try:
            return load_network("embedder", model, settings)
        except ModelError as error:
            _failures[key] = str(error)
    raise ModelError(_failures[key])
