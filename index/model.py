"""What the index holds and reports, as Python values."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from ..core.language.detection import Language

# What the catalog holds, as Python values.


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
class Chunk:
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
    chunks: list[Chunk]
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


# What a write to the index tells its caller.


@dataclass(frozen=True, order=True)
class Change:
    kind: Literal["added", "changed", "dropped"]
    path: str  # its file or its `source`; empty if it has neither
    doc_id: str
    reason: str


@dataclass
class Report:
    """What an ingestion did, or would do. The first four count documents."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    dropped: int = 0
    embedded: int = 0  # texts sent to an embedder
    generated: int = 0  # summaries, and chunks' sets of questions, that the chat model wrote
    extracted: int = 0  # documents that the chat model read for their fields
    restricted: int = 0  # documents with `access`, in the whole index
    groups: dict[str, int] = field(default_factory=dict)  # how many of those each group may read
    changes: list[Change] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each path's reason
    unreadable: list[str] = field(default_factory=list)  # the skipped paths that should have been read
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False
