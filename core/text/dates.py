"""Find the days, months and years that a question names."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from babel import Locale

from ..language import VOCABULARIES, entry, word_set
from ..language.phrases import Phrases
from .folding import fold

# The number of each month, by its folded name in every language.
MONTHS = {
    fold(name): number
    for code in VOCABULARIES
    for number, name in Locale.parse(entry("locale", code)).months["format"]["wide"].items()
}
TODAY = Phrases("calendar.today")

_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", rf"(?P<month>{'|'.join(MONTHS)})"
_DAY = rf"(?P<day>\d\d?){Phrases('numbers.ordinal_endings').unbounded}?"
_OF = rf"(?:{Phrases('words.of')} )?"
_RELATIVE = Phrases("calendar.this_month", "calendar.last_month", "calendar.this_year", "calendar.last_year")
# The fullest forms come first. None may be part of an amount, a code or a longer date.
_FORMS = [
    re.compile(rf"(?<![\w$/.-])(?<!\$ )(?:{form})(?![\w/%-]|[.,]\d)")
    for form in (
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)",
        rf"(?P<either>\d\d?)/(?P<other>\d\d?)/{_YEAR}",
        rf"{_DAY} {_OF}{_MONTH},? {_OF}{_YEAR}",
        rf"{_MONTH} {_DAY},? {_YEAR}",
        rf"{_MONTH}(?: {_OF}|/){_YEAR}",
        rf"(?P<month>\d\d)/{_YEAR}",
        rf"(?P<relative>{_RELATIVE})",
        _YEAR,
    )
]


class Period(NamedTuple):
    """A day, month or year: where the text names it, and its first and last day."""

    start: int
    end: int
    first: date
    last: date

    @property
    def is_year(self) -> bool:
        return (self.last - self.first).days > 300


def find_periods(folded: str, day_first: bool) -> Iterator[Period]:
    """The periods in folded text. `day_first` says how to read a date such as 01/02/2024."""
    taken: set[int] = set()
    for match in (match for form in _FORMS for match in form.finditer(folded)):
        if taken.isdisjoint(range(*match.span())):
            taken.update(range(*match.span()))
            try:
                yield Period(*match.span(), *_bounds(*_year_month_day(match.groupdict(), day_first)))
            except ValueError:
                continue  # such as 31/02/2024, which is no date


def _year_month_day(parts: dict[str, str], day_first: bool) -> tuple[int, ...]:
    """As many of the three as the text gives."""
    if relative := parts.get("relative"):
        today = date.today()
        last_month = today.replace(day=1) - timedelta(days=1)
        meanings = {
            "this_month": (today.year, today.month),
            "last_month": (last_month.year, last_month.month),
            "this_year": (today.year,),
            "last_year": (today.year - 1,),
        }
        return next(meanings[key] for key in meanings if relative in word_set(f"calendar.{key}"))
    if "either" in parts:
        either, other = int(parts["either"]), int(parts["other"])
        day, month = (either, other) if (day_first and other <= 12) or either > 12 else (other, either)
        return int(parts["year"]), month, day
    return tuple(
        MONTHS.get(parts[name]) or int(parts[name]) for name in ("year", "month", "day") if name in parts
    )


def _bounds(year: int, month: int | None = None, day: int | None = None) -> tuple[date, date]:
    if month is None:
        return date(year, 1, 1), date(year, 12, 31)
    if day is None:
        return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])
    return date(year, month, day), date(year, month, day)
