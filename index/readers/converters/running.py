"""Headers, footers and watermarks. They may be alone in giving a contract's number, or in saying DRAFT."""

import re

from ...splitting.outline import is_plain_heading, opens_clause

PAGE_NUMBER = "\ufffc"  # stands for a page's number, or for how many pages there are

_COUNTER = re.compile(
    rf"(?:\b(?:p[áa]g(?:e|ina)?|pg?|fls?|folha|sheet)\b[.:|]? *+(?:[|:] *+|n[º°o]\.? *+)?)?"
    rf"{PAGE_NUMBER}(?: *+(?:/|of|de) *+(?:{PAGE_NUMBER}|\d+))?",
    re.IGNORECASE,
)
_SEPARATORS = " \t\n-–—|,/·•"


def without_page_numbers(line: str) -> str:
    """`Acme, page 2 of 9` is `Acme`."""
    if PAGE_NUMBER not in line:
        return line
    parts = (part.strip(_SEPARATORS) for part in _COUNTER.split(line))
    return " ".join(part for part in parts if any(map(str.isalnum, part)))


def aside(block: str) -> str:
    """These lines go before the text, where one such as `ANNEX II` must not become the heading of it all."""
    return (
        f"({block})"
        if any(is_plain_heading(line) or opens_clause(line) for line in block.split("\n"))
        else block
    )
