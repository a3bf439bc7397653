"""A stored output, as a caller gets it back."""

from typing import Any

from ...graph.phrases import phrase
from ...index.provenance import Reach, read_output, within


def shown(stored: dict[str, Any], reach: Reach | None) -> dict[str, Any]:
    """With no `reach`, it is for whoever owns the home, who can read all that is in it."""
    output = within(reach, read_output(stored)) if reach else read_output(stored)
    if output["basis"] is None:
        analysis = output["execution"]["analysis"]
        output["answer"] = phrase("withheld", analysis["language"] if analysis else "en")
    return {key: value for key, value in output.items() if key not in ("basis", "read")}
