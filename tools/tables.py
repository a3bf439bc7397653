"""Rows as text."""

import json
from collections.abc import Sequence
from typing import Any

LONGEST_CELL = 500


def markdown_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(cell(value).replace("|", "\\|") for value in line) + " |" for line in lines
    )


def cell(value: Any, longest: int = LONGEST_CELL) -> str:
    """One line. The result itself keeps the whole value."""
    if not isinstance(value, str):
        value = "NULL" if value is None else json.dumps(value, ensure_ascii=False)
    text = " ".join(value.split())
    return text if len(text) <= longest else text[: longest - 1] + "…"
