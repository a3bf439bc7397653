"""Read the dates that people type into fields, and write them in ISO 8601."""

import re
from calendar import monthrange
from datetime import date, datetime

from ...core import Settings
from ...core.language import VOCABULARIES, entry
from ...core.language.phrases import Phrases
from ...core.text.dates import MONTHS
from ...core.text.folding import fold
from ...core.trace import warn

MONTH_NAMES = (
    MONTHS
    | {name[:3]: number for name, number in MONTHS.items()}
    | {
        name: number
        for code in VOCABULARIES
        for name, number in entry("field_values.short_months", code).items()
    }
)

_LINK = f" {Phrases('field_values.date_links')} "
_GAP = f"(?:{_LINK}|[-/ ])"
_DAY = rf"(?P<day>\d\d?){Phrases('numbers.ordinal_endings').unbounded}?"
_MONTH = r"(?P<month>[^\W\d_ºª]+)\.?"
_TIME = r"(?:,?[T ] ?(?P<time>\d\d?:\d\d[\d:.]* ?(?:Z|[+-][\d:]+)?))?"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<year>[12]\d{3})([-/])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        # With dots, only the padded form is a date, since 1.2.2024 may be the number of a release.
        r"(?!\d\.|\d\d\.\d\.)(?P<day>\d\d?)(?P<either_order>[-/.])(?P<month>\d\d?)\2(?P<year>[12]\d{3})",
        rf"{_DAY}{_GAP}{_MONTH},?{_GAP}(?P<year>\d{{4}})",
        rf"{_MONTH} {_DAY},? (?P<year>\d{{4}})",
    )
]
_SHORT_YEAR = re.compile(rf"(\d\d?(?:[-/]\w+[-/]|{_LINK}\w+{_LINK}))(\d\d)(?!\d)")
_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.")
_MONTH_OR_YEAR = [
    re.compile(form)
    for form in (
        r"(?P<year>[12]\d{3})(?:[-/](?P<month>\d\d?))?",
        rf"(?P<month>\d\d?|[a-z]+)\.?{_GAP}(?P<year>[12]\d{{3}})",
    )
]
_NO_LIMIT = Phrases("field_values.no_limit")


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


def reserved_date(field: str, typed: str, settings: Settings) -> str | None:
    """Like `iso_date`, for a field that must hold a date.

    It also reads forms that could be something else in any other field: 1.2.24, or a month or a year alone.
    """
    text = _DOTTED.sub(r"\1/\2/", typed.strip())
    if short := _SHORT_YEAR.match(text):
        text = f"{short[1]}{20 if int(short[2]) < 69 else 19}{text[short.start(2) :]}"  # as strptime does
    if found := iso_date(field, text, settings):
        return found
    if text == "31/12/9999":  # Many systems write this for "no end".
        return date.max.isoformat()
    try:
        if not (period := next(filter(None, (form.fullmatch(fold(text)) for form in _MONTH_OR_YEAR)), None)):
            return date.fromisoformat(text.replace("T", " ").partition(" ")[0]).isoformat()
        is_end, year = field == "valid_to", int(period["year"])
        month = _month(period["month"]) if period["month"] else 12 if is_end else 1
        return date(year, month, monthrange(year, month)[1] if is_end else 1).isoformat()
    except ValueError:
        return None


def means_no_limit(typed: str) -> bool:
    """Whether a value says that there is no date, as "ongoing" and "n/a" do."""
    said = fold(typed).strip()
    return not said.strip("-–—") or said in _NO_LIMIT


def _month(typed: str) -> int:
    return int(typed) if typed.isdigit() else MONTH_NAMES.get(fold(typed), 0)
