"""Reply without searching."""

from ...core.language import message
from ...core.language.detection import language_name
from ...core.text.markers import FENCE, MARKERS, whole_sentences
from ...core.trace import note
from ...retrievers.question.small_talk import small_talk
from ...retrievers.search import Update
from ..answering.draft import Draft
from ..conversation import transcript
from ..resources import Resources
from ..state import State, Status, language_of


def direct_answer(state: State, resources: Resources) -> Update:
    turn, language, draft = state["turn"], language_of(state), Draft()

    def by_model() -> Status:
        values = {"question": turn["question"], "history": transcript(turn["history"])}
        draft.is_uncited = True
        pieces = resources.assistant.answer("direct_answer", language=language_name(language), **values)
        for gap, sentence in whole_sentences(pieces):
            # Nothing is cited here, so a marker would point nowhere.
            draft.say(sentence if FENCE.match(sentence) else MARKERS.sub("", sentence), gap)
        return "answered"

    def by_rule() -> Status:
        courtesy = small_talk(turn["question"])
        draft.say(message(courtesy[0] if courtesy else "needs_model", language), gap="\n\n")
        return "answered" if courtesy else "needs_model"

    status = resources.assistant.either(by_model, by_rule, "The reply is a fixed one.", is_answer=True)
    note(searched=False)
    return draft.finish(state, status)
