"""Read which time or version a question is about: "in March 2023", "what changed", "the revoked policy".

The same words may be part of the question's topic. They count as a time only if the documents that the rest
of the question finds have dates of validity or several versions, so this module runs a small search.
"""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from ...core.language.phrases import Phrases
from ...core.text.dates import TODAY, Period, find_periods
from ...core.text.folding import fold_in_place
from ...core.text.terms import question_words
from ...index.versions import DAY, Mode, When
from ...index.view import View
from ..hybrid import best_passages
from .wording import is_plural, stems_of, tidied

# The question is about the documents of its best few passages, if they score at least this share of the best
# one's score. Both numbers were chosen by judgement.
LOOKED_AT, CLOSE = 3, 0.7
CHANGE_WORDS = stems_of("timing.change_words")

Span = tuple[int, int]

_ARTICLES, _VERSION = Phrases("grammar.definite"), Phrases("timing.version")
_BEFORE, _AFTER, _SINCE, _AT = (Phrases(f"timing.{key}") for key in ("before", "after", "since", "at"))
_BEFORE_A_DATE = Phrases("timing.before", "timing.after", "timing.since", "timing.at", "timing.leading")
_WHAT_WAS, _PAST = Phrases("timing.what_was"), Phrases("timing.past")
_INACTIVE, _PREVIOUS = Phrases("timing.inactive"), Phrases("timing.previous")
_EARLIER_THAN = Phrases("limits.before")
_LIST_OPENINGS = Phrases("listing.openings")
_STANDING, _EXPIRED = Phrases("timing.in_force", "timing.expired"), Phrases("timing.expired")
_ANY_STANDING = Phrases("timing.in_force", "timing.expired", "listing.in_force")
_ANY_OPENINGS = Phrases("listing.openings", "listing.other_openings")
_BEFORE_A_STANDING, _NO_LONGER = (
    Phrases("timing.auxiliaries", "timing.no_longer"),
    Phrases("timing.no_longer"),
)
_NAMED_VERSIONS = re.compile(
    rf"(?:{Phrases('timing.before_version')} )?(?:{_ARTICLES} )?(?:{_VERSION} |\bv)(?P<first>\d[\d.]*)"
    rf"(?: {Phrases('timing.between_versions')}(?: {_ARTICLES})? (?P<second>\d[\d.]*))?"
)
_ASKS_FOR_CHANGES = re.compile(
    rf"{Phrases('timing.what_changed')}"
    rf"|(?:^\W?|{Phrases('timing.before_changes')} (?:{_ARTICLES} )?){Phrases('timing.changes')}"
    rf"(?= {Phrases('timing.after_changes')})"
    rf"|^\W?{Phrases('timing.how')}(?=.*{Phrases('timing.changed')})"
    rf"|{Phrases('timing.difference')}(?=.*{_VERSION})"
)
# A noun, and then a short clause or a participle: "people who joined", "cars built".
_DESCRIBED_THING = re.compile(
    rf"\b(?!{Phrases('grammar.be')})\w+ (?:{Phrases('grammar.relative')} (?:\w+ ){{1,2}}"
    rf"|(?!{Phrases('timing.of_rules')}){Phrases('grammar.participles')} )$"
)


class Timing(NamedTuple):
    when: When
    words: list[str]  # the question's words that gave the time, which a passage does not need to hold


def read_timing(question: str, view: View) -> Timing:
    """Which versions of the documents should answer. A caller's `as_of` overrides what the question says."""
    if not view.timeline:
        return Timing(view.when, [])
    folded, has_as_of = fold_in_place(question), view.when["mode"] == "in_force"
    dates = list(_dates(folded, view.settings.date_order == "day_first"))
    when: When = {**view.when, "with_inactive": bool(_INACTIVE.search(folded))}
    if not has_as_of and (periods := [period for _, period in dates if period]):
        when["periods"] = periods

    def time_words(*spans: Span) -> list[str]:
        return [question[start:end] for start, end in [*(span for span, _ in dates), *spans]]

    @cache
    def documents(*spans: Span) -> list[int]:
        return _best_documents(without(question, time_words(*spans)), view)

    def most_versions(*spans: Span) -> int:
        """It is 0 if none of the documents says when it is in force."""
        return max((len(view.timeline.versions_of(each)) for each in documents(*spans)), default=0)

    def has_other_versions(*spans: Span) -> bool:
        return any(map(view.timeline.is_one_of_several, documents(*spans)))

    if standing := _standing(folded, _STANDING, _LIST_OPENINGS):
        mode, span = standing
        if not (has_as_of and mode == "expired") and most_versions(span):
            return Timing({**when, "mode": mode}, time_words(span))
    if not has_as_of and (changes := _ASKS_FOR_CHANGES.search(folded)):
        spans = [match.span() for match in (changes, *_NAMED_VERSIONS.finditer(folded))]
        if most_versions(*spans) > 1:
            return Timing({**when, "mode": "every"}, time_words(*spans))
    if not (has_as_of or dates) and (span := _previous_version(folded)) and has_other_versions(span):
        return Timing({**when, "mode": "previous"}, time_words(span))
    if dates and (most_versions() if _WHAT_WAS.search(folded) else has_other_versions()):
        return Timing(when, time_words())
    # The date may be a topic or a filter. It still chooses among the versions of whatever is found.
    return Timing(when, [])


