"""Reply without searching."""

from ...core.language import message
from ...core.language.detection import language_name
from ...core.trace import note
from ...retrievers.question.small_talk import small_talk
from ..answering.draft import Draft
from ..answering.markers import FENCE, MARKERS, whole_sentences
from ..conversation import transcript
from ..resources import Parts
from ..state import State, Status, Update, language_of


def direct_answer(state: State, parts: Parts) -> Update:
    turn, language, draft = state["turn"], language_of(state), Draft()

    def by_model() -> Status:
        values = {"question": turn["question"], "history": transcript(turn["history"])}
        draft.is_uncited = True
        pieces = parts.assistant.answer("direct_answer", language=language_name(language), **values)
        for gap, sentence in whole_sentences(pieces):
            draft.say(
                sentence if FENCE.match(sentence) else MARKERS.sub("", sentence), gap
            )  # nothing is cited
        return "answered"

    def by_rule() -> Status:
        courtesy = small_talk(turn["question"])
        draft.say(message(courtesy[0] if courtesy else "needs_model", language), gap="\n\n")
        return "answered" if courtesy else "needs_model"

    status = parts.assistant.either(by_model, by_rule, "The reply is a fixed one.", is_answer=True)
    note(searched=False)
    return draft.finish(state, status)
