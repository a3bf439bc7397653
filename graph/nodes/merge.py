"""Fuse the searches' rankings into one."""

from ...core.trace import note
from ...retrievers.fusion import fuse_evidence
from ..resources import Parts
from ..state import State, Update


def merge(state: State, parts: Parts) -> Update:
    both = zip(state["rankings"], state["requests"], strict=True)
    rankings = [found for found, request in both if found and request["source"] == "docs"]
    # What an earlier round had the cross-encoder read is not read again.
    read = {
        (found["id"], found.get("query")): found["logit"] for found in state["evidence"] if "logit" in found
    }
    evidence = [
        {**found, "logit": read[key]} if (key := (found["id"], found.get("query"))) in read else found
        for found in fuse_evidence(rankings, parts.settings)
    ]
    note(rankings=len(rankings), passages=len(evidence))
    return {"evidence": evidence}
