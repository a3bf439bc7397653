"""The one way that text and fields, from a file or from a caller, become a Document."""

from collections.abc import Iterable
from typing import Any

from langchain_core.documents import Document

from ...core import Settings
from ...core.decoding import clean
from .front_matter import check_for_stray_access, split_front_matter
from .metadata import normalise_metadata


def normalise(document: Document, settings: Settings) -> Document:
    """A cleaned copy of a caller's Document."""
    result = build_document(document.page_content, document.metadata.items(), settings)
    if document.id:
        result.metadata.setdefault("doc_id", clean(document.id))
    return result


def build_document(text: str, fields: Iterable[tuple[Any, Any]], settings: Settings) -> Document:
    # Loaders leave front matter in the text, and an `access` there must hold too.
    front_matter, body = split_front_matter(clean(text))
    metadata = normalise_metadata([*front_matter.items(), *fields], settings)
    if "access" not in metadata:
        check_for_stray_access(body)
    return Document(body.lstrip("\n").rstrip(), metadata=metadata)
