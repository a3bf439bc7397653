"""Read the time that a question is about: "em março de 2023", "what changed", "the revoked policy"."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from ..core.periods import find_periods
from ..core.terms import question_words
from ..core.text import fold_in_place
from ..index.versions import DAY, When
from ..index.view import View

LOOKED_AT = 3

_CHANGES = re.compile(
    r"\bwhat(?:'s| has| have| was| is)? (?:changed|new|different)\b|\bhow (?:did|has|have)\b.*\bchanged?\b"
    r"|\bchanges (?:in|to|between)\b|\bmud(?:ou|aram)\b|\bmudancas\b|\balteracoes\b|\bfo(?:i|ram) alterad"
    r"|\b(?:diferenc|difference|compar)\w*\b.*\bvers(?:ion|ao|oes)"
)
_INACTIVE = re.compile(
    r"\b(?:inactive|archived|revoked|retired|(?:inativ|arquivad|revogad|desativad)[oa]s?)\b"
)
_LISTS = re.compile(r"(?:list|liste|listar|which|quais|quant[oa]s|how many)\b|.*\bvigentes\b")
_IN_FORCE = re.compile(
    r"\b(?:(?:esta\w*|eram?|is|are|was|were) )?(?:vigentes?|em vigor|in (?:force|effect))\b"
)
_LEAD = re.compile(
    r"\b(?:(?P<before>antes d[eo]|before|prior to)|(?P<after>depois d[eo]|apos|after)"
    r"|(?P<since>desde|since|a partir d[eo])"
    r"|entre|between|em|n[oa]|de|d[oa]|in|on|as of|during|durante|e|and) $"
)


class Timing(NamedTuple):
    when: When
    words: list[str]  # those that said it, which no passage needs to hold
    asks_changes: bool = False


def read_timing(question: str, view: View) -> Timing:
    """The caller's own `as_of` stands. A date counts only where it can choose between versions."""
    if not view.timeline:
        return Timing(view.when, [])
    folded = fold_in_place(question)
    when: When = {**view.when, "with_inactive": bool(_INACTIVE.search(folded))}
    dates = list(_dates(folded, view.settings.date_order == "day_first"))
    said = [question[slice(*span)] for span, _ in dates]
    periods = when["periods"] if when["is_strict"] or not dates else [period for _, period in dates]

    if (in_force := _IN_FORCE.search(folded)) and _LISTS.match(folded):
        return Timing(
            {**when, "periods": periods, "is_strict": True}, [*said, question[slice(*in_force.span())]]
        )
    asks_changes = bool(_CHANGES.search(folded)) and not when["is_strict"]
    if (dates or asks_changes) and _meets_versions(without(question, said), view):
        return Timing({**when, "periods": periods, "every_version": asks_changes}, said, asks_changes)
    # The date may be a topic or a filter. It still picks among the versions of whatever is found.
    return Timing({**when, "periods": periods}, [])


def without(question: str, said: list[str]) -> str:
    rest = question
    for words in said:
        rest = rest.replace(words, " ")
    rest = re.sub(r",? (?=[?.,!])", "", " ".join(rest.split())).strip(" ,")
    return rest if said and question_words(rest) else question


def _dates(folded: str, day_first: bool) -> Iterator[tuple[tuple[int, int], list[str]]]:
    for period in sorted(find_periods(folded, day_first)):
        lead, first, last = _LEAD.search(folded[: period.start]), period.first, period.last
        match lead and lead.lastgroup:
            case "before":
                first = last = first - DAY
            case "after":
                first, last = last + DAY, max(last + DAY, date.today())
            case "since":
                last = max(last, date.today())
        yield (lead.start() if lead else period.start, period.end), [first.isoformat(), last.isoformat()]


def _meets_versions(text: str, view: View) -> bool:
    """Whether one of the best passages is from a document that has several versions."""
    view = view.with_history()
    hits = view.chunks.search(dict.fromkeys(question_words(text), 1.0), view.scope, LOOKED_AT)
    close = [hit for hit in hits if hit.score >= 0.7 * hits[0].score]
    return any(len(view.timeline.versions_of(found["document"])) > 1 for found in view.evidence(close))
