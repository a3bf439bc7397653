"""Read one CSV file of nodes or relationships, however it was saved."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core import InputError
from ...core.decoding import decode
from .headers import Field, read_field

_HEADER = re.compile(r"^.*:[ \t]*(?:START_|END_)?ID\b.*$", re.IGNORECASE | re.MULTILINE)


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
        """Each has a cell for every field. `line` is where the current one starts."""
        width = len(self.fields)
        unnamed = [at for at, cell in enumerate(self._header) if not cell and at]  # the first is a row number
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
