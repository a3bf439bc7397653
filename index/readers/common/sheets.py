"""Write a sheet as blocks, in the same way for each format of workbook."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from ....core.trace import warn
from ...chunking.outline import place_mark
from .deadline import advancing
from .markdown import heading, one_line
from .office_text import cell_text
from .tables import Grid, grid_blocks


@dataclass
class Sheet:
    """What a reader found on a sheet. It may count rows and columns from 0 or from 1."""

    name: str
    is_hidden: bool = False
    grid: Grid = field(default_factory=dict)
    merged: list[tuple[range, range]] = field(default_factory=list)  # the rows and columns of each area
    hidden_rows: set[int] = field(default_factory=set)  # not those hidden by a filter, which are still read
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated: str | None = None  # the first formula with no result
    text_boxes: list[str] = field(default_factory=list)  # as blocks

    def put(self, row: int, column: int, text: str) -> None:
        if text := one_line(cell_text([text])):
            self.grid.setdefault(row, {})[column] = text

    def blocks(self) -> list[str]:
        name = one_line(self.name)
        if self.is_hidden:
            warn(f"The hidden sheet {name!r} was left out. Unhide it to have it read.")
            return []
        if self.uncalculated:
            warn(
                f"Formulas in the sheet {name!r} have no stored result, as in {self.uncalculated}, "
                "and were left empty. Open the file in a spreadsheet program, and save it."
            )
        self._repeat_merged()
        # Text boxes come first, since after the tables they would fall under the last one's title.
        blocks = [*self.text_boxes, *grid_blocks(self._visible(name), title_level=2)]
        return [place_mark(sheet=name), heading(name, 1), *blocks] if any(blocks) else []

    def _repeat_merged(self) -> None:
        """Repeat each merged value, over the rows and columns that are in use."""
        rows, columns = sorted(self.grid), sorted({column for row in self.grid.values() for column in row})
        for down, across in advancing(self.merged):
            if text := self.grid.get(down.start, {}).get(across.start):
                covered = dict.fromkeys(_within(columns, across), text)
                for row in _within(rows, down):
                    self.grid[row].update(covered)

    def _visible(self, name: str) -> Grid:
        """The grid without hidden rows and columns. The rest close up, since a gap would split a table."""
        rows, columns = sorted(self.hidden_rows), sorted(self.hidden_columns)
        visible: Grid = {}
        for row, cells in advancing(self.grid.items()):
            for column, text in cells.items():
                if row not in self.hidden_rows and column not in self.hidden_columns:
                    shown = visible.setdefault(row - bisect_left(rows, row), {})
                    shown[column - bisect_left(columns, column)] = text
        if sum(map(len, visible.values())) < sum(map(len, self.grid.values())):
            warn(
                f"Hidden rows or columns in the sheet {name!r} were left out. Unhide them to have them read."
            )
        return visible


def _within(numbers: list[int], span: range) -> list[int]:
    return numbers[bisect_left(numbers, span.start) : bisect_right(numbers, span.stop - 1)]
