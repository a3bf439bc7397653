"""The words of a page, with where they stand, and the rows that they form."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple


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
    is_entry: bool = False  # what was filled into a form field


Row = list[Word]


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
