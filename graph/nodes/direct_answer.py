"""Reply without searching."""

from ...models.chat import Chats
from ...prompts.rendering import render
from ..answering.draft import Draft
from ..conversation import transcript
from ..parts import Parts
from ..phrases import language_name, language_of, phrase
from ..small_talk import small_talk
from ..state import State, Status, Update


def direct_answer(state: State, parts: Parts) -> Update:
    turn, language, draft = state["turn"], language_of(state), Draft()

    def by_model(chats: Chats) -> Status:
        values = {"question": turn["question"], "history": transcript(turn["history"])}
        prompt = render("direct_answer", parts.settings, language=language_name(language), **values)
        for piece in chats.main.stream(prompt, max_tokens=parts.settings.answer_tokens):
            draft.say(piece)
        return "answered"

    def by_rule() -> Status:
        courtesy = small_talk(turn["question"])
        draft.say(phrase(courtesy[0] if courtesy else "needs_model", language), gap="\n\n")
        return "answered" if courtesy else "needs_model"

    return draft.finish(state, parts.either(by_model, by_rule, "The reply is a fixed one."))
