"""Read the time that a question is about: "em março de 2023", "what changed", "the revoked policy"."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cache
from typing import NamedTuple

from ...core.text.dates import TODAY, find_periods
from ...core.text.folding import fold_in_place
from ...core.text.terms import question_words, topic
from ...index.versions import DAY, Mode, When
from ...index.view import View
from ..hybrid import best_passages

LOOKED_AT = 3
CLOSE = 0.7  # of the best passage's score

NAMED_VERSIONS = re.compile(
    r"(?:(?:entre|between|d[ao]|from|n[ao]|in|e|and|para|to) )?(?:(?:as?|the) )?"
    r"\b(?:vers(?:ions?|ao|oes) |v)(\d[\d.]*)(?: (?:e|and|para|to|com|with)(?: a| the)? (\d[\d.]*))?"
)
_CHANGES = re.compile(
    r"\bwhat(?:'s| has| have| was| is)? (?:changed|new)\b|\bo que (?:mudou|foi alterado)\b"
    r"|(?:^|\b(?:what (?:are|were)|list|summari[sz]e|quais(?: sao| foram)?|liste|resuma) (?:(?:the|as) )?)"
    r"(?:changes|mudancas|alteracoes)(?= (?:in|to|between|n[oa]s?|d[oa]s?|em|entre)\b)"
    r"|^(?:how (?:did|has|have)|como)\b(?=.*\b(?:changed?|mudou|mudaram)\b)"
    r"|\b(?:qual (?:e )?a |what is the )?(?:diferenc|difference|compar)\w*(?=.*\bvers(?:ion|ao|oes))"
)
CHANGE_WORDS = topic(
    "change changed amend amended amendment revised replaces altera alteracao mudanca muda aditivo revoga"
)
_KIND = (
    r"(?:regra|politica|documento|vers[ao]|norma|contrato|procedimento"
    r"|rule|polic|document|version|contract)\w*"
)
_INACTIVE = re.compile(
    rf"\b{_KIND} (?:de \w+ )?((?:inativ|arquivad|revogad|desativad)[oa]s?)\b"
    rf"|\b(inactive|archived|revoked|retired) (?:\w+ )?{_KIND}"
)
_PREVIOUS = re.compile(
    r"\b(?:(?:n[ao]|d[ao]) )?versao (?:anterior|antiga)\b"
    r"|\b(?:in the )?(?:previous|old|former|earlier) version\b"
    r"|(?<=\w )(?:antig[oa]|anterior)\b(?! a)|\b(?:previous|old|former)\b"
)
_WAS = re.compile(r"\b(?:qual|quais|quant[oa]s?|como|what|how \w+) (?:eram?|valia|was|were)\b")
# In "cars built in 2021" the date is the cars', and the rule asked for is today's.
_OF_A_THING = re.compile(
    r"\b(?!(?:is|are|be|been|was|were|esta|estao|era|eram|foi|foram|e|sao|ser) )\w+ "
    r"(?:(?:who|that|which|que) (?:\w+ ){1,2}|(?!valid|appli|allow|permit|exigid|requir|estabelec|publi)"
    r"(?:\w{3,}ed|built|made|born|sold|bought|\w{3,}[ai]d[oa]s?|feit[oa]s?) )$"
)
_PAST = re.compile(r"\b(?:was|were|did|had|eram?|foi|foram|valia|tinham?|podiam?|deviam?)\b")
_LISTS = re.compile(r"(?:list|liste|listar|which|quais|quant[oa]s|how many)\b|.*\b(?:vigentes|vencid[oa]s)\b")
_BE = r"(?:(?:ja|esta\w*|eram?|is|are|was|were|have|has) )*"
_IN_FORCE = r"(?:vigentes?|em vigor|in force|in effect)\b"
_STANDINGS: dict[Mode, re.Pattern[str]] = {
    "expired": re.compile(
        rf"\b{_BE}(?:(?:nao|not|no longer) {_BE}(?:mais )?{_IN_FORCE}"
        r"|(?:vencid[oa]s|expirad[oa]s|venceram|expiraram|expired)\b)"
    ),
    "in_force": re.compile(rf"\b{_BE}{_IN_FORCE}"),
}
_LEAD = re.compile(
    r"\b(?:(?P<before>antes d[eo]|before|prior to)|(?P<after>depois d[eo]|apos|after)"
    r"|(?P<since>desde|since|a partir d[eo])"
    r"|entre|between|em|n[oa]|de|d[oa]|in|on|as of|during|durante|e|and) $"
)


class Timing(NamedTuple):
    when: When
    words: list[str]  # those that said it, which no passage needs to hold


def read_timing(question: str, view: View) -> Timing:
    """The caller's own `as_of` stands. Words count as time only where the documents found have one."""
    if not view.timeline:
        return Timing(view.when, [])
    folded, is_given = fold_in_place(question), view.when["mode"] == "in_force"
    dates = list(_dates(folded, view.settings.date_order == "day_first"))
    when: When = {**view.when, "with_inactive": bool(_INACTIVE.search(folded))}
    if not is_given and (periods := [period for _, period in dates if period]):
        when["periods"] = periods

    def said(*matches: re.Match[str]) -> list[str]:
        return [
            question[slice(*span)] for span in [*(span for span, _ in dates), *(m.span() for m in matches)]
        ]

    @cache
    def met(*matches: re.Match[str]) -> list[int]:
        return _best_documents(without(question, said(*matches)), view)

    def versions_met(*matches: re.Match[str]) -> int:
        """The most that a document among the best has: 0 if none says when it is in force."""
        return max((len(view.timeline.versions_of(each)) for each in met(*matches)), default=0)

    def has_others(*matches: re.Match[str]) -> bool:
        return any(map(view.timeline.is_one_of_several, met(*matches)))

    for mode, pattern in _STANDINGS.items() if _LISTS.match(folded) else ():
        if (match := pattern.search(folded)) and not (is_given and mode == "expired") and versions_met(match):
            return Timing({**when, "mode": mode}, said(match))
    if not is_given:
        named = NAMED_VERSIONS.finditer(folded)
        if (match := _CHANGES.search(folded)) and versions_met(*(matches := (match, *named))) > 1:
            return Timing({**when, "mode": "every"}, said(*matches))
        is_past = _WAS.search(folded) or "vers" in folded
        if is_past and not dates and (match := _PREVIOUS.search(folded)) and has_others(match):
            return Timing({**when, "mode": "previous"}, said(match))
    if dates and (versions_met() if _WAS.search(folded) else has_others()):
        return Timing(when, said())
    # The date may be a topic or a filter. It still picks among the versions of whatever is found.
    return Timing(when, [])


