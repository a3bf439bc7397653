"""Tell what sort of answer a question asks for: a figure, a list, an explanation, a yes or a no."""

import re
from dataclasses import dataclass
from typing import Literal

from ....core.language import any_of, any_written, word_set
from ....core.text.dates import MONTHS
from ....core.text.folding import fold, fold_in_place, words
from ....core.text.numbers import find_figures
from ....core.text.terms import topic
from ..checks.units import DURATION_WORDS, days_in
from ..phrases import phrases

PERIOD_NOUNS = word_set("wanted.period_nouns")

_A_NAME = re.compile(rf"(?: (?:{any_of('wanted.before_a_name')} )?[A-ZÀ-Ý][\w.'-]*)+")
_CLAUSE_LABEL = rf"(?:{any_written('parts.article')}|{any_written('parts.clause')})\.?|§"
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
            return names_a_time or bool(phrases("wanted.tells_a_time").search(fold(text)))
        return bool(phrases("wanted.tells_no_cost").search(fold(text)) or (figures and self.is_count))


def wanted_by(question: str) -> Wanted:
    question = question.lstrip(" ¿¡")
    text = " ".join(fold(question).split())

    def says(key: str) -> bool:
        return bool(phrases(f"wanted.{key}").search(text))

    def asks_for(key: str) -> bool:
        """As "what is the usual price" asks for "price"."""
        return bool(re.search(rf"\b{any_of('wanted.what')}(?: \w+){{0,3}} {any_of(f'wanted.{key}')}\b", text))

    figure = None
    if says("time") or asks_for("period_nouns") or asks_for("date_nouns"):
        figure = "time"
    elif says("amount") or asks_for("amount_nouns"):
        figure = "amount"
    return Wanted(
        stems=topic(question),
        figure=figure,
        is_count=says("count"),
        is_list=not figure
        and (says("list") or not word_set("wanted.list_openers").isdisjoint(words(text)[:2])),
        is_explanation=not figure and says("explanation"),
        is_yes_or_no=bool(phrases("wanted.yes_or_no_openers").match(text)),
        is_about_a_name=_is_about_a_name(question.strip(" ?.")),
        aggregates=topic(" ".join(phrases("wanted.aggregates").findall(text))),
    )


def gives_a_period(text: str) -> bool:
    """Whether a text gives a length of time, as "90 days' notice" does without the word "period"."""
    return any(days_in(text, figure) for figure in find_figures(text))


def _is_about_a_name(question: str) -> bool:
    opening = phrases("wanted.about_a_name").match(fold_in_place(question))
    return bool(opening and _A_NAME.fullmatch(question, opening.end()))
