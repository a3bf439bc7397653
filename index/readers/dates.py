"""Understand the dates that people type into metadata."""

import re
from calendar import monthrange
from datetime import date, datetime

from ...core import Settings
from ...core.numbers import MONTHS
from ...core.text import fold
from ...core.trace import warn

DATE_FIELDS = ("valid_from", "valid_to", "freshness_ts")

MONTH_NAMES = MONTHS | {name[:3]: number for name, number in MONTHS.items()} | {"sept": 9}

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
_SHORT_YEAR = re.compile(r"(\d\d?(?:[-/]\w+[-/]| de \w+ de ))(\d\d)(?!\d)")
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.")
_PERIODS = [
    re.compile(r"(?P<year>[12]\d{3})(?:[-/](?P<month>\d\d?))?"),
    re.compile(r"(?P<month>\d\d?|[a-z]+)\.?(?: de |[-/ ])(?P<year>[12]\d{3})"),
]


def reserved_date(field: str, typed: str, settings: Settings) -> str | None:
    """A field that must hold a date is read in forms that would be unsafe to guess at in any other."""
    text = _DOTTED.sub(r"\1/\2/", typed.strip())
    if short := _SHORT_YEAR.match(text):
        text = f"{short[1]}{20 if int(short[2]) < 69 else 19}{text[short.start(2) :]}"
    if found := iso_date(field, text, settings):
        return found
    try:
        if not (period := next(filter(None, (form.fullmatch(fold(text)) for form in _PERIODS)), None)):
            text = re.sub(r"^31/12/9999$", "9999-12-31", text)  # how many systems write "no end"
            return date.fromisoformat(re.split("[T ]", text)[0]).isoformat()
        is_end, year = field == "valid_to", int(period["year"])
        month = _month(period["month"]) if period["month"] else 12 if is_end else 1
        return date(year, month, monthrange(year, month)[1] if is_end else 1).isoformat()
    except ValueError:
        return None


def iso_date(field: str, typed: str, settings: Settings) -> str | None:
    """The date, with its time if it has one, in ISO 8601. None if `typed` is no date."""
    match = next(filter(None, (form.fullmatch(typed.strip()) for form in _FORMS)), None)
    if match is None:
        return None
    day, month = int(match["day"]), _month(match["month"])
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


def _month(typed: str) -> int:
    return int(typed) if typed.isdigit() else MONTH_NAMES.get(fold(typed), 0)
