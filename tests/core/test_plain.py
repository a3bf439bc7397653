import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pytest
from pydantic import BaseModel

from lastro.core.plain_json import plain


class Colour(Enum):
    RED = "red"


class Count(int):
    pass


class Row(BaseModel):
    day: date


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.float32(0.5), 0.5),
        (np.float64(0.1), 0.1),
        (np.int64(3), 3),
        (np.bool_(True), True),
        (np.str_("a"), "a"),
        (np.array([[1.0, np.nan]]), [[1.0, None]]),
        (np.datetime64("2024-02-28"), "2024-02-28"),
        (np.datetime64("2024-02-28T10:30", "ns"), "2024-02-28T10:30:00"),
        (float("inf"), None),
        (Count(3), 3),
        (Decimal("12.00"), 12),
        (Decimal("19.90"), 19.9),
        (Decimal("12345678901234567.89"), "12345678901234567.89"),
        (Decimal("NaN"), None),
        (datetime(2024, 2, 28, 10, tzinfo=UTC), "2024-02-28T10:00:00+00:00"),
        (time(10, 30), "10:30:00"),
        (SimpleNamespace(iso_format=lambda: "P1D"), "P1D"),
        (b"\xff\0", "base64:/wA="),
        (Colour.RED, "red"),
        (PurePosixPath("a/b"), "a/b"),
        (Row(day=date(2024, 2, 28)), {"day": "2024-02-28"}),
        (MappingProxyType({1: ({"b", "a"}, None)}), {"1": [["a", "b"], None]}),
    ],
)
def test_values_become_plain_json(value, expected):
    # By repr, since NumPy's values equal the plain ones.
    assert repr(plain(value)) == repr(expected)
    assert json.loads(json.dumps(plain(value), allow_nan=False)) == expected
