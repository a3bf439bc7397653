"""What goes with a figure: its currency, percent sign or unit of time, and "at least" or "at most"."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ....core.text.currencies import currencies_signed_in, currency_of
from ....core.text.folding import fold
from ....core.text.numbers import PERCENT, Figure, find_figures

_DAYS = {
    r"minut\w+": 1 / 1440,
    r"horas?|hours?": 1 / 24,
    r"dias?|days?": 1,
    r"semanas?|weeks?": 7,
    r"mes|meses|months?": 30.4,
    r"anos?|years?": 365,
}
_ONE = {  # what says one of each unit
    1 / 1440: "minut[eo]",
    1 / 24: "hora|hour|hourly",
    1: r"dia|day|diari\w+|daily",
    7: r"semana|week|semana(?:l|is)\w*|weekly",
    30.4: r"mes|month|mensa\w+|monthly",
    365: r"ano|year|ann?ua\w+|yearly",
}
_BOUNDS = {
    "least": r"(?:at least|no less than|minimum of|pelo menos|no minimo|minim[oa] de) $",
    "most": r"(?:at most|up to|no more than|maximum of|\bate|no maximo|maxim[oa] de) $",
}


def changed_unit(sentence: str, source: str, question: str) -> str | None:
    """A figure that the source gives only in another unit or currency, or as the opposite bound."""
    claimed, stated = find_figures(sentence), find_figures(source)
    asked = {(figure.values, currency_of(question, figure)) for figure in find_figures(question)}
    for figure in claimed:
        same = [other for other in stated if not set(other.values).isdisjoint(figure.values)]
        if figure.is_article:
            is_changed = _is_another_length(sentence, figure, source, stated)
        elif figure.values[0] in converted(sentence, claimed, [figure]):
            continue
        else:
            # Among three figures one may be worked out, and only by chance be the source's 10% or 10 days.
            marks = (days_in, _bound, *[_kind] * (len(claimed) < 3))
            is_changed = any(
                (ours := mark(sentence, figure))
                and same
                and {ours, None}.isdisjoint(mark(source, o) for o in same)
                for mark in marks
            )
            ours = currency_of(sentence, figure)
            if ours and (same or (figure.values, ours) not in asked):
                own = frozenset().union(*(currency_of(source, other) for other in same))
                theirs = own or currencies_signed_in(source)
                is_changed = is_changed or bool(theirs and ours.isdisjoint(theirs))
        if is_changed:
            return sentence[figure.start : figure.end]
    return None


def converted(sentence: str, backed: Sequence[Figure], claimed: Sequence[Figure]) -> set[Decimal]:
    """The claimed figures that are a backed one in another unit of time, as in "90 days (3 months)"."""

    def length(figure: Figure) -> float:
        return float(figure.values[0]) * (days_in(sentence, figure) or 0)

    return {
        figure.values[0]
        for figure in claimed
        if any(
            other != figure and abs(length(other) - length(figure)) < 0.08 * length(other) for other in backed
        )
    }


def _is_another_length(sentence: str, one: Figure, source: str, stated: Sequence[Figure]) -> bool:
    """ "Um" before a unit of time is a figure, if the source gives other lengths and never that one."""
    if not (days := days_in(sentence, one)) or not one.values[0]:
        return False
    lengths = [float(figure.values[0]) * unit for figure in stated if (unit := days_in(source, figure))]
    is_said = re.search(rf"\b(?:{_ONE[days]})\b", fold(source))
    return bool(lengths) and not is_said and all(abs(length - days) > 0.08 * days for length in lengths)


def days_in(text: str, figure: Figure) -> float | None:
    """Also in "30 (trinta) dias", for either figure."""
    following = re.sub(r"^(?: \([^()]*)?\)", "", fold(text[figure.end : figure.end + 60]))
    return next((days for unit, days in _DAYS.items() if re.match(rf"[ -](?:{unit})\b", following)), None)


def _kind(text: str, figure: Figure) -> str | None:
    if PERCENT.match(text, figure.end):
        return "share"
    return "time" if days_in(text, figure) else "money" if currency_of(text, figure) else None


def _bound(text: str, figure: Figure) -> str | None:
    before = fold(text[max(0, figure.start - 20) : figure.start])
    return next((name for name, form in _BOUNDS.items() if re.search(form, before)), None)
