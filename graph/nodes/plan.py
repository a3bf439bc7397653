"""Turn the question into steps over the documents, the SQL database and the graph."""

from ...core.trace import note, warn
from ...retrievers.search import Request, new_request
from ...retrievers.techniques.decompose import BLANK
from ..planning.planner import PlanStep, plan_by_model, plan_by_rule
from ..resources import Parts
from ..state import State, Update


def plan(state: State, parts: Parts) -> Update:
    """Step n is request n. The first request stays the whole question, for the documents."""
    steps, whole = _steps(state, parts), state["requests"][0]
    note(steps=[step.model_dump(exclude_defaults=True) for step in steps])
    if state["turn"]["as_of"] and any(step.source != "docs" for step in steps):
        warn("The date picks the documents' versions. The SQL database and the graph answer as they are now.")
    reads_documents = any(step.source == "docs" for step in steps)
    return {
        "requests": [whole, *(_request(number, step, whole) for number, step in enumerate(steps, start=1))],
        "rankings": [None if reads_documents else []],
    }


def _steps(state: State, parts: Parts) -> list[PlanStep]:
    question, turn, analysis = state["query"], state["turn"], state["execution"]["analysis"]
    view, databases = (
        parts.documents(turn),
        [parts.databases.require(name, turn["groups"]) for name in state["databases"]],
    )
    if parts.assistant.chats and analysis and analysis["sources"] in (["sql"], ["graph"]):
        return [PlanStep(source=analysis["sources"][0], question=question)]  # not worth a call
    return parts.assistant.either(
        lambda: plan_by_model(question, view, databases, parts.assistant),
        lambda: (
            [PlanStep(**step) for step in state["reading"]["steps"]]
            or plan_by_rule(question, view, databases)[0]
        ),
        "The steps were planned without it.",
    )


def _request(number: int, step: PlanStep, whole: Request) -> Request:
    blanks = [int(blank) for blank in BLANK.findall(step.question) if 1 <= int(blank) < number]
    if step.source == "docs":  # a search can use an earlier result only as words of its own
        return {**whole, "text": step.question, "is_part": True, "after": blanks[:1]}
    return {**new_request(step.question), "source": step.source, "after": sorted({*step.needs, *blanks})}
