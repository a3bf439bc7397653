"""Read a JSON file as one document: objects become sections, and lists of like objects become tables."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core import InputError, Settings
from ...core.text.decoding import decode
from ...core.trace import warn
from ..metadata.access import AccessError, is_like_access
from ..metadata.values import field_name, unique
from .common.deadline import advancing
from .common.markdown import Converted, heading, paragraph, titled
from .common.tables import table

_VALUE_START = re.compile(r"\S")
_LONGEST_CELL = 200  # characters, chosen by judgement; objects with longer values become sections


def convert(path: Path, settings: Settings) -> Converted:
    values = list(_values(decode(path.read_bytes())))
    data = values[0] if len(values) == 1 else values
    fields = {}
    if isinstance(data, dict):
        # A name that only resembles `access` becomes a field, and is then refused, if its value starts like a
        # group's name. With figures or objects under it, it is ordinary data.
        names = [
            name
            for name, value in data.items()
            if field_name(name) == "access"
            or (is_like_access(name) and (_as_text(value) or "")[:1].isidentifier())
        ]
        fields = titled(data.get("title")) | {name: data.pop(name) for name in names}
    _check_for_inner_access(data)
    return Converted(list(_blocks(data, "", 0)), fields)


def _values(text: str) -> Iterator[Any]:
    """Each top-level value, since some files hold several in a row."""
    # Numbers stay as typed: 1.10 is not 1.1.
    decoder = json.JSONDecoder(object_pairs_hook=unique, parse_float=str, parse_int=str, strict=False)
    position = 0
    while start := _VALUE_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise InputError(
                f"This is not valid JSON ({error.msg}: line {error.lineno}, column {error.colno}). Fix it."
            ) from None
        yield value


def _check_for_inner_access(value: Any) -> None:
    """An `access` below the top level restricts nothing, so it gives an error or a warning."""
    if isinstance(value, dict):
        names = {name.strip().lower() for name in value}
        inner = value.get("metadata")
        names |= {name.lower() for name in inner} if isinstance(inner, dict) else set()
        if "access" in names and not names.isdisjoint({"text", "page_content", "content"}):
            raise AccessError("A record sets its own `access`. Save the records as JSON Lines (.jsonl).")
        if "access" in names:
            warn("An `access` inside the data restricts nothing. To restrict, put it at the top level.")
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    for item in advancing(items):
        _check_for_inner_access(item)


def _blocks(value: Any, name: str, level: int) -> Iterator[str]:
    if (text := _as_text(value)) is not None:
        yield paragraph(text)
    elif isinstance(value, dict):
        texts = {key: _as_text(item) for key, item in advancing(value.items())}
        yield paragraph("\n".join(f"{key}: {text}" for key, text in texts.items() if text))
        for key in (key for key, text in texts.items() if text is None):
            yield heading(key, level + 1)
            yield from _blocks(value[key], key, level + 1)
    elif rows := _as_rows(value):
        yield from table(rows)
    else:
        for number, item in enumerate(advancing(value), 1):
            if isinstance(item, dict):
                yield heading(f"{name} {number}", level + 1)
            yield from _blocks(item, name, level + 1)


def _as_text(value: Any) -> str | None:
    """A plain value, or a list of them, as text. None for anything deeper."""
    if isinstance(value, list):
        is_flat = not any(isinstance(item, dict | list) for item in value)
        return ", ".join(filter(None, map(_as_text, advancing(value)))) if is_flat else None
    if isinstance(value, dict):
        return None if value else ""
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _as_rows(items: list[Any]) -> list[list[str]] | None:
    """A header and rows, if the items are objects that share most of their names and have short values."""
    if len(items) < 2 or not all(isinstance(item, dict) for item in items):
        return None
    names = list(dict.fromkeys(name for item in items for name in item))
    if len(names) < 2 or sum(map(len, items)) < len(names) * len(items) / 2:
        return None
    rows = [[_as_text(item.get(name)) for name in names] for item in advancing(items)]
    if any(cell is None or len(cell) > _LONGEST_CELL for row in advancing(rows) for cell in row):
        return None
    return [names, *([cell or "" for cell in row] for row in rows)]
