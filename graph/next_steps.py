"""Decide whether a search is done, from what it has found."""

from ..core.evidence import Passage, in_context
from ..core.trace import warn
from ..index.view import View
from ..retrievers.coverage import Coverage
from ..retrievers.techniques.hop import leads_on
from .resources import Parts
from .state import NextStep, State, reads_documents, reads_whole, results_of

DOUBT = 2.0  # points of relevance


def next_step(state: State, parts: Parts) -> NextStep | None:
    evidence, turn, is_planned = state["evidence"], state["turn"], "plan" in state["chosen"]
    if None in state["rankings"] and (evidence or is_planned):
        if state["rounds"] <= parts.settings.max_hops:
            return "dependent_query"
        warn("Some steps did not run, since they were too many in a row. Raise LASTRO_MAX_HOPS.")
    if not evidence:  # otherwise nothing passes the filter, and no technique changes that
        return "documents" if is_planned and _may_turn_to_documents(state, parts) else None

    view, whole = parts.view(turn), state["requests"][0]
    may_escalate = not (state["escalated"] or is_planned or reads_whole(state) or turn["strategy"])
    judged = [found for found in evidence[:3] if "logit" in found]  # with no reranker there is no measure
    # Where the documents were only guessed at, it takes more to rule out the others.
    doubt = DOUBT * bool(whole["naming"] and whole["documents"] and not whole["naming"]["is_firm"])
    needed = view.settings.evidence_threshold + doubt
    if may_escalate and judged and all(_relevance(found, view) < needed for found in judged):
        return "escalation"
    # A reference out of a named document would lead to another party's.
    may_hop = "hop" in state["chosen"] and not (whole["naming"] and whole["naming"]["outcome"] != "unnamed")
    if may_hop and (
        turn["techniques"].get("hop") or leads_on(view.narrowed(whole["filter"]), whole["text"], evidence[0])
    ):
        return "hop"
    return None


def _may_turn_to_documents(state: State, parts: Parts) -> bool:
    """When no query ran. With no model, a quote would only look like the answer that a query needs."""
    if reads_documents(state) or results_of(state) or not parts.documents(state["turn"]):
        return False
    return parts.assistant.chats is not None or any(gap["status"] == "failed" for gap in state["gaps"])


def _relevance(found: Passage, view: View) -> float:
    coverage = Coverage(view, found.get("query", ""))
    words = coverage.found_in(in_context(found["passage"], found["metadata"]))
    return coverage.relevance(words, found.get("logit", 0))
