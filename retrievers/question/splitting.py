"""Split a question that asks several things, or compares two, into its parts. This needs no chat model."""

import re
from collections.abc import Callable

from ...core.language.phrases import END_MARKS, Phrases
from ...core.text.sentences import sentence_spans
from ...core.text.terms import question_words
from .wording import LONGEST_QUESTION, asks, unambiguous

MOST_PARTS = 5

_AND, _OF_A_SIDE = Phrases("words.and"), Phrases("splitting.of_a_side")
_POINTING_BACK = Phrases("follow_ups.personal_pronouns", "follow_ups.other_pronouns", "splitting.possessives")
_COMPARISONS = (
    # "What is the difference in price between A and B?"
    rf"(?P<frame>.*?){Phrases('splitting.difference')}(?P<more>.*?) {Phrases('words.between')} "
    rf"(?P<first>.+?) {_AND} (?P<second>.+)",
    # "Compare A with B"
    rf"{Phrases('splitting.compare')} (?P<first>.+?) {Phrases('words.and', 'splitting.compared_with')} "
    r"(?P<second>.+)",
    # "A versus B"
    rf"(?P<first>.+?) {Phrases('splitting.versus')} (?P<second>.+)",
)


def split_question(question: str, is_whole: Callable[[str], bool] = lambda _: False) -> list[str]:
    """The question's parts, or an empty list if it asks one thing.

    A part with one content word is too short to stand alone, unless `is_whole` returns true for it.
    """
    if len(question) > LONGEST_QUESTION:
        return []
    parts = _several_questions(question, is_whole) or _sides(question.strip(END_MARKS))
    return parts if 1 < len(parts) <= MOST_PARTS and all(map(question_words, parts)) else []


def _several_questions(question: str, is_whole: Callable[[str], bool]) -> list[str]:
    sentences = [question[start:end] for start, end in sentence_spans(question)]
    if len(sentences) > 1 and not all(sentence.endswith("?") for sentence in sentences):
        return []  # a statement gives the question its context, and must stay with it
    # An "and" or a semicolon before a question word, which may have a preposition: "and by when".
    joint = rf"(?i)(?:[,;]? {_AND}|;) (?=(?:\w{{2,4}} )?{unambiguous(question, 'words.question')})"
    parts = [
        part.strip(" ?") + "?"
        for sentence in sentences
        for part in (re.split(joint, sentence) if asks(sentence, after_words=2) else [sentence])
    ]
    # The second half of "Who approves trips, and when do they do it?" cannot be searched for alone.
    stand_alone = all(
        (len(question_words(part)) > 1 or is_whole(part)) and not _POINTING_BACK.search(part)
        for part in parts[1:]
    )
    return parts if len(parts) > 1 and stand_alone else []


def _sides(question: str) -> list[str]:
    """One search for each side of a comparison. The frame is what the question asks of both."""
    # "Which bridge is older, Tay or Forth?"
    choice = rf"(?P<frame>.+)[,:] (?P<first>[^,]+?),? {unambiguous(question, 'words.or')} (?P<second>[^,]+)"
    patterns = [*_COMPARISONS, choice] if asks(question) else _COMPARISONS
    matches = (re.fullmatch(pattern, question, re.IGNORECASE) for pattern in patterns)
    if not (match := next(filter(None, matches), None)):
        return []
    frame = " ".join(match.groupdict().get(name, "") for name in ("frame", "more"))
    frame = frame if question_words(frame) else ""
    sides = match["first"], _with_subject_of(match["first"], match["second"])
    return [" ".join(f"{frame} {side}".split()) for side in sides]


def _with_subject_of(first: str, second: str) -> str:
    """In "the fine of Acme and Globex", the second side is the fine of Globex."""
    links = [
        link for link in _OF_A_SIDE.find_all(first) if link.start() and first[link.end() :].startswith(" ")
    ]
    if not links or len(second.split()) > 4:
        return second
    subject, link = first[: links[-1].start()], links[-1][0]
    if set(question_words(subject)) & set(question_words(second)):
        return second
    return subject + second if _OF_A_SIDE.opening(second) else f"{subject}{link} {second}"
