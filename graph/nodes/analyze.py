"""Start the turn: check the input and describe the question."""

import uuid
from typing import Literal

from pydantic import BaseModel

from ...core.language import detect_language
from ...core.trace import note
from ...models.chat import Chats
from ...prompts.rendering import render
from ..conversation import transcript
from ..parts import Parts
from ..small_talk import small_talk
from ..state import Analysis, Opening, Turn, Update
from ..turn import read_turn


class QuestionAnalysis(BaseModel):
    needs_grounding: bool
    language: str
    standalone_question: str | None
    complexity: Literal["simple", "vague", "compound"]


def analyze(state: Opening, parts: Parts) -> Update:
    turn = read_turn(state, parts.settings)
    if small_talk(turn["question"]):  # not worth a call
        found = _by_rule(turn)
    else:
        found = parts.either(
            lambda chats: _by_model(turn, chats, parts),
            lambda: _by_rule(turn),
            "The question was analysed without it.",
        )
    analysis = Analysis(
        needs_grounding=found.needs_grounding,
        complexity=found.complexity,
        language=found.language.strip().lower()[:2],
        sources=["docs"] if found.needs_grounding else [],
    )
    query = (turn["history"] and (found.standalone_question or "").strip()) or turn["question"]
    note(**analysis, **({"standalone_question": query} if query != turn["question"] else {}))

    update: Update = {"turn": turn, "query": query, "execution": {"analysis": analysis}}
    if state.get("question"):
        # As a dict, because LangGraph would echo a message object into the stream of the answer's tokens.
        update["messages"] = [{"role": "user", "content": turn["question"], "id": str(uuid.uuid4())}]
    return update


def _by_model(turn: Turn, chats: Chats, parts: Parts) -> QuestionAnalysis:
    prompt = render("analyze", parts.settings, question=turn["question"], history=transcript(turn["history"]))
    return chats.fast.structured(prompt, QuestionAnalysis, max_tokens=300)


def _by_rule(turn: Turn) -> QuestionAnalysis:
    courtesy = small_talk(turn["question"])
    # A question of a word or two may show no language, and then the conversation's stands.
    texts = [
        turn["question"],
        *(said["text"] for said in reversed(turn["history"]) if said["role"] == "User"),
    ]
    language = courtesy[1] if courtesy else next(filter(None, map(detect_language, texts)), "en")
    return QuestionAnalysis(
        needs_grounding=courtesy is None, language=language, standalone_question=None, complexity="simple"
    )
