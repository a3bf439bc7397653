"""What openpyxl leaves out of a sheet when it streams it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import coordinate_to_tuple
from openpyxl.worksheet.cell_range import CellRange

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
