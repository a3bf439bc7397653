"""The time that a search is about."""

import re
from datetime import date, timedelta
from typing import Any, Literal

from typing_extensions import TypedDict

from ..core import InputError

Period = tuple[date, date]
Mode = Literal[
    "nearest",  # the versions in force in the periods; of a document with none, the nearest to today
    "in_force",  # only those in force
    "expired",  # only documents that have run out
    "previous",  # the version before today's
    "every",
]

DAY = timedelta(days=1)


class When(TypedDict):
    periods: list[list[str]]  # each one's first and last day
    mode: Mode
    with_inactive: bool


def on_day(day: date, mode: Mode = "nearest") -> When:
    return When(periods=[[day.isoformat()] * 2], mode=mode, with_inactive=False)


def as_of(given: Any) -> When | None:
    """The caller's `as_of`, checked."""
    if given is None:
        return None
    if (day := day_of(given)) is None:
        raise InputError(f"`as_of` must be a date, written YYYY-MM-DD, not {given!r:.80}.")
    return on_day(day, "in_force")


def periods_of(when: When) -> list[Period]:
    return [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in when["periods"]]


def day_of(value: Any) -> date | None:
    try:
        return date.fromisoformat(re.split("[T ]", str(value).strip())[0])
    except ValueError:
        return None
