"""Find the days, months and years that a question names."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from .numbers import MONTHS

_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", rf"(?P<month>{'|'.join(MONTHS)})"
TODAY = re.compile(r"\b(?:hoje|atualmente|atual|agora|today|currently|current|now)\b", re.IGNORECASE)
_FORMS = [
    re.compile(rf"(?<![\w$/.-])(?<!\$ )(?:{form})(?![\w/%-]|[.,]\d)")
    for form in (
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?P<either>\d\d?)/(?P<other>\d\d?)/{_YEAR}",
        rf"(?P<day>\d\d?)(?:º|o|st|nd|rd|th)? (?:de |of )?{_MONTH},? (?:de )?{_YEAR}",
        rf"{_MONTH} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
        rf"{_MONTH}(?: de | of | |/){_YEAR}",
        rf"(?P<month>\d\d)/{_YEAR}",
        r"(?P<relative>(?:last|this) (?:year|month)|(?:ano|mes) passado|[dn]?es[ts]e (?:ano|mes))",
        _YEAR,
    )
]


class Period(NamedTuple):
    start: int
    end: int
    first: date
    last: date

    @property
    def is_year(self) -> bool:
        return (self.last - self.first).days > 300


def find_periods(folded: str, day_first: bool) -> Iterator[Period]:
    taken: set[int] = set()
    for match in (match for form in _FORMS for match in form.finditer(folded)):
        if taken.isdisjoint(range(*match.span())):
            taken.update(range(*match.span()))
            try:
                yield Period(*match.span(), *_bounds(match.groupdict(), day_first))
            except ValueError:
                continue  # such as 31/02/2024, which is no date


def _bounds(parts: dict[str, str], day_first: bool) -> tuple[date, date]:
    if relative := parts.get("relative"):
        today, is_past = date.today(), "last" in relative or "passado" in relative
        if "year" in relative or "ano" in relative:
            return _bounds({"year": str(today.year - is_past)}, day_first)
        day = today.replace(day=1) - timedelta(days=is_past)
        return _bounds({"year": str(day.year), "month": str(day.month)}, day_first)
    if "either" in parts:
        either, other = int(parts["either"]), int(parts["other"])
        day, month = (either, other) if (day_first and other <= 12) or either > 12 else (other, either)
        parts = {"year": parts["year"], "month": str(month), "day": str(day)}
    year = int(parts["year"])
    if "month" not in parts:
        return date(year, 1, 1), date(year, 12, 31)
    month = MONTHS.get(parts["month"]) or int(parts["month"])
    if "day" in parts:
        day = date(year, month, int(parts["day"]))
        return day, day
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
