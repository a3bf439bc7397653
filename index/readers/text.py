"""Read Markdown and plain text."""

from collections.abc import Iterator
from pathlib import Path

from langchain_core.documents import Document

from ...core import Settings
from ...core.decoding import decode
from ..splitting.outline import find_headings
from .documents import build_document


def read_text(path: Path, settings: Settings) -> Iterator[Document]:
    document = build_document(decode(path.read_bytes()), [], settings)
    if "title" not in document.metadata:
        titles = (heading.title for heading in find_headings(document.page_content) if heading.level == 1)
        if title := next(titles, None):
            document.metadata["title"] = title
    if document.page_content:
        yield document
