"""Write a file's words as Markdown blocks, so that none of them is taken for markup."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from ....core.text.decoding import clean
from ...chunking.outline import is_division, is_plain_heading, opens_clause
from .deadline import advancing

_UNSEEN = re.compile(r"[\x01-\x08\x0e-\x1b\x7f\xad\u200b\ufffe\uffff]")
_BLOCK_MARKUP = re.compile(r"^((?:[-*+] +|\d+[.)] +)?)(?=#{1,6} |```|~~~|[-=+]{2,}$|[ :-]*\|[ |:-]*$)")
_INLINE_MARKUP = re.compile(r"[\\*`<\[]|~(?=~)|(?<!\w)_|(?<= )#(?=#*$)|&(?=#?\w+;)")
_JUNK_TITLE = re.compile(
    r"^microsoft \w+ - |\.(?:docx?|xlsx?|pptx?|pdf|rtf|txt|od[tsp]|html?|indd|dvi|tex|cdr|qxd|tmp)$"
    r"|^(?:\(?(?:untitled|anonymous|unspecified|unknown)\)?|sem (?:t[íi]tulo|nome))(?: \w+)?$"
    r"|^(?:(?:word )?documento?|(?:powerpoint )?presentation|apresentação(?: do powerpoint)?|slide|book"
    r"|pasta|title|t[íi]tulo|print|scan)[ \d]*$|^[\W\d]*$|^[a-z]:\\",
    re.IGNORECASE,
)
_LONGEST_HEADING = 200


class Converted(NamedTuple):
    blocks: list[str]
    fields: dict[str, Any]


def one_line(text: str) -> str:
    return " ".join(_UNSEEN.sub("", clean(text)).split())


def with_superscripts(runs: Iterable[tuple[str, bool]]) -> str:
    """Join texts, each raised or not. A note's number or a power must not join the figure before it."""
    groups = groupby((run for run in runs if run[0]), key=lambda run: run[1])
    joined = (("".join(text for text, _ in group), is_raised) for is_raised, group in groups)
    return "".join(f"^{text}" if is_raised and text[0].isdigit() else text for text, is_raised in joined)


def paragraph(text: str) -> str:
    lines = filter(None, map(one_line, advancing(text.splitlines())))
    return "\n".join(_BLOCK_MARKUP.sub(r"\1\\", line) for line in lines)


def heading(text: str, level: int) -> str:
    title = one_line(text)
    if not 0 < len(title) <= _LONGEST_HEADING:
        return paragraph(title)
    return "#" * min(level, 6) + " " + _INLINE_MARKUP.sub(r"\\\g<0>", title)


def bold_headings(bold_lines: Iterable[str]) -> dict[str, int]:
    """The bold lines that stand for headings, each with its level among them."""
    lines = {line for line in advancing(bold_lines) if len(line) <= 100 and any(map(str.isalpha, line))}
    divisions = set(filter(is_division, lines))
    titles = {line for line in lines if line[-1] not in ".,;" and not is_plain_heading(line)}
    if len(divisions) <= 1:
        return dict.fromkeys(titles, 1)
    # A report has a few parts, each with many titles. In a contract, a bold line would outrank the clauses.
    is_report = len(titles) > 5 * len(divisions)
    return dict.fromkeys(divisions, 1) | dict.fromkeys(titles, 2) if is_report else {}


def opening_title(line: str) -> str:
    """A contract's name is often no more than its first line, in bold capitals."""
    return line if line.isupper() and len(line) <= _LONGEST_HEADING and not is_plain_heading(line) else ""


def titled(*candidates: object) -> dict[str, Any]:
    """The first title that a person wrote, rather than the program that saved the file."""
    titles = (one_line(each) for each in candidates if isinstance(each, str))
    return next(({"title": title} for title in titles if not _JUNK_TITLE.search(title)), {})


# Headers, footers and watermarks. They may be alone in giving a contract's number, or in saying DRAFT.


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
