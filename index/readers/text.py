"""Read Markdown and plain text. A caller's own Documents and JSON Lines are cleaned in the same way."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from langchain_core.documents import Document

from ...core import Settings
from ...core.text.decoding import clean, decode
from ..chunking.outline import find_headings
from ..metadata.access import check_for_stray_access
from ..metadata.front_matter import split_front_matter
from ..metadata.values import normalise_metadata
from .common.worker import in_worker

# Struck-out text runs up to the next mark, and stays within its paragraph.
_STRUCK = r"(?:(?!~~|</?(?:s|del|strike)>|\n[ \t]*\n)[\s\S])++"
# Code is matched first, and kept, since a mark inside it is only text.
CODE = r"(?P<code>^ *(?P<fence>```+|~~~+)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]++`|\\~)"
_CODE_OR_STRUCK = re.compile(
    rf"{CODE}|(?<!~)~~(?=[^\s~]){_STRUCK}(?<=[^\s~])~~(?!~)"
    rf"|<(?P<tag>s|del|strike)>{_STRUCK}</(?P=tag)>",
    re.MULTILINE,
)


def read_text(path: Path, settings: Settings) -> Iterator[Document]:
    document = build_document(decode(path.read_bytes()), [], settings)
    if path.suffix.lower() in (".md", ".markdown"):
        if "</table" in document.page_content.lower():  # HTML is parsed under the worker's limits.
            converted = in_worker("markdown_tables")(path, settings)
            document.page_content = "".join(each.page_content for each in converted)
        document.page_content = _CODE_OR_STRUCK.sub(r"\g<code>", document.page_content)
    if "title" not in document.metadata:
        titles = (heading.title for heading in find_headings(document.page_content) if heading.level == 1)
        if title := next(titles, None):
            document.metadata["title"] = title
    if document.page_content:
        yield document


def normalise(document: Document, settings: Settings) -> Document:
    """A cleaned copy of a caller's Document."""
    result = build_document(document.page_content, document.metadata.items(), settings)
    if document.id:
        result.metadata.setdefault("doc_id", clean(document.id))
    return result


def build_document(text: str, fields: Iterable[tuple[Any, Any]], settings: Settings) -> Document:
    """A Document with clean text, and with these fields and those of its front matter as its metadata."""
    # Loaders leave front matter in the text, and an `access` there must hold too.
    front_matter, body = split_front_matter(clean(text))
    metadata = normalise_metadata([*front_matter.items(), *fields], settings)
    if "access" not in metadata:
        check_for_stray_access(body)
    return Document(body.lstrip("\n").rstrip(), metadata=metadata)
