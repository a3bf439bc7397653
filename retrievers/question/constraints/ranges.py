"""Read a question's limits on numbers and dates: "above 1.5 million", "between 2020 and 2022".

`comparisons` finds what the question compares, and how. `Ranges` then decides which field each comparison is
on, if any: "contracts above 500" limits the documents, but "expenses above 500" is what one of them is about.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from ....core.evidence import Passage
from ....core.language.detection import own_function_words
from ....core.language.phrases import Phrases
from ....core.text.currencies import currency_of
from ....core.text.dates import MONTHS, Period, find_periods
from ....core.text.folding import fold, fold_in_place, words
from ....core.text.numbers import PERCENT, Figure, find_figures
from ....core.text.terms import topic
from ....index.metadata.values import DATE_FIELDS
from ....index.view import View
from ..time import dates_a_thing
from ..wording import blanked, is_plural, kind_in_plural, stems_of, unambiguous
from .conditions import Condition
from .schema import Field, Schema, closest_passages

_OPERATORS = {
    "$gt": Phrases("limits.above", "limits.after", signs=[">"]),
    "$gte": Phrases("limits.at_least", "limits.since", signs=[">=", "≥"]),
    "$lt": Phrases("limits.below", "limits.before", signs=["<"]),
    "$lte": Phrases("limits.at_most", "limits.until", signs=["<=", "≤"]),
}
_TRAILING_OPERATORS = {"$gte": Phrases("limits.or_more", signs=["+"]), "$lte": Phrases("limits.or_less")}
_OPPOSITE = {"$gt": "$lte", "$gte": "$lt", "$lt": "$gte", "$lte": "$gt", "$eq": "$ne", "within": "outside"}

_AMOUNT_KEYS = ("limits.above", "limits.at_least", "limits.below", "limits.at_most")
_TIME_KEYS = ("limits.after", "limits.since", "limits.before", "limits.until")
_SIGNS = (">", ">=", "≥", "<", "<=", "≤")
AMOUNTS, TIMES = Phrases(*_AMOUNT_KEYS, signs=_SIGNS), Phrases(*_TIME_KEYS)
COMPARING = Phrases(*_AMOUNT_KEYS, *_TIME_KEYS, "words.between", signs=_SIGNS)
DATED, MEASURES = Phrases("limits.dated"), Phrases("limits.measures")
_NO_SUBJECT = Phrases(*_AMOUNT_KEYS, *_TIME_KEYS, "limits.dated", "limits.measures", "limits.not_units")
_NOT_UNITS = Phrases("limits.dated", "limits.not_units")
_BETWEEN, _AND = Phrases("words.between"), Phrases("words.and")
_RANGE_FROM, _RANGE_TO = (
    Phrases("words.between", "words.from"),
    Phrases("limits.range_to", signs="-–"),
)
_ROUGHLY, _CURRENCIES = Phrases("limits.roughly"), Phrases("limits.currencies")
_GOES_ON = Phrases("limits.comparison_goes_on")
_AFTER_NOT = Phrases("limits.after_not", "limits.measures", "limits.dated")
_BEFORE_DATES, _IN_YEAR = Phrases("limits.before_dates"), Phrases("words.in")
_WORTH, _INDEFINITE = Phrases("limits.worth"), Phrases("grammar.indefinite")
_FIELD_THEN_TIME = rf"{Phrases('limits.with_field')} (\w+) (?:{Phrases('words.of')} )?{TIMES} $"
_A_VERB = rf"(?:{Phrases('grammar.gerunds')}|{Phrases('limits.before_verbs')}(?: \w+){{1,3}}) $"
_VALUE_CUES, _YEAR_NAMES = stems_of("limits.fields.value"), Phrases("limits.fields.year")


class Placed(Protocol):
    """Something that stands at a place in a question, such as a figure or a period."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


Operand = TypeVar("Operand", bound=Placed)


class Comparison(NamedTuple, Generic[Operand]):
    operator: str  # $eq if no word compares
    low: Operand
    high: Operand  # the same as `low`, unless the operator is `within`
    start: int
    end: int


