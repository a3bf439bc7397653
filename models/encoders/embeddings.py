"""Any sentence-transformers model as LangChain `Embeddings`."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import pairwise

import numpy as np
from langchain_core.embeddings import Embeddings

from ...core import Settings
from ..chat.tokens import estimate_tokens
from .defaults import ENGLISH_EMBEDDER, full_name
from .network import Network, load_network
from .workers import workers

MOST_EXPECTED = 32

# Questions that `expect_query` started on, by process, model and text.
_expected: dict[tuple[int, Network, str], Future[Sequence[np.ndarray]]] = {}


class LocalEmbeddings(Embeddings):
    """Unit vectors from a model on this machine, loaded at first use."""

    def __init__(self, model: str = ENGLISH_EMBEDDER, settings: Settings | None = None) -> None:
        self.model = full_name(model)
        self._settings = settings or Settings()

    def embed_query(self, text: str) -> list[float]:
        network = self._network()
        started = _expected.pop((os.getpid(), network, text), None)
        # One that still waits for a worker is done sooner here.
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
        vectors = network.run([network.card.document_prefix + part for parts in windows for part in parts])
        return np.split(unit(np.array(vectors)), np.cumsum([len(parts) for parts in windows])[:-1])

    def count_tokens(self, text: str) -> int:
        """Without the prefix and the special tokens."""
        tokenizer = self._network().tokenizer
        return len(tokenizer.encode(text, add_special_tokens=False)) if tokenizer else estimate_tokens(text)

    def _network(self) -> Network:
        return load_network("embedder", self.model, self._settings)


def expect_query(embeddings: Embeddings, text: str) -> None:
    """Have a local model start on a question now, on another core, so that `embed_query` finds it done."""
    if isinstance(embeddings, LocalEmbeddings):
        if len(_expected) >= MOST_EXPECTED:  # they were reworded, or needed no search
            _expected.clear()
        network = embeddings._network()
        _expected[os.getpid(), network, text] = workers().submit(
            network.run, [network.card.query_prefix + text]
        )


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale a vector, or each row of a matrix, to length 1."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def _windows(text: str, network: Network) -> list[str]:
    """Cut a text into the fewest equal parts that fit the model."""
    if network.tokenizer is None:
        return [text]
    tokenizer, limit, prefix = network.tokenizer, network.card.token_limit, network.card.document_prefix
    offsets = tokenizer.encode(text, add_special_tokens=False).offsets
    parts, fewest = [text], math.ceil(len(offsets) / (limit - len(tokenizer.encode(prefix))))
    # A word that is cut in two can take more tokens than it did whole, so the fewest may not do.
    for count in (fewest, fewest + 1) if fewest > 1 else ():
        cuts = [offsets[len(offsets) * part // count][0] for part in range(1, count)]
        parts = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
        if all(len(tokenizer.encode(prefix + part)) <= limit for part in parts):
            break
    return parts
