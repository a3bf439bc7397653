"""Turn any value into plain JSON, so that state, checkpoints and `--json` share one shape."""

import base64
import math
from collections.abc import Iterable, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any


def plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return plain(value.value)
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return _exact(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return "base64:" + base64.b64encode(value).decode()
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays; it would turn nanosecond times into integers
        is_nanoseconds = str(getattr(value, "dtype", "")) == "datetime64[ns]"
        return plain((value.astype("datetime64[us]") if is_nanoseconds else value).tolist())
    if hasattr(value, "iso_format"):  # Neo4j's temporal types
        return value.iso_format()
    if isinstance(value, date | time):
        return value.isoformat()
    if hasattr(value, "model_dump"):
        return plain(value.model_dump())
    if isinstance(value, Mapping):  # Neo4j's nodes and relationships are mappings too
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if isinstance(value, Iterable):
        return [plain(item) for item in value]
    return str(value)


def _exact(value: Decimal) -> int | float | str | None:
    """A JSON number if one can hold the value exactly, and otherwise its digits as a string."""
    if not value.is_finite():
        return None
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)
