"""Add LangChain Documents and loaders to a plan.

A Document has no file to be recognised by when it is given again, so its location is one of these:

- `document:...`, its id and version, if it has an id;
- `source:...`, its `source` and page, if it came from a loader or the source is a file or URL;
- `content:...`, a digest of its text and metadata, otherwise.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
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

# The fields in which LangChain's loaders say where in its source a Document lies.
PLACE_FIELDS = ("page", "row", "seq_num")
_BEFORE_PLACE = "\x1f"
# The endings are listed because labels such as "reuters.com" and "Node.js" are not files.
_FILE_ENDINGS = tuple(
    ".csv .doc .docx .eml .epub .htm .html .json .jsonl .markdown .md .odp .ods .odt .pdf .ppt .pptx "  # noqa: SIM905
    ".rst .rtf .tsv .txt .xls .xlsx .xml".split()
)


def plan_documents(plan: Plan, sources: Any, outside: OutsideMetadata, settings: Settings) -> list[Path]:
    """Stream the Documents and loaders among `sources` into the plan, and return the paths among them."""
    paths, places, by_loader = [], defaultdict(list), set()
    for location in plan.stored:
        if location.startswith("source:"):
            places[location.partition(_BEFORE_PLACE)[0]].append(location)
    for source in [sources] if _is_one(sources) else sources:
        if isinstance(source, Document):
            _add(plan, _normalised(source, settings), None, outside, settings)
        elif path := _path_of(source):
            paths.append(path)
        elif hasattr(source, "lazy_load"):
            for document in (_normalised(given, settings) for given in _load(source)):
                by_loader.add(_source_location(document))
                _add(plan, document, source, outside, settings)
        else:
            raise InputError(f"Cannot ingest {source!r:.80}. Pass paths, LangChain Documents or a loader.")
    # If a stored source was loaded again, or its first page was given, then the pages that did not come are
    # dropped. Later pages on their own drop nothing, since they may be the next batch or a correction.
    for whole, locations in places.items():
        if whole in by_loader or plan.has_begun(whole) or plan.has_begun(min(locations, key=_position)):
            for location in locations:
                plan.begin(location)
    return paths


def listed_paths(sources: Any) -> list[Path]:
    """The paths among `sources`, unless looking would use them up, as it would a generator's."""
    listed = [sources] if _is_one(sources) else sources if isinstance(sources, Collection) else []
    return list(filter(None, map(_path_of, listed)))


def _path_of(source: Any) -> Path | None:
    if isinstance(source, str | os.PathLike) and str(source).strip() and "\0" not in str(source):
        return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on "~draft.md")
    return None


def is_known_by_text(location: str) -> bool:
    """Whether the Document at a location had neither an id nor a usable source."""
    return location.startswith("content:")


def source_at(location: str) -> str:
    """The `source` in a location, or an empty string if it is another kind of location."""
    return (
        location.partition(_BEFORE_PLACE)[0].removeprefix("source:") if location.startswith("source:") else ""
    )


def _position(location: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,18}", location.partition(_BEFORE_PLACE)[2])]


def _is_one(sources: Any) -> bool:
    """Whether this is a single source and not a collection of them."""
    # A string can be iterated, and so can a Document or a loader that is a pydantic model.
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
            # Raising here would leave the stored copy answering, so the copy is withdrawn instead.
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
    """The paths to a Document's file. Some loaders, such as CSV's, can put something else in `source`."""
    names = (metadata.get("source"), metadata.get("file_path"), getattr(loader, "file_path", None))
    return [
        Path(resolve(os.path.expanduser(name).removeprefix("file://")))  # noqa: PTH111
        for name in (str(name) for name in names if isinstance(name, str | os.PathLike))
        if _is_file_or_url(name) and "\0" not in name and _scheme(name) in ("", "file")
        for resolve in (os.path.realpath, os.path.abspath)
    ]


def _with_counted_page(metadata: dict[str, Any]) -> dict[str, Any]:
    """Count pages from 1. LangChain's PDF loaders, recognised by the fields they set, count from 0."""
    is_from_pdf = "total_pages" in metadata and ("producer" in metadata or "file_path" in metadata)
    if is_from_pdf and isinstance(metadata.get("page"), int):
        return metadata | {"page": metadata["page"] + 1}
    return {"page": metadata["page_number"]} | metadata if "page_number" in metadata else metadata


def _source_location(document: Document) -> str | None:
    """None for a Document that has no source, or that is known by its id."""
    source = document.metadata.get("source")
    return f"source:{source}" if source and "doc_id" not in document.metadata else None


def _is_file_or_url(source: str) -> bool:
    """False for a label, such as "wiki", which unrelated Documents may share."""
    is_named_so = bool(_scheme(source)) or source.lower().endswith(_FILE_ENDINGS)
    return is_named_so or os.path.isfile(source)  # noqa: PTH113 (Path's may raise)


def _scheme(source: str) -> str:
    scheme, separator, _ = source.partition("://")
    return scheme if separator and scheme.replace("_", "").isalnum() else ""
