"""Read Markdown and plain text."""

import re
from collections.abc import Iterator
from pathlib import Path

from langchain_core.documents import Document

from ...core import Settings
from ...core.decoding import decode
from ..splitting.outline import find_headings
from .documents import build_document

# Up to the next mark, within a paragraph.
_STRUCK = r"(?:(?!~~|</?(?:s|del|strike)>|\n[ \t]*\n)[\s\S])++"
# Code comes first, since marks inside it are only text.
_CODE_OR_STRUCK = re.compile(
    r"(?P<code>^ *(?P<fence>```+|~~~+)(?s:.*?)(?:^ *(?P=fence)|\Z)|`[^`\n]++`|\\~)"
    rf"|(?<!~)~~(?=[^\s~]){_STRUCK}(?<=[^\s~])~~(?!~)"
    rf"|<(?P<tag>s|del|strike)>{_STRUCK}</(?P=tag)>",
    re.MULTILINE,
)


def read_text(path: Path, settings: Settings) -> Iterator[Document]:
    document = build_document(decode(path.read_bytes()), [], settings)
    if path.suffix.lower() in (".md", ".markdown"):
        document.page_content = _CODE_OR_STRUCK.sub(r"\g<code>", document.page_content)
    if "title" not in document.metadata:
        titles = (heading.title for heading in find_headings(document.page_content) if heading.level == 1)
        if title := next(titles, None):
            document.metadata["title"] = title
    if document.page_content:
        yield document
