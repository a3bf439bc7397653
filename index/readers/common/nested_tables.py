"""Write a table whose cells hold whole blocks, among which there may be other tables."""

import re

from .deadline import advancing
from .markdown import paragraph
from .office_text import cell_text
from .tables import table

Cell = list[str]  # its blocks; a merged cell is the same list in each place that it covers

_LONGEST_CELL = 2000  # characters, chosen by judgement; a table with a longer cell lays out a page
_MARKUP = re.compile(r"^(?:\\|#+ )")


def table_of_blocks(rows: list[list[Cell]]) -> list[str]:
    """The table, and then each table inside it, under the names of its row and its column.

    A table that only lays out its contents gives them in order.
    """
    cells = {id(cell): cell for row in advancing(rows) for cell in row if cell}
    parts = {key: _parted(cell) for key, cell in advancing(cells.items())}
    is_grid = sum(len({id(cell) for cell in row if cell}) > 1 for row in advancing(rows)) > 1
    if len(cells) == 1 or any(
        len(text) > _LONGEST_CELL or (tables and not is_grid) for text, tables in parts.values()
    ):
        return [block for cell in cells.values() for block in cell]
    texts = [[parts[id(cell)][0] if cell else "" for cell in row] for row in advancing(rows)]
    blocks = table(texts)
    for row, line in advancing(zip(rows, texts, strict=True)):
        for column, cell in enumerate(row):
            if tables := parts.pop(id(cell), ("", []))[1]:
                names = dict.fromkeys([line[0], *texts[0][column : column + 1], line[column]])
                blocks += [paragraph(" – ".join(filter(None, names))), *tables]
    return blocks


def _parted(cell: Cell) -> tuple[str, list[str]]:
    """A cell's text on one line, and its blocks from the first table to the last."""
    places = [at for at, block in enumerate(cell) if "\n| --- |" in block]
    first, end = (places[0], places[-1] + 1) if places else (0, 0)
    lines = (line for block in cell[:first] + cell[end:] for line in block.split("\n"))
    return cell_text(_MARKUP.sub("", line) for line in lines), cell[first:end]
