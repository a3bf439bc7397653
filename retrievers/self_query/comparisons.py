"""The words that compare, in both languages: "acima de", "no higher than", "or later". All text is folded."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Generic, NamedTuple, Protocol, TypeVar

from ...core.numbers import MONTHS, find_figures
from ...core.terms import topic
from ...core.text import fold_in_place, words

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
