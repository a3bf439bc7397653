"""What an int8 export and its original model have in common, and the threads that run them."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Literal, Protocol

import numpy as np
from tokenizers import Encoding, Tokenizer

Kind = Literal["embedder", "reranker", "colbert"]
Inputs = Sequence[str] | Sequence[tuple[str, str]] | Sequence[Encoding]

# The name of each input of a network, and the attribute of an Encoding that holds it.
FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


@dataclass(frozen=True)
class Card:
    """How many tokens a model reads, and what it expects before a question and before a document."""

    token_limit: int
    query_prefix: str = ""
    document_prefix: str = ""


class Network(Protocol):
    """A loaded model."""

    card: Card
    tokenizer: Tokenizer | None  # it neither pads nor truncates

    def run(self, inputs: Inputs) -> Sequence[np.ndarray]:
        """One output for each text, pair of texts or sequence of tokens."""
        ...


def workers() -> ThreadPoolExecutor:
    """The threads that run the encoders: one for each core, however many questions are under way."""
    return _workers_of(os.getpid())  # a forked process inherits the pool, but none of its threads


@cache
def _workers_of(_process: int) -> ThreadPoolExecutor:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return ThreadPoolExecutor(cores, thread_name_prefix="lastro-encoder")
