"""Who is asking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Caller:
    name: str  # runs and threads belong to it: `cli`, `mcp`, `web`, or `key:` and the key's name
    groups: Sequence[str] = ()

    def may_read(self, row: Any) -> bool:
        """A key that has lost a group also loses what it was told as one of that group."""
        return row.owner == self.name and set(row.groups) <= set(self.groups)