def comparisons(folded: str, operands: Sequence[Operand]) -> Iterator[Comparison[Operand]]:
    """Each operand with the words that compare it. The two ends of a range make one comparison."""
    waiting = list(operands)
    while waiting:
        low = waiting.pop(0)
        if waiting and (opening := _RANGE_FROM.before(folded, low.start)):
            joint = folded[low.end : waiting[0].start].strip()
            # "Between 2020 and 2022" is a range, but "from 2020 and 2022" is two years.
            if joint in _RANGE_TO or (joint in _AND and opening[0] in _BETWEEN):
                high = waiting.pop(0)
                yield Comparison("within", low, high, opening.start(), high.end)
                continue
        end = _ROUGHLY.start_before(folded, low.start)
        said = [
            (found.start(), name) for name, each in _OPERATORS.items() if (found := each.before(folded, end))
        ]
        if said:
            start, operator = min(said)  # the longest phrase wins: "no more than" over "more than"
            yield Comparison(operator, low, low, start, low.end)
        else:
            operator, end = _trailing_operator(folded, low.end) or ("$eq", low.end)
            yield Comparison(operator, low, low, low.start, end)


def thresholds_in(text: str) -> set[Decimal]:
    """The figures that a text itself compares with, as a rule on "expenses above 500" does."""
    folded = fold_in_place(text)

    def is_compared(figure: Figure) -> bool:
        before = folded[max(0, figure.start - 50) : figure.start].replace(";", ".").rpartition(".")[2]
        is_near = any(len(before) - found.end() <= 25 for found in COMPARING.find_all(before))
        return is_near or bool(_trailing_operator(folded, figure.end))

    return {value for figure in filter(is_compared, find_figures(text)) for value in figure.values}


def subject_words(folded: str) -> list[str]:
    """The content words that are not part of a comparison."""
    kept = (token for token in _NO_SUBJECT.removed_from(folded).split() if not any(map(str.isdigit, token)))
    skipped = own_function_words(folded).union(MONTHS)
    return [word for word in words(" ".join(kept)) if topic(word) and word not in skipped]


def _trailing_operator(folded: str, end: int) -> tuple[str, int] | None:
    """The operator that follows a figure, as in "500 dollars or more", and where it ends."""
    end = _end_of_currency(folded, end)
    for operator, phrases in _TRAILING_OPERATORS.items():
        if found := phrases.after(folded, end):
            # In "2020 or after 2023" and "5 or more than ten", those words open the next comparison.
            next_token = folded[found.end() : found.end() + 30].removeprefix(" ").partition(" ")[0]
            if not (next_token in _GOES_ON or any(map(str.isdigit, next_token))):
                return operator, found.end()
    return None


def _end_of_currency(folded: str, end: int) -> int:
    return currency.end() if (currency := _CURRENCIES.after(folded, end)) else end


