"""What a saved query or a look-up makes of a question."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Statement:
    """A query that is ready for `Database.run`."""

    query: str
    parameters: dict[str, Any]
    description: str  # what its rows are, so that a reader can tell whether the question was understood
    is_saved: bool = False
    is_count: bool = False  # of a whole table
