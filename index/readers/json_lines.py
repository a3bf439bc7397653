"""Read JSON Lines, plain or gzipped. Each line is one document, with its own id and fields."""

import gzip
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ...core import InputError, Settings
from ...core.text.decoding import SAMPLE_BYTES, clean, encoding_of
from ...core.trace import warn
from ..metadata.values import field_name, unique
from .common.limits import check_gzip
from .text import build_document

_ID_FIELDS = ("_id", "doc_id", "id")
_TEXT_FIELDS = ("text", "page_content", "content")
_EXAMPLE = 'Write one JSON object a line, as in {"_id": "1", "text": "..."}.'


def read_json_lines(path: Path, settings: Settings) -> Iterator[Document]:
    is_packed = path.name.lower().endswith(".gz")
    if is_packed:
        check_gzip(path, settings)
    with gzip.open(path) if is_packed else path.open("rb") as stream:
        yield from _documents(stream, settings)


def _documents(stream: io.BufferedReader | gzip.GzipFile, settings: Settings) -> Iterator[Document]:
    for number, line in enumerate(_lines(stream), 1):
        if not line.strip():
            continue
        try:
            document = _document(_parse(line), settings)
        except InputError as error:
            raise type(error)(f"Line {number}: {error}") from None
        if document.page_content:
            yield document
        else:
            warn("Lines with neither text nor a title were passed over.")


def _lines(stream: io.BufferedReader | gzip.GzipFile) -> Iterator[str]:
    encoding = encoding_of(stream.read(SAMPLE_BYTES + 1))
    stream.seek(0)
    with io.TextIOWrapper(stream, encoding) as lines:
        try:
            yield from map(clean, lines)
        except UnicodeDecodeError:
            raise InputError("The text is damaged. Save it again as UTF-8.") from None


def _parse(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line.strip(), object_pairs_hook=unique, strict=False)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"This is not valid JSON ({error.msg}, column {error.colno}). {_EXAMPLE}") from None
    except (RecursionError, ValueError):
        raise InputError("A value is too long or too deeply nested. Shorten it.") from None
    if not isinstance(record, dict):
        raise InputError(f"This is not a JSON object. {_EXAMPLE} Name a whole list .json.")
    return record


def _document(record: dict[str, Any], settings: Settings) -> Document:
    has_text = any(key.lower() in _TEXT_FIELDS for key in record)
    text, identifier = _take(record, _TEXT_FIELDS) or "", _take(record, _ID_FIELDS)
    if not has_text or not isinstance(text, str):
        raise InputError(f"There is no `text` field that holds a string. {_EXAMPLE}")
    nested = _take(record, ("metadata",)) or {}
    if not isinstance(nested, dict):
        raise InputError("`metadata` is not an object. Write it as one, or rename the field.")

    fields = [*nested.items(), *record.items()]
    if identifier is not None:
        fields = [("doc_id", identifier), *(field for field in fields if field_name(field[0]) != "doc_id")]
    document = build_document(text, fields, settings)
    # Some collections hold records that are only a title.
    document.page_content = document.page_content or document.metadata.get("title", "")
    return document


def _take(record: dict[str, Any], names: tuple[str, ...]) -> Any:
    """Remove and return the first of these fields that has a value, whatever its case."""
    keys = {key.lower(): key for key, value in record.items() if value is not None}
    return next((record.pop(keys[name]) for name in names if name in keys), None)
