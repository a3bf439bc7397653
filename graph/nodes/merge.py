"""Fuse the searches' rankings into one."""

from ...core.trace import note
from ...retrievers.fusion import fuse_evidence
from ..parts import Parts
from ..state import State, Update


def merge(state: State, parts: Parts) -> Update:
    both = zip(state["rankings"], state["requests"], strict=True)
    pairs = [(found, request) for found, request in both if found and request["source"] == "docs"]
    rankings, weights = [found or [] for found, _ in pairs], [request["weight"] for _, request in pairs]
    evidence = fuse_evidence(rankings, weights, parts.settings)
    note(rankings=len(rankings), passages=len(evidence))
    return {"evidence": evidence}
