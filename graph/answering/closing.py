"""End an answer: say which parts found nothing and which never ran, and give the turn's status."""

from collections.abc import Sequence

from ...core.language import message
from ...index.facets import describe
from ...retrievers.search import Request
from ..state import Gap, State, Status, language_of, results_of
from .draft import Draft
from .markers import disarmed
from .results import is_empty, say_query


def close(draft: Draft, state: State, has_model: bool) -> Status:
    language, results = language_of(state), results_of(state)
    is_answered = bool(draft.citations or draft.unbacked)
    for result in results:
        if result["id"] not in draft.citations and (is_empty(result) or not is_answered):
            say_query(draft, "no_rows" if is_empty(result) else "rows_do_not_answer", result, language)

    gaps: list[Gap] = _gaps(state, is_answered, has_model)
    if state["is_database_down"]:  # a look-up there might have answered, so a model is not what is missing
        gaps = [{**gap, "status": "failed"} if gap["status"] == "needs_model" else gap for gap in gaps]
    for gap in gaps:
        question = disarmed(state["requests"][gap["place"]]["text"])
        draft.say(message(f"part_{gap['status']}", language, question=question), "\n\n")

    statuses = {gap["status"] for gap in gaps}
    if "needs_model" in statuses:
        return "needs_model"  # even beside a quote: part of the question is unaccounted for
    # Steps that only fed others are no answer by themselves.
    feeding = {place for request in state["requests"] for place in request["after"]}
    last_steps = set(range(1, len(state["requests"]))) - feeding
    if is_answered and not (gaps and last_steps <= {gap["place"] for gap in gaps}):
        return "answered"
    return "failed" if "failed" in statuses else "no_evidence"


def say_unanswered(draft: Draft, state: State, searches: Sequence[Request]) -> None:
    """Name the parts of the question that no quote answers. `close` accounts for those put to a database."""
    queried = {request["text"] for request in state["requests"] if request["source"] != "docs"}
    if not (draft.quoted or queried):
        return  # nothing at all was found, which one sentence says
    for search in searches:
        if search["text"] not in queried:
            limit = f" ({describe(search['filter'])})" if search["filter"] else ""
            question = disarmed(search["text"] + limit)
            draft.say(message("part_no_evidence", language_of(state), question=question), "\n\n")


def _gaps(state: State, is_answered: bool, has_model: bool) -> list[Gap]:
    if "plan" not in state["chosen"]:
        # The documents came first and said nothing, and only a model could ask the database that might.
        analysis = state["execution"]["analysis"]
        might_know = analysis and set(analysis["sources"]) - {"docs"}
        return [Gap(place=0, status="needs_model")] if might_know and not (is_answered or has_model) else []
    waiting = [
        Gap(place=place, status="failed") for place, found in enumerate(state["rankings"]) if found is None
    ]
    # A database that did not hold the answer is no gap, if the documents then gave it.
    is_made_up_for = is_answered and not results_of(state) and not state["requests"][-1]["is_part"]
    return [gap for gap in state["gaps"] + waiting if gap["status"] != "no_evidence" or not is_made_up_for]
