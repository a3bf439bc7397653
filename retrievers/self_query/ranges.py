"""Read a question's limits on numbers and dates: "acima de 1,5 milhão", "between 2020 and 2022"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from ...core import Settings
from ...core.numbers import MONTHS, Figure, find_figures
from ...core.periods import Period, find_periods
from ...core.terms import topic
from ...core.text import words
from ...index.readers.dates import DATE_FIELDS
from .conditions import Condition
from .schema import Field, Schema

Operand = TypeVar("Operand", Period, Figure)

_OF = r"(?: d[eoa]s?| do que| que| a| ao)"
_AMOUNTS = {
    "$gte": r"pelo menos|ao menos|no minimo|at least|no less than|>=",
    "$lte": r"no maximo|at most|up to|no more than|<=",
    "$gt": rf"(?:acima|mais|maior(?:es)?|superior(?:es)?){_OF}|"
    r"over|above|exceeding|(?:more|greater|larger) than|>",
    "$lt": rf"(?:abaixo|menos|menor(?:es)?|inferior(?:es)?){_OF}|under|below|(?:less|smaller) than|<",
}
_TIMES = {
    "$gte": rf"a partir{_OF}|desde|since",
    "$lte": r"ate|until|through",
    "$gt": rf"(?:depois|posterior(?:es)?){_OF}|apos|after|later than",
    "$lt": rf"(?:antes|anterior(?:es)?){_OF}|before|prior to|earlier than",
}
_OPENS_SPAN, _JOINS_SPAN = (
    r"\b(?:entre|between|de|from) $",
    r" (?:e|and) | (?:a|ate|to|through|until) | ?[-–] ?",
)
_DATED = r"(?:(?:assinad|firmad|emitid|publicad|criad|datad)[oa]s?|signed|issued|published|created|dated)"
_CURRENCIES = r"reais|dolares|dollars|euros"
_NOT_A_UNIT = rf"{_CURRENCIES}|{_DATED}|exceto|except|desde|since|antes|before|depois|apos|after|between"
_MEASURES = r"mil|[mb]ilh(?:ao|oes)|thousand|[mb]illions?|r|us|valor|value|worth"
_NOT = re.compile(
    r"\b(?:exceto|except|excluding|fora|nao|not)(?: (?:os|as|those|sao|sejam|foram|valem|worth))?"
    rf"(?: {_DATED})?(?: (?:de|em|in|from|on))? $"
)
_OPPOSITE = {"$gt": "$lte", "$gte": "$lt", "$lt": "$gte", "$lte": "$gt", "$eq": "$ne", "within": "outside"}
_OR_BEYOND = re.compile(
    r" (?:ou|or) (?:(?P<more>mais|more|depois|later|acima|above)|menos|less|antes|earlier)\b(?! d)"
)


class Ranges:
    """`folded` is the question folded in place, with the values that it names blanked out."""

    def __init__(self, question: str, folded: str, schema: Schema, settings: Settings) -> None:
        self._question, self._folded, self._schema = question, folded, schema
        periods = sorted(find_periods(folded, settings.date_order == "day_first"))
        # "acima de 2000" is an amount, though it looks like a year.
        self._periods = [p for p in periods if not (p.is_year and self._is_amount(p))]

    def conditions(self) -> list[Condition]:
        figures = [
            figure
            for figure in find_figures(self._question)
            if not figure.is_article and not any(p.start <= figure.start < p.end for p in self._periods)
        ]
        found = [self._on_period(*reading) for reading in self._readings(self._periods)]
        found += [self._on_number(*reading) for reading in self._readings(figures)]
        return [self._negated(condition) for condition in found if condition]

    def _negated(self, condition: Condition) -> Condition:
        start, end = condition.span
        if negation := _NOT.search(self._folded, 0, start):
            return replace(condition, operator=_OPPOSITE[condition.operator], span=(negation.start(), end))
        return condition

    def _is_amount(self, period: Period) -> bool:
        is_compared = re.search(rf"(?:{'|'.join(_AMOUNTS.values())}) ?$", self._folded[: period.start])
        return bool(is_compared) and not self._cued(self._schema.of_kind("year", "date"), period.start)

    def _readings(self, operands: Sequence[Operand]) -> Iterator[tuple[str, Operand, Operand, int]]:
        """Each comparison: its operator, its two ends (the same but for `within`), and where it starts."""
        place = 0
        while place < len(operands):
            low, high = operands[place], operands[min(place + 1, len(operands) - 1)]
            before, between = self._folded[: low.start], self._folded[low.end : high.start]
            opening = re.search(_OPENS_SPAN, before)
            # "de 2020 e 2022" names two years, where "entre 2020 e 2022" names a span.
            is_list = opening and opening[0] in ("de ", "from ") and between in (" e ", " and ")
            if opening and re.fullmatch(_JOINS_SPAN, between) and not is_list:
                yield "within", low, high, opening.start()
                place += 2
                continue
            said = (
                (re.search(rf"(?:^|(?<=\W))(?:{form}) ?$", before), name)
                for name, form in [*_AMOUNTS.items(), *_TIMES.items()]
            )
            start, operator = min(
                ((match.start(), name) for match, name in said if match), default=(low.start, "$eq")
            )
            if operator == "$eq" and (beyond := _OR_BEYOND.match(self._folded, low.end)):
                operator, low = "$gte" if beyond["more"] else "$lte", low._replace(end=beyond.end())
            yield operator, low, low, start
            place += 1

    def _on_period(self, operator: str, low: Period, high: Period, start: int) -> Condition | None:
        whole_years = low.is_year and high.is_year
        fields = self._schema.of_kind("year", "date") if whole_years else self._schema.of_kind("date")
        cued = self._cued(fields, start)
        # A date in a question about a rule asks what held then, which is no filter on when it began.
        usual = cued or [field for field in fields if field.name not in DATE_FIELDS]
        if not usual:
            return None
        field = min(usual, key=lambda field: (field.kind != "year", -field.values.total()))
        # The year field says the same as the date's, and more documents have it.
        if whole_years and re.search(rf"{_DATED} (?:\w+ )?$", self._folded[:start]):
            field = next(
                (each for each in fields if each.kind == "year" and each.name in ("year", "ano")), field
            )
        first, last = (
            (low.first.year, high.last.year) if field.kind == "year" else (str(low.first), str(high.last))
        )
        is_stored = any(str(first) <= str(value)[: len(str(last))] <= str(last) for value in field.values)
        # With no word of documents, "em 2008" may still date them, but "o fim da crise de 2008" is a topic.
        dates_them = self._is_terse or (operator == "$eq" and re.search(r"\b(em|in) $", self._folded[:start]))
        is_in_range = is_stored or operator not in ("$eq", "within")
        if not (cued or self._describes_documents(start, high.end) or (is_in_range and dates_them)):
            return None

        lead = re.search(rf"(?:{_DATED} )?(?:(?:em|in|on|de|from|of|n[oa]|d[oa]) )?$", self._folded[:start])
        span = (lead.start() if lead else start, high.end)
        if operator == "within" or (operator == "$eq" and field.kind == "date"):
            return Condition(field.name, "within", (first, last), span)
        return Condition(field.name, operator, (first if operator in ("$gte", "$lt") else last,), span)

    def _on_number(self, operator: str, low: Figure, high: Figure, start: int) -> Condition | None:
        fields = self._schema.of_kind("number")
        cued, following = self._cued(fields, start), words(self._folded[high.end :])[:1]
        # "mais de 30 dias" counts something else, unless a field is named for days.
        counts_other = self._folded[high.end : high.end + 1] == "%" or bool(
            following and topic(following[0]) and not re.fullmatch(_NOT_A_UNIT, following[0])
        )
        if counts_other:
            cued = [field for field in fields if following and field.cues & topic(following[0])]
        elif operator == "$eq":
            cued = [field for field in cued if field.cues & topic(" ".join(words(self._folded[:start])[-1:]))]
        elif not cued and (self._is_terse or self._describes_documents(start, high.end)):
            usable = [field for field in fields if field.name != "version"]
            cued = [field for field in usable if field.cues & topic("value")] or usable[: len(usable) == 1]
        if not cued:
            return None

        first, last = low.values[0], high.values[0]
        if low.scale == 1 and first * high.scale <= last:
            first *= high.scale  # "entre 1 e 2 milhões"
        currency = re.match(rf" (?:de )?(?:{_CURRENCIES})\b", self._folded[high.end :])
        span = (start, high.end + (currency.end() if currency else 0))
        bounds = (first, last) if operator == "within" else (first,)
        return Condition(cued[0].name, operator, tuple(map(_plain, bounds)), span)

    @property
    def _is_terse(self) -> bool:
        """Whether the question is little but its constraints, as in "acordos acima de 1 milhão"."""
        return len(_subject_words(self._folded)) <= 1

    def _describes_documents(self, start: int, end: int) -> bool:
        """ "Contratos acima de 500" limits documents, and "despesas acima de 500" is what one says."""
        beside = [*_subject_words(self._folded[:start])[-1:], *words(self._folded[end:])[:1]]
        return bool(self._schema.type_words & topic(" ".join(beside)))

    def _cued(self, fields: Sequence[Field], start: int) -> list[Field]:
        """The fields that the few words before a comparison name."""
        near = topic(" ".join(words(self._folded[:start])[-3:]))
        return [field for field in fields if field.cues & near]


def _subject_words(folded: str) -> list[str]:
    """The content words that are no part of a comparison."""
    comparing = "|".join([*_AMOUNTS.values(), *_TIMES.values(), _NOT_A_UNIT, *MONTHS, _MEASURES])
    return [word for word in words(re.sub(rf"\b(?:{comparing})\b|\S*\d\S*", " ", folded)) if topic(word)]


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)
