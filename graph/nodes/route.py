"""Pick the cheapest strategy that can answer, and the techniques that it will use."""

from ...core.trace import note, warn
from ...retrievers.question.numbered_parts import find_part
from ...retrievers.question.small_talk import small_talk
from ...retrievers.question.time import without
from ...retrievers.search import new_request
from ..resources import Parts
from ..state import State, Strategy, Update

ENRICHING = ("decompose", "multi_query", "hyde")


def route(state: State, parts: Parts) -> Update:
    turn = state["turn"]
    if reason := _needs_no_search(state):
        note(strategy="direct_answer", reason=reason)
        return {"chosen": ["direct_answer"], "execution": {"strategy": "direct_answer"}}

    has_model = parts.assistant.chats is not None
    reasons, planning = _reasons(state, has_model), _why_plan(state, has_model)
    if turn["strategy"] == "simple_rag":
        reasons = {name: reason for name, reason in reasons.items() if name not in ENRICHING}
    elif turn["strategy"] == "enriched_rag":
        reasons["decompose"] = "the caller chose enriched_rag"
    reasons |= {name: "the caller asked for it" for name, on in turn["techniques"].items() if on}
    reasons = {name: reason for name, reason in reasons.items() if turn["techniques"].get(name, True)}
    if "verify" in reasons and not has_model:
        warn("`verify` needs a chat model, so it did not run. Quoted answers need no check.")

    enriching = [
        reasons[name] for name in ENRICHING if name in reasons and (has_model or name == "decompose")
    ]
    strategy: Strategy = "enriched_rag" if enriching else "simple_rag"
    reason = "; ".join(enriching) or "one search should answer it"
    if turn["strategy"] in ("simple_rag", "enriched_rag"):
        strategy, reason = turn["strategy"], "the caller chose it"
    if planning:
        strategy, reason = "multi_backend_agent", planning
        reasons = _for_plan(reasons, state, parts)
    note(strategy=strategy, reason=reason, techniques=reasons)
    return {
        "chosen": list(reasons),
        "requests": [new_request(without(state["query"], state["reading"]["time_words"]))],
        "execution": {"strategy": strategy},
    }


def _why_plan(state: State, has_model: bool) -> str | None:
    analysis, strategy = state["execution"]["analysis"], state["turn"]["strategy"]
    if strategy == "multi_backend_agent":
        if not state["databases"]:
            warn("No SQL database or graph can be asked, so only the documents were searched.")
        return "the caller chose it"
    if not analysis or not (wanted := [name for name in analysis["sources"] if name != "docs"]):
        return None
    # By rule, the later sources are only possible ones. A model names those that it needs.
    is_needed = has_model or any(step["source"] != "docs" for step in state["reading"]["steps"])
    return f"it needs {' and '.join(wanted)}" if is_needed else None


def _for_plan(reasons: dict[str, str], state: State, parts: Parts) -> dict[str, str]:
    """The plan's steps take the place of the techniques that add searches."""
    analysis, turn = state["execution"]["analysis"], state["turn"]
    if not state["databases"]:
        return reasons
    for name in ENRICHING:
        if turn["techniques"].get(name):
            warn(f"`{name}` did not run, since this question is answered by a plan.")
    left_out = {*ENRICHING, "read_document", "read_part", "compare_versions"}
    if not (analysis and "docs" in analysis["sources"] and parts.documents(turn)):
        left_out.add("self_query")
    return {name: why for name, why in reasons.items() if name not in left_out} | {
        "plan": "it picks each source"
    }


def _needs_no_search(state: State) -> str | None:
    turn, analysis = state["turn"], state["execution"]["analysis"]
    if turn["search_only"]:
        return None
    if turn["strategy"]:
        return "the caller chose it" if turn["strategy"] == "direct_answer" else None
    # A caller who filters the documents, or forces a technique, wants them read.
    wants_documents = (turn["filters"] or any(turn["techniques"].values())) and not small_talk(
        turn["question"]
    )
    return None if wants_documents or not analysis or analysis["needs_grounding"] else "it needs no documents"


def _reasons(state: State, has_model: bool) -> dict[str, str]:
    """The techniques that this question calls for, each with why."""
    analysis, reading, answers = (
        state["execution"]["analysis"],
        state["reading"],
        not state["turn"]["search_only"],
    )
    assert analysis
    task, complexity = reading["task"], analysis["complexity"]
    called_for = {
        "rewrite": (
            reading["standalone"] != state["query"] or reading["translation"],
            "other words will find more",
        ),
        "self_query": (
            (analysis["constraints"] and task != "compare") or task == "list",
            "the question limits the documents",
        ),
        "decompose": (complexity == "compound" and task in ("answer", "list"), "the question is compound"),
        "hyde": (complexity == "vague" and task == "answer", "the question is vague"),
        "find_document": (reading["names_document"], "it speaks of a document"),
        "rerank": (True, "by default"),
        "hop": (True, "if the best passage leaves something open"),
        "read_document": (
            task == "summarize" and answers and not find_part(reading["standalone"]),
            "a summary needs the whole document",
        ),
        "read_part": (
            task in ("answer", "summarize") and complexity != "compound" and find_part(reading["standalone"]),
            "it asks for a numbered part",
        ),
        "compare_versions": (task == "compare" and answers, "it asks what changed"),
        "verify": (has_model and answers, "a model writes the answer"),
    }
    return {name: reason for name, (applies, reason) in called_for.items() if applies}
