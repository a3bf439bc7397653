"""Shorten the evidence, or drop some of it."""

from ...core.trace import note
from ..answering.compression import compressed
from ..resources import Parts
from ..state import State, Update, kept


def compress(state: State, parts: Parts) -> Update:
    if not (before := kept(state)):
        return {}
    after = compressed(state["query"], before, parts.view(state["turn"]), parts.assistant)
    sizes = [
        sum(len(found.get("compressed", found["passage"])) for found in evidence)
        for evidence in (before, after)
    ]
    note(method=parts.settings.compression, passages=[len(before), len(after)], characters=sizes)
    return {"evidence": after}
