"""Embed texts with any sentence-transformers model on this machine, and compare short ones."""

import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import pairwise
from pathlib import Path

import numpy as np
from cachetools import LRUCache
from langchain_core.embeddings import Embeddings

from ...core import ModelError, Settings
from ..chat.tokens import estimate_tokens
from .defaults import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, full_name
from .loading import load_network, run_documents
from .network import Network, workers

_MOST_EXPECTED = 32
_HANDOVER = 0.0005  # seconds; a worker that takes longer to start is busy with another question
_LONGEST_WORD = 30  # characters; a longer text is unlikely to be compared again

# The questions that `expect_query` has started on, by process, model and text.
_expected: dict[tuple[int, Network, str], Future[Sequence[np.ndarray]]] = {}
# The vectors of words that `likeness` has compared, by model and word.
_words: LRUCache[tuple[str, str], np.ndarray] = LRUCache(30_000)
_using_words = threading.Lock()
# Why a default embedder could not be loaded, by model and cache folder.
_failures: dict[tuple[str, Path], str] = {}


class LocalEmbeddings(Embeddings):
    """Unit vectors from a model on this machine, loaded at first use."""

    def __init__(self, model: str = ENGLISH_EMBEDDER, settings: Settings | None = None) -> None:
        self.model = full_name(model)
        self._settings = settings or Settings()

    def embed_query(self, text: str) -> list[float]:
        network = self._network()
        started = _expected.pop((os.getpid(), network, text), None)
        # If it is still waiting for a worker, it is quicker to embed it on this thread.
        if started is None or started.cancel():
            return unit(network.run([network.card.query_prefix + text])[0]).tolist()
        return unit(started.result()[0]).tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [unit(windows.mean(axis=0)).tolist() for windows in self.embed_windows(texts)]

    def embed_windows(self, texts: Sequence[str]) -> list[np.ndarray]:
        """A matrix for each text: one row, or several when the text is more than the model reads at once."""
        if not texts:
            return []
        network = self._network()
        windows = [_windows(text, network) for text in texts]
        inputs = [network.card.document_prefix + part for parts in windows for part in parts]
        vectors = run_documents("embedder", self.model, self._settings, inputs)
        return np.split(unit(np.array(vectors)), np.cumsum([len(parts) for parts in windows])[:-1])

    def count_tokens(self, text: str) -> int:
        """The text's own tokens, without the prefix and the special ones."""
        tokenizer = self._network().tokenizer
        return len(tokenizer.encode(text, add_special_tokens=False)) if tokenizer else estimate_tokens(text)

    def _network(self) -> Network:
        return load_network("embedder", self.model, self._settings)


def expect_query(embeddings: Embeddings, text: str) -> None:
    """Have a local model start on a question now, on another core, so that `embed_query` finds it done."""
    if isinstance(embeddings, LocalEmbeddings):
        if len(_expected) >= _MOST_EXPECTED:  # nobody fetched these: they were reworded, or needed no search
            _expected.clear()
        network = embeddings._network()
        # A worker needs Python's lock until the model starts, and this thread seldom lets go of it. So the
        # text is read here, and then the lock is handed over.
        ready, has_started = network.read(network.card.query_prefix + text), threading.Event()

        def run() -> Sequence[np.ndarray]:
            has_started.set()
            return network.run([ready])

        _expected[os.getpid(), network, text] = workers().submit(run)
        has_started.wait(_HANDOVER)


def likeness(
    ours: Sequence[str], theirs: Sequence[str], multilingual: bool, settings: Settings
) -> np.ndarray:
    """The cosines between short texts, with a row for each of `ours`.

    It uses a default embedder, whichever one embeds the index, because thresholds were fitted on its scale.
    """
    if not (ours and theirs):
        return np.zeros((len(ours), len(theirs)))
    model = MULTILINGUAL_EMBEDDER if multilingual else ENGLISH_EMBEDDER
    with _using_words:
        vectors = {text: _words.get((model, text)) for text in (*ours, *theirs)}
    if new := [text for text, vector in vectors.items() if vector is None]:
        made = dict(zip(new, unit(np.array(_default_network(model, settings).run(new))), strict=True))
        vectors |= made
        with _using_words:
            # Each is copied, or one word's row would keep its whole matrix in memory.
            _words.update({(model, text): made[text].copy() for text in made if len(text) <= _LONGEST_WORD})
    return np.array([vectors[text] for text in ours]) @ np.array([vectors[text] for text in theirs]).T


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale a vector, or each row of a matrix, to length 1."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _default_network(model: str, settings: Settings) -> Network:
    """A failure is remembered, so that an offline machine does not wait for the hub at every question."""
    if (key := (model, settings.cache)) not in _failures:
        try:
            return load_network("embedder", model, settings)
        except ModelError as error:
            _failures[key] = str(error)
    raise ModelError(_failures[key])


def _windows(text: str, network: Network) -> list[str]:
    """Cut a text into the fewest equal parts that fit the model."""
    if network.tokenizer is None:
        return [text]
    tokenizer, limit, prefix = network.tokenizer, network.card.token_limit, network.card.document_prefix
    offsets = tokenizer.encode(text, add_special_tokens=False).offsets
    parts, fewest = [text], math.ceil(len(offsets) / (limit - len(tokenizer.encode(prefix))))
    # A word that is cut in two can take more tokens than it did whole, so one more part may be needed.
    for count in (fewest, fewest + 1) if fewest > 1 else ():
        cuts = [offsets[len(offsets) * part // count][0] for part in range(1, count)]
        parts = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
        if all(len(tokenizer.encode(prefix + part)) <= limit for part in parts):
            break
    return parts
