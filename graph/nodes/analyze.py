"""Start the turn: check the input and describe the question."""

import re
import uuid
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ...core.evidence import DOCUMENTS, SHEETS, Source
from ...core.language import DEFAULT
from ...core.language.detection import identify_language, language_name
from ...core.language.phrases import END_MARKS, Phrases
from ...core.text.folding import fold, words
from ...core.text.terms import topic
from ...core.trace import note
from ...index.versions import as_of
from ...index.view import View
from ...models.assistant import Assistant
from ...retrievers.coverage import Coverage
from ...retrievers.question.constraints import KIND_STEMS, read_constraints, schema_of
from ...retrievers.question.follow_ups import completed, focus_of
from ...retrievers.question.naming import with_capitals
from ...retrievers.question.small_talk import small_talk, without_courtesies
from ...retrievers.question.splitting import split_question
from ...retrievers.question.summaries import without_summary_request
from ...retrievers.question.time import Timing, read_timing, standing_listed, without
from ...retrievers.question.wording import PLURAL_ENDING, kind_in_plural
from ...retrievers.search import Reading, Update
from ...retrievers.techniques.rewrite import reworded
from ...tools.database import Database
from ...tools.linking.lexicon import lexicon_of
from ...tools.linking.senses import mentions_in
from ...tools.lookups import loses_scope
from ..conversation import transcript
from ..plainness import why_not_plain
from ..planning.planner import PlanStep, attached, described, plan_by_rule
from ..planning.sources import ready_statement
from ..resources import Resources
from ..state import Analysis, State, StateWithInput, Turn, earlier_questions
from ..turn import read_turn

