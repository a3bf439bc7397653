"""Tell what sort of answer a question asks for: a figure, a list, an explanation, a yes or a no."""

import re
from dataclasses import dataclass
from typing import Literal

from ....core.language import word_set
from ....core.language.phrases import Phrases
from ....core.text.dates import MONTHS
from ....core.text.folding import fold, fold_in_place, words
from ....core.text.numbers import find_figures
from ....core.text.terms import topic
from ..checks.units import DURATION_WORDS, days_in

PERIOD_NOUNS = word_set("wanted.period_nouns")

_TIME, _AMOUNT, _COUNT = Phrases("wanted.time"), Phrases("wanted.amount"), Phrases("words.how_many")
_TIME_NOUNS, _AMOUNT_NOUNS = Phrases("wanted.period_nouns", "calendar.date"), Phrases("wanted.amount_nouns")
_WHAT, _LIST, _EXPLANATION = Phrases("wanted.what"), Phrases("wanted.list"), Phrases("wanted.explanation")
_YES_OR_NO, _ABOUT_A_NAME = Phrases("wanted.yes_or_no_openers"), Phrases("wanted.about_a_name")
_TELLS_A_TIME, _TELLS_NO_COST = Phrases("wanted.tells_a_time"), Phrases("wanted.tells_no_cost")
_AGGREGATES = Phrases("wanted.aggregates")
_A_NAME = re.compile(rf"(?: (?:{Phrases('wanted.before_a_name')} )?[A-ZÀ-Ý][\w.'-]*)+")
_CLAUSE_LABEL = rf"{Phrases('parts.article', 'parts.clause').unbounded}\.?|§"
_CLAUSE_NUMBER = re.compile(rf"(?im)^\W*(?:{_CLAUSE_LABEL})? ?\d[\d.]*[ºo°.:)]")


@dataclass(frozen=True)
class Wanted:
    stems: set[str]  # of the question's words
    figure: Literal["time", "amount"] | None
    is_count: bool  # "How many...?", which even "one" may answer
    is_list: bool
    is_explanation: bool
    is_yes_or_no: bool
    is_about_a_name: bool  # "Who is Ana Lima?", which anything that is said of her helps to answer
    aggregates: set[str]  # stems of words such as "total" or "highest", which ask about many rows at once

    def is_given_by(self, text: str) -> bool:
        """Whether a text holds the sort of figure that is asked for. A clause's own number does not count."""
        figures = find_figures(_CLAUSE_NUMBER.sub("", text))
        if not self.figure or any(not figure.is_article for figure in figures):
            return True
        if self.figure == "time":
            names_a_time = any(word in DURATION_WORDS or word in MONTHS for word in words(text))
            return names_a_time or bool(_TELLS_A_TIME.search(fold(text)))
        return bool(_TELLS_NO_COST.search(fold(text)) or (figures and self.is_count))


def wanted_by(question: str) -> Wanted:
    question = question.lstrip(" ¿¡")
    text = " ".join(fold(question).split())

    def asks_for(nouns: Phrases) -> bool:
        """As "what is the usual price" asks for "price"."""
        return bool(re.search(rf"{_WHAT}(?: \w+){{0,3}} {nouns}", text))

    figure = None
    if _TIME.search(text) or asks_for(_TIME_NOUNS):
        figure = "time"
    elif _AMOUNT.search(text) or asks_for(_AMOUNT_NOUNS):
        figure = "amount"
    return Wanted(
        stems=topic(question),
        figure=figure,
        is_count=bool(_COUNT.search(text)),
        is_list=not figure
        and (bool(_LIST.search(text)) or not word_set("wanted.list_openers").isdisjoint(words(text)[:2])),
        is_explanation=not figure and bool(_EXPLANATION.search(text)),
        is_yes_or_no=bool(_YES_OR_NO.after(text, 0)),
        is_about_a_name=_is_about_a_name(question.strip(" ?.")),
        aggregates=topic(" ".join(match[0] for match in _AGGREGATES.find_all(text))),
    )


def gives_a_period(text: str) -> bool:
    """Whether a text gives a length of time, as "90 days' notice" does without the word "period"."""
    return any(days_in(text, figure) for figure in find_figures(text))


def _is_about_a_name(question: str) -> bool:
    opening = _ABOUT_A_NAME.after(fold_in_place(question), 0)
    return bool(opening and _A_NAME.fullmatch(question, opening.end()))
