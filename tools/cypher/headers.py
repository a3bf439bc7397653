"""The header of a `neo4j-admin import` file, and the types that it gives to values."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from ...core import InputError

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
    **dict.fromkeys(("true", "1", "yes", "verdadeiro", "sim"), True),
    **dict.fromkeys(("false", "0", "no", "falso", "não"), False),
}
_RESERVED = {"_id", "_label", "_src", "_dst", "_nodes", "_rels", "_length", "_direction", "_lastro"}


@dataclass(frozen=True)
class Field:
    name: str  # empty if it is not stored as a property
    role: str = ""
    type: str = "STRING"
    is_list: bool = False
    space: str = ""  # the ids of different spaces may repeat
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
    # pandas writes 1999.0 in a column with gaps. `1.000` may be a thousand, and is refused.
    number = int(text.removesuffix(".0"))
    if abs(number) >= 2**63:
        raise OverflowError
    return number


def _float(text: str) -> float:
    # A decimal comma is taken unless it could be a thousands separator.
    is_decimal_comma = re.fullmatch(r"[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)", text)
    number = float(text.replace(",", ".") if is_decimal_comma else text)
    if not math.isfinite(number):
        raise ValueError
    return number


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(
        re.sub(r"(?<=\d\d:\d\d)\[.+\]$", "", text) if re.search(r"[+-]\d\d:\d\d\[", text) else text
    )
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "STRING": (str, "text"),
    "INTEGER": (_integer, "1234"),
    "FLOAT": (_float, "1234.5"),
    "BOOLEAN": (lambda text: _TRUTHS[text.lower()], "true or false"),
    "DATE": (lambda text: date.fromisoformat(re.sub(r"[ T]00:00(:00)?$", "", text)), "2024-01-31"),
    "DATETIME": (_moment, "2024-01-31T09:30:00"),
}
