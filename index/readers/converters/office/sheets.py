"""Read an Excel workbook, sheet by sheet."""

from bisect import bisect_left, bisect_right
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.worksheet.cell_range import CellRange

from .....core import Settings
from .....core.trace import warn
from ....splitting.places import place_mark
from ...deadline import advancing, deadline
from ..grids import Grid, grid_blocks
from ..limits import check_package
from ..markdown import Converted, heading, one_line, titled
from .cell_formats import displayed, is_brazilian
from .sheet_survey import Survey, survey


class _AdvancingFile(BufferedReader):
    """openpyxl goes through all of a workbook's strings in one call, and only its reads show progress."""

    def read(self, size: int | None = -1, /) -> bytes:
        deadline.advance()
        return super().read(size)


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".xlsx", settings)
    blocks = []
    with _AdvancingFile(FileIO(path)) as stream:
        workbook: Any = load_workbook(
            stream, read_only=True, data_only=True, keep_links=False, rich_text=True
        )
        decimal_comma = any(map(is_brazilian, workbook._number_formats))
        for sheet in workbook.worksheets:
            name = one_line(sheet.title)
            if sheet.sheet_state != "visible":
                warn(f"The hidden sheet {name!r} was left out. Unhide it to have it read.")
                continue
            found = survey(sheet)
            grid = _grid(sheet, found, decimal_comma)
            if found.uncalculated:
                warn(
                    f"Formulas in the sheet {name!r} have no stored result, as in {found.uncalculated}, "
                    "and were left empty. Open the file in a spreadsheet program, and save it."
                )
            _fill(grid, found.merged)
            if grid := _visible(grid, found, name):
                blocks += [place_mark(sheet=name), heading(name, 1), *grid_blocks(grid, title_level=2)]
    return Converted(blocks, titled(workbook.properties.title))


def _grid(sheet: Any, found: Survey, decimal_comma: bool) -> Grid:
    sheet.reset_dimensions()  # The size that a sheet claims may be far too large, or too small.
    grid: Grid = {}
    # The empty rows are no progress: a damaged row number can make them all but endless.
    for row in advancing(filter(None, sheet.iter_rows())):
        for cell in row:
            if cell.value is None:
                continue
            value = _in_force(found.styled.get((cell.row, cell.column), cell.value), cell.font.strike)
            if text := one_line(displayed(value, cell.number_format, decimal_comma=decimal_comma)):
                grid.setdefault(cell.row, {})[cell.column] = text
    return grid


def _in_force(value: Any, is_struck: bool) -> Any:
    """A cell's value without what is struck out. A part with no font of its own has the cell's."""
    if not isinstance(value, CellRichText):
        return "" if is_struck else value
    return "".join(
        str(part) for part in value if not (is_struck if isinstance(part, str) else part.font.strike)
    )


def _visible(grid: Grid, found: Survey, name: str) -> Grid:
    """Hidden rows and columns leave no gap, which would part a table."""
    rows, columns = sorted(found.hidden_rows), sorted(found.hidden_columns)
    visible: Grid = {}
    for row, cells in advancing(grid.items()):
        for column, text in cells.items():
            if row not in found.hidden_rows and column not in found.hidden_columns:
                visible.setdefault(row - bisect_left(rows, row), {})[
                    column - bisect_left(columns, column)
                ] = text
    if sum(map(len, visible.values())) < sum(map(len, grid.values())):
        warn(f"Hidden rows or columns in the sheet {name!r} were left out. Unhide them to have them read.")
    return visible


def _fill(grid: Grid, merged: list[CellRange]) -> None:
    """Repeat each merged value, over the rows and columns that are in use."""
    rows, columns = sorted(grid), sorted({column for row in grid.values() for column in row})
    for area in advancing(merged):
        if text := grid.get(area.min_row, {}).get(area.min_col):
            covered = columns[bisect_left(columns, area.min_col) : bisect_right(columns, area.max_col)]
            for row in rows[bisect_left(rows, area.min_row) : bisect_right(rows, area.max_row)]:
                grid[row].update(dict.fromkeys(covered, text))
