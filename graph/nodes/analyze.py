"""Start the turn: check the input and describe the question."""

import re
import uuid
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ...core.evidence import Source
from ...core.language.detection import identify_language, language_name
from ...core.text.folding import fold, words
from ...core.text.terms import topic
from ...core.trace import note
from ...index.view import View
from ...retrievers.coverage import Coverage
from ...retrievers.question.constraints import KIND_STEMS, schema_of
from ...retrievers.question.follow_ups import completed, focus_of
from ...retrievers.question.naming import naming_in_thread, with_capitals
from ...retrievers.question.small_talk import small_talk, without_courtesies
from ...retrievers.question.splitting import split_question
from ...retrievers.question.summaries import without_summary_request
from ...retrievers.question.time import read_timing
from ...retrievers.techniques.rewrite import reworded
from ...retrievers.techniques.self_query import read_constraints
from ...tools.database import Database
from ...tools.linking.lexicon import lexicon_of
from ...tools.lookups import loses_scope
from ..conversation import asked, transcript, withheld
from ..planning.planner import PlanStep, attached, described, plan_by_rule
from ..planning.usable import usable_databases
from ..resources import Parts
from ..state import Analysis, Opening, Reading, Turn, Update
from ..turn import read_turn

_LIST = re.compile(
    r"(?:list|liste|listar|which|what|que|quais|quant[oa]s|how many)\b"
    r"(?: (?:all|tod[oa]s|the|[oa]s|sao))* (\w+s)\b"
)


class QuestionAnalysis(BaseModel):
    needs_grounding: bool
    language: str
    standalone_question: str | None
    translation: str | None
    complexity: Literal["simple", "vague", "compound"]
    has_constraints: bool
    task: Literal["answer", "summarize", "list"]


class RoutedAnalysis(QuestionAnalysis):
    sources: list[Source] = Field([], description="Every source that the answer needs, the main one first.")


def analyze(state: Opening, parts: Parts) -> Update:
    turn = state["turn"] or read_turn(state, parts)  # a run that starts over has its turn
    question, courtesy = without_courtesies(turn["question"]), small_talk(turn["question"])
    view = None if courtesy else parts.documents(turn)
    if view:  # most questions are searched as they were asked
        view.store.embedders.expect(view.embedders, question)
    databases, is_down = ([], False) if courtesy else usable_databases(turn, parts)
    if courtesy:  # not worth a call
        found = _by_rule(question, turn, view, databases).model_copy(
            update={"needs_grounding": False, "language": courtesy[1]}
        )
    else:
        found = parts.assistant.either(
            lambda: _by_model(question, turn, view, databases, parts),
            lambda: _by_rule(question, turn, view, databases),
            "The question was analysed without it.",
        )

    if view and not found.needs_grounding and _is_in_documents(question, view):
        note(overruled="a passage holds all of the message's words")  # small models get this wrong
        found.needs_grounding = True

    standalone = ((found.standalone_question or "").strip() if turn["history"] else "") or question
    sources: list[Source] = []
    steps: list[PlanStep] = []
    if found.needs_grounding:
        named = found.sources if isinstance(found, RoutedAnalysis) else []
        sources = [source for source in dict.fromkeys(named) if source in attached(view, databases)]
        if not sources and view and found.task == "list" and _says_documents(standalone, databases):
            sources = ["docs"]
        if not sources:
            steps, sources = plan_by_rule(standalone, view, databases, _followed(question, standalone, turn))
    task, time_words = found.task, []
    if view and "docs" in sources:
        turn["when"], time_words = read_timing(standalone, view)
        task = "compare" if turn["when"]["mode"] == "every" else task
    # A name that only a database holds is no typo.
    if view and sources == ["docs"] and turn["techniques"].get("rewrite", True):
        standalone = reworded(view, standalone)

    code = re.match(r"[a-z]{2}\b", found.language.strip().lower())
    analysis = Analysis(
        needs_grounding=found.needs_grounding,
        complexity=found.complexity,
        language=code[0] if code else _language(turn),
        sources=sources,
        constraints=found.has_constraints,
    )
    reading = Reading(
        standalone=standalone,
        translation=found.translation or None,
        task=task,
        time_words=time_words,
        names_document=bool(view and "docs" in sources and naming_in_thread(standalone, asked(turn), view)),
        steps=[step.model_dump() for step in steps],
    )
    note(**analysis, task=task, **({"when": turn["when"]} if time_words else {}))

    update: Update = {
        "turn": turn,
        "query": question,
        "reading": reading,
        "databases": [database.source for database in databases],
        "is_database_down": is_down,
        "execution": {"analysis": analysis},
    }
    update["messages"] = withheld(state.get("messages") or [], turn["groups"], parts)
    if state.get("question"):
        # As a dict, because LangGraph would echo a message object into the stream of the answer's tokens.
        update["messages"] += [{"role": "user", "content": turn["question"], "id": str(uuid.uuid4())}]
    return update


