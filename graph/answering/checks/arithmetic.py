"""Find the figures that follow from others, so that a correct calculation is not marked as unbacked."""

import ast
import operator
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations

from ....core.text.folding import words
from ....core.text.numbers import Figure, find_figures

MOST_ADDENDS = 8  # with more, some subset adds up to almost anything, so only the sum of all is tried
# A formula may use these without a source: halves, quarters, days, months and percentages.
CONSTANTS = frozenset(map(Decimal, (1, 2, 3, 4, 7, 12, 24, 30, 52, 60, 100, 360, 365, 1000)))

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_SIGNS = str.maketrans("×x·÷−–[]≈", "***/--()=")
# These two match text in which each character of a figure has been replaced by "#".
_EQUATION = re.compile(r"(?P<formula>[(\s]*#[#%\s()+*/-]*)=[\s-]*#+")
_UNIT = re.compile(r"(?<=#)(?: ?/?[^\W\dx]\w*)+")  # the words in "3 nights × R$ 300 per night"


def simple_results(operands: Sequence[Figure]) -> Iterator[Decimal]:
    """The sums of some figures, and the differences, products, ratios and percentages of any two."""
    values = [figure.values[0] for figure in operands[:MOST_ADDENDS]]
    yield from _sums(values)
    for left, right in permutations(values, 2):
        yield from (abs(left - right), left * right, left * right / 100)
        if 1900 < left < 2100:  # a year plus a number of months
            yield from (left + right // 12, left + (right + 11) // 12)
        if right:
            yield from (left / right, 100 * left / right, 100 * abs(left - right) / right)


def totals_in(source: str) -> Iterator[Decimal]:
    """The sums of like figures: a table's column, amounts of money, or counts of one thing."""
    groups: dict[object, list[Decimal]] = defaultdict(list)
    for line in dict.fromkeys(source.splitlines()):  # overlapping chunks repeat lines
        for figure in find_figures(line):
            next_word = tuple(words(line[figure.end : figure.end + 20])[:1])
            column = line.count("|", 0, figure.start)
            if not figure.is_article:
                groups[column or figure.is_money or next_word].append(figure.values[0])
    for values in groups.values():
        yield from _sums(values)


def worked_out(sentence: str, known: Sequence[Figure]) -> set[Decimal]:
    """All the figures of each equation in the sentence that is right and starts from known figures.

    An equation is working such as 365 × (25,309 + 34,616) / 2 / 116,520 = 93.86.
    """
    figures = [figure for figure in find_figures(sentence) if not figure.is_article]
    # The mask keeps every offset, so that a match in it can be traced back to its figures.
    masked = list(sentence.replace("#", " "))
    for figure in figures:
        masked[figure.start : figure.end] = "#" * (figure.end - figure.start)
    text = _UNIT.sub(lambda unit: " " * len(unit[0]), "".join(masked)).translate(_SIGNS)

    allowed = {value for figure in known for value in figure.values} | CONSTANTS
    accounted: set[Decimal] = set()
    position = 0
    while equation := _EQUATION.search(text, position):
        *operands, result = (each for each in figures if equation.start() <= each.start < equation.end())
        position = result.start  # the result may open the next equation
        is_known = all(allowed.intersection(figure.values) for figure in operands)
        if is_known and any(_gives(equation["formula"], operands, result, reading) for reading in (0, -1)):
            allowed.update(result.values)
            accounted.update(value for figure in [*operands, result] for value in figure.values)
    return accounted


def _gives(formula: str, operands: Sequence[Figure], result: Figure, reading: int) -> bool:
    """Whether a masked formula gives the result. `reading` says whether "1.500" is 1500 or 1.5."""
    numbers = (f"{figure.values[reading]:f}" for figure in operands)
    expression = re.sub("#+", lambda _: next(numbers), formula).replace("%", "/100").strip()
    if expression.count("(") > expression.count(")"):  # the whole equation is in brackets
        expression = expression.removeprefix("(")
    try:
        value = abs(_evaluate(ast.parse(expression, mode="eval").body))
    except (SyntaxError, ArithmeticError):
        return False
    # A ratio may be given as a percentage.
    return any(
        abs(each - claim) <= result.precision for each in (value, 100 * value) for claim in result.values
    )


def _evaluate(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(int() | float() as number):
            return Decimal(str(number))
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluate(left), _evaluate(right))
    raise SyntaxError


def _sums(values: Sequence[Decimal]) -> Iterator[Decimal]:
    sizes = range(2, len(values) + 1) if len(values) <= MOST_ADDENDS else [len(values)]
    return (sum(some, Decimal()) for size in sizes for some in combinations(values, size))
