"""Check what goes with a figure: its currency, percent sign or unit of time, and "at least" or "at most"."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ....core.language import word_set
from ....core.text.currencies import currencies_signed_in, currency_of
from ....core.text.folding import fold, words
from ....core.text.numbers import PERCENT, Figure, find_figures

DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
TOLERANCE = 0.08  # two lengths of time are the same if they differ by less, as four weeks and a month do


def _days_by_word(*forms: str) -> dict[str, float]:
    return {
        word: days
        for unit, days in DAYS.items()
        for form in forms
        for word in word_set(f"calendar.{unit}.{form}")
    }


_AFTER_A_FIGURE = _days_by_word("one", "many")
_ONE_UNIT = _days_by_word("one", "every")
DURATION_WORDS = frozenset(_AFTER_A_FIGURE | _ONE_UNIT)
# In "30 (thirty) days", the word that follows is "days" for both figures.
_NEXT_WORD = re.compile(r"(?:(?: \([^()]*)?\))?[ -](\w+)")


def changed_unit(sentence: str, source: str, question: str) -> str | None:
    """A figure that the source gives only in another unit or currency, or as the opposite bound."""
    claimed, stated = find_figures(sentence), find_figures(source)
    asked = {(figure.values, currency_of(question, figure)) for figure in find_figures(question)}
    # Among three figures one may be a result, which only by chance equals the source's 10% or 10 days.
    marks = (days_in, _bound, _kind) if len(claimed) < 3 else (days_in, _bound)

    def is_changed(figure: Figure) -> bool:
        if figure.is_article:
            return _is_another_length(sentence, figure, source, stated)
        if converted(sentence, claimed, [figure]):
            return False
        same = [other for other in stated if not set(other.values).isdisjoint(figure.values)]
        for mark in marks:
            ours, theirs = mark(sentence, figure), {mark(source, other) for other in same}
            if ours and theirs and theirs.isdisjoint({ours, None}):
                return True
        currency = currency_of(sentence, figure)
        if not currency or (not same and (figure.values, currency) in asked):
            return False
        given = {code for other in same for code in currency_of(source, other)} or currencies_signed_in(
            source
        )
        return bool(given) and currency.isdisjoint(given)

    return next((sentence[figure.start : figure.end] for figure in claimed if is_changed(figure)), None)


def converted(sentence: str, backed: Sequence[Figure], claimed: Sequence[Figure]) -> set[Decimal]:
    """The claimed figures that restate a backed one in another unit of time, as in "90 days (3 months)"."""

    def restates(figure: Figure, other: Figure) -> bool:
        length = _length(sentence, other)
        return other != figure and abs(length - _length(sentence, figure)) < TOLERANCE * length

    return {figure.values[0] for figure in claimed if any(restates(figure, other) for other in backed)}


def days_in(text: str, figure: Figure) -> float | None:
    """How many days there are in the unit of time that follows a figure, if one does."""
    following = _NEXT_WORD.match(fold(text[figure.end : figure.end + 60]))
    return _AFTER_A_FIGURE.get(following[1]) if following else None


def _length(text: str, figure: Figure) -> float:
    """In days, or 0 if the figure is not a length of time."""
    return float(figure.values[0]) * (days_in(text, figure) or 0)


def _is_another_length(sentence: str, one: Figure, source: str, stated: Sequence[Figure]) -> bool:
    """Whether the sentence says "one year", say, while the source gives other lengths and never that one."""
    if not (days := _length(sentence, one)):
        return False
    lengths = [_length(source, figure) for figure in stated if days_in(source, figure)]
    is_said = any(_ONE_UNIT.get(word) == days for word in words(source))
    return bool(lengths) and not is_said and all(abs(length - days) > TOLERANCE * days for length in lengths)


def _kind(text: str, figure: Figure) -> str | None:
    if PERCENT.match(text, figure.end):
        return "share"
    return "time" if days_in(text, figure) else "money" if currency_of(text, figure) else None


def _bound(text: str, figure: Figure) -> str | None:
    before = " " + " ".join(words(text[max(0, figure.start - 30) : figure.start]))
    for bound in ("at_least", "at_most"):
        if any(before.endswith(f" {phrase}") for phrase in word_set(f"checks.{bound}")):
            return bound
    return None
