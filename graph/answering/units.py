"""What goes with a figure: its currency or unit of time, and "at least" or "at most"."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ...core.numbers import Figure, find_figures
from ...core.text import fold

_DAYS = {
    r"minut\w+": 1 / 1440,
    r"horas?|hours?": 1 / 24,
    r"dias?|days?": 1,
    r"semanas?|weeks?": 7,
    r"mes|meses|months?": 30.4,
    r"anos?|years?": 365,
}
_CURRENCIES = {"BRL": r"r\$|brl", "USD": r"us\$|usd", "EUR": r"€|eur"}
_BOUNDS = {
    "least": r"(?:at least|no less than|minimum of|pelo menos|no minimo|minim[oa] de) $",
    "most": r"(?:at most|up to|no more than|maximum of|\bate|no maximo|maxim[oa] de) $",
}


def changed_unit(sentence: str, source: str) -> str | None:
    """A figure that the source gives only in another unit or currency, or as the opposite bound."""
    stated = find_figures(source)
    for figure in find_figures(sentence):
        same = [other for other in stated if not set(other.values).isdisjoint(figure.values)]
        for mark in (_days, _currency, _bound) if same and not figure.is_article else ():
            ours, theirs = mark(sentence, figure), {mark(source, other) for other in same}
            if (
                ours
                and theirs.isdisjoint({ours, None})
                and figure.values[0] not in converted(sentence, find_figures(sentence), [figure])
            ):
                return sentence[figure.start : figure.end]
    return None


def converted(sentence: str, backed: Sequence[Figure], claimed: Sequence[Figure]) -> set[Decimal]:
    """The claimed figures that are a backed one in another unit of time, as in "90 days (3 months)"."""

    def length(figure: Figure) -> float:
        return float(figure.values[0]) * (_days(sentence, figure) or 0)

    return {
        figure.values[0]
        for figure in claimed
        if any(
            other != figure and abs(length(other) - length(figure)) < 0.08 * length(other) for other in backed
        )
    }


def _days(text: str, figure: Figure) -> float | None:
    following = fold(text[figure.end : figure.end + 12])
    return next((days for unit, days in _DAYS.items() if re.match(rf"[ -](?:{unit})\b", following)), None)


def _currency(text: str, figure: Figure) -> str | None:
    written = fold(text[figure.start : figure.end])
    return next((name for name, sign in _CURRENCIES.items() if re.match(sign, written)), None)


def _bound(text: str, figure: Figure) -> str | None:
    before = fold(text[max(0, figure.start - 20) : figure.start])
    return next((name for name, form in _BOUNDS.items() if re.search(form, before)), None)