MOST_FIELDS = 40  # that the prompt names
# "Which contracts ...", with the plural that says what is to be listed.
_LIST = re.compile(
    rf"{Phrases('listing.openings', 'listing.other_openings')}(?: {Phrases('listing.fillers')})*"
    rf" (\w+(?:{PLURAL_ENDING}))\b"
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


def analyze(state: StateWithInput, resources: Resources) -> Update:
    turn = state["turn"] or read_turn(state, resources)  # a run that starts over already has its turn
    asked, is_plain = without_courtesies(turn["question"]), False
    if courtesy := small_talk(turn["question"]):  # a greeting is not worth a model call, or opening the index
        view, databases, is_down = None, [], False
        found = _by_rule(asked, turn, view, databases)
        found.needs_grounding, found.language = False, courtesy[1]
    else:
        if view := resources.documents(
            turn
        ):  # most questions are searched as asked, so the embedder can start
            view.store.embedders.expect(view.embedders, asked)
        databases, is_down = resources.usable_databases(turn)
        plain = _if_plain(asked, turn, view, databases) if view and resources.assistant.has_model else None
        found, is_plain = plain or _analysed(asked, turn, view, databases, resources.assistant), bool(plain)
    # The question is a dict, because LangGraph would echo a message object into the stream of the answer.
    question = {"role": "user", "content": turn["question"], "id": str(uuid.uuid4())}
    return _understood(found, asked, turn, view, databases, resources) | {
        "is_taken_as_plain": is_plain,
        "is_database_down": is_down,
        "messages": [question] if state.get("question") else [],
    }


def reconsidered(state: State, resources: Resources) -> Update | None:
    """Ask the model after all, about a question that was taken as plain and found no answer.

    If the model reads it in another way, the update sends the question back to the router.
    """
    turn: Turn = {**state["turn"], "when": as_of(state["turn"]["as_of"])}
    asked, view = state["reading"]["as_asked"], resources.documents(turn)
    databases = [resources.database(source, turn) for source in state["databases"]]
    found = _analysed(asked, turn, view, databases, resources.assistant)
    update = _understood(found, asked, turn, view, databases, resources)
    before = state["reading"], state["execution"]["analysis"]
    has_changed = (update["reading"], update["execution"]["analysis"]) != before
    note(read_anew=has_changed)
    forgotten = {"evidence": [], "pages": []}
    return update | forgotten | {"chosen": ["route"]} if has_changed else None


def _if_plain(
    question: str, turn: Turn, view: View, databases: Sequence[Database]
) -> QuestionAnalysis | None:
    """The rules' analysis, if the model's would add nothing to it."""
    if not (reason := why_not_plain(question, turn, view, databases)):
        found = _by_rule(question, turn, view, databases)
        if found.task == "answer" and found.complexity == "simple" and not found.has_constraints:
            note(plain=True, reason="it asks one thing of the documents, so the model was not asked")
            return found
        reason = "it sets limits, or asks for a list, a summary or a comparison"
    note(reason=f"the model is asked, since {reason}")
    return None


def _analysed(
    question: str, turn: Turn, view: View | None, databases: Sequence[Database], assistant: Assistant
) -> QuestionAnalysis:
    return assistant.either(
        lambda: _by_model(question, turn, view, databases, assistant),
        lambda: _by_rule(question, turn, view, databases),
        "The question was analysed without it.",
    )


def _understood(
    found: QuestionAnalysis,
    asked: str,
    turn: Turn,
    view: View | None,
    databases: Sequence[Database],
    resources: Resources,
) -> Update:
    """What the later nodes need to know of the question."""
    question = ((found.standalone_question or "").strip() if turn["history"] else "") or asked
    if question != asked:
        note(standalone=question)
    steps, sources = _sources(found, asked, question, turn, view, databases)
    task, time_words = found.task, []
    if view and DOCUMENTS in sources:
        listed = _listed_by_standing(question, view)
        turn["when"], time_words = listed or read_timing(question, view)
        if listed:
            task = "list"
        elif turn["when"]["mode"] == "every":
            task = "compare"
        elif task == "answer" and time_words and _lists_a_kind(without(question, time_words), view):
            task = "list"
    if not turn["techniques"].get("rewrite", True):
        question = asked
    elif view and sources == [DOCUMENTS]:  # a word that the index lacks is no typo if another source has it
        question = reworded(view, question, corrects_typos=not resources.retrievers(turn["groups"]))

    code = re.match(r"[a-z]{2}\b", found.language.strip().lower())
    analysis = Analysis(
        needs_grounding=found.needs_grounding,
        complexity=found.complexity,
        language=code[0] if code else _language(turn, view),
        sources=sources,
        constraints=found.has_constraints,
    )
    note(**analysis, task=task, **({"when": turn["when"]} if time_words else {}))
    return {
        "turn": turn,
        "reading": Reading(
            as_asked=asked,
            question=question,
            translation=found.translation or None,
            task=task,
            complexity=found.complexity,
            has_constraints=found.has_constraints,
            time_words=time_words,
        ),
        "plan_by_rule": [step.model_dump() for step in steps],
        "databases": [database.source for database in databases],
        "execution": {"analysis": analysis},
    }


def _listed_by_standing(question: str, view: View) -> Timing | None:
    """The time of "Which contracts are in force?". A search would find any text that has those words."""
    timing = standing_listed(question, view)
    if not timing or read_constraints(without(question, timing.words), view).text:
        return None
    # A field's value, such as the status "active", says it more surely.
    values = (question[slice(*each.span)] for each in read_constraints(question, view).conditions)
    return None if any(timing.words[0].split()[-1] in each for each in values) else timing


def _lists_a_kind(question: str, view: View) -> bool:
    """Whether it asks only for documents, as "What laws do we have now?" does without its words of time."""
    kind = _LIST.match(fold(question).lstrip(END_MARKS))
    return bool(kind and kind_in_plural(kind[1]) and read_constraints(question, view).kinds)


def _sources(
    found: QuestionAnalysis,
    asked: str,
    question: str,
    turn: Turn,
    view: View | None,
    databases: Sequence[Database],
) -> tuple[list[PlanStep], list[Source]]:
    """The sources that the model named. Failing that, those that rules pick, with the rules' plan."""
    if not found.needs_grounding:
        return [], []
    named = found.sources if isinstance(found, RoutedAnalysis) else []
    usable: list[Source] = [source for source in dict.fromkeys(named) if source in attached(view, databases)]
    if usable:
        # A model that sends a total to the documents would add up only the few rows that a search finds.
        overlooked = any(each.source == SHEETS and ready_statement(question, each) for each in databases)
        return [], [SHEETS, *usable] if overlooked and usable == [DOCUMENTS] else usable
    if view and found.task == "list" and _says_documents(question, databases):
        return [], [DOCUMENTS]
    # A bare follow-up, such as "and in Recife?", varies the question before it.
    *before, last = earlier_questions(turn) or [""]
    follows = completed(last, before) if question != asked and focus_of(asked) else None
    return plan_by_rule(question, view, databases, follows)


def _says_documents(question: str, databases: Sequence[Database]) -> bool:
    """Whether it lists a kind of document that no database has a table of."""
    kinds = [word for word in words(question) if topic(word) & KIND_STEMS]
    return any(not any(lexicon_of(each).spelled_like(word) for each in databases) for word in kinds)


def _is_in_documents(question: str, view: View) -> bool:
    coverage = Coverage(view, question)
    if len(coverage.weights) < 2:
        return False
    passages = view.evidence(view.chunks.search(coverage.weights, view.scope, 3))
    return any(len(coverage.found_in(found["passage"])) == len(coverage.weights) for found in passages)


def _by_model(
    question: str, turn: Turn, view: View | None, databases: Sequence[Database], assistant: Assistant
) -> QuestionAnalysis:
    subject = " ".join([*earlier_questions(turn)[-1:], question])  # a follow-up may not name its tables
    found = assistant.structured(
        "analyze",
        RoutedAnalysis if databases else QuestionAnalysis,
        sources=described(subject, view, databases) if databases else "docs: its documents.",
        question=question,
        history=transcript(turn["history"]),
        languages=" and ".join(map(language_name, view.languages if view else [DEFAULT])),
        fields=", ".join(list(schema_of(view).fields)[:MOST_FIELDS] if view else []) or "(none)",
    )
    if view and not found.has_constraints:  # a limit that the model missed must still hold
        found.has_constraints = read_constraints(found.standalone_question or question, view).sets_a_limit
    if view and not found.needs_grounding and _is_in_documents(question, view):
        note(overruled=True)  # small models get this wrong
        found.needs_grounding = True
    return found


def _by_rule(question: str, turn: Turn, view: View | None, databases: Sequence[Database]) -> QuestionAnalysis:
    earlier = [without_courtesies(text) for text in earlier_questions(turn) if not small_talk(text)]
    if view and earlier and focus_of(question):  # "what about acme?" swaps one name for another
        question, *earlier = (with_capitals(text, view) for text in (question, *earlier))
    standalone = completed(
        question,
        earlier,
        lambda text, subject: loses_scope(text, subject, databases),
        lambda old, new: any(_are_in_other_columns(old, new, each) for each in databases),
    )
    constraints = read_constraints(standalone, view) if view else None
    kind = _LIST.match(fold(standalone).lstrip(END_MARKS))
    task = "answer"
    if without_summary_request(standalone) != standalone:
        task = "summarize"
    elif (
        view
        and constraints
        and (not constraints.text or (kind and topic(kind[1]) & schema_of(view).type_words))
    ):
        task = "list"
    return QuestionAnalysis(
        needs_grounding=True,
        language=_language(turn, view),
        standalone_question=standalone,
        translation=None,
        complexity="compound" if split_question(standalone) else "simple",
        has_constraints=bool(constraints and (constraints.conditions or constraints.unread)),
        task=task,
    )


def _are_in_other_columns(old: str, new: str, database: Database) -> bool:
    """After "hours on Apollo", "and Raj?" adds a person to the project. "And Zeus?" changes the project."""
    before, after = (
        {(value.table, value.column) for mention in mentions_in(text, database) for value in mention.values}
        for text in (old, new)
    )
    return before.isdisjoint(after) and not {table for table, _ in before}.isdisjoint(dict(after))


def _language(turn: Turn, view: View | None) -> str:
    """A short question may show no language. Then the conversation's stands, or else the documents'."""
    shown = filter(None, map(identify_language, [turn["question"], *reversed(earlier_questions(turn))]))
    return next(shown, None) or next(iter(view.languages if view else ()), DEFAULT)
