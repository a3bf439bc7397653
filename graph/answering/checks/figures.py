"""Whether a sentence's figures are in its sources, or follow from them."""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations

from ....core.text.currencies import currency_of
from ....core.text.excerpts import excerpts_of
from ....core.text.folding import words
from ....core.text.numbers import MONTHS, Figure, find_figures, find_ordinals
from ....core.text.terms import topic
from .units import converted

# Check the working that a sentence shows, such as 365 × (25,309 + 34,616) / 2 / 116,520 = 93.86.


# What a formula may bring of its own: halves, quarters, days, months and percentages.
_CONSTANTS = frozenset(map(Decimal, (1, 2, 3, 4, 7, 12, 24, 30, 52, 60, 100, 360, 365, 1000)))
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_SIGNS = str.maketrans("×x·÷−–[]≈", "***/--()=")
_FIGURE = "#"  # stands for each character of a figure
_WORKING = re.compile(r"[(\s]*#[#%\s()+*/-]*=[\s-]*#+")
_UNIT = re.compile(r"(?<=#)(?: ?/?[^\W\dx]\w*)+")  # "3 nights × R$ 300 per night"


def worked_out(sentence: str, known: Sequence[Figure]) -> set[Decimal]:
    """The result of each sum that is right and starts from known figures, with the constants that it uses."""
    figures = {figure.start: figure for figure in find_figures(sentence) if not figure.is_article}
    masked = list(sentence.replace(_FIGURE, " "))
    for figure in figures.values():
        masked[figure.start : figure.end] = _FIGURE * (figure.end - figure.start)
    text = _UNIT.sub(lambda unit: " " * len(unit[0]), "".join(masked)).translate(_SIGNS)

    values = {value for figure in known for value in figure.values}
    accounted: set[Decimal] = set()
    position = 0
    while working := _WORKING.search(text, position):
        *operands, result = (
            figure for start, figure in figures.items() if working.start() <= start < working.end()
        )
        position = result.start  # a result may open the next step
        if all(not (values | _CONSTANTS).isdisjoint(figure.values) for figure in operands):
            formula = text[working.start() : text.index("=", working.start())]
            if any(_gives(formula, operands, result, reading) for reading in (0, -1)):
                values |= set(result.values)
                accounted |= {value for figure in [*operands, result] for value in figure.values}
    return accounted


def _gives(formula: str, operands: Sequence[Figure], result: Figure, reading: int) -> bool:
    """`reading` picks between the two that "1.500" has."""
    numbers = iter(operands)
    written = (
        re.sub("#+", lambda _: f"{next(numbers).values[reading]:f}", formula).replace("%", "/100").strip()
    )
    try:
        value = abs(
            _value(
                ast.parse(
                    written.removeprefix("(") if written.count("(") > written.count(")") else written,
                    mode="eval",
                ).body
            )
        )
    except (SyntaxError, ArithmeticError, StopIteration):
        return False
    # A ratio may be given as a percentage.
    return any(
        abs(each - claim) <= result.precision for each in (value, 100 * value) for claim in result.values
    )


def _value(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(int() | float() as number):
            return Decimal(str(number))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left), _value(right))
    raise SyntaxError


_MOST_ADDENDS = 8  # with more, some subset adds up to almost anything, so only the whole is tried
_CLAUSE_BREAK = re.compile(r"; |,? (?:e|and) (?=(?:a|o|the|de|\S*\$) |\d|\S*\$\d)")
_ADDING = re.compile(r"\b(total\w*|som\w+|sum\w*|add\w*|together|junt[oa]s|combined|all|todo|tod[oa]s)\b")