def named_versions(question: str) -> list[str]:
    return [name for pair in NAMED_VERSIONS.findall(fold_in_place(question)) for name in pair if name]


def asks_what_changed(question: str) -> bool:
    return bool(_CHANGES.search(fold_in_place(question)))


def dates_a_thing(before: str) -> bool:
    """Whether a date that follows these folded words is something's own, and no time that is asked about."""
    return bool(_OF_A_THING.search(before)) and not _PAST.search(before)


def time_asked_about(question: str, day_first: bool) -> str | None:
    """As the question says it: "before 2020", or "in 2019" in the past tense. "The 2019 act" has none."""
    folded = fold_in_place(question)
    for period in sorted(find_periods(folded, day_first)):
        lead = _LEAD.search(folded[: period.start])
        if not lead or dates_a_thing(folded[: lead.start()]):
            continue
        if lead.lastgroup or (_WAS.search(folded) and lead[0] in ("in ", "on ", "em ")):
            return question[lead.start() : period.end]
    return None


def without(question: str, said: list[str]) -> str:
    rest = question
    for words in said:
        rest = rest.replace(words, " ")
    rest = re.sub(r",? (?=[?.,!])", "", " ".join(rest.split())).strip(" ,")
    return rest if said and question_words(rest) else question


def _dates(folded: str, day_first: bool) -> Iterator[tuple[tuple[int, int], list[str] | None]]:
    """Each date's place, and its days. In "I joined in 2022. What is it today?", 2022 has none."""
    today = TODAY.search(folded)
    for period in sorted(find_periods(folded, day_first)):
        lead, first, last = _LEAD.search(folded[: period.start]), period.first, period.last
        match lead and lead.lastgroup:
            case "before":
                first = last = first - DAY
            case "after":
                first, last = last + DAY, max(last + DAY, date.today())
            case "since":
                last = max(last, date.today())
        is_aside = today and re.search(r"[.,!?] ", folded[period.end : today.start()])
        span = (lead.start() if lead else period.start, period.end)
        if dates_a_thing(folded[: span[0]]):
            continue
        yield span, None if is_aside else [first.isoformat(), last.isoformat()]
    if today:
        yield today.span(), [date.today().isoformat()] * 2


def _best_documents(text: str, view: View) -> list[int]:
    best = best_passages(view.with_history(), text, LOOKED_AT)
    return [found["document"] for found in best if found["score"] >= CLOSE * best[0]["score"]]
