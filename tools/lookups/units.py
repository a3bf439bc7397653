"""The currency or percent sign beside a figure. 500 euros are not 500 of whatever a column holds."""

import re
from typing import NamedTuple

_UNITS = {
    "%": r"%|percent|per cent|por cento",
    "BRL": r"R\$|BRL|reais|real",
    "USD": r"(?:US)?\$|USD|dollars?|d[oó]lar(?:es)?",
    "EUR": r"€|EUR|euros?",
    "GBP": r"£|GBP|pounds?|libras?",
}
_BEFORE = re.compile(r"(?<!\w)([A-Z]{0,2}\$|[€£¥₹]|BRL|USD|EUR|GBP)\s?$", re.IGNORECASE)
_AFTER = re.compile(rf"\s?({'|'.join(_UNITS.values())})(?!\w)", re.IGNORECASE)


class Amount(NamedTuple):
    start: int
    end: int
    units: frozenset[str]


def with_units(text: str, start: int, end: int) -> Amount:
    """The figure between these offsets, widened to the units around it."""
    before, after = _BEFORE.search(text, 0, start), _AFTER.match(text, end)
    units = frozenset(_name(match[1]) for match in (before, after) if match)
    return Amount(before.start() if before else start, after.end() if after else end, units)


def _name(written: str) -> str:
    fitting = (name for name, forms in _UNITS.items() if re.fullmatch(forms, written, re.IGNORECASE))
    return next(fitting, written.upper())
