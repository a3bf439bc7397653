"""What an int8 export and its original model have in common, and the threads that run them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Literal, Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

from ...core import ModelError
from .unigram import Unigram

Kind = Literal["embedder", "reranker", "colbert"]
Feed = dict[str, np.ndarray]  # a text, as the arrays that an export takes
Inputs = Sequence[str | Feed] | Sequence[tuple[str, str]] | Sequence[Encoding]


class ExportError(Exception):
    """The model is there, but has no usable export."""


@dataclass(frozen=True)
class Card:
    """How many tokens a model reads, and what it expects before a question and before a document."""

    token_limit: int
    query_prefix: str = ""
    document_prefix: str = ""


class Tokenizing(Protocol):
    """How a model reads a text."""

    @property
    def card(self) -> Card: ...

    @property
    def tokenizer(self) -> Tokenizer | Unigram | None:
        """It neither pads nor truncates."""


class Network(Tokenizing, Protocol):
    """A loaded model."""

    def read(self, text: str) -> str | Feed:
        """A text as `run` takes it with the least work left for Python."""
        ...

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        """One output for each text, pair of texts or sequence of tokens."""
        ...


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]


def unavailable(name: str, error: Exception) -> ModelError:
    return ModelError(
        f"Cannot load the model {name}: {first_line(error)} Check its name, and that huggingface.co can be "
        "reached the first time that it is used; or give the path of a folder that holds it."
    )


def workers() -> ThreadPoolExecutor:
    """The threads that run the encoders: one for each core, however many questions are under way."""
    return _workers_of(os.getpid())  # a forked process inherits the pool, but none of its threads


@cache
def _workers_of(_process: int) -> ThreadPoolExecutor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores, thread_name_prefix="lastro-encoder")
