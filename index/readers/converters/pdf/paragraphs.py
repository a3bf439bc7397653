"""Group the lines of a page into paragraphs and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from ....splitting.outline import is_plain_heading, opens_clause
from .columns import regions
from .drawing import Line
from .page_tables import aligned_table
from .words import Row, Word, rows_of, size_of, text_of

ITEM = re.compile(r"(?:[-•*–]|\(?[a-z]\)|\(?\d{1,3}[.)]|\d\d?(?:\.\d\d?)+\.?|[IVX]+ ?[-–—.)])\s|§|Parágrafo ")
STOP = re.compile(r"[.!?:;][\"'”’)]*$")
_FIELD = re.compile(r"[A-ZÀ-Ý][\w ]{1,25}: ")


@dataclass
class Block:
    """A paragraph, with a newline where each line ended, or a table."""

    page: int
    text: str = ""
    size: float = 0  # unknown after OCR
    is_bold: bool = False
    is_full: bool = False  # whether its last line reaches the margin
    opens_region: bool = False
    cells: list[list[str]] = field(default_factory=list)


def blocks_of(words: list[Word], rules: list[Line], page: int) -> Iterator[Block]:
    if words and words[0].paragraph:  # OCR has put the page in order itself.
        for at, (_, group) in enumerate(groupby(words, key=lambda word: word.paragraph)):
            rows = [list(row) for _, row in groupby(group, key=lambda word: word.top)]
            for block in _region_blocks(rows, page):
                block.opens_region &= at == 0 or block.text[:1].islower()
                block.size = 0
                yield block
    else:
        for region in regions(words, rules):
            yield from _region_blocks(rows_of(region), page)


def _region_blocks(rows: list[Row], page: int) -> Iterator[Block]:
    margin = max(row[-1].right for row in rows)
    gaps = sorted(_step(one, other) for one, other in pairwise(rows))
    leading = gaps[len(gaps) // 4] if gaps else 0
    at = 0
    while at < len(rows):
        if found := (rows[at][0].cells, at + 1) if rows[at][0].cells else aligned_table(rows, at):
            yield Block(page, cells=found[0] or [])
            at = found[1]
            continue
        start, at = at, at + 1
        while (
            at < len(rows)
            and _goes_on(rows[at - 1], rows[at], margin, leading)
            and not aligned_table(rows, at)
        ):
            at += 1
        words, last = [word for row in rows[start:at] for word in row], rows[at - 1]
        yield Block(
            page,
            "\n".join(map(text_of, rows[start:at])),
            size_of(words),
            _is_bold(words),
            is_full=margin - last[-1].right < 5 * last[-1].size and len(text_of(last)) > 25,
            opens_region=start == 0,
        )


def _goes_on(row: Row, following: Row, margin: float, leading: float) -> bool:
    """Whether the second line belongs to the paragraph of the first."""
    line, next_line, size = text_of(row), text_of(following), size_of(row)
    step = _step(row, following)
    if following[0].cells or abs(size - size_of(following)) > size / 10 or step > 2.6 * size:
        return False
    has_stopped = bool(STOP.search(line))
    had_room = margin - row[-1].right > following[0].right - following[0].left + 2 * size
    if ITEM.match(next_line) and (has_stopped or had_room or ITEM.match(line) or next_line[0] == "•"):
        return False
    if next_line[0].islower() or (following[0].is_entry and line.endswith(":")):
        return not (has_stopped and had_room)
    if step > max(1.25 * leading, 1.3 * size) or _is_bold(row) != _is_bold(following):
        return False
    if line.endswith(","):
        return True
    if any(word.is_entry for word in (row[0], row[-1], following[0], following[-1])):
        return False
    if (opens_clause(next_line) or is_plain_heading(next_line)) and (
        has_stopped or had_room or line.isupper()
    ):
        return False
    if _FIELD.match(next_line) and (has_stopped or _FIELD.match(line)):
        return False
    if _is_bold(row):
        return not is_plain_heading(line) or (line.isupper() and next_line.isupper())
    if is_plain_heading(line) and (len(line) < 50 or line.isupper()):
        return False
    is_indented = following[0].left > row[0].left + size / 2 and not ITEM.match(line)
    return not had_room and len(line) > 20 and not (has_stopped and is_indented)


def _step(row: Row, following: Row) -> float:
    return max(word.bottom for word in following) - max(word.bottom for word in row)


def _is_bold(words: list[Word]) -> bool:
    return all(word.is_bold for word in words if any(map(str.isalpha, word.text))) and words[-1].is_bold
