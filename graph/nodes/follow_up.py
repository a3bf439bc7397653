"""Go on: let dependent steps run, escalate once, turn to the documents, or follow references."""

from ...core.trace import note, ran, warn
from ...index.facets import facets_of, fields_in
from ...index.view import View
from ...retrievers.question.constraints import TYPE_FIELDS
from ...retrievers.search import Request
from ...retrievers.techniques.decompose import resolve_dependents, with_parts_first
from ...retrievers.techniques.hop import hop
from ...retrievers.techniques.multi_query import multi_query
from ..planning.dependencies import obstacle
from ..resources import Parts
from ..state import Gap, State, Update

MOST_VALUES = 1000


def follow_up(state: State, parts: Parts) -> Update:
    note(step=state["next_step"])
    if state["next_step"] == "dependent_query":
        return _release_dependents(state, parts)
    if state["next_step"] == "documents":
        return {"requests": [*state["requests"], state["requests"][0]]}
    view, requests = parts.view(state["turn"]), state["requests"]
    if state["next_step"] == "escalation":
        return _escalate(state, view, parts)
    if state["turn"]["techniques"].get("hop"):
        ran("hop")  # whether or not it finds a reference
    evidence = hop(view.narrowed(requests[0]["filter"]), requests[0]["text"], state["evidence"])
    return {"evidence": with_parts_first(evidence, requests, state["rankings"]), "next_step": None}


def _release_dependents(state: State, parts: Parts) -> Update:
    requests, rankings, gaps = state["requests"], list(state["rankings"]), list(state["gaps"])
    for place, request in enumerate(requests):
        if rankings[place] is None and (reason := obstacle(request, requests, rankings)):
            warn(f'The step "{request["text"]}" did not run, since {reason}')
            rankings[place] = []
            gaps.append(Gap(place=place, status="no_evidence"))
    return {
        "requests": resolve_dependents(requests, rankings, parts.assistant),
        "rankings": rankings,
        "gaps": gaps,
    }


def _escalate(state: State, view: View, parts: Parts) -> Update:
    """More is reranked and kept; a model also rewords the question."""
    requests, allowed = state["requests"], state["turn"]["techniques"].get("multi_query", True)
    if parts.assistant.chats and allowed and state["execution"]["strategy"] == "simple_rag":
        requests = multi_query(requests, view, parts.assistant)
    note(reason="the evidence is weak")
    wider = [] if state["turn"]["search_only"] else _general_documents(requests[0], view)
    if (naming := requests[0]["naming"]) and requests[0]["documents"] and not naming["is_firm"]:
        wider.append({**requests[0], "text": state["query"], "documents": None})
    return {
        "requests": requests + wider,
        "escalated": True,
        "execution": {"strategy": "enriched_rag"},
    }


def _general_documents(request: Request, view: View) -> list[Request]:
    """Those without the filter's fields: a policy has no client, and answers "May Vale pay my hotel?"."""
    fields = set(fields_in(request["filter"] or {})) - set(TYPE_FIELDS)
    if not fields or "header_path" in fields:
        return []
    facets = facets_of(view)
    if any(len(facets.get(name, ())) > MOST_VALUES for name in fields):
        return []
    lacking = {name: {"$nin": list(facets.get(name, ()))} for name in sorted(fields)}
    if not view.parents.matching(view.narrowed(lacking).scope, 1):
        return []
    return [{**request, "filter": lacking}]