def _followed(question: str, standalone: str, turn: Turn) -> str | None:
    """The question that a bare follow-up varies."""
    *before, last = asked(turn) or [""]
    return completed(last, before) if standalone != question and focus_of(question) else None


def _says_documents(question: str, databases: Sequence[Database]) -> bool:
    """Whether it lists a kind of document that no database has a table of."""
    kinds = [word for word in words(question) if topic(word) & KIND_STEMS]
    return any(not any(lexicon_of(each).spelled_like(word) for each in databases) for word in kinds)


def _is_in_documents(question: str, view: View) -> bool:
    coverage = Coverage(view, question)
    passages = (
        view.evidence(view.chunks.search(coverage.weights, view.scope, 3))
        if len(coverage.weights) > 1
        else []
    )
    return any(len(coverage.found_in(found["passage"])) == len(coverage.weights) for found in passages)


def _by_model(
    question: str, turn: Turn, view: View | None, databases: Sequence[Database], parts: Parts
) -> QuestionAnalysis:
    subject = " ".join([*asked(turn)[-1:], question])  # a follow-up may not name its tables
    found = parts.assistant.structured(
        "analyze",
        RoutedAnalysis if databases else QuestionAnalysis,
        sources=described(subject, view, databases) if databases else "docs: its documents.",
        question=question,
        history=transcript(turn["history"]),
        languages=" and ".join(map(language_name, view.languages if view else ["en"])),
        fields=", ".join(list(schema_of(view).fields)[:40] if view else []) or "(none)",
    )
    if view and not found.has_constraints:  # a limit that the model missed must still hold
        found.has_constraints = read_constraints(found.standalone_question or question, view).sets_a_limit
    return found


def _by_rule(question: str, turn: Turn, view: View | None, databases: Sequence[Database]) -> QuestionAnalysis:
    earlier = [without_courtesies(text) for text in asked(turn) if not small_talk(text)]
    if view and earlier and focus_of(question):  # "what about acme?" swaps one name for another
        question, *earlier = (with_capitals(text, view) for text in (question, *earlier))
    standalone = completed(question, earlier, lambda text, subject: loses_scope(text, subject, databases))
    constraints = read_constraints(standalone, view) if view else None
    kind = _LIST.match(fold(standalone))
    is_list = (
        constraints
        and view
        and (not constraints.text or (kind and topic(kind[1]) & schema_of(view).type_words))
    )
    return QuestionAnalysis(
        needs_grounding=True,
        language=_language(turn),
        standalone_question=standalone,
        translation=None,
        complexity="compound" if split_question(standalone) else "simple",
        has_constraints=bool(constraints and (constraints.conditions or constraints.unread)),
        task="summarize"
        if without_summary_request(standalone) != standalone
        else "list"
        if is_list
        else "answer",
    )


def _language(turn: Turn) -> str:
    """A question of a word or two may show no language, and then the conversation's stands."""
    return next(filter(None, map(identify_language, [turn["question"], *reversed(asked(turn))])), "en")