class Ranges:
    """Reads one question. `folded` is the question folded in place, with the values that it names blanked."""

    def __init__(self, question: str, folded: str, schema: Schema, view: View) -> None:
        self._question, self._folded, self._schema, self._view = question, folded, schema, view

    @cached_property
    def _periods(self) -> list[Period]:
        periods = sorted(find_periods(self._folded, self._view.settings.date_order == "day_first"))
        return [each for each in periods if not (each.is_year and self._is_amount(each))]

    @cached_property
    def _on_periods(self) -> list[Comparison[Period]]:
        return list(comparisons(self._folded, self._periods))

    @cached_property
    def _on_figures(self) -> list[Comparison[Figure]]:
        figures = [
            figure
            for figure in find_figures(self._question)
            if not (figure.is_article or any(each.start <= figure.start < each.end for each in self._periods))
        ]
        return list(comparisons(self._folded, figures))

    def __iter__(self) -> Iterator[Comparison[Any]]:
        """Every comparison. They are found only when asked for, since most questions set no limit."""
        yield from (*self._on_periods, *self._on_figures)

    def conditions(self) -> list[Condition]:
        found = list(map(self._on_period, self._on_periods)) if self._schema.of_kind("year", "date") else []
        found += map(self._on_number, self._on_figures) if self._schema.of_kind("number") else []
        return [self._with_negation(condition) for condition in found if condition]

    def _is_amount(self, year: Period) -> bool:
        """Whether what looks like a year is an amount: "2000 dollars", "a value up to 2000", "above 2000"."""
        if _CURRENCIES.after(self._folded, year.end):
            return True
        if named := re.search(_FIELD_THEN_TIME, self._folded[: year.start]):
            return any(field.cues & topic(named[1]) for field in self._schema.of_kind("number"))
        is_compared = bool(AMOUNTS.before(self._folded, year.start))
        return is_compared and not self._named_before(year.start, self._schema.of_kind("year", "date"))

    def _on_period(self, comparison: Comparison[Period]) -> Condition | None:
        operator, low, high, start, end = comparison
        whole_years = low.is_year and high.is_year
        fields = self._schema.of_kind("year", "date") if whole_years else self._schema.of_kind("date")
        named = self._named_before(start, fields)
        # A date in a question about a rule asks what held then, so it is no filter on the dates of validity.
        candidates = named or [field for field in fields if field.name not in DATE_FIELDS]
        if not candidates:
            return None
        field = min(candidates, key=lambda field: (field.kind != "year", -field.values.total()))
        if whole_years and DATED.search(" ".join(words(self._folded[:start])[-2:])):
            # For "signed in 2023", the year field says the same as the date, and more documents have it.
            field = next((each for each in fields if each.kind == "year" and each.name in _YEAR_NAMES), field)
        is_year = field.kind == "year"
        first, last = (low.first.year, high.last.year) if is_year else (str(low.first), str(high.last))
        is_stored = any(str(first) <= str(value)[: len(str(last))] <= str(last) for value in field.values)
        if not (named or self._dates_documents(comparison, field, is_stored)):
            return None

        span = (DATED.start_before(self._folded, _BEFORE_DATES.start_before(self._folded, start)), end)
        if operator == "within" or (operator == "$eq" and not is_year):
            return Condition(field.name, "within", (first, last), span)
        return Condition(field.name, operator, (first if operator in ("$gte", "$lt") else last,), span)

    def _dates_documents(self, comparison: Comparison[Period], field: Field, is_stored: bool) -> bool:
        """Whether a date limits the documents, although the question names no field for it."""
        operator, start = comparison.operator, comparison.start
        if self._describes_documents(start, comparison.end):
            return True
        # "The fine in 2008" may date the documents, but "the crisis of 2008" is a topic.
        if operator == "$eq":
            return is_stored and (self._is_terse or bool(_IN_YEAR.before(self._folded, start)))
        if self._is_terse and (is_stored or operator != "within"):
            return True
        # "The penalty before 2020" asks for older documents, unless the text on it gives other years itself.
        # After a verb, as in "contracts ending before 2020", the date is not the documents' year.
        before = self._folded[:start]
        if dates_a_thing(before) or re.search(_A_VERB, before) or not (closest := self._closest_with(field)):
            return False
        years = {str(each.first.year) for each in find_periods(fold(closest["passage"]), day_first=True)}
        return years <= {str(closest["metadata"][field.name])[:4]}

    def _on_number(self, comparison: Comparison[Figure]) -> Condition | None:
        if not (fields := self._number_fields(comparison)):
            return None
        operator, low, high, start, end = comparison
        first, last = low.values[0], high.values[0]
        if low.scale == 1 and first * high.scale <= last:
            first *= high.scale  # "between 1 and 2 million"
        bounds = tuple(map(plain_number, (first, last) if operator == "within" else (first,)))
        return Condition(fields[0].name, operator, bounds, (start, _end_of_currency(self._folded, end)))

    def _number_fields(self, comparison: Comparison[Figure]) -> list[Field]:
        """The fields that a comparison of figures may be on."""
        operator, _, figure, start, end = comparison
        if not (fields := self._schema.of_kind("number")):
            return []
        is_money = bool(currency_of(self._question, figure))
        describes_documents = self._describes_documents(start, end)

        # "More than 30 days" counts something else, unless a field is named for days. A unit is plural or
        # short, so the word after the figure in "contracts over 1 million include" is a verb.
        following = " ".join(words(self._folded[end:])[:1])
        is_verb = figure.scale > 1 and describes_documents and len(following) > 3 and not is_plural(following)
        has_unit = topic(following) and not (is_money or is_verb or following in _NOT_UNITS)
        if has_unit or PERCENT.match(self._folded, figure.end):
            return [field for field in fields if field.cues & topic(following)]
        if named := self._named_before(start, fields, reach=1 if operator == "$eq" else 3):
            return named

        # With no field named, an amount is the documents' value, or else the only number that they have.
        amounts = [field for field in fields if field.name != "version"]
        usual = amounts if len(amounts) == 1 else [field for field in amounts if field.cues & _VALUE_CUES]
        if operator != "$eq":
            is_theirs = self._is_terse or describes_documents
            return [field for field in usual if is_theirs or self._is_the_size_of_documents(figure, field)]
        is_an_amount = is_money or figure.scale > 1
        if not (describes_documents and is_an_amount and _WORTH.before(self._folded, start)):
            return []
        # "Who approves a contract of 600,000?" is about one yet to be signed, unless one has that very value.
        is_imagined = " ".join(words(self._folded[:start])[-3:-2]) in _INDEFINITE
        return [field for field in usual if not is_imagined or plain_number(figure.values[0]) in field.values]

    def _is_the_size_of_documents(self, figure: Figure, field: Field) -> bool:
        """Whether "projects over 1 million" means documents of that value.

        It does if the figure is within ten times their values, and the closest text sets no such limit.
        """
        sizes = [value for value in field.values if isinstance(value, int | float)]

        def is_alike(value: Decimal) -> bool:
            return bool(sizes) and min(sizes) / 10 <= value <= max(sizes) * 10

        closest = is_alike(figure.values[0]) and self._closest_with(field)
        return bool(closest) and not any(map(is_alike, thresholds_in(closest["passage"])))

    def _with_negation(self, condition: Condition) -> Condition:
        start, end = condition.span
        if negation := self._negation_before(start):
            return replace(condition, operator=_OPPOSITE[condition.operator], span=(negation.start(), end))
        return condition

    def _negation_before(self, start: int) -> re.Match[str] | None:
        negations = unambiguous(self._question, "limits.not_comparison")
        return negations.before(self._folded, _AFTER_NOT.start_of_run(self._folded, start))

    def _describes_documents(self, start: int, end: int) -> bool:
        """Whether the last content word before a comparison, or the word after it, is a type of document."""
        start = negation.start() if (negation := self._negation_before(start)) else start
        beside = [*subject_words(self._folded[:start])[-1:], *words(self._folded[end:])[:1]]
        return bool(self._schema.type_words & topic(" ".join(beside))) or any(map(kind_in_plural, beside))

    def _named_before(self, start: int, fields: Sequence[Field], reach: int = 3) -> list[Field]:
        """The fields that one of the last `reach` words before a comparison names."""
        near = topic(" ".join(words(self._folded[:start])[-reach:]))
        return [field for field in fields if field.cues & near]

    def _closest_with(self, field: Field) -> Passage | None:
        """The question's closest passage, if its document has this field."""
        return next((found for found in self._closest if field.name in found["metadata"]), None)

    @cached_property
    def _closest(self) -> list[Passage]:
        return closest_passages(self._view, self._question)[:1]

    @cached_property
    def _is_terse(self) -> bool:
        """Whether the question is little more than its limits, as in "deals above 1 million"."""
        rest = blanked(self._folded, [(each.start, each.end) for each in self._on_figures])
        return len(subject_words(rest)) <= 1


def plain_number(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)
