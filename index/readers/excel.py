"""Read an Excel workbook, sheet by sheet, with values as they are shown and without what is hidden."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import coordinate_to_tuple
from openpyxl.worksheet.cell_range import CellRange

from ...core import Settings
from ...core.trace import warn
from ..chunking.outline import place_mark
from .common.deadline import advancing, deadline
from .common.limits import check_package
from .common.markdown import Converted, heading, one_line, titled
from .common.number_formats import displayed, is_brazilian
from .common.tables import Grid, grid_blocks

_ON = ("1", "true")
_LAST_COLUMN = 16_384


@dataclass
class _Survey:
    """What openpyxl leaves out of a sheet when it streams it, and is read from the XML instead."""

    merged: list[CellRange] = field(default_factory=list)
    uncalculated: str | None = None  # the first formula with no result
    hidden_rows: set[int] = field(default_factory=set)  # not those hidden by a filter, which are still read
    hidden_columns: set[int] = field(default_factory=set)
    styled: dict[tuple[int, int], Any] = field(default_factory=dict)  # inline texts that have several fonts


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
            found = _survey(sheet)
            grid = _grid(sheet, found, decimal_comma)
            if found.uncalculated:
                warn(
                    f"Formulas in the sheet {name!r} have no stored result, as in {found.uncalculated}, "
                    "and were left empty. Open the file in a spreadsheet program, and save it."
                )
            _repeat_merged(grid, found.merged)
            if grid := _visible(grid, found, name):
                blocks += [place_mark(sheet=name), heading(name, 1), *grid_blocks(grid, title_level=2)]
    return Converted(blocks, titled(workbook.properties.title))


class _AdvancingFile(BufferedReader):
    """Counts each read as progress, since openpyxl loads all of a workbook's strings in one call."""

    def read(self, size: int | None = -1, /) -> bytes:
        deadline.advance()
        return super().read(size)


def _survey(sheet: Any) -> _Survey:
    found, filters, row = _Survey(), list(_table_filters(sheet)), 0
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            match element.tag.rpartition("}")[2]:
                case "mergeCell":
                    found.merged.append(CellRange(element.attrib["ref"]))
                case "autoFilter":
                    filters.append(element)
                case "col" if element.get("hidden") in _ON:
                    last = min(int(element.attrib["max"]), _LAST_COLUMN)
                    found.hidden_columns.update(range(int(element.attrib["min"]), last + 1))
                case "row":
                    row = int(element.get("r", row + 1))
                    if element.get("hidden") in _ON:
                        found.hidden_rows.add(row)
                    for cell in () if found.uncalculated else element.iterfind("{*}c/{*}f/.."):
                        if not cell.findtext("{*}v") and cell.get("t") != "str":
                            found.uncalculated = found.uncalculated or cell.get("r")
                    for cell in element.iterfind("{*}c[@r]/{*}is/{*}r/../.."):
                        text: Any = cell.find("{*}is")
                        found.styled[coordinate_to_tuple(cell.attrib["r"])] = CellRichText.from_tree(text)
                    element.clear()
    for each in filters:  # A filter with no condition only shows its buttons, and hides nothing.
        if each.find("{*}filterColumn/*") is not None and each.get("ref"):
            area = CellRange(each.attrib["ref"])
            found.hidden_rows = {row for row in found.hidden_rows if not area.min_row < row <= area.max_row}
    return found


def _table_filters(sheet: Any) -> Iterator[Element]:
    archive, path = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    for link in get_dependents(archive, path) if path in archive.namelist() else ():
        if link.Type.endswith("/table"):
            yield from fromstring(archive.read(link.target)).iterfind("{*}autoFilter")


def _grid(sheet: Any, found: _Survey, decimal_comma: bool) -> Grid:
    sheet.reset_dimensions()  # The size that a sheet claims may be far too large, or too small.
    grid: Grid = {}
    # Empty rows do not count as progress, since a damaged row number can make billions of them.
    for row in advancing(filter(None, sheet.iter_rows())):
        for cell in row:
            if cell.value is None:
                continue
            value = _without_struck(found.styled.get((cell.row, cell.column), cell.value), cell.font.strike)
            if text := one_line(displayed(value, cell.number_format, decimal_comma=decimal_comma)):
                grid.setdefault(cell.row, {})[cell.column] = text
    return grid


def _without_struck(value: Any, is_struck: bool) -> Any:
    """A cell's value without what is struck out. A part with no font of its own has the cell's."""
    if not isinstance(value, CellRichText):
        return "" if is_struck else value
    return "".join(
        str(part) for part in value if not (is_struck if isinstance(part, str) else part.font.strike)
    )


def _visible(grid: Grid, found: _Survey, name: str) -> Grid:
    """The grid without hidden rows and columns. The rest close up, since a gap would split a table."""
    rows, columns = sorted(found.hidden_rows), sorted(found.hidden_columns)
    visible: Grid = {}
    for row, cells in advancing(grid.items()):
        for column, text in cells.items():
            if row not in found.hidden_rows and column not in found.hidden_columns:
                shown = visible.setdefault(row - bisect_left(rows, row), {})
                shown[column - bisect_left(columns, column)] = text
    if sum(map(len, visible.values())) < sum(map(len, grid.values())):
        warn(f"Hidden rows or columns in the sheet {name!r} were left out. Unhide them to have them read.")
    return visible


def _repeat_merged(grid: Grid, merged: list[CellRange]) -> None:
    """Repeat each merged value, over the rows and columns that are in use."""
    rows, columns = sorted(grid), sorted({column for row in grid.values() for column in row})
    for area in advancing(merged):
        if text := grid.get(area.min_row, {}).get(area.min_col):
            covered = columns[bisect_left(columns, area.min_col) : bisect_right(columns, area.max_col)]
            for row in rows[bisect_left(rows, area.min_row) : bisect_right(rows, area.max_row)]:
                grid[row].update(dict.fromkeys(covered, text))
