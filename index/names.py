"""The names that a document goes by, so that a passage which mentions one leads to it."""

import os
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from ..core.text import words

MOST_WORDS = 14
# Such as CL-2024-007 or 12/2023: figures with a separator, that are no date or range of years.
CODE = re.compile(
    r"(?<![\w/.-])(?!\d\d?/\d\d?/|\d{4}-\d)(?=[\w./-]*\d\d)(?:[A-Z]+[\w.]*[-/]|\d[\d.]*/)[\w./-]*\w"
)
_IDENTIFIER = re.compile(r"[a-z]+\d\d+[a-z]?")
_PADDING = re.compile(
    r"(?:(?<=^[fc]y)(?:19|20)(?=\d\d$)|(?<=[a-z]))0*(?=\d)"
)  # a year's century; leading zeros


def identifiers(text: str) -> dict[str, set[str]]:
    """Words such as U243 and SKU1040, folded, under their series' letters. FY2023 counts as FY23."""
    series: dict[str, set[str]] = {}
    for word in filter(_IDENTIFIER.fullmatch, words(text)):
        series.setdefault(re.split(r"\d", word)[0], set()).add(_PADDING.sub("", word))
    return series


def name_key(name: str) -> str:
    return " ".join(words(name))


def path_key(path: str) -> str:
    return "path:" + os.path.normpath(path)


def names_of(doc_id: str, metadata: Mapping[str, Any]) -> set[str]:
    """Its title, also without a qualifier; the codes in its title and fields; and its file."""
    title = str(metadata.get("title") or (PurePosixPath(doc_id).stem if "path" in metadata else ""))
    names = [title, re.sub(r"\s*\([^()]*\)$", "", title), *CODE.findall(title)]
    names += [
        value for value in (doc_id, *metadata.values()) if isinstance(value, str) and CODE.fullmatch(value)
    ]
    keys = {key for key in map(name_key, names) if key and key.count(" ") < MOST_WORDS}
    return keys | {path_key(str(metadata.get("path", doc_id)))}
