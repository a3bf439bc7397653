"""Split a document into parents, which follow its sections, and those into overlapping chunks."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..core.sentences import sentence_spans
from .outline import Heading, Table, find_headings, find_tables

__all__ = ["Chunk", "Parent", "split"]


@dataclass(frozen=True)
class Chunk:
    """`text` is the document from `start` to `end`, after its table's header if it starts inside one."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Parent:
    start: int
    end: int
    headings: tuple[str, ...]
    chunks: tuple[Chunk, ...]


class _Section(NamedTuple):
    start: int
    end: int
    headings: tuple[str, ...]


_NON_SPACE = re.compile(r"\S")
_WORD_START = re.compile(r"(?<!\S)\S")
_WORD_END = re.compile(r"\S(?=\s)")
_LINE_END = re.compile(r"\S(?=[^\S\n]*+\n)")


def split(text: str, *, chunk_size: int, chunk_overlap: int, parent_size: int) -> list[Parent]:
    headings = list(find_headings(text))
    layout = _Layout(text, headings)
    return [
        Parent(start, end, section.headings, tuple(_chunks(layout, start, end, chunk_size, chunk_overlap)))
        for section in _sections(text, headings)
        for start, end in _parts(layout, section.start, section.end, parent_size)
    ]


class _Layout:
    """The places where a text can be cut."""

    def __init__(self, text: str, headings: list[Heading]) -> None:
        self.text = text
        self.tables = list(find_tables(text))
        spans = sentence_spans(text)
        self.sentence_starts = [start for start, _ in spans]
        self.paragraph_ends, self.line_ends, self.sentence_ends = [], [], []

        # A cut after a heading or a table's header would part it from what it names.
        heading_ends = {heading.end for heading in headings}
        for (_, end), following in zip(spans, self.sentence_starts[1:], strict=False):
            table = self.table_at(end)
            if end in heading_ends or (table and end <= table.body):
                continue
            newlines = text.count("\n", end, following)
            self.sentence_ends.append(end)
            if newlines > 0:
                self.line_ends.append(end)
            if newlines > 1:
                self.paragraph_ends.append(end)

    def table_at(self, position: int) -> Table | None:
        index = bisect_left(self.tables, position, key=lambda table: table.start)
        return self.tables[index - 1] if index and position < self.tables[index - 1].end else None

    def cut(self, after: int, low: int, ideal: int, high: int) -> int:
        """The best end past `after` and up to `high`: one from `low` on, if there is one, near `ideal`."""
        low = max(low, after + 1)
        choices = [(ends, low) for ends in (self.paragraph_ends, self.line_ends, self.sentence_ends)]
        # A short piece is better than a broken sentence, and any piece is better than a broken row.
        choices.append((self.sentence_ends, after + 1 if self.table_at(high) else (after + low) // 2 + 1))
        for ends, lowest in choices:
            if found := ends[bisect_left(ends, lowest) : bisect_right(ends, high)]:
                return min(found, key=lambda end: abs(end - ideal))
        for pattern, lowest in ((_LINE_END, low), (_WORD_END, max(low, ideal - 40)), (_WORD_END, after + 1)):
            if found := [match.end() for match in pattern.finditer(self.text, lowest - 1, high + 1)]:
                return min(found, key=lambda end: abs(end - ideal))
        return high

    def resume(self, position: int) -> int:
        """Where the text goes on after a cut."""
        match = _NON_SPACE.search(self.text, position)
        return match.start() if match else len(self.text)

    def overlap_start(self, low: int, end: int) -> int | None:
        """The first sentence, or else word, that starts from `low` on and before `end`."""
        index = bisect_left(self.sentence_starts, low)
        if index < len(self.sentence_starts) and self.sentence_starts[index] < end:
            start = self.sentence_starts[index]
        elif word := _WORD_START.search(self.text, low, end):
            start = word.start()
        else:
            return None
        # A table's header gives its rows their context, so they are not repeated.
        return None if self.table_at(start) or self.table_at(end) else start

    def header(self, position: int, room: int) -> str:
        """The header, in at most `room` characters, of the table whose rows hold `position`."""
        table = self.table_at(position)
        if table is None or position < table.body:
            return ""
        header = self.text[table.start : min(table.body, table.start + 10 * room)]
        if len(header) >= room:  # Columns padded to line up take most of that.
            header = re.sub(r"([ -])\1+", r"\1", header)
        return header[: room - 1] + "\n"


def _sections(text: str, headings: list[Heading]) -> Iterator[_Section]:
    path: list[Heading] = []
    start = body = len(text) - len(text.lstrip())
    for heading in headings:
        # A heading with no body stays at the front of the section that follows.
        if content := text[body : heading.start].rstrip():
            yield _Section(start, body + len(content), _titles(path))
            start = heading.start
        path = [*(outer for outer in path if outer.level < heading.level), heading]
        body = heading.end
    if start < (end := len(text.rstrip())):
        yield _Section(start, end, _titles(path))


def _titles(path: list[Heading]) -> tuple[str, ...]:
    return tuple(heading.title for heading in path if heading.title)


def _parts(layout: _Layout, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """About equal parts, none longer than `size`."""
    while end - start > size:
        share = (end - start) // math.ceil((end - start) / size)
        cut = layout.cut(start, start + share * 3 // 4, start + share, start + min(size, share * 5 // 4))
        yield start, cut
        start = layout.resume(cut)
    yield start, end


def _chunks(layout: _Layout, start: int, end: int, size: int, overlap: int) -> Iterator[Chunk]:
    fresh = start  # the first character that no chunk holds yet
    while True:
        header = layout.header(start, size // 2)
        room = size - len(header)
        if end - start <= room:
            yield Chunk(start, end, header + layout.text[start:end])
            return
        high = min(start + room, end - room // 4)  # Leave the last chunk more than a scrap.
        cut = layout.cut(fresh, start + room // 2, high, high)
        yield Chunk(start, cut, header + layout.text[start:cut])
        fresh = layout.resume(cut)
        # At most half a chunk is repeated, so that each one moves well forward.
        start = layout.overlap_start(fresh - min(overlap, (cut - start) // 2), cut) or fresh
