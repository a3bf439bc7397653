"""Read an Excel workbook, sheet by sheet."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel
from openpyxl.worksheet.cell_range import CellRange

from ...core import Settings
from ...core.trace import warn
from ..chunking.outline import place_mark
from .common.deadline import advancing, deadline
from .common.limits import check_package
from .common.markdown import Converted, heading, one_line, titled
from .common.tables import Grid, grid_blocks

# What openpyxl leaves out of a sheet when it streams it.


_ON = ("1", "true")
_LAST_COLUMN = 16_384


@dataclass
class Survey:
    merged: list[CellRange] = field(default_factory=list)
    uncalculated: str | None = None  # the first formula with no result
    hidden_rows: set[int] = field(default_factory=set)  # but for those that a filter hides, which are data
    hidden_columns: set[int] = field(default_factory=set)
    styled: dict[tuple[int, int], Any] = field(default_factory=dict)  # the sheet's own texts of several fonts


def survey(sheet: Any) -> Survey:
    found, filters, row = Survey(), list(_table_filters(sheet)), 0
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
    for each in filters:
        if each.find("{*}filterColumn/*") is not None and each.get("ref"):  # or it only shows its buttons
            area = CellRange(each.attrib["ref"])
            found.hidden_rows = {row for row in found.hidden_rows if not area.min_row < row <= area.max_row}
    return found


def _table_filters(sheet: Any) -> Iterator[Element]:
    archive, path = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    for link in get_dependents(archive, path) if path in archive.namelist() else ():
        if link.Type.endswith("/table"):
            yield from fromstring(archive.read(link.target)).iterfind("{*}autoFilter")


# Show a cell's value as its number format does.


_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.')
_DIGITS = ("0", "#", "?")
_BRAZILIAN = re.compile(r"R\\?\$|-416\]")
_DATE_PARTS = {
    "yyyy": "%Y",
    "yy": "%Y",
    "mmmm": "%B",
    "mmm": "%b",
    "mm": "%m",
    "m": "%m",
    "dd": "%d",
    "d": "%d",
}


def is_brazilian(form: str) -> bool:
    return bool(_BRAZILIAN.search(form))


def displayed(value: object, form: str | None, *, decimal_comma: bool = False) -> str:
    form = form or "General"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if is_date_format(form):
            return displayed(from_excel(value), form)
        return _number(value, form, decimal_comma or is_brazilian(form))
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in form else "")
    if isinstance(value, time):
        return value.isoformat("seconds" if "s" in form else "minutes")
    if isinstance(value, date):
        return _date(value, form)
    return str(value)


def _date(value: date, form: str) -> str:
    code = re.sub(r'\[[^\]]*\]|["\\]|;.*', "", form).lower()
    day = re.sub(r"\s*h.*", "", code)
    # The built-in formats follow the computer that opens the file, so they have no one look.
    if form in (BUILTIN_FORMATS[14], BUILTIN_FORMATS[22]) or not re.fullmatch(
        r"(?:(?:y+|m+|dd?)[ ,./-]*)+", day
    ):
        text = value.strftime("%Y-%m-%d")
    else:
        text = re.sub(r"y+|m+|d+", lambda part: value.strftime(_DATE_PARTS.get(part[0], "%b")), day)
    return f"{text} {displayed(value.time(), code)}" if isinstance(value, datetime) and "h" in code else text


def _number(value: float, form: str, decimal_comma: bool) -> str:
    sections = form.split(";")
    has_own_sign = (
        value < 0 and len(sections) > 1 and bool(re.search(r"[-(]", re.sub(r"\[.*?\]", "", sections[1])))
    )
    tokens = _TOKEN.findall(sections[has_own_sign])
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    if not places or re.search(r"[Ee][+-]|\?/|\[[<>=]|[0#],+(?![0#,])", form):
        # General, scientific, scaled or conditional
        return str(value) if isinstance(value, int) else _separated(f"{value:.15g}", decimal_comma)
    before, pattern, after = tokens[: places[0]], tokens[places[0] : places[-1] + 1], tokens[places[-1] + 1 :]
    if before[-1:] == ["."]:
        pattern.insert(0, before.pop())
    amount = abs(Decimal(f"{value:.15g}")) * (100 if "%" in tokens else 1)
    digits = _digits(amount, pattern)
    if not _is_mask(pattern):
        digits = _separated(digits, decimal_comma)
    sign = "-" if value < 0 and not has_own_sign else ""
    return sign + "".join([*map(_literal, before), digits, *map(_literal, after)]).strip()


def _separated(digits: str, decimal_comma: bool) -> str:
    """One separator before three digits could mark thousands or decimals, so that is never written."""
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", digits):
        digits = (
            digits.replace(",", "") if "," in digits else digits[:-1] if digits[-1] == "0" else digits + "0"
        )
    return digits.translate(str.maketrans(",.", ".,")) if decimal_comma else digits


def _is_mask(pattern: list[str]) -> bool:
    """As of a tax number."""
    return not set(pattern) <= {*_DIGITS, ",", "."} or pattern.count(".") > 1


def _digits(amount: Decimal, pattern: list[str]) -> str:
    if _is_mask(pattern):
        digits = list(f"{amount:.0f}".zfill(pattern.count("0")))
        filled = [
            (digits.pop() if digits else "") if t in _DIGITS else _literal(t) for t in reversed(pattern)
        ]
        return "".join([*digits, *reversed(filled)])
    whole, _, fraction = "".join(pattern).partition(".")
    rounded = amount.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, Context(prec=400))
    integer, _, decimals = format(rounded, ",f" if "," in whole else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    return integer.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")


def _literal(token: str) -> str:
    if token[0] == "[":  # a colour, or a currency and its locale
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": ""}.get(token[0], token)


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
