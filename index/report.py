"""What a write to the index tells its caller."""

from dataclasses import dataclass, field
from typing import Literal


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
