"""What tables with and without rules share: telling amounts from headers, and rows from wrapped lines."""

import re
from collections.abc import Iterable
from itertools import pairwise

from ..common.tables import is_figure, is_year
from .words import Row, middle, text_of

Cells = list[Row]  # one line of a table: the words in each column

BEFORE_FIGURE, AFTER_FIGURE = re.compile(r"[A-Z]{0,2}[$€£]"), re.compile(r"[%)]+")
_DATE = re.compile(r"\d\d?([/.-])\d\d?\1\d{4}|\d{4}-\d\d-\d\d|(?:19|20)\d\d[-/]\d{2,4}|\d\d?,(?: \d{4})?")
_TRIMMINGS = re.compile(r"\^.*|(?<=[\d)%]) ?(?:\(\w\)|\*+)$|[$€£%] ?| (?=[%)])|(?<=[-+−(])\s")


def is_amount(text: str) -> bool:
    """Whether a cell holds a figure or a dash for none. Headers have years and dates, so those are not."""
    bare = _TRIMMINGS.sub("", text).strip()
    return bare in ("-", "–", "—", "−") or (is_figure(bare.lstrip("R–. ")) and not is_period(bare))


def is_period(text: str) -> bool:
    return is_year(text) or bool(_DATE.fullmatch(text))


def parts_of(row: Row) -> list[Row]:
    """The cells of a line. Figures need less room between them than words, and keep their signs."""
    parts = [[row[0]]]
    for before, word in pairwise(row):
        gap = (word.left - before.right) / word.size
        if BEFORE_FIGURE.fullmatch(before.text) and gap > 0.4:
            follows_figure = len(parts[-1]) > 1 and parts[-1][-2].text[-1:].isdigit()  # as in "12 €"
            is_parted = follows_figure or not is_amount(word.text)
        elif AFTER_FIGURE.fullmatch(word.text) and gap < 2:
            is_parted = gap > 1 and not is_amount(before.text)
        elif word.size < 0.8 * before.size and len(word.text) < 5:  # a note's mark
            is_parted = gap > 3
        elif gap > 1 or gap < 0.4:
            is_parted = gap > 1
        else:
            is_sign = BEFORE_FIGURE.fullmatch(word.text)
            is_next = is_sign or (gap > 0.65 and (is_amount(word.text) or is_year(word.text)))
            is_parted = is_next and (gap > 0.65 or (len(parts) > 1 and is_amount(text_of(parts[-1]))))
        if is_parted:
            parts.append([])
        parts[-1].append(word)
    return parts


def joined_rows(lines: Iterable[Cells]) -> list[list[str]]:
    """A table's rows, with each wrapped line, and each note under a row, joined to its row."""
    rows: list[list[Cells]] = []
    for line in lines:
        if not (rows and _belongs(rows[-1], line)):
            rows.append([])
        rows[-1].append(line)
    return [[" ".join(map(text_of, filter(None, cell))) for cell in zip(*row, strict=True)] for row in rows]


def is_note(words: Row, above: Row) -> bool:
    """Whether a line that stands alone says more about the row that begins with `above`."""
    first, label = words[0], above[0]
    is_set_apart = first.size < 0.95 * label.size or first.left > label.left + label.size / 3
    is_title = words[-1].text.endswith(":") or first.is_bold > label.is_bold or text_of(words).isupper()
    is_remark = first.text[:1] in "(*" or (len(words) > 4 and words[-1].text.endswith("."))
    return first.text[:1].islower() or (not is_title and (is_set_apart or is_remark))


def _belongs(row: list[Cells], line: Cells) -> bool:
    first, last, words = ([word for cell in each for word in cell] for each in (row[0], row[-1], line))
    if middle(words[0]) - middle(last[0]) < 0.85 * words[0].size:
        return True  # The other cells are centred on a cell of two lines.
    if words[0].top - last[0].bottom > words[0].size:
        return False
    if not any(cell for each in row for cell in each[1:]):  # So far the row has only a label.
        is_cut = not line[0] or (len(last) > 5 and words[0].is_bold == last[0].is_bold)
        return not last[-1].text.endswith((":", ".")) and (words[0].text[:1].islower() or is_cut)
    if any(is_amount(text_of(cell)) for cell in line[1:]):
        return False
    if line[0] and any(line[1:]):
        pairs = [(above, cell) for above, cell in zip(row[-1], line, strict=True) if cell]
        is_wrapped = all(len(above) > 2 and cell[0].text[:1].islower() for above, cell in pairs)
        return is_wrapped and first[0].text[:1].isupper()
    return not line[0] or is_note(words, first)
