"""Plan an ingestion from what the caller gave: paths, LangChain Documents and loaders."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from langchain_core.documents import Document

from ..core import InputError, Settings
from .plan import Plan
from .readers import normalise
from .records import digest_of

if TYPE_CHECKING:
    from langchain_core.document_loaders import BaseLoader

Source: TypeAlias = "str | os.PathLike[str] | Document | BaseLoader"


def plan_documents(plan: Plan, sources: Any, settings: Settings) -> list[Path]:
    """Stream the Documents and loaders among `sources` into the plan, and return the paths."""
    paths = []
    for source in [sources] if _is_one(sources) else sources:
        if isinstance(source, Document):
            _add(plan, source, settings, from_loader=False)
        elif isinstance(source, str | os.PathLike) and str(source).strip() and "\0" not in str(source):
            paths.append(Path(os.path.expanduser(source)))  # noqa: PTH111 (Path's raises on "~draft.md")
        elif hasattr(source, "lazy_load"):
            for document in _load(source):
                _add(plan, document, settings, from_loader=True)
        else:
            raise InputError(f"Cannot ingest {source!r:.80}. Pass paths, LangChain Documents or a loader.")
    return paths


def _is_one(sources: Any) -> bool:
    # Text can be iterated, and so can a Document or a loader that is a pydantic model.
    is_iterable_source = isinstance(sources, str | Document) or hasattr(sources, "lazy_load")
    return is_iterable_source or not isinstance(sources, Iterable)


def _load(loader: Any) -> Iterator[Document]:
    try:
        yield from loader.lazy_load()
    except Exception as error:
        raise InputError(f"{type(loader).__name__} failed, and nothing was changed: {error}") from error


def _add(plan: Plan, given: Document, settings: Settings, *, from_loader: bool) -> None:
    try:
        document = normalise(given, settings)
    except InputError as error:
        label = given.metadata.get("doc_id") or given.id or given.metadata.get("source") or given.page_content
        raise InputError(
            f"The document {label!r:.80} was refused, and nothing was changed. {error}"
        ) from None
    metadata = document.metadata
    content = digest_of(json.dumps([document.page_content, metadata], sort_keys=True))
    name = str(metadata.get("source") or content[:12])
    if not (document.page_content or metadata.get("title")):
        plan.report.skipped[metadata.get("doc_id", name)] = "The document has no text."
    elif "doc_id" in metadata:
        version = [metadata.get(part) for part in ("doc_id", "version", "valid_from")]
        plan.add(f"document:{json.dumps(version, ensure_ascii=False)}", name, document)
    elif from_loader and metadata.get("source"):  # a loader gives all of a source's documents
        plan.add(f"source:{name}", name, document)
    elif not plan.holds(location := f"content:{content}"):
        plan.add(location, name, document)