def standing_listed(question: str, view: View) -> Timing | None:
    """The time that a request for a list would be about, whether or not any document has dates.

    Here "valid" and "active" also mean in force, since they can describe nothing but the documents. The
    first of the timing's words are those that say so.
    """
    folded = fold_in_place(question)
    if not (standing := _standing(folded, _ANY_STANDING, _ANY_OPENINGS)):
        return None
    mode, span = standing
    dates = list(_dates(folded, view.settings.date_order == "day_first"))
    when: When = {**view.when, "mode": mode}
    if view.when["mode"] != "in_force":
        when["periods"] = [period for _, period in dates if period] or when["periods"]
    elif mode == "expired":  # the caller's `as_of` admits only what was in force
        return None
    return Timing(when, [question[start:end] for start, end in [span, *(place for place, _ in dates)]])


def periods_named(question: str, day_first: bool) -> list[tuple[date, date]]:
    """The first and last day of each time that the question asks about."""
    periods = (period for _, period in _dates(fold_in_place(question), day_first) if period)
    return [(date.fromisoformat(first), date.fromisoformat(last)) for first, last in periods]


def asks_what_changed(question: str) -> bool:
    return bool(_ASKS_FOR_CHANGES.search(fold_in_place(question)))


def named_versions(question: str) -> list[str]:
    """The numbers in "between versions 8 and 10"."""
    matches = _NAMED_VERSIONS.finditer(fold_in_place(question))
    return [number for match in matches for number in match.groupdict().values() if number]


def time_asked_about(question: str, day_first: bool) -> str | None:
    """The words for another time than today: "before 2020", or "in 2019" in the past tense.

    A date that only names something, as in "the 2019 act", does not count.
    """
    folded = fold_in_place(question)
    for lead, start, period in _periods_asked_about(folded, day_first):
        if lead in _BEFORE or lead in _AFTER or lead in _SINCE or (lead in _AT and _WHAT_WAS.search(folded)):
            return question[start : period.end]
    return None


def dates_a_thing(before: str) -> bool:
    """Whether a date after these folded words belongs to a thing, and is not the time asked about.

    In "What is the tax on cars built in 2021?", the date is the cars', and the question wants today's rule.
    """
    return bool(_DESCRIBED_THING.search(before)) and not _PAST.search(before)


def without(question: str, time_words: list[str]) -> str:
    """The question without its words of time, unless nothing would be left to search for."""
    rest = question
    for said in time_words:
        rest = rest.replace(said, " ")
    return tidied(rest) if time_words and question_words(rest) else question


def _periods_asked_about(folded: str, day_first: bool) -> Iterator[tuple[str, int, Period]]:
    """Each period, with the words that lead into it and where those start."""
    for period in sorted(find_periods(folded, day_first)):
        start = _BEFORE_A_DATE.start_before(folded, period.start)
        if not dates_a_thing(folded[:start]):
            yield folded[start : period.start].strip(), start, period


def _dates(folded: str, day_first: bool) -> Iterator[tuple[Span, list[str] | None]]:
    """Each date's place and its first and last day. In "I joined in 2022. What is it now?", 2022 has none."""
    today = TODAY.search(folded)
    for lead, start, period in _periods_asked_about(folded, day_first):
        first, last = period.first, period.last
        if lead in _BEFORE:
            first = last = first - DAY
        elif lead in _AFTER:
            first, last = last + DAY, max(last + DAY, date.today())
        elif lead in _SINCE:
            last = max(last, date.today())
        is_aside = today and any(f"{mark} " in folded[period.end : today.start()] for mark in ".,!?")
        yield (start, period.end), None if is_aside else [first.isoformat(), last.isoformat()]
    if today:
        yield today.span(), [date.today().isoformat()] * 2


def _standing(folded: str, phrases: Phrases, openings: Phrases) -> tuple[Mode, Span] | None:
    """Whether the question lists the documents in force or the expired ones, and where it says so."""
    found = phrases.search(folded)
    if not found or not (openings.opening(folded) or is_plural(found[0])):
        return None
    start = _BEFORE_A_STANDING.start_of_run(folded, found.start())
    is_reversed = bool(_NO_LONGER.search(folded[start : found.start()]))
    return "expired" if (found[0] in _EXPIRED) != is_reversed else "in_force", (start, found.end())


def _previous_version(folded: str) -> Span | None:
    """Where the question says "the old limit" in the past tense, or "the previous version" in any."""
    found = _PREVIOUS.search(folded)
    if not found or _EARLIER_THAN.after(folded, found.start()):
        return None
    return found.span() if _WHAT_WAS.search(folded) or _VERSION.search(folded) else None


def _best_documents(text: str, view: View) -> list[int]:
    best = best_passages(view.with_history(), text, LOOKED_AT)
    return [found["document"] for found in best if found["score"] >= CLOSE * best[0]["score"]]
