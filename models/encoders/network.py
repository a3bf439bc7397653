"""What an int8 export and its original have in common, and the choice between them."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from ...core import ModelError, Settings
from ...core.trace import warn

Kind = Literal["embedder", "reranker", "colbert"]
Inputs = Sequence[str] | Sequence[tuple[str, str]] | Sequence[Encoding]

# The networks' inputs, and where an Encoding holds each.
FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


@dataclass(frozen=True)
class Card:
    """How a model wants its text."""

    token_limit: int
    query_prefix: str = ""
    document_prefix: str = ""


class Network(Protocol):
    card: Card
    tokenizer: Tokenizer | None  # pads and truncates nothing

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        """One output for each text, pair of texts or sequence of tokens."""
        ...


_loaded: dict[tuple[Kind, str, Path, bool], tuple[Network, str | None]] = {}
_loading = threading.Lock()


def load_network(kind: Kind, name: str, settings: Settings) -> Network:
    """The process's one copy of a model: int8 where that works, else the original and a warning."""
    key = (kind, name, settings.cache, settings.int8)
    if key not in _loaded:
        with _loading:
            if key not in _loaded:
                _loaded[key] = _load(*key)
    network, problem = _loaded[key]
    if problem:
        message = f"{name} cannot run as int8: {problem}"
        if not settings.fallbacks:
            raise ModelError(f"{message} Set LASTRO_INT8=false to run it through sentence-transformers.")
        warn(f"{message} It runs through sentence-transformers, which is slower.")
    return network


def _load(kind: Kind, name: str, cache: Path, int8: bool) -> tuple[Network, str | None]:
    problem = None
    if int8:
        from .int8 import ExportError, open_export

        try:
            return open_export(kind, name, cache), None
        except ExportError as error:
            problem = str(error)
    from .original import ORIGINALS  # imports torch

    return ORIGINALS[kind](name), problem
