"""Todo."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from langchain_core.documents import Document

from ...core import InputError, Settings
from ..metadata.access import AccessError
from ..metadata.outside import OutsideMetadata
from ..metadata.sidecars import is_sidecar
from ..model import digest_of
from ..readers.text import normalise
from .plan import WITHDRAWN, Plan

if TYPE_CHECKING:
    from langchain_core.document_loaders import BaseLoader


Source: TypeAlias = "str | os.PathLike[str] | Document | BaseLoader"

PLACE_FIELDS = ("page", "row", "seq_num")  # where in its source LangChain's loaders say that a Document lies
_BEFORE_PLACE = "\x1f"
# Not just any ending, which would take in labels such as "reuters.com" and "Node.js".
_FILE_OR_URL = re.compile(
    r"^\w+://|\.(?:csv|docx?|eml|epub|html?|jsonl?|markdown|md|od[pst]|pdf|pptx?|rst|rtf|tsv|txt|xlsx?|xml)$",
    re.IGNORECASE,
)


def plan_documents(plan: Plan, sources: Any, outside: OutsideMetadata, settings: Settings) -> list[Path]:
    """Stream the Documents and loaders among `sources` into the plan, and return the paths."""
    paths, places, by_loader = [], defaultdict(list), set()
    for location in plan.stored:
        if location.startswith("source:"):
            places[location.partition(_BEFORE_PLACE)[0]].append(location)
    for source in [sources] if _is_one(sources) else sources:
        if isinstance(source, Document):
            _add(plan, _normalised(source, settings), None, outside, settings)
        elif isinstance(source, str | os.PathLike) and str(source).strip() and "\0" not in str(source):
            paths.append(Path(os.path.expanduser(source)))  # noqa: PTH111 (Path's raises on "~draft.md")
        elif hasattr(source, "lazy_load"):
            for document in (_normalised(given, settings) for given in _load(source)):
                by_loader.add(_source_location(document))
                _add(plan, document, source, outside, settings)
        else:
            raise InputError(f"Cannot ingest {source!r:.80}. Pass paths, LangChain Documents or a loader.")
    # What starts where the stored source did is that source anew, and the pages that it leaves out are gone.
    # Later pages alone may be the next batch, or a correction.
    for whole, locations in places.items():
        if whole in by_loader or plan.has_begun(whole) or plan.has_begun(min(locations, key=_position)):
            for location in locations:
                plan.begin(location)
    return paths


def is_known_by_text(location: str) -> bool:
    return location.startswith("content:")


def source_at(location: str) -> str:
    """The `source` of the Documents at a location, if they are known by it."""
    return (
        location.partition(_BEFORE_PLACE)[0].removeprefix("source:") if location.startswith("source:") else ""
    )


def _position(location: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,18}", location.partition(_BEFORE_PLACE)[2])]


def _is_one(sources: Any) -> bool:
    # Text can be iterated, and so can a Document or a loader that is a pydantic model.
    is_iterable_source = isinstance(sources, str | Document) or hasattr(sources, "lazy_load")
    return is_iterable_source or not isinstance(sources, Iterable)


def _load(loader: Any) -> Iterator[Document]:
    try:
        yield from loader.lazy_load()
    except Exception as error:
        raise InputError(f"{type(loader).__name__} failed, and nothing was changed: {error}") from error


def _normalised(given: Document, settings: Settings) -> Document:
    try:
        return normalise(given, settings)
    except InputError as error:
        label = given.metadata.get("doc_id") or given.id or given.metadata.get("source") or given.page_content
        raise InputError(
            f"The document {label!r:.80} was refused, and nothing was changed. {error}"
        ) from None


def _add(plan: Plan, document: Document, loader: Any, outside: OutsideMetadata, settings: Settings) -> None:
    metadata = document.metadata
    content = digest_of(json.dumps([document.page_content, metadata], sort_keys=True))
    name, place = str(metadata.get("source") or content[:12]), None
    if (whole := _source_location(document)) and (loader is not None or _is_file_or_url(name)):
        place = whole + "".join(
            f"{_BEFORE_PLACE}{field} {metadata[field]}" for field in PLACE_FIELDS if field in metadata
        )
        plan.begin(place)  # even if it now has no text
    paths = _files_of(metadata, loader)
    if paths and is_sidecar(paths[0]):
        plan.skip(name, "It is a sidecar, and no document.", unreadable=False)
        return
    if not (document.page_content or metadata.get("title")):
        plan.skip(metadata.get("doc_id", name), "The document has no text.", unreadable=False)
        return
    location = _id_location(metadata) if "doc_id" in metadata else place or f"content:{content}"
    if is_known_by_text(location) and plan.holds(location):
        return
    if paths:
        try:
            said = outside.of(paths, settings)
            metadata = said.merge(metadata, said.read(settings))
        except AccessError as error:
            # To fail the call would leave the stored copy answering.
            plan.begin(location)
            plan.reasons[location] = WITHDRAWN
            plan.skip(name, str(error))
            return
        except InputError as error:
            raise InputError(f"{name} was refused, and nothing was changed. {error}") from None
    plan.add(location, name, Document(document.page_content, metadata=_with_counted_page(metadata)))


def _id_location(metadata: dict[str, Any]) -> str:
    version = [metadata.get(part) for part in ("doc_id", "version", "valid_from")]
    return f"document:{json.dumps(version, ensure_ascii=False)}"


def _files_of(metadata: dict[str, Any], loader: Any) -> list[Path]:
    """The paths to a Document's file. Some loaders, as CSV's can, put something else in `source`."""
    names = (metadata.get("source"), metadata.get("file_path"), getattr(loader, "file_path", None))
    return [
        Path(resolve(os.path.expanduser(name).removeprefix("file://")))  # noqa: PTH111
        for name in (str(name) for name in names if isinstance(name, str | os.PathLike))
        if _is_file_or_url(name) and "\0" not in name and not re.match(r"(?!file:)\w+://", name)
        for resolve in (os.path.realpath, os.path.abspath)
    ]


def _with_counted_page(metadata: dict[str, Any]) -> dict[str, Any]:
    """People count pages from 1. LangChain's PDF loaders, known by the fields that they set, start at 0."""
    is_from_pdf = "total_pages" in metadata and ("producer" in metadata or "file_path" in metadata)
    if is_from_pdf and isinstance(metadata.get("page"), int):
        return metadata | {"page": metadata["page"] + 1}
    return {"page": metadata["page_number"]} | metadata if "page_number" in metadata else metadata


def _source_location(document: Document) -> str | None:
    """None for a Document that has no source, or that is known by its id."""
    source = document.metadata.get("source")
    return f"source:{source}" if source and "doc_id" not in document.metadata else None


def _is_file_or_url(source: str) -> bool:
    """Any other source is a label, such as "wiki", that unrelated Documents may share."""
    return bool(_FILE_OR_URL.search(source)) or os.path.isfile(source)  # noqa: PTH113 (Path's may raise)
