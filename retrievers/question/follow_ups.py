"""Complete a follow-up from the questions before it, with no model."""

import re
from collections.abc import Callable, Sequence

from ...core.language.detection import ASKING
from ...core.text.dates import TODAY, find_periods
from ...core.text.folding import fold, fold_in_place
from ...core.text.terms import question_words, topic
from .numbered_parts import with_new_part
from .summaries import without_summary_request

_ELLIPSIS = re.compile(
    r"(?:(?:e|and|mas|but)\s+)?(?:what about|how about|quanto a[os]{0,2}|que tal)\s+|(?:e|and)\s+", re.I
)
_ASKS = re.compile(rf"(?:\w+ )?(?:{ASKING})\b", re.IGNORECASE)
_PRONOUN = re.compile(r"\b(?:its?|they|them|their|s?he|his|him|her|d?el[ea]s?|[dn]?isso)\b", re.IGNORECASE)
_PREPOSITION = r"(?:d[eoa]s?|n[oa]s?|em|para|com|of|for|in|at|on|with)"
_NAME = r"[A-ZÀ-Ý][\w-]*(?: (?:d[eoa] )?[A-ZÀ-Ý][\w-]*)*"
_NAME_INSIDE = re.compile(rf"(?<= ){_NAME}(?<! I)")
_PLACE = r"(?:n[oa]s?|em|in|at)"
_PERSONAL = re.compile(r"\b(?:s?he|his|him|her|d?el[ea])\b", re.IGNORECASE)
_ASKS_A_FACT = re.compile(r"(?:what|when|where|how|qual|quando|quant[oa]s?|onde|como)\b", re.IGNORECASE)
_PLAIN_COUNT = re.compile(
    r"(?:how many|quant[oa]s) (?P<things>\w+)(?: (?:are there|exist|do we have|existem|h[aá]|temos))?",
    re.IGNORECASE,
)
_THINGS = re.compile(rf"(?:(?:the|[oa]s) )?(?!{_PREPOSITION} )((?:[a-zà-ÿ]{{4,}} )?(?:[a-zà-ÿ]+s|people))")
LONGEST = 4  # content words; a longer question has a subject of its own


def completed(
    question: str, earlier: Sequence[str], depends: Callable[[str, str], bool] = lambda *_: False
) -> str:
    """The question as it would be asked alone. `earlier` is the user's questions, oldest first.

    `depends` says whether a question that looks whole is narrowed by a subject.
    """
    subject = None
    for text in earlier:
        if subject and _leans(text) and (turned := with_new_part(subject, text)):
            subject = turned
        elif _leans(text):
            subject = subject and _changed(subject, _news(text))
        elif not (subject and depends(text, subject)):
            subject = without_summary_request(text).strip(" ?.!")
    if subject and _leans(question) and (turned := with_new_part(subject, question)):
        return turned
    if not subject or not (_leans(question) or depends(question, subject)):
        return question

    news, names = _news(question), _NAME_INSIDE.findall(subject)
    is_new_topic = names and re.match(r"(?:[oa]s?|the) [a-zà-ÿ]", news)
    if _ASKS.match(news) and _PLAIN_COUNT.fullmatch(subject) and _PLAIN_COUNT.fullmatch(news):
        return f"{news}?"
    if is_new_topic or _ASKS.match(news) or _PRONOUN.search(news) or not _leans(question):
        return about(news, subject)
    return f"{_swapped(subject, news) or f'{_without_replaced(subject, news)} {news}'}?"


def about(question: str, subject: str) -> str:
    """A new question on the same thing: a name if the subject has one, else all that it speaks of."""
    # After "Who manages Ana?", "her phone" may be the manager's.
    may_be_the_answer = _PERSONAL.search(question) and not _ASKS_A_FACT.match(subject)
    names = [] if may_be_the_answer else _NAME_INSIDE.findall(subject)
    return f"{question.strip(' ?.!')} ({' '.join(names or filter(topic, subject.split())) or subject})?"


def focus_of(question: str) -> list[str]:
    """The words that a bare "E para estagiários?" turns on. An answer without them is the old answer."""
    is_bare = _leans(question) and not (_ASKS.match(_news(question)) or _PRONOUN.search(question))
    return question_words(question) if is_bare else []


def _news(question: str) -> str:
    opening = _ELLIPSIS.match(question)
    return question[opening.end() if opening else 0 :].strip(" ?.!")


def _leans(question: str) -> bool:
    length, asks = len(question_words(question)), _ASKS.match(_news(question))
    if _ELLIPSIS.match(question):
        return length <= (2 if asks else LONGEST + 1)
    if re.match(rf"{_PREPOSITION} ", fold(question)) and not asks:
        return length <= 2
    # "Is it possible to..." points at nothing.
    points_back = _PRONOUN.search(re.sub(r"(?i)\bit (\w+ ){1,2}(to|that)\b", "", question))
    return bool(points_back) and length < LONGEST and not _NAME_INSIDE.search(question)


def _changed(subject: str, news: str) -> str:
    """The turn "E da Natura?" changes whom later turns are about, and "Who wrote it?" does not."""
    if _ASKS.match(news) or _PRONOUN.search(news):
        news = " ".join(_NAME_INSIDE.findall(news))
    shorter = _without_replaced(subject, news)
    return _swapped(subject, news) or (subject if shorter == subject else f"{shorter} {news}")


def _swapped(subject: str, news: str) -> str | None:
    """A bare name takes the old one's very place, and a bare plural that of what was counted."""
    if re.fullmatch(_NAME, news) and (names := list(_NAME_INSIDE.finditer(subject))):
        start, end = names[-1].span()
    elif (count := _PLAIN_COUNT.fullmatch(subject)) and (things := _THINGS.fullmatch(news)):
        (start, end), news = count.span("things"), things[1]
    else:
        return None
    return subject[:start] + news + subject[end:]


def _without_replaced(subject: str, news: str) -> str:
    """A new figure, name or place takes the old one's: "in 2023" gives way to "in 2024"."""
    if _dates_in(news) and (dates := _dates_in(subject)):
        start, end = dates[-1]
        return re.sub(rf" (?:{_PREPOSITION} )?$", "", subject[:start]) + subject[end:]
    kinds = [r"\d[\d.,/-]*", _NAME]
    for kind in kinds:
        if re.search(kind, news) and (
            old := list(re.finditer(rf"(?: {_PREPOSITION})?(?: the)? {kind}", subject))
        ):
            return subject[: old[-1].start()] + subject[old[-1].end() :]
    if re.match(rf"{_PLACE} ", news) and (old := list(re.finditer(rf" {_PLACE} ", subject))):
        return subject[: old[-1].start()]
    return subject


def _dates_in(text: str) -> list[tuple[int, int]]:
    periods = find_periods(fold_in_place(text), day_first=True)
    return sorted([*(period[:2] for period in periods), *(match.span() for match in TODAY.finditer(text))])
