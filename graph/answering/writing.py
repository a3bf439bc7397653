"""Have the chat model write the answer, and pass on each sentence once it is checked."""

import re
from collections.abc import Iterable, Sequence

from ...core.evidence import Passage
from ...core.language import message
from ...core.language.detection import language_name
from ...core.trace import note, warn
from ...models.assistant import Assistant
from ...models.chat import ContextTooLongError, estimate_tokens
from ..state import Claim
from .checks.checker import Checker
from .draft import Draft
from .markers import FENCE, MARKERS, cited_numbers, whole_sentences, with_markers
from .packing import as_sources, rows_read
from .reading import fitted
from .results import say_if_cut, within

DECLINED = re.compile(r"NO\\?[_ ]EVIDENCE\b")
BARE = re.compile(r"\W*(yes|no|sim|não)\W*", re.IGNORECASE)
SMALLEST_BUDGET = 200
RESULTS_SHARE = 0.6  # of the budget, at most, when there are passages too


def write_answer(
    draft: Draft,
    question: str,
    language: str,
    results: Sequence[Passage],
    evidence: Sequence[Passage],
    assistant: Assistant,
) -> None:
    budget = assistant.evidence_tokens
    while True:
        try:
            # Rows are facts, so they have their share before any passage.
            rows = within(results, int(budget * RESULTS_SHARE) if evidence else budget)
            left = max(budget // 4, budget - estimate_tokens(as_sources(rows))) if rows else budget
            passages, unread = fitted(question, evidence, left, assistant) if evidence else ([], [])
            sources = [*rows, *passages]
            if sources:
                values = {
                    "sources": as_sources(sources),
                    "question": question,
                    "language": language_name(language),
                }
                _relay(draft, assistant.answer("answer", **values), Checker(question, language, sources))
            break
        except ContextTooLongError:
            budget = min(budget, estimate_tokens(as_sources([*results, *evidence]))) // 2
            if budget < SMALLEST_BUDGET or draft.text:
                raise
            warn("The model could not take all the evidence at once. Lower LASTRO_EVIDENCE_TOKENS.")
    for result in rows:
        if result["id"] in draft.citations:
            say_if_cut(draft, result, rows_read(result), language)
    if unread:
        draft.say(
            message("read_in_part", language, read=len(evidence) - len(unread), total=len(evidence)), "\n\n"
        )


def _relay(draft: Draft, pieces: Iterable[str], checker: Checker) -> None:
    problems, repointed = [], 0
    for gap, sentence in whole_sentences(pieces):
        if DECLINED.search(sentence):
            break
        is_code = FENCE.match(sentence)
        verdict = checker.check_code(sentence) if is_code else checker.check(sentence)
        markers = "".join(draft.cite(*backing) for backing in verdict.backing)
        sentence = f"{sentence}\n{markers}".rstrip() if is_code else with_markers(sentence, markers)
        draft.say(sentence, MARKERS.sub("", gap))
        repointed += verdict.repointed
        if verdict.problem:
            draft.unbacked.append(sentence)
            problems.append(verdict.problem)
        elif markers:
            draft.claims.append(Claim(sentence=sentence, citations=cited_numbers(markers)))
        note(unbacked=problems, repointed=repointed)
    if BARE.fullmatch(draft.text):  # a yes or no is let through for the reason that follows, and none did
        draft.unbacked.append(draft.text)
