"""Write rows of cells as a Markdown table. A merged cell comes repeated in each place that it covers."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..deadline import advancing
from .markdown import heading, one_line, paragraph

Row = list[str]

_FIGURE = re.compile(r"[-+−(]?(?:[A-Z]{0,2}[$€£])? ?[-−]?\d[\d\s.,:/-]*(?:%|[$€£])?\)?")
_WIDEST_HEADER = 280  # characters, with its separator: what a chunk of the default size repeats whole


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell))


def table(cells: Sequence[Sequence[str]]) -> list[str]:
    """The table's blocks. Rows above its header become text."""
    rows = tidy(cells)
    if not rows or len(rows[0]) == 1 or len(rows) == 1:
        return [paragraph("\n".join(map(_as_text, advancing(rows))))]
    start = header_index(rows)
    blocks = [caption(row, 0) for row in rows[:start]]
    notes = []
    # A note spans the whole foot.
    while len(rows) > start + 2 and len(set(rows[-1])) == 1 and len(rows[-1][0]) > 40:
        notes.insert(0, caption(rows.pop(), 0))
    header, *body = tidy(rows[start:])
    if len(body) > 1 and _has_groups(header, body[0]):
        header = [_as_text(pair, " ") for pair in zip(header, body.pop(0), strict=True)]
    for columns in _column_groups(header, body):
        lines = ([row[column] for column in columns] for row in (header, ["---"] * len(header), *body))
        blocks.append("\n".join(map(_line, advancing(lines))))
    return blocks + notes


def tidy(cells: Sequence[Sequence[str]]) -> list[Row]:
    """Rows of one length, with no empty row or column."""
    rows = [row for row in ([one_line(cell) for cell in row] for row in advancing(cells)) if any(row)]
    used = sorted({column for row in advancing(rows) for column, cell in enumerate(row) if cell})
    return [[row[column] if column < len(row) else "" for column in used] for row in advancing(rows)]


def header_index(rows: Sequence[Row]) -> int:
    """Titles and notes above a header fill few of its columns."""
    counts = [sum(map(bool, row)) if len(set(row) - {""}) > 1 else 1 for row in rows[:30]]
    usual = sorted(counts)[len(counts) * 3 // 4]
    index = next((index for index, count in enumerate(counts) if count > max(1, usual / 2)), 0)
    # A row with gaps gives way to a full row of words that has figures under it.
    for later in range(index + 1, min(index + 6, len(rows) - 1)) if not all(rows[index][1:]) else ():
        if all(rows[later]):
            return (
                later
                if not any(map(is_figure, rows[later])) and any(map(is_figure, rows[later + 1]))
                else index
            )
    return index


def caption(row: Row, level: int) -> str:
    text = _as_text(row)
    is_title = level and text in row and len(text) <= 100 and not text.endswith(".") and ": " not in text
    return heading(text, level) if is_title else paragraph(text)


def _as_text(cells: Sequence[str], separator: str = " | ") -> str:
    return separator.join(
        cell for before, cell in pairwise(["", *cells]) if cell and (cell != before or is_figure(cell))
    )


def _has_groups(first: Row, second: Row) -> bool:
    """Whether the first row names groups of columns, and the second the columns in them."""
    merged = [at for at, (one, other) in enumerate(pairwise(first)) if one and one == other]
    is_data = any(is_figure(cell) and not re.fullmatch(r"(19|20)\d\d", cell) for cell in second)
    return not is_data and any(second[at] != second[at + 1] for at in merged)


def _column_groups(header: Row, body: list[Row]) -> Iterator[list[int]]:
    """A table too wide for a chunk is written in parts, each with the columns that name its rows."""
    first = body[0] if body else header
    name = next((column for column, cell in enumerate(first) if cell and not is_figure(cell)), 0)
    keys = group = sorted({0, name})
    for column in range(len(header)):
        if column not in keys:
            if group != keys and sum(len(header[each]) + 9 for each in [*group, column]) > _WIDEST_HEADER:
                yield sorted(group)
                group = keys
            group = [*group, column]
    yield sorted(group)


def _line(row: Row) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
