"""Who is asking."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...core.language import message
from ...index.provenance import Reach, read_output, within


@dataclass(frozen=True)
class Caller:
    name: str  # runs and threads belong to it: `cli`, `mcp`, `web`, or `key:` and the key's name
    groups: Sequence[str] = ()

    def may_read(self, row: Any) -> bool:
        """A key that has lost a group also loses what it was told as one of that group."""
        return row.owner == self.name and set(row.groups) <= set(self.groups)


# A stored output, as a caller gets it back.


def shown(stored: dict[str, Any], reach: Reach | None) -> dict[str, Any]:
    """With no `reach`, it is for whoever owns the home, who can read all that is in it."""
    output = within(reach, read_output(stored)) if reach else read_output(stored)
    if output["basis"] is None:
        analysis = output["execution"]["analysis"]
        output["answer"] = message("withheld", analysis["language"] if analysis else "en")
    return {key: value for key, value in output.items() if key not in ("basis", "read")}
