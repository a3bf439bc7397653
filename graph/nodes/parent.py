"""Put each chunk's parent in its place."""

from ...core.trace import note, ran
from ...retrievers.techniques.parent import parents_of
from ..resources import Parts
from ..state import State, Update


def parent(state: State, parts: Parts) -> Update:
    if not state["evidence"]:
        return {}
    evidence = parents_of(parts.view(state["turn"]), state["evidence"])
    ran("parent")
    note(chunks=len(state["evidence"]), parents=len(evidence))
    return {"evidence": evidence}