def unbacked_figures(
    sentence: str, source: str, question: str, *, is_computed: bool = False, is_cut: bool = False
) -> list[str]:
    """The figures of `sentence`, as it writes them, that nothing accounts for.

    What a query computed, such as an average, may be rounded. Rows that were cut back no total.
    """
    claimed = [
        figure
        for figure in find_figures(sentence)
        if not (figure.is_article or sentence.endswith(":00", 0, figure.end))  # "14:00" is "14h"
    ]
    # "The first year" is a fair way to say "12 months".
    ordinals = {value: said for value, said in find_ordinals(sentence).items() if value > 2}
    if not (claimed or ordinals):
        return []
    months = (MONTHS[word] for word in words(source) if word in MONTHS)
    stated = _values(find_figures(source)) | set(map(Decimal, [*months, *find_ordinals(source)]))
    backed = [figure for figure in claimed if _among(figure, stated, rounded=is_computed)]

    # "R$ 150 is over the limit of R$ 120" may repeat the asker's figure, but only beside a backed one.
    asked = _values(find_figures(question)) if backed else set()
    operands = [figure for figure in claimed if figure in backed or _among(figure, asked)]
    derived = set(_results(operands)) | converted(sentence, backed, claimed)
    derived |= worked_out(sentence, operands) if backed else set()
    if not is_cut and _ADDING.search(" ".join(words(f"{sentence} {question}"))):
        derived |= set(_totals(source))
    return [said for value, said in ordinals.items() if value not in stated] + [
        sentence[figure.start : figure.end]
        for figure in claimed
        if figure not in operands and not _among(figure, derived, rounded=True)
    ]


def misplaced_figure(sentence: str, passages: Sequence[str]) -> str | None:
    """A figure that its source gives to another row or clause than the sentence does."""
    clauses = re.split(r"; |,? (?:e|and) ", sentence)
    return next(filter(None, (_misplaced(clause, passages) for clause in clauses)), None)


def _misplaced(sentence: str, passages: Sequence[str]) -> str | None:
    claimed = [figure for figure in find_figures(sentence) if not figure.is_article]
    if len(claimed) != 1:
        return None
    figure, subject = claimed[0], {word for word in topic(sentence) if word.isalpha()}
    is_money, holding, rivals = bool(currency_of(sentence, figure)), [], []
    for excerpt in (excerpt for passage in passages for excerpt in excerpts_of(passage)):
        for part in [excerpt.reading] if excerpt.is_row else _CLAUSE_BREAK.split(excerpt.reading):
            alike = [
                other
                for other in find_figures(part)
                if (
                    bool(currency_of(part, other)) == is_money
                    or (excerpt.is_row and is_money and "$" not in part)
                )
                and not other.is_article
            ]
            if alike:
                (holding if _among(figure, _values(alike)) else rivals).append(subject & topic(part))
    # A rival fits better when it has all of the sentence's words that the figure's own place has, and more.
    is_misplaced = holding and any(all(own < rival for own in holding) for rival in rivals)
    return sentence[figure.start : figure.end] if is_misplaced else None


def _values(figures: Iterable[Figure]) -> set[Decimal]:
    return {value for figure in figures for value in figure.values}


def _among(figure: Figure, values: set[Decimal], rounded: bool = False) -> bool:
    if not values.isdisjoint(figure.values):
        return True
    # "1,5 milhão" may stand for 1.520.000, but "2 milhões" does not stand for 1.500.000.
    may_round = rounded or figure.precision > 1
    return may_round and any(
        abs(value - claim) <= min(figure.precision / 2, claim / 50)
        for value in values
        for claim in figure.values
    )


def _results(operands: Sequence[Figure]) -> Iterator[Decimal]:
    """What simple arithmetic makes of the figures that the sentence itself gives."""
    values = [figure.values[0] for figure in operands[:_MOST_ADDENDS]]
    yield from _sums(values)
    for left, right in permutations(values, 2):
        yield from (abs(left - right), left * right, left * right / 100)
        if 1900 < left < 2100:  # a year, some months on
            yield from (left + right // 12, left + (right + 11) // 12)
        if right:
            yield from (left / right, 100 * left / right, 100 * abs(left - right) / right)


def _totals(source: str) -> Iterator[Decimal]:
    """Sums of like figures: a table's column, amounts of money, or counts of one thing."""
    groups: dict[object, list[Decimal]] = defaultdict(list)
    for line in dict.fromkeys(source.splitlines()):  # overlapping chunks repeat lines
        for figure in find_figures(line):
            following = words(line[figure.end : figure.end + 20])[:1]
            column = line.count("|", 0, figure.start)
            if not figure.is_article:
                groups[column or figure.is_money or tuple(following)].append(figure.values[0])
    for values in groups.values():
        yield from _sums(values)


def _sums(values: Sequence[Decimal]) -> Iterator[Decimal]:
    sizes = range(2, len(values) + 1) if len(values) <= _MOST_ADDENDS else [len(values)]
    return (sum(some, Decimal()) for size in sizes for some in combinations(values, size))
