"""Write rows of cells as a Markdown table. A merged cell comes repeated in each place that it covers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from .deadline import advancing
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


# Find the tables, and the titles above them, on a sheet of cells.


Grid = dict[int, dict[int, str]]  # the cells that are not empty, by row and then by column


def grid_blocks(grid: Grid, title_level: int) -> list[str]:
    blocks: list[str] = []
    columns: list[int] = []  # of the table being gathered
    rows: list[Row] = []
    titles: list[Row] = []
    for area in advancing(_areas(grid)):
        own = sorted({column for row in area for column in row})
        cells = _rows(area, own)
        if len(own) == 1 and len(area) > 3:  # a list
            blocks += _table(rows) + [caption(title, title_level) for title in titles] + table(cells)
            rows, titles = [], []
            continue
        is_text = all(len(set(row.values())) == 1 for row in area) and (len(own) == 1 or len(area) == 1)
        start = len(area) if is_text else header_index(cells)
        titles += cells[:start]
        if not (area := area[start:]):
            continue
        own = sorted({column for row in area for column in row})
        goes_on = rows and _continues(rows, columns, area[0], own, is_titled=bool(titles))
        if titles or not goes_on:
            blocks += _table(rows) + [caption(title, title_level) for title in titles]
            rows, columns, titles = (rows[:1], columns, []) if goes_on else ([], own, [])
        rows += _rows(area, columns)
    return blocks + _table(rows) + [caption(note, 0) for note in titles]


def _table(rows: list[Row]) -> list[str]:
    """A first row that is data would be repeated in every chunk, as if it named the columns."""
    if len(rows) > 1 and len(rows[0]) > 1 and _is_data(rows[0], rows[1:30]):
        rows = [[f"Column {number}" for number in range(1, len(rows[0]) + 1)], *rows]
    return table(rows)


def _is_data(first: Row, others: list[Row]) -> bool:
    """Whether it has figures or addresses, and each of its cells is of the kind that its column holds."""
    kinds = [_kind(cell) for cell in first]
    below = (Counter(_kind(cell) for cell in column if cell) for column in zip(*others, strict=True))
    if not all(first) or set(kinds) == {"text"}:
        return False
    if not all(2 * seen[kind] >= seen.total() for kind, seen in zip(kinds, below, strict=True)):
        return False
    # Rising whole numbers over all the columns but the first are a scale, as of weights or sizes.
    scale = [int(cell) for cell in first[1:] if cell.isdecimal() and len(cell) < 10]
    return not (len(scale) == len(first) - 1 > 1 and all(one < other for one, other in pairwise(scale)))


def _kind(cell: str) -> str:
    if re.fullmatch(r"(?:19|20)\d\d", cell):
        return "year"
    if is_figure(cell):
        return re.sub(r"\d+(?:[.,]\d{3}(?!\d))*", "9", cell)
    return "address" if re.fullmatch(r"[^\s@]+@[^\s@]+", cell) else "text"


def _rows(area: list[dict[int, str]], columns: list[int]) -> list[Row]:
    return [[row.get(column, "") for column in columns] for row in advancing(area)]


def _continues(
    rows: list[Row], columns: list[int], first: dict[int, str], own: list[int], *, is_titled: bool
) -> bool:
    """Whether a row after an empty one is more of the table above, rather than a new header."""
    if not set(own) <= set(columns) or _rows([first], columns)[0] == rows[0]:
        return False
    figures = [column for column, cell in zip(columns, rows[-1], strict=True) if is_figure(cell)]
    if len(rows) > 1 and (under := [first[column] for column in figures if column in first]):
        return any(map(is_figure, under))
    is_note = len(rows) == 1 and any(
        cell.endswith(":") or re.search(r"\d[/-]\d+[/-]\d", cell) for cell in rows[0]
    )
    return not is_titled and not is_note


def _areas(grid: Grid) -> Iterator[list[dict[int, str]]]:
    """Runs of rows between empty ones, parted where tables stand side by side."""
    for numbers in _runs(sorted(grid)):
        rows = [grid[number] for number in numbers]
        sides = [
            [{column: row[column] for column in columns if column in row} for row in advancing(rows)]
            for columns in _runs(sorted({column for row in rows for column in row}))
        ]
        # An empty column may only space one table out. Then the same rows are filled on both sides of it.
        shapes = {tuple(map(bool, side)) for side in sides}
        filled = [[row for row in side if row] for side in sides]
        are_tables = all(len(side) > 1 and all(len(row) > 1 for row in side[1:]) for side in filled)
        are_solid = all(len(_runs([at for at, row in enumerate(side) if row])) == 1 for side in sides)
        yield from filled if len(shapes) > 1 and are_tables and are_solid else [rows]


def _runs(numbers: list[int]) -> list[list[int]]:
    runs = groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in advancing(runs)]
