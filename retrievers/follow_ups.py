"""Complete a follow-up from the questions before it, with no model."""

import re
from collections.abc import Sequence

from ..core.language import FUNCTION_WORDS
from ..core.terms import question_words
from ..core.text import fold, words

_ELLIPSIS = re.compile(
    r"(?:(?:e|and|mas|but)\s+)?(?:what about|how about|quanto a[os]{0,2}|que tal)\s+|(?:e|and)\s+", re.I
)
_ASKING = frozenset(
    [
        "qual",
        "quais",
        "quando",
        "quanto",
        "quanta",
        "quantos",
        "quantas",
        "quem",
        "onde",
        "como",
        "what",
        "which",
        "who",
        "when",
        "where",
        "why",
        "how",
    ]
)
_PRONOUNS = frozenset(
    [
        "it",
        "its",
        "they",
        "them",
        "their",
        "he",
        "she",
        "his",
        "her",
        "ele",
        "ela",
        "eles",
        "elas",
        "dele",
        "dela",
        "deles",
        "delas",
        "isso",
        "disso",
        "nisso",
    ]
)
_PREPOSITION = r"(?:d[eoa]s?|n[oa]s?|em|para|com|of|for|in|at|on|with)"
_NAME = r"[A-ZÀ-Ý][\w-]*(?: (?:d[eoa] )?[A-ZÀ-Ý][\w-]*)*"
_PLACE = r"(?:n[oa]s?|em|in|at)"
LONGEST = 4  # content words; a longer question has a subject of its own


def completed(question: str, earlier: Sequence[str]) -> str:
    """The question as it would be asked alone. `earlier` is the user's questions, oldest first."""
    subject = next((text for text in reversed(earlier) if not _leans(text)), None)
    if subject is None or not _leans(question):
        return question
    opening = _ELLIPSIS.match(question)
    news, subject = question[opening.end() if opening else 0 :].strip(" ?.!"), subject.strip(" ?.!")
    if _ASKING.intersection(words(news)[:2]) or _PRONOUNS.intersection(words(news)):
        # A new question on the same thing: a name if the subject has one, else all that it speaks of.
        names = re.findall(rf"(?<= ){_NAME}(?<! I)", subject)
        topic = names or [word for word in subject.split() if not _is_function_word(word)]
        return f"{news} ({' '.join(topic)})?"
    return f"{_without_replaced(subject, news)} {news}?"


def _leans(question: str) -> bool:
    content = question_words(question)
    has_name = re.search(rf"(?<= ){_NAME}(?<! I)", question)
    # "Is it possible to..." points at nothing.
    has_pronoun = _PRONOUNS.intersection(words(re.sub(r"(?i)\bit (\w+ ){1,2}(to|that)\b", "", question)))
    is_fragment = re.match(rf"{_PREPOSITION} ", fold(question)) and not _ASKING.intersection(words(question))
    if opening := _ELLIPSIS.match(question):
        asks_anew = _ASKING.intersection(words(question[opening.end() :])[:2])
        return len(content) <= (2 if asks_anew else LONGEST + 1)
    return bool(
        (has_pronoun and not has_name and len(content) < LONGEST) or (is_fragment and len(content) <= 2)
    )


def _without_replaced(subject: str, news: str) -> str:
    """A new figure, name or place takes the old one's: "in 2023" gives way to "in 2024"."""
    kinds = [r"\d[\d.,/-]*", _NAME]
    for kind in kinds:
        if re.search(kind, news) and (
            old := list(re.finditer(rf"(?: {_PREPOSITION})?(?: the)? {kind}", subject))
        ):
            return subject[: old[-1].start()] + subject[old[-1].end() :]
    if re.match(rf"{_PLACE} ", news) and (old := list(re.finditer(rf" {_PLACE} ", subject))):
        return subject[: old[-1].start()]
    return subject


def _is_function_word(word: str) -> bool:
    return any(fold(word) in skipped for skipped in FUNCTION_WORDS.values())


def focus_of(question: str) -> list[str]:
    """The words that a bare "E para estagiários?" turns on. An answer without them is the old answer."""
    is_bare = _leans(question) and (_ASKING | _PRONOUNS).isdisjoint(
        words(_ELLIPSIS.sub("", question, count=1))
    )
    return question_words(question) if is_bare else []
