"""What a write to the index tells its caller."""

from dataclasses import dataclass, field


@dataclass
class Report:
    """What an ingestion did. The first four count documents."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    dropped: int = 0
    embedded: int = 0  # texts sent to an embedder
    generated: int = 0  # summaries, and chunks' sets of questions, that the chat model wrote
    skipped: dict[str, str] = field(default_factory=dict)  # each path's reason
    unreadable: list[str] = field(default_factory=list)  # the skipped paths that should have been read
    warnings: list[str] = field(default_factory=list)
