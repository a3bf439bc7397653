"""The words of a page, with where they stand, and the rows that they form."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from statistics import median_low
from typing import Any, NamedTuple

from ..markdown import one_line

_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|sfbx|-medi$", re.IGNORECASE)
_NOISE = re.compile(
    r"\(cid:\d+\)|[\U000f0000-\U0010ffff]|\.{4,}|^\.\.+$"
)  # glyphs with no known letter, and dots that lead the eye
_SYMBOL_BULLET = re.compile(r"[\uf000-\uf0ff●▪■◦]")


class Word(NamedTuple):
    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    is_bold: bool = False
    cells: list[list[str]] | None = None  # A ruled table takes its place on the page as one large word.
    paragraph: int = 0  # as numbered by OCR


class Rule(NamedTuple):
    """A long line drawn across the page."""

    left: float
    right: float
    top: float


Row = list[Word]


def words_of(page: Any) -> list[Word]:
    """The upright words of a pdfplumber page."""
    upright = page.filter(lambda item: item.get("upright", True)).dedupe_chars()
    words = []
    for word in upright.extract_words(x_tolerance_ratio=0.15, return_chars=True):
        letters = word["chars"]
        text = word["text"]
        for at, (one, other) in enumerate(pairwise(letters), 1):
            is_small_digit = other["text"].isdigit() and other["size"] < one["size"] * 0.85
            if is_small_digit and text[:at].rstrip(".,")[-1:].isdigit():
                text = f"{text[:at]}^{text[at:]}"  # A note's number must not join the figure before it.
                break
        text = "•" if _SYMBOL_BULLET.fullmatch(text) else one_line(_NOISE.sub("", text))
        if text:
            size = max(1.0, round(max(letter["size"] for letter in letters), 1))
            is_bold = bool(_BOLD.search(str(letters[len(letters) // 2]["fontname"])))
            words.append(Word(text, word["x0"], word["x1"], word["top"], word["bottom"], size, is_bold))
    return words


def rules_of(page: Any) -> list[Rule]:
    edges = (edge for edge in page.horizontal_edges if edge["width"] > page.width / 2)
    return list({Rule(edge["x0"], edge["x1"], edge["top"]) for edge in edges})


def turned_lines(page: Any) -> list[str]:
    """The lines that run up or down a page, in the order in which they were drawn."""
    letters = (letter for letter in page.chars if not letter["upright"])
    lines = groupby(letters, key=lambda letter: round(letter["matrix"][4]))
    return list(filter(None, (one_line("".join(letter["text"] for letter in line)) for _, line in lines)))


def rows_of(words: Iterable[Word]) -> list[Row]:
    rows: list[Row] = []
    for word in sorted(words, key=middle):
        first = rows[-1][0] if rows else None
        if (
            first
            and not (first.cells or word.cells)
            and middle(word) - middle(first) < max(first.size, word.size) / 2
        ):
            rows[-1].append(word)
        else:
            rows.append([word])
    return [sorted(row, key=lambda word: word.left) for row in rows]


def spans_of(row: Row) -> list[Row]:
    """A row, parted at gaps wider than any between two words."""
    spans = [[row[0]]]
    for before, word in pairwise(row):
        if word.left - before.right > word.size:
            spans.append([])
        spans[-1].append(word)
    return spans


def middle(word: Word) -> float:
    return (word.top + word.bottom) / 2


def size_of(words: Sequence[Word]) -> float:
    return median_low(word.size for word in words for _ in word.text[:10] or " ")


def text_of(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)
