"""Understand the amounts that people type into metadata."""

import re

from ...core.numbers import find_figures

# With no currency, only cents tell an amount from a code, a clause or an address such as 10.100.200.250.
_WITH_CENTS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3})+,|(?:,\d{3})+\.)\d\d?|[1-9]\d{2,},\d\d")
_THOUSANDS = re.compile(r"(?:R\$|BRL)\s?\d+\.\d{3}|(?:US\$|\$|£|USD)\s?\d+,\d{3}")
_DIGITS = re.compile(r"\D*(?:\d+|[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*)(?:(?!\1)[.,]\d+)?\D*")


def amount(typed: str) -> int | float | None:
    """None unless all of `typed` is an amount that reads in only one way."""
    text = " ".join(typed.split()).removeprefix("-") if len(typed) < 30 else ""
    figures = find_figures(text)
    if len(figures) != 1 or figures[0].end - figures[0].start < len(text) or not _DIGITS.fullmatch(text):
        return None
    [figure] = figures
    is_amount = figure.is_money or _WITH_CENTS.fullmatch(text)
    if not is_amount or (len(figure.values) > 1 and not _THOUSANDS.fullmatch(text)):
        return None
    value = max(figure.values) * (-1 if typed.lstrip().startswith("-") else 1)
    return int(value) if value == int(value) else float(value)
