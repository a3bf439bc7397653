"""What the catalog holds, as Python values."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.language import Language

VALIDITY_FIELDS = frozenset({"version", "valid_from", "valid_to", "is_active"})


@dataclass(frozen=True)
class Record:
    """A document."""

    location: str
    key: str
    digest: str
    doc_id: str
    named: bool
    foreign: bool
    metadata: dict[str, Any]
    text: str


@dataclass
class Piece:
    """A chunk, with the digests of the embedded texts that lead to it."""

    text: str
    digests: list[str] = field(default_factory=list)
    generated: list[str | None] = field(default_factory=list)  # to store: rows of the table `additions`
    questions: list[str] = field(default_factory=list)  # as loaded: what the chat model says that it answers
    id: int = 0


@dataclass
class Section:
    """A parent, with its chunks and the document's fields."""

    doc_id: str
    metadata: dict[str, Any]
    headings: Sequence[str]
    language: Language
    text: str
    pieces: list[Piece]
    place: dict[str, Any] = field(default_factory=dict)  # its page, slide or sheet; `metadata` has it too
    document: int = 0
    id: int = 0


@dataclass(frozen=True)
class Embedder:
    """An embedding version."""

    id: int
    name: str
    probe: np.ndarray = field(compare=False, repr=False)
    extra: bool = field(default=False, compare=False)  # not its layout's first


class Hit(NamedTuple):
    """A chunk that a derived index found."""

    chunk: int
    parent: int
    score: float


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()
