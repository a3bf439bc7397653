"""Pick the cheapest strategy that can answer, and the techniques and optional nodes that it will use."""

from ...core.evidence import DOCUMENTS
from ...core.trace import note, warn
from ...retrievers.pipeline import asks_for_a_part, begin
from ...retrievers.question.naming import for_a_search, naming_in_thread
from ...retrievers.question.numbered_parts import find_part
from ...retrievers.question.small_talk import small_talk
from ...retrievers.search import Context, Update
from ...retrievers.techniques import TECHNIQUES, Technique
from ..resources import Resources
from ..state import State, Strategy, sources_of


def route(state: State, resources: Resources) -> Update:
    if state["turn"]["strategy"]:
        note(chosen_by_caller=True)
    if reason := _why_no_search(state):
        note(strategy="direct_answer", reason=reason)
        return {"chosen": ["direct_answer"], "execution": {"strategy": "direct_answer"}}

    context, why_plan = resources.context(state), _why_plan(state, resources.assistant.has_model)
    asks_databases = bool(why_plan and state["databases"])
    reasons = {
        name: reason
        for name, technique in TECHNIQUES.items()
        if (reason := _why_use(technique, state, context))
    }
    if asks_databases:
        reasons = _beside_a_plan(reasons, state, context)
    strategy, reason = ("multi_backend_agent", why_plan) if why_plan else _for_documents(reasons, state)
    reasons |= _optional_nodes(state, context, asks_databases)
    note(strategy=strategy, reason=reason, techniques=reasons)

    keeps = context.top_k if strategy == "simple_rag" else context.most_kept
    retrieval = begin(state["reading"], list(reasons), [DOCUMENTS, *context.retrievers], keeps)
    routed_at = [*state["routed_at"], context.view.snapshot.generation]
    return {**retrieval, "routed_at": routed_at, "execution": {"strategy": strategy}}


def _why_no_search(state: State) -> str | None:
    turn, analysis = state["turn"], state["execution"]["analysis"]
    if turn["search_only"]:
        return None
    if turn["strategy"]:
        return "the caller chose it" if turn["strategy"] == "direct_answer" else None
    # A caller who filters the documents, or forces a technique, wants them read.
    is_narrowed = turn["filters"] or turn["documents"]
    if (is_narrowed or any(turn["techniques"].values())) and not small_talk(turn["question"]):
        return None
    return "it needs no documents" if analysis and not analysis["needs_grounding"] else None


def _why_plan(state: State, has_model: bool) -> str | None:
    if state["turn"]["strategy"] == "multi_backend_agent":
        if not state["databases"]:
            warn("No SQL database or graph can be asked, so only the documents were searched.")
        return "the caller chose it"
    databases = [source for source in sources_of(state) if source != DOCUMENTS]
    # A model lists only the sources that are needed. Rules list all that might help, so their plan decides.
    is_needed = has_model or any(step["source"] != DOCUMENTS for step in state["plan_by_rule"])
    return f"it needs {' and '.join(databases)}" if databases and is_needed else None


def _why_use(technique: Technique, state: State, context: Context) -> str | None:
    strategy, lacks_model = (
        state["turn"]["strategy"],
        technique.needs_model and not context.assistant.has_model,
    )
    if context.forces(technique.name):
        if lacks_model:
            warn(f"`{technique.name}` needs a chat model, so it did not run. Set LASTRO_LLM.")
        return None if lacks_model else "the caller asked for it"
    if lacks_model or not context.allows(technique.name) or (technique.needs_answer and context.search_only):
        return None
    if strategy == "enriched_rag" and technique.name == "decompose":
        return "the caller chose enriched_rag"
    if strategy == "simple_rag" and technique.enriches:
        return None
    return technique.when.removeprefix("when ") if technique.is_picked(state["reading"]) else None


def _for_documents(reasons: dict[str, str], state: State) -> tuple[Strategy, str]:
    if strategy := state["turn"]["strategy"]:
        return strategy, "the caller chose it"
    if enriching := [reason for name, reason in reasons.items() if TECHNIQUES[name].enriches]:
        return "enriched_rag", "; ".join(enriching)
    return "simple_rag", "one search should answer it"


def _beside_a_plan(reasons: dict[str, str], state: State, context: Context) -> dict[str, str]:
    """A plan's steps take the place of the techniques that add searches."""
    left_out = [name for name in reasons if TECHNIQUES[name].enriches]
    for name in filter(context.forces, left_out):
        warn(f"`{name}` did not run, since this question is answered by a plan.")
    if DOCUMENTS not in sources_of(state) or context.view.is_empty:
        left_out.append("self_query")  # the limits are for the query to apply
    return {name: reason for name, reason in reasons.items() if name not in left_out}


def _optional_nodes(state: State, context: Context, asks_databases: bool) -> dict[str, str]:
    """Those that this question needs, each with why."""
    reading, reasons = state["reading"], {}
    if DOCUMENTS in sources_of(state) and _speaks_of_a_document(reading["question"], context):
        reasons["find_document"] = "it speaks of a document"
    if asks_databases:
        reasons["plan"] = "it picks each source"
    elif context.view.is_empty:
        return reasons
    elif asks_for_a_part(reading):
        reasons["read_part"] = "it asks for a numbered part"
    elif reading["task"] == "summarize" and not (context.search_only or find_part(reading["question"])):
        reasons["read_document"] = "a summary needs the whole document"
    elif reading["task"] == "compare" and not context.search_only:
        reasons["compare_versions"] = "it asks what changed"
    return reasons


def _speaks_of_a_document(question: str, context: Context) -> bool:
    naming = naming_in_thread(question, context.earlier_questions, context.view)
    return bool(for_a_search(naming) if context.search_only else naming)
