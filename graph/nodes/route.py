"""Pick the cheapest strategy that can answer, and the techniques that it will use."""

from ...core.trace import note
from ..parts import Parts
from ..state import Request, State, Strategy, Update


def route(state: State, parts: Parts) -> Update:
    strategy, reason = _strategy(state)
    wanted = {"rerank": True} | state["turn"]["techniques"]
    chosen = [name for name, on in wanted.items() if on and strategy != "direct_answer"]
    note(strategy=strategy, reason=reason, techniques=chosen)
    return {
        "chosen": chosen,
        "requests": [Request(text=state["query"], weight=1.0)],
        "execution": {"strategy": strategy},
    }


def _strategy(state: State) -> tuple[Strategy, str]:
    turn, analysis = state["turn"], state["execution"]["analysis"]
    if turn["search_only"] and turn["strategy"] in (None, "direct_answer"):
        return "simple_rag", "a search was asked for"
    if turn["strategy"]:
        return turn["strategy"], "the caller chose it"
    if analysis and not analysis["needs_grounding"]:
        return "direct_answer", "the message needs no documents"
    return "simple_rag", "the question needs documents"
