"""Understand the dates that people type into metadata."""

import re
from datetime import date, datetime

from ...core import Settings
from ...core.trace import warn

__all__ = ["iso_date"]

_MONTH_NAMES = (
    "january janeiro jan",
    "february fevereiro feb fev",
    "march março marco mar",
    "april abril apr abr",
    "may maio mai",
    "june junho jun",
    "july julho jul",
    "august agosto aug ago",
    "september setembro sep sept set",
    "october outubro oct out",
    "november novembro nov",
    "december dezembro dec dez",
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_TIME = r"(?:,?[T ] ?(?P<time>\d\d?:\d\d[\d:.]* ?(?:Z|[+-][\d:]+)?))?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>[12]\d{3})([-/])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # With dots, only the padded form is a date: 1.2.2024 may be a release.
        r"(?!\d\.|\d\d\.\d\.)(?P<day>\d\d?)(?P<either_order>[-/.])(?P<month>\d\d?)\2(?P<year>[12]\d{3})",
        r"(?P<day>\d\d?)(?:º|st|nd|rd|th)?(?: de |[-/ ])(?P<month>[a-zç]+)\.?,?(?: de |[-/ ])(?P<year>\d{4})",
        r"(?P<month>[a-z]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    )
]


def iso_date(field: str, typed: str, settings: Settings) -> str | None:
    """The date, with its time if it has one, in ISO 8601. None if `typed` is no date."""
    match = next(filter(None, (form.fullmatch(typed.strip()) for form in _FORMS)), None)
    if match is None:
        return None
    day = int(match["day"])
    month = int(match["month"]) if match["month"].isdigit() else _MONTHS.get(match["month"].lower(), 0)
    if "either_order" in match.groupdict():
        is_ambiguous = day != month and 0 < day <= 12 and 0 < month <= 12
        if month > 12 or (is_ambiguous and settings.date_order == "month_first"):
            day, month = month, day
        if is_ambiguous:
            warn(
                f"`{field}` holds an ambiguous date, which was read {settings.date_order.replace('_', ' ')}. "
                "Write it as YYYY-MM-DD, or set LASTRO_DATE_ORDER."
            )
    try:
        result = date(int(match["year"]), month, day)
        if time := match["time"]:
            hour, _, rest = time.upper().replace(" ", "").partition(":")
            result = datetime.fromisoformat(f"{result}T{hour:0>2}:{rest}")
    except ValueError:
        return None
    return result.isoformat()
