"""Read one CSV file of nodes or relationships, whose header gives each column a role and a type.

The header follows `neo4j-admin import`. The file may have been saved by Excel or pandas, with any separator.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from ....core import InputError
from ....core.language import word_set
from ....core.text.decoding import decode
from ....core.text.folding import fold

_HEADER = re.compile(r"^.*:[ \t]*(?:START_|END_)?ID\b.*$", re.IGNORECASE | re.MULTILINE)
_FIELD = re.compile(
    r"(?P<name>.*?)\s*(?::\s*(?P<type>\w+)\s*(?P<list>\[\])?\s*(?:\((?P<space>.*)\))?\s*(?:\{(?P<options>.*)\})?)?",
    re.DOTALL,
)
_ROLES = ("ID", "LABEL", "START_ID", "END_ID", "TYPE", "IGNORE")
_TYPES = {
    **dict.fromkeys(("STRING", "CHAR", "TIME", "LOCALTIME", "DURATION", "POINT"), "STRING"),
    **dict.fromkeys(("INT", "INTEGER", "LONG", "SHORT", "BYTE"), "INTEGER"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "FLOAT"),
    **dict.fromkeys(("DATETIME", "LOCALDATETIME"), "DATETIME"),
    "BOOLEAN": "BOOLEAN",
    "DATE": "DATE",
}
_TRUTHS = {
    **dict.fromkeys(("1", *word_set("field_values.true")), True),
    **dict.fromkeys(("0", *word_set("field_values.false")), False),
}
_RESERVED = {"_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction", "_lastro"}


@dataclass(frozen=True)
class Field:
    """One column of the header, such as `born:int` or `name:ID(Person)`."""

    name: str  # empty if it is not stored as a property
    role: str = ""
    type: str = "STRING"
    is_list: bool = False
    space: str = ""  # nodes in different id spaces may have the same id
    label: str = ""

    @property
    def type_name(self) -> str:
        return f"LIST<{self.type}>" if self.is_list else self.type

    def read(self, text: str) -> Any:
        reader, example = _READERS[self.type]
        try:
            return (
                [reader(item.strip()) for item in text.split(";") if item.strip()]
                if self.is_list
                else reader(text)
            )
        except (ValueError, KeyError, OverflowError):
            raise InputError(
                f"{self.name or 'the id'} cannot be {text[:60]!r}. Write it like {example}."
            ) from None


class CsvFile:
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name, self.line = path, name, 0
        with self.naming_the_place():
            try:
                text = decode(path.read_bytes())
            except OSError as error:
                raise InputError(f"it cannot be read ({error.strerror}).") from None
            # A title, or Excel's `sep=;`, may stand above the header.
            if (header := _HEADER.search(text)) is None:
                raise InputError(
                    "no header has an :ID column (nodes), or :START_ID and :END_ID (relationships). "
                    "Add one, as in name:ID,born:int,:LABEL, or move the file out of the folder."
                )
            self._lines_above = text.count("\n", 0, header.start())
            self.line = self._lines_above + 1
            delimiter = max(",;\t|", key=re.sub(r"\{.*?\}", "", header[0]).count)
            csv.field_size_limit(max(csv.field_size_limit(), len(text)))
            self._reader = csv.reader(
                io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            self._header = [cell.strip() for cell in next(self._reader)]
            self.fields = [read_field(cell) for cell in self._header]
            self.properties = [(at, field) for at, field in enumerate(self.fields) if field.name]
            self._check_header()

    def columns(self, role: str) -> list[tuple[int, Field]]:
        return [(at, field) for at, field in enumerate(self.fields) if field.role == role]

    def rows(self) -> Iterator[list[str]]:
        """Yield each row with a cell for every field, and keep in `line` the line on which it starts."""
        width = len(self.fields)
        # pandas leaves the first unnamed, for row numbers
        unnamed = [at for at, cell in enumerate(self._header) if not cell and at]
        while True:
            self.line = self._lines_above + self._reader.line_num + 1
            if (row := next(self._reader, None)) is None:
                return
            cells = [cell.strip() for cell in row] + [""] * (width - len(row))
            if any(cells[width:]) or any(cells[at] for at in unnamed):
                raise InputError(
                    "a value has no column. Name it in the header, or quote text that holds the separator."
                )
            if any(cells) and cells != self._header:
                yield cells

    @contextmanager
    def naming_the_place(self) -> Iterator[None]:
        """Put the file's name and the current line before any error that is raised inside."""
        try:
            yield
        except (InputError, csv.Error) as error:
            problem = (
                error if isinstance(error, InputError) else f"a quote is misplaced or unclosed ({error})."
            )
            raise InputError(f"{self.name}{f', line {self.line}' if self.line else ''}: {problem}") from None

    def _check_header(self) -> None:
        counts = [len(self.columns(role)) for role in ("ID", "START_ID", "END_ID")]
        if counts not in ([1, 0, 0], [0, 1, 1]):
            raise InputError("the header needs one :ID column, or else one :START_ID and one :END_ID.")
        names = [field.name.lower() for _, field in self.properties]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise InputError(f"two columns are named {repeated}. Rename one.")


def read_field(header: str) -> Field:
    parts = _FIELD.fullmatch(header.strip())
    assert parts, "every part is optional"
    name, declared = parts["name"], (parts["type"] or "string").upper()
    options = dict(re.findall(r"([\w-]+)\s*:\s*['\"]?([^,'\"]*[^,'\"\s])", parts["options"] or ""))
    if declared in _ROLES and declared != "ID":
        return Field("", declared, space=parts["space"] or "")
    if name.lower() in _RESERVED:
        raise InputError(f"the embedded graph keeps the name {name} for itself. Rename the column.")
    role, declared = ("ID", options.get("id-type", "string").upper()) if declared == "ID" else ("", declared)
    if declared not in _TYPES:
        raise InputError(
            f"the column {header!r} has an unknown type. Use string, int, float, boolean, date or datetime."
        )
    return Field(
        name, role, _TYPES[declared], bool(parts["list"]), parts["space"] or "", options.get("label", "")
    )


def _integer(text: str) -> int:
    # pandas writes 1999.0 in a column with gaps. We refuse `1.000`, which may be a thousand.
    number = int(text.removesuffix(".0"))
    if abs(number) >= 2**63:
        raise OverflowError
    return number


def _float(text: str) -> float:
    # We accept a decimal comma unless it could be a thousands separator.
    is_decimal_comma = re.fullmatch(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)", text)
    number = float(text.replace(",", ".") if is_decimal_comma else text)
    if not math.isfinite(number):
        raise ValueError
    return number


def _datetime(text: str) -> datetime:
    # Neo4j may write the zone's name after the offset, as in +01:00[Europe/Lisbon].
    moment = datetime.fromisoformat(re.sub(r"(?<=[+-]\d\d:\d\d)\[.+\]$", "", text))
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "STRING": (str, "text"),
    "INTEGER": (_integer, "1234"),
    "FLOAT": (_float, "1234.5"),
    "BOOLEAN": (lambda text: _TRUTHS[fold(text)], "true or false"),
    "DATE": (lambda text: date.fromisoformat(re.sub(r"[ T]00:00(:00)?$", "", text)), "2024-01-31"),
    "DATETIME": (_datetime, "2024-01-31T09:30:00"),
}
