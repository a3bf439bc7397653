"""Check the working that a sentence shows, such as 365 × (25,309 + 34,616) / 2 / 116,520 = 93.86."""

import ast
import operator
import re
from collections.abc import Sequence
from decimal import Decimal

from ...core.numbers import Figure, find_figures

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
