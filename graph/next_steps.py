"""Decide whether a search is done, from what it has found."""

from ..core.evidence import Evidence, in_context
from ..index.view import View
from ..retrievers.coverage import Coverage
from ..retrievers.hop import leads_on
from .state import NextStep, State


def next_step(state: State, view: View) -> NextStep | None:
    evidence, forced = state["evidence"], state["turn"]["techniques"]
    if not evidence:
        return None  # nothing passes the filter, and no technique changes that
    if None in state["rankings"] and state["rounds"] <= view.settings.max_hops:
        return "dependent_query"
    may_escalate = not (state["escalated"] or "read_document" in state["chosen"] or state["turn"]["strategy"])
    if may_escalate and all(_is_weak(found, view) for found in evidence[:3]):
        return "escalation"
    whole = state["requests"][0]
    if "hop" in state["chosen"] and (
        forced.get("hop") or leads_on(view.narrowed(whole["filter"]), whole["text"], evidence[0])
    ):
        return "hop"
    return None


def _is_weak(found: Evidence, view: View) -> bool:
    if "logit" not in found:
        return False  # with no reranker there is no measure of it
    coverage = Coverage(view, found.get("query", ""))
    words = coverage.found_in(in_context(found["passage"], found["metadata"]))
    return coverage.relevance(words, found["logit"]) < view.settings.evidence_threshold
