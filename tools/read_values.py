"""Check a value that the chat model says it read in a passage, before a query depends on it."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ..core import QueryError
from ..core.numbers import find_figures
from ..core.plain import plain
from ..core.text import words


def found_in_passages(
    value: float | str, passages: Mapping[str, str], question: str
) -> tuple[Any, list[str]]:
    """The value to bind, and the id of the first passage that holds it, if it is from one."""
    if not passages or re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):  # a date is often worked out
        return value, []
    number = _number(value)

    def holds(text: str) -> bool:
        if number is None:
            return f" {' '.join(words(str(value)))} " in f" {' '.join(words(text))} "
        shown = {number, number * 100}  # 2% may be bound as 0.02
        return any(not shown.isdisjoint(figure.values) for figure in find_figures(text))

    holders = [name for name, text in passages.items() if holds(text)]
    if not holders and not holds(question):
        raise QueryError(f"No passage gives the value {value!r}. Take it as a passage gives it.")
    return (value if number is None else plain(number)), holders[:1]


def _number(value: float | str) -> Decimal | None:
    """Bound as text, "R$ 120,00" would match no row. Bare digits may be a code, and stay as they came."""
    if not isinstance(value, str):
        return Decimal(str(value))
    figures = find_figures(value)
    is_figure = figures and (figures[0].start, figures[0].end) == (0, len(value)) and not value.isdigit()
    return figures[0].values[0] if is_figure else None
