"""Fuse the requests' rankings into one."""

from ...core.trace import note
from ...retrievers.fusion import fuse_evidence
from ..parts import Parts
from ..state import State, Update


def merge(state: State, parts: Parts) -> Update:
    rankings, weights = state["rankings"], [request["weight"] for request in state["requests"]]
    evidence = fuse_evidence(rankings, weights, parts.settings.rrf_k)
    note(rankings=len(rankings), passages=len(evidence))
    return {"evidence": evidence, "rankings": []}
