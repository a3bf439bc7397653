"""A passage's metadata as the two things that every index can test: tags and bounds.

A tag stands for "this field holds this value". A bound is an integer that orders as the field's highest or
lowest value does. Both are hashed or encoded, so no index has to escape a user's text or compare floats.
"""

import math
import re
import struct
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from ..core.evidence import HEADING_SEPARATOR
from ..core.text import fold
from .records import digest_of

Scalar = str | int | float | bool

REST = "r"  # ends the key of the bound that holds a Magnitude's `rest`

_NUMBER = re.compile(r"-?\d{1,300}(\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.ASCII)


class Magnitude(NamedTuple):
    """A value that a range can test. A date without a time spans its whole day."""

    scale: Literal["number", "date"]
    first: int
    last: int
    rest: int | None = None  # orders the large integers that round to one float


@dataclass(frozen=True)
class Fields:
    tags: frozenset[str]
    bounds: dict[str, int]


def tag(field: str, value: Scalar) -> str:
    """The same for 2023, 2023.0 and "2023", since a command line cannot tell them apart.

    Text is compared loosely, but for a group's name, where a likeness must open nothing.
    """
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return _key(field, str(value) if field == "access" else loosely(value))


def loosely(value: Scalar) -> str:
    """Without case, accents or stray spaces."""
    return " ".join(fold(str(value)).split())


def bound_key(field: str, scale: str, side: str) -> str:
    return _key(field, scale, side)


def magnitude(value: Scalar) -> Magnitude | None:
    if isinstance(value, bool):
        return None
    if not isinstance(value, str):
        return _of_number(value)
    if _NUMBER.fullmatch(value):
        return _of_number(float(value) if "." in value else int(value))
    if not _DATE.fullmatch(value):
        return None
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return None
    second = math.floor(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return Magnitude("date", second, second + 86_399 if len(value) == 10 else second)


def seconds_of(moment: Any) -> float:
    """A date or a Unix time, in seconds. Anything else comes before all of them."""
    if isinstance(moment, int | float):
        return moment / 1000 if moment > 1e11 else moment  # milliseconds: as seconds, it is past year 5000
    size = magnitude(moment) if isinstance(moment, str) else None
    return size.first if size and size.scale == "date" else -math.inf


def leaves(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Scalar]]:
    """Every (field, value): a list gives one for each item, and a nested map dotted names."""
    for name, value in metadata.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            for item in value:
                yield from leaves({name: item}, prefix)
        elif name == "header_path" and not prefix:
            yield from ((name, run) for run in _runs(str(value).split(HEADING_SEPARATOR)[:8]))
        elif value is not None:
            yield prefix + name, value


def fields_of(doc_id: str, metadata: Mapping[str, Any]) -> Fields:
    tags = set() if "access" in metadata else {PUBLIC}
    extremes: dict[str, list[int]] = {}
    for field, value in leaves({**metadata, "doc_id": doc_id}):
        tags.add(tag(field, value))
        sizes = [magnitude(value)]
        if field == "freshness_ts" and math.isfinite(second := seconds_of(value)) and abs(second) < 1e11:
            # A date or a Unix time, whichever way the filter gives it.
            sizes += [Magnitude("date", int(second), int(second)), _of_number(second)]
        for size in filter(None, sizes):
            # The lowest is stored negated, so that every range is a test of "at least".
            for side, sign in (("highest", 1), ("lowest", -1)):
                key = bound_key(field, size.scale, side)
                place = [sign * part for part in (size.first, size.rest) if part is not None]
                extremes[key] = max(place, extremes.get(key, place))
    bounds = {key: place[0] for key, place in extremes.items()}
    bounds |= {key + REST: place[1] for key, place in extremes.items() if len(place) > 1}
    return Fields(frozenset(tags), bounds)


def _of_number(number: float) -> Magnitude:
    number = max(-1e308, min(number, 1e308))
    rounded = float(number)
    rest = _ordered(int(number) - int(rounded)) if abs(rounded) >= 2**53 else None
    return Magnitude("number", _ordered(rounded), _ordered(rounded), rest)


def _runs(headings: list[str]) -> Iterator[str]:
    """Each heading, and each stretch of them: "A > B" finds what stands under "A > B > C"."""
    for start in range(len(headings)):
        for end in range(start + 1, len(headings) + 1):
            yield HEADING_SEPARATOR.join(headings[start:end])


def _key(*parts: str) -> str:
    return "k" + digest_of(unicodedata.normalize("NFC", "\0".join(parts)))[:20]


def _ordered(number: float) -> int:
    """An integer that sorts as the float does."""
    bits = struct.unpack("<q", struct.pack("<d", abs(number)))[0]
    return -bits if number < 0 else bits


PUBLIC = _key("public")
