"""Make a cell plain JSON, of bounded size."""

import json
from typing import Any

from ...core.plain import plain

MAX_CELL = 10_000
_CUT = "… [cut]"


def plain_cell(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        value = value[:MAX_CELL]
    value = plain(value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
    return text[:MAX_CELL] + _CUT if isinstance(text, str) and len(text) > MAX_CELL else value


def was_shortened(value: Any) -> bool:
    return isinstance(value, str) and len(value) > MAX_CELL
