"""Read an Excel workbook, sheet by sheet."""

from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from openpyxl import load_workbook
from openpyxl.worksheet.cell_range import CellRange

from .....core import Settings
from .....core.trace import warn
from ....places import place_mark
from ..grids import Grid, grid_blocks
from ..limits import check_package
from ..markdown import Converted, heading, one_line, titled
from .cell_formats import displayed


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".xlsx", settings)
    blocks = []
    with path.open("rb") as stream:
        workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        for sheet in workbook.worksheets:
            name = one_line(sheet.title)
            if sheet.sheet_state != "visible":
                warn(f"The hidden sheet {name!r} was left out. Unhide it to have it read.")
                continue
            grid = _grid(sheet)
            merged, uncalculated = _survey(sheet)
            if uncalculated:
                warn(
                    f"Formulas in the sheet {name!r} have no stored result, as in {uncalculated}, and were "
                    "left empty. Open the file in a spreadsheet program, and save it."
                )
            if grid:
                _fill(grid, merged)
                blocks += [place_mark(sheet=name), heading(name, 1), *grid_blocks(grid, title_level=2)]
    return Converted(blocks, titled(workbook.properties.title))


def _grid(sheet: Any) -> Grid:
    sheet.reset_dimensions()  # The size that a sheet claims may be far too large, or too small.
    grid: Grid = {}
    for row in sheet.iter_rows():
        for cell in row:
            if cell.value is not None and (text := one_line(displayed(cell.value, cell.number_format))):
                grid.setdefault(cell.row, {})[cell.column] = text
    return grid


def _survey(sheet: Any) -> tuple[list[CellRange], str | None]:
    """What the library leaves out when it streams: merged ranges, and the first formula with no result."""
    merged, uncalculated = [], None
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                merged.append(CellRange(element.attrib["ref"]))
            elif element.tag.endswith("}row"):
                for cell in () if uncalculated else element.iterfind("{*}c/{*}f/.."):
                    if not cell.findtext("{*}v") and cell.get("t") != "str":
                        uncalculated = uncalculated or cell.get("r")
                element.clear()
    return merged, uncalculated


def _fill(grid: Grid, merged: list[CellRange]) -> None:
    """Repeat each merged value, over the rows and columns that are in use."""
    rows, columns = sorted(grid), sorted({column for row in grid.values() for column in row})
    for area in merged:
        if text := grid.get(area.min_row, {}).get(area.min_col):
            covered = columns[bisect_left(columns, area.min_col) : bisect_right(columns, area.max_col)]
            for row in rows[bisect_left(rows, area.min_row) : bisect_right(rows, area.max_row)]:
                grid[row].update(dict.fromkeys(covered, text))
