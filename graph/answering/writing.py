"""Have the chat model write the answer, and pass on each sentence once it is checked."""

import re
from collections.abc import Iterable, Sequence

from ...core import Settings
from ...core.evidence import Evidence
from ...core.trace import note, warn
from ...models.chat import Chat, ContextTooLongError, estimate_tokens
from ...prompts.rendering import render
from ..phrases import language_name
from .backing import Checker
from .draft import Draft
from .markers import with_markers
from .packing import as_sources, pack
from .streaming import whole_sentences

DECLINED = re.compile(r"\W*NO\\?[_ ]EVIDENCE\b")
SMALLEST_BUDGET = 200


def write_answer(
    draft: Draft, question: str, language: str, evidence: Sequence[Evidence], chat: Chat, settings: Settings
) -> None:
    budget = settings.evidence_tokens
    while True:
        packed = pack(evidence, budget)
        kept = {found["id"] for found in packed}
        note(packed=len(packed), dropped=[found["doc_id"] for found in evidence if found["id"] not in kept])
        values = {"sources": as_sources(packed), "question": question, "language": language_name(language)}
        try:
            pieces = chat.stream(render("answer", settings, **values), max_tokens=settings.answer_tokens)
            return _relay(draft, pieces, Checker(question, language, packed))
        except ContextTooLongError:
            budget = min(budget, estimate_tokens(values["sources"])) // 2
            if budget < SMALLEST_BUDGET or draft.text:
                raise
            warn(f"{chat.name} could not take all the evidence, and got less. Lower LASTRO_EVIDENCE_TOKENS.")


def _relay(draft: Draft, pieces: Iterable[str], checker: Checker) -> None:
    failures = []
    for gap, sentence in whole_sentences(pieces):
        if DECLINED.match(sentence):
            break
        verdict = checker.check(sentence)
        sentence = with_markers(sentence, "".join(draft.cite(*backing) for backing in verdict.backing))
        draft.say(sentence, gap)
        if verdict.problem:
            draft.unbacked.append(sentence)
            failures.append(verdict.problem)
            note(unbacked=failures)
