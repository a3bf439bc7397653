"""Rewrite the HTML tables of a Markdown file, as converters leave them, so that their rows can be quoted."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...core import Settings
from ...core.text.decoding import decode
from ..metadata.front_matter import split_front_matter
from .common.deadline import advancing
from .common.markdown import Converted
from .text import CODE
from .web import html_blocks

_TAG = re.compile(
    rf"{CODE}|(?P<start>(?:<(?:html|body)>)*<table\b[^<>]*>(?=\s*<))|(?P<end></table\s*>(?:</(?:html|body)>)*)",
    re.MULTILINE | re.IGNORECASE,
)


def convert(path: Path, settings: Settings) -> Converted:
    _, text = split_front_matter(decode(path.read_bytes()))
    blocks, position = [], 0
    for start, end in _tables(text):
        blocks += [text[position:start].strip("\n").rstrip(), *html_blocks(text[start:end])]
        position = end
    return Converted([*blocks, text[position:].strip("\n").rstrip()], {})


def _tables(text: str) -> Iterator[tuple[int, int]]:
    """The outermost tables, but for those in code or in a row of a Markdown table."""
    opened: list[int] = []
    spans: list[tuple[int, int]] = []
    for tag in advancing(_TAG.finditer(text)):
        if tag["start"]:
            opened.append(tag.start())
        elif tag["end"] and opened:
            start = opened.pop()
            while spans and spans[-1][0] > start:
                spans.pop()
            spans.append((start, tag.end()))
    for start, end in advancing(spans):
        line = text.rfind("\n", 0, start) + 1
        is_code = text.startswith(("    ", "\t"), line) and text.endswith("\n\n", 0, line)
        if not is_code and not text.startswith("|", line):
            yield start, end
