"""What a reader builds its result with: Markdown paragraphs and headings, and the document's title.

A file's own words are escaped, so that none of them is taken for markup. The last part of this module is for
headers, footers and watermarks, which are kept since only they may give a contract's number, or say DRAFT.
"""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from ....core.language.phrases import Phrases
from ....core.text.decoding import clean
from ...chunking.outline import is_division, is_plain_heading, opens_clause
from ...model import TableData
from .deadline import advancing

_UNSEEN = re.compile(r"[\x01-\x08\x0e-\x1b\x7f\xad\u200b\ufffe\uffff]")
_BLOCK_MARKUP = re.compile(r"^((?:[-*+] +|\d+[.)] +)?)(?=#{1,6} |```|~~~|[-=+]{2,}$|[ :-]*\|[ |:-]*$)")
_INLINE_MARKUP = re.compile(r"[\\*`<\[]|~(?=~)|(?<!\w)_|(?<= )#(?=#*$)|&(?=#?\w+;)")
# Titles that a program made up: a file's name or path, a default such as "Presentation 1", or no words.
_JUNK_TITLE = re.compile(
    r"^microsoft \w+ - |\.(?:docx?|xlsx?|pptx?|pdf|rtf|txt|od[tsp]|html?|indd|dvi|tex|cdr|qxd|tmp)$"
    rf"|^\(?{Phrases('reading.no_title')}\)?(?: \w+)?$|^{Phrases('reading.default_titles').unbounded}[ \d]*$"
    r"|^[\W\d]*$|^[a-z]:\\",
    re.IGNORECASE,
)
_OPERATION = re.compile(r"\w ?[-+−/] ?\w")
_LONGEST_HEADING = 200  # characters; like the other numbers here, it was chosen by judgement

# A reader puts this character in place of a page's number, or of the number of pages.
PAGE_NUMBER = "\ufffc"
_COUNTER = re.compile(
    rf"(?:{Phrases('reading.pages.in_headers')}[.:|]? *+(?:[|:] *+|"
    rf"{Phrases('reading.pages.number_sign').unbounded} *+)?)?"
    rf"{PAGE_NUMBER}(?: *+(?:/|{Phrases('words.of').unbounded}) *+(?:{PAGE_NUMBER}|\d+))?",
    re.IGNORECASE,
)
_SEPARATORS = " \t\n-–—|,/·•"


class Converted(NamedTuple):
    """What a reader's `convert` returns."""

    blocks: list[str]  # paragraphs, headings, tables and place marks; empty ones are dropped
    fields: dict[str, Any]  # the document's metadata, such as its title
    tables: list[TableData] | None = None  # a spreadsheet's; those of other files are read from their text


def paragraph(text: str) -> str:
    """A block of text that keeps its line breaks."""
    lines = filter(None, map(one_line, advancing(text.splitlines())))
    return "\n".join(_BLOCK_MARKUP.sub(r"\1\\", line) for line in lines)


def heading(text: str, level: int) -> str:
    """A heading of this level, from 1. Text that is too long for one becomes a paragraph."""
    title = one_line(text)
    if not 0 < len(title) <= _LONGEST_HEADING:
        return paragraph(title)
    return "#" * min(level, 6) + " " + _INLINE_MARKUP.sub(r"\\\g<0>", title)


def one_line(text: str) -> str:
    """The text with single spaces, and without line breaks or invisible characters."""
    is_clean = text.isascii() and text.isprintable()  # Most cells are, and cleaning would double their cost.
    return " ".join((text if is_clean else _UNSEEN.sub("", clean(text))).split())


def with_superscripts(runs: Iterable[tuple[str, int]]) -> str:
    """Join pieces of text, each with whether it is raised (1 or True), lowered (-1) or on the line.

    A power or a footnote's number gets a ^, and an index gets a _, where it would join the figure before it.
    A raised number over a lowered one is a fraction.
    """
    groups = groupby((run for run in runs if run[0]), key=lambda run: run[1])
    joined = [("".join(text for text, _ in group), shift) for shift, group in groups]
    parts: list[str] = []
    for at, (text, shift) in enumerate(advancing(joined)):
        follows_digit = bool(parts) and parts[-1][-1].isdigit()
        after = joined[at + 1 : at + 3]
        is_numerator = [each for _, each in after] == [0, -1] and after[0][0] in ("/", "\u2044")
        core = text.strip()
        has_digit = any(map(str.isdigit, core))
        # Ordinals, as in 1o and 2nd, stay as they are typed.
        is_power = has_digit or (follows_digit and len(core) == 1 and core.isalpha() and core not in "oaeºª")
        if (shift > 0 and is_power and not is_numerator) or (shift < 0 and has_digit and follows_digit):
            script = f"({core})" if _OPERATION.search(core) else core
            text = ("^" if shift > 0 else "_") + script + text[len(text.rstrip()) :]
        elif follows_digit and text[0].isdigit():
            text = f" {text}"
        parts.append(text)
    return "".join(parts)


def bold_headings(bold_lines: Iterable[str]) -> dict[str, int]:
    """The bold lines that stand for headings, each with its level among them."""
    lines = {line for line in advancing(bold_lines) if len(line) <= 100 and any(map(str.isalpha, line))}
    divisions = set(filter(is_division, lines))
    titles = {line for line in lines if line[-1] not in ".,;" and not is_plain_heading(line)}
    if len(divisions) <= 1:
        return dict.fromkeys(titles, 1)
    # A report has a few divisions, each with many bold titles. A contract has many divisions, and there a
    # bold line is not made a heading, since it would rank above the clauses.
    is_report = len(titles) > 5 * len(divisions)
    return dict.fromkeys(divisions, 1) | dict.fromkeys(titles, 2) if is_report else {}


def opening_title(line: str) -> str:
    """The bold first line of a document if it is in capitals, since that is often a contract's name."""
    return line if line.isupper() and len(line) <= _LONGEST_HEADING and not is_plain_heading(line) else ""


def opening_heading(blocks: Iterable[str]) -> str:
    """The level-1 heading that opens a document, unless it is a numbered part's, such as "1. Scope"."""
    first = next(filter(None, blocks), "")
    title = re.sub(r"\\(.)", r"\1", first[2:]) if first.startswith("# ") else ""
    return "" if is_plain_heading(title) else title


def titled(*candidates: object) -> dict[str, Any]:
    """The `title` field, from the first candidate that a person wrote and a program did not make up."""
    titles = (one_line(each) for each in candidates if isinstance(each, str))
    return next(({"title": title} for title in titles if not _JUNK_TITLE.search(title)), {})


def without_page_numbers(line: str) -> str:
    """A header or footer without the words that count pages: "Acme, page 2 of 9" becomes "Acme"."""
    if PAGE_NUMBER not in line:
        return line
    parts = (part.strip(_SEPARATORS) for part in _COUNTER.split(line))
    return " ".join(part for part in parts if any(map(str.isalnum, part)))


def aside(block: str) -> str:
    """A header or footer as a block. One like "ANNEX II" gets brackets, or it would head the whole text."""
    return (
        f"({block})"
        if any(is_plain_heading(line) or opens_clause(line) for line in block.split("\n"))
        else block
    )
