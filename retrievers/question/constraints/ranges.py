"""Read a question's limits on numbers and dates: "acima de 1,5 milhão", "between 2020 and 2022"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

from ....core.evidence import Passage
from ....core.text.currencies import currency_of
from ....core.text.dates import Period, find_periods
from ....core.text.folding import fold, fold_in_place, words
from ....core.text.numbers import MONTHS, PERCENT, Figure, find_figures
from ....core.text.terms import topic
from ....index.metadata.values import DATE_FIELDS
from ....index.view import View
from ..time import dates_a_thing
from .conditions import Condition
from .schema import Field, Schema, best_passages, kind_in_plural

# The words that compare, in both languages: "acima de", "no higher than", "or later". All text is folded.


_OF = r"(?: do que| d[eoa]s?| que| aos?| as?)"
_MORE = r"(?:more(?: expensive| valuable)?|greater|larger|higher|bigger|longer|costlier|pricier)"
_LESS = r"(?:less(?: expensive| valuable)?|fewer|smaller|lower|shorter|cheaper)"
_MAIOR = r"(?:acima|maior(?:es)?|superior(?:es)?|mais(?: (?:car|alt|long)[oa]s?)?)"
_MENOR = r"(?:abaixo|menor(?:es)?|inferior(?:es)?|menos|mais (?:barat|baix|curt)[oa]s?)"


def _or_equal(portuguese: str, english: str) -> str:
    return (
        rf"{portuguese}{_OF}? ou igua(?:l|is) a|igua(?:l|is)(?: a)? ou {portuguese}{_OF}|"
        rf"(?:{english}) or equal to|(?:equal to|at|in|on) or (?:{english})"
    )


_AMOUNTS = {
    "$gte": rf"pelo menos|ao menos|(?:no )?minim[oa] de|no minimo|at least|minimum of|no {_LESS} than|>=|≥|"
    + _or_equal(_MAIOR, rf"{_MORE} than|above|over"),
    "$lte": rf"(?:no )?maxim[oa] de|no maximo|at most|maximum of|no {_MORE} than|<=|≤|"
    + _or_equal(_MENOR, rf"{_LESS} than|below|under"),
    "$gt": rf"{_MAIOR}{_OF}|(?:exced|ultrapass|super)(?:[ae]m?|[ae]ndo){_OF}?|pass[ae]m? d[eo]s?|"
    rf"over|above|exceed(?:s|ing)?|surpass(?:es|ing)?|in excess of|upwards of|{_MORE} than|>",
    "$lt": rf"{_MENOR}{_OF}|under|below|{_LESS} than|<",
}
# Before a year these make it a time, where the others make it an amount.
_TIMES = {
    "$gte": rf"a partir{_OF}|desde|since|starting (?:at|from|in)|no earlier than|(?:in|on) or after",
    "$lte": r"ate|until|till|through|up to|no later than|(?:in|on) or before",
    "$gt": rf"(?:depois|posterior(?:es)?|mais (?:recentes?|nov[oa]s?)){_OF}|apos|after|beyond|"
    r"(?:later|newer|more recent) than",
    "$lt": rf"(?:antes|anterior(?:es)?|mais (?:antig|velh)[oa]s?){_OF}|before|prior to|"
    r"(?:earlier|older) than",
}
ANY_AMOUNT, ANY_TIME = "|".join(_AMOUNTS.values()), "|".join(_TIMES.values())
_SAID = [
    (re.compile(rf"(?<!\w)(?:{form})(?: uns| umas| cerca de| about| roughly)? ?$"), name)
    for name, form in [*_AMOUNTS.items(), *_TIMES.items()]
]
_OPENS_SPAN = re.compile(r"\b(?:entre|between|de|from) $")
_JOINS_SPAN = re.compile(r" (?:e|and|a|ate|to|through|until) | ?[-–] ?")
_OR_BEYOND = re.compile(
    r"(?: (?:de )?(?:reais|dolares|dollars|euros))?"
    r"(?:(?P<more>\+| em diante| p(?:a)?ra cima| onwards?| upwards?"
    r"| (?:ou|or|and) (?:mais|more|depois|later|after|acima|above|over|higher|greater|up|superior))"
    r"| p(?:a)?ra baixo| (?:ou|or|and) (?:menos|less|antes|earlier|before|abaixo|below|under"
    r"|lower|inferior))"
    r"(?!\w| d[eoa]s? | than | \S*\d)"
)
DATED = r"(?:(?:assinad|firmad|emitid|publicad|criad|datad)[oa]s?|signed|issued|published|created|dated)"
MEASURES = (
    r"mil|[mb]ilh(?:ao|oes)|thousand|[mb]illions?|r|us|reais|dolares|dollars|euros|"
    r"valor(?:es)?|val(?:em|ham|endo)|value[sd]?|worth|cost(?:s|ing)?|cust(?:am|em|ando)|priced|totall?ing"
)
# What may follow a figure without being its unit.
NOT_A_UNIT = rf"{DATED}|exceto|except|desde|since|antes|before|depois|apos|after|between"
_COMPARING = re.compile(
    rf"\b(?:{ANY_AMOUNT}|{ANY_TIME}|{NOT_A_UNIT}|{MEASURES}|{'|'.join(MONTHS)})\b|\S*\d\S*"
)
_NEAR = re.compile(rf"(?<!\w)(?:{ANY_AMOUNT}|{ANY_TIME}|entre|between)(?!\w)[^.;]{{0,25}}$")


class Placed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


Operand = TypeVar("Operand", bound=Placed)


class Comparison(NamedTuple, Generic[Operand]):
    operator: str  # $eq where no word compares
    low: Operand
    high: Operand  # the same, but for `within`
    start: int
    end: int


def comparisons(folded: str, operands: Sequence[Operand]) -> Iterator[Comparison[Operand]]:
    place = 0
    while place < len(operands):
        low, high = operands[place], operands[min(place + 1, len(operands) - 1)]
        before, between = folded[: low.start], folded[low.end : high.start]
        opening = _OPENS_SPAN.search(before)
        # "de 2020 e 2022" names two years, where "entre 2020 e 2022" names a span.
        is_list = opening and opening[0] in ("de ", "from ") and between in (" e ", " and ")
        if opening and _JOINS_SPAN.fullmatch(between) and not is_list:
            yield Comparison("within", low, high, opening.start(), high.end)
            place += 2
            continue
        said = ((match.start(), name) for form, name in _SAID if (match := form.search(before)))
        (start, operator), end = min(said, default=(low.start, "$eq")), low.end
        if operator == "$eq" and (beyond := _OR_BEYOND.match(folded, end)):
            operator, end = "$gte" if beyond["more"] else "$lte", beyond.end()
        yield Comparison(operator, low, low, start, end)
        place += 1


def thresholds_in(text: str) -> set[Decimal]:
    """The figures that a text itself compares with, as a rule on "expenses above 500" does."""
    folded = fold_in_place(text)
    return {
        value
        for figure in find_figures(text)
        if _NEAR.search(folded, max(0, figure.start - 50), figure.start)
        or _OR_BEYOND.match(folded, figure.end)
        for value in figure.values
    }


def subject_words(folded: str) -> list[str]:
    """The content words that are no part of a comparison."""
    return [word for word in words(_COMPARING.sub(" ", folded)) if topic(word)]


_NOT = re.compile(
    r"(?:\b(?:exceto|except|excluding|fora|nao|not|sem|without)|\b\w+n['’]t)"
    r"(?: (?:[oa]s?|those|um|sao|sejam|foram|estao|estejam|tem|tenham|possuem|have|having|be|for|at|"
    rf"{MEASURES}|{DATED}|de|em|in|from|on|of))* $"
)
_OPPOSITE = {"$gt": "$lte", "$gte": "$lt", "$lt": "$gte", "$lte": "$gt", "$eq": "$ne", "within": "outside"}
_CURRENCY = re.compile(r" (?:de )?(?:reais|dolares|dollars|euros)\b")
# "Contracts ending before 2020" says something other than their year.
_A_VERB = re.compile(r"(?:\w{3}(?:ing|ndo)|\b(?:que|that|which|quais) (?:\w+ ){0,2}\w+) $")


class Ranges:
    """`folded` is the question folded in place, with the values that it names blanked out."""

    def __init__(self, question: str, folded: str, schema: Schema, view: View) -> None:
        self._question, self._folded, self._schema, self._view = question, folded, schema, view
        periods = sorted(find_periods(folded, view.settings.date_order == "day_first"))
        # "acima de 2000" is an amount, though it looks like a year.
        periods = [each for each in periods if not (each.is_year and self._is_amount(each))]
        figures = [
            figure
            for figure in find_figures(question)
            if not figure.is_article and not any(p.start <= figure.start < p.end for p in periods)
        ]
        self.on_periods, self.on_figures = (
            list(comparisons(folded, periods)),
            list(comparisons(folded, figures)),
        )

    def conditions(self) -> list[Condition]:
        found = [*map(self._on_period, self.on_periods), *map(self._on_number, self.on_figures)]
        return [self._negated(condition) for condition in found if condition]

    def _negated(self, condition: Condition) -> Condition:
        start, end = condition.span
        if negation := _NOT.search(self._folded, 0, start):
            return replace(condition, operator=_OPPOSITE[condition.operator], span=(negation.start(), end))
        return condition

    def _is_amount(self, period: Period) -> bool:
        before = self._folded[: period.start]
        if _CURRENCY.match(self._folded, period.end):
            return True
        if named := re.search(rf"\b(?:com|de|with|of) (?:a |um )?(\w+) (?:de |of )?(?:{ANY_TIME}) $", before):
            return any(field.cues & topic(named[1]) for field in self._schema.of_kind("number"))
        is_compared = re.search(rf"(?<!\w)(?:{ANY_AMOUNT}) ?$", before)
        return bool(is_compared) and not self._cued(self._schema.of_kind("year", "date"), period.start)

    def _on_period(self, comparison: Comparison[Period]) -> Condition | None:
        operator, low, high, start, end = comparison
        whole_years, before = low.is_year and high.is_year, self._folded[:start]
        fields = self._schema.of_kind("year", "date") if whole_years else self._schema.of_kind("date")
        cued = self._cued(fields, start)
        # A date in a question about a rule asks what held then, which is no filter on when it began.
        usual = cued or [field for field in fields if field.name not in DATE_FIELDS]
        if not usual:
            return None
        field = min(usual, key=lambda field: (field.kind != "year", -field.values.total()))
        # The year field says the same as the date's, and more documents have it.
        if whole_years and re.search(rf"{DATED} (?:\w+ )?$", before):
            field = next(
                (each for each in fields if each.kind == "year" and each.name in ("year", "ano")), field
            )
        first, last = (
            (low.first.year, high.last.year) if field.kind == "year" else (str(low.first), str(high.last))
        )
        is_stored = any(str(first) <= str(value)[: len(str(last))] <= str(last) for value in field.values)
        # With no word of documents, "em 2008" may still date them, but "o fim da crise de 2008" is a topic.
        dates_them = self._is_terse or (operator == "$eq" and re.search(r"\b(em|in) $", before))
        is_in_range = is_stored or operator not in ("$eq", "within")
        if not (
            cued
            or self._describes_documents(start, end)
            or (is_in_range and dates_them)
            or (operator != "$eq" and self._dates_the_answer(field, before))
        ):
            return None

        lead = re.search(rf"(?:{DATED} )?(?:\b(?:em|in|on|de|from|of|n[oa]|d[oa]) )?$", before)
        span = (lead.start() if lead else start, end)
        if operator == "within" or (operator == "$eq" and field.kind == "date"):
            return Condition(field.name, "within", (first, last), span)
        return Condition(field.name, operator, (first if operator in ("$gte", "$lt") else last,), span)

    def _on_number(self, comparison: Comparison[Figure]) -> Condition | None:
        operator, low, high, start, end = comparison
        fields = self._schema.of_kind("number")
        if not fields:
            return None
        cued, following = self._cued(fields, start), " ".join(words(self._folded[end:])[:1])
        usable = [field for field in fields if field.name != "version"]
        usual = [field for field in usable if field.cues & topic("value")] or usable[: len(usable) == 1]
        is_money = bool(currency_of(self._question, high))
        describes_documents = self._describes_documents(start, end)
        # "mais de 30 dias" counts something else, unless a field is named for days. A unit is a plural, so
        # "contracts over 1 million include" has none.
        is_verb = high.scale > 1 and describes_documents and not re.fullmatch(r"\w*s|\w{,3}", following)
        has_unit = topic(following) and not (is_money or is_verb or re.fullmatch(NOT_A_UNIT, following))
        if PERCENT.match(self._folded, high.end) or has_unit:
            cued = [field for field in fields if field.cues & topic(following)]
        elif operator == "$eq":
            cued = [field for field in cued if field.cues & topic(" ".join(words(self._folded[:start])[-1:]))]
            is_theirs = describes_documents and re.search(r"\b(?:de|of|worth) $", self._folded[:start])
            # "Who approves a contract of 600,000?" is about one that is yet to be signed.
            is_imagined = re.search(r"\b(?:um|uma|an?) \w+ \w+ $", self._folded[:start])
            holding = [field for field in usual if not is_imagined or _plain(high.values[0]) in field.values]
            cued = cued or (holding if is_theirs and (is_money or high.scale > 1) else [])
        elif not cued:
            cued = [
                f for f in usual if self._is_terse or describes_documents or self._sizes_the_answer(f, high)
            ]
        if not cued:
            return None

        first, last = low.values[0], high.values[0]
        if low.scale == 1 and first * high.scale <= last:
            first *= high.scale  # "entre 1 e 2 milhões"
        currency = _CURRENCY.match(self._folded, end)
        bounds = (first, last) if operator == "within" else (first,)
        return Condition(
            cued[0].name, operator, tuple(map(_plain, bounds)), (start, currency.end() if currency else end)
        )

    def _dates_the_answer(self, field: Field, before: str) -> bool:
        """ "The penalty before 2020" is that of older documents, if the text on it gives no years itself."""
        if dates_a_thing(before) or _A_VERB.search(before) or not (best := self._closest_with(field)):
            return False
        own = str(best["metadata"][field.name])[:4]
        return all(
            str(each.first.year) == own for each in find_periods(fold(best["passage"]), day_first=True)
        )

    def _sizes_the_answer(self, field: Field, figure: Figure) -> bool:
        """ "Projects over 1 million" are documents of that value, if the text sets no such limit itself."""
        sizes = [value for value in field.values if isinstance(value, int | float)]

        def is_alike(value: Decimal) -> bool:
            return bool(sizes) and min(sizes) / 10 <= value <= max(sizes) * 10

        best = is_alike(figure.values[0]) and self._closest_with(field)
        return bool(best) and not any(map(is_alike, thresholds_in(best["passage"])))

    def _closest_with(self, field: Field) -> Passage | None:
        return next((found for found in self._closest if field.name in found["metadata"]), None)

    @cached_property
    def _closest(self) -> list[Passage]:
        return best_passages(self._view, self._question)[:1]

    @property
    def _is_terse(self) -> bool:
        """Whether the question is little but its constraints, as in "acordos acima de 1 milhão"."""
        rest = list(self._folded)
        for each in self.on_figures:  # one in words is no subject either
            rest[each.start : each.end] = " " * (each.end - each.start)
        return len(subject_words("".join(rest))) <= 1

    def _describes_documents(self, start: int, end: int) -> bool:
        """ "Contratos acima de 500" limits documents, and "despesas acima de 500" is what one says."""
        before = _NOT.sub("", self._folded[:start])
        beside = [*subject_words(before)[-1:], *words(self._folded[end:])[:1]]
        return bool(self._schema.type_words & topic(" ".join(beside))) or any(map(kind_in_plural, beside))

    def _cued(self, fields: Sequence[Field], start: int) -> list[Field]:
        """The fields that the few words before a comparison name."""
        near = topic(" ".join(words(self._folded[:start])[-3:]))
        return [field for field in fields if field.cues & near]


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)
