"""Split a document into parents, and those into overlapping chunks.

A parent is one section, or a part of a long one. A chunk is what gets indexed, and lies inside one parent.
The fractions that decide where a cut may fall were chosen by judgement. If a change here or in `outline`
gives other chunks for the same settings, raise `CHUNKER_VERSION`.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ...core.text.excerpts import table_name
from ...core.text.sentences import sentence_spans
from .outline import Heading, Table, find_headings, find_tables

Measure = Callable[[str], int]  # a text's size, in characters or in tokens
Embed = Callable[[list[str]], np.ndarray]  # a unit vector for each text

_LONGEST_UNIT = 10  # To save time, a token is taken to have at most this many characters.
_MOST_EMBEDDED = 1000  # characters; the start of a long table is enough to tell its subject
_NON_SPACE = re.compile(r"\S")
_WORD_START = re.compile(r"(?<!\S)\S")
_WORD_END = re.compile(r"\S(?=\s)")
_LINE_END = re.compile(r"\S(?=[^\S\n]*+\n)")


@dataclass(frozen=True)
class Chunk:
    """`text` is the document from `start` to `end`. Inside a table, its name and header come first."""

    start: int
    end: int
    text: str
    columns: str = ""  # its table's header row, if it holds nothing but rows that continue the table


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


def split(
    text: str,
    *,
    chunk_size: int,
    chunk_overlap: int,
    parent_size: int,
    measure: Measure = len,
    embed: Embed | None = None,
    breaks: Sequence[int] = (),
) -> list[Parent]:
    """The parents of a text, each with its chunks.

    Sizes are as `measure` counts them. With `embed`, a chunk ends where the subject changes. No parent
    crosses an offset in `breaks`, such as the start of a page, though the headings above it still apply.
    """
    headings = list(find_headings(text))
    cuts = _Cuts(text, headings, breaks, measure)
    return [
        Parent(
            start, end, section.headings, tuple(_chunks(cuts, start, end, chunk_size, chunk_overlap, embed))
        )
        for section in _sections(text, headings, breaks)
        for start, end in _parts(cuts, section.start, section.end, parent_size)
    ]


def _sections(text: str, headings: list[Heading], breaks: Sequence[int]) -> Iterator[_Section]:
    """The text between one heading or break and the next, with the headings above it."""
    path: list[Heading] = []
    start = body = len(text) - len(text.lstrip())
    for position, heading in merge(
        ((offset, None) for offset in breaks), ((each.start, each) for each in headings), key=itemgetter(0)
    ):
        if heading is None:
            if content := text[start:position].rstrip():
                yield _Section(start, start + len(content), _titles(path))
            start = body = max(start, position)
            continue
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


def _parts(cuts: "_Cuts", start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """The start and end of each part of a section. They are about equal, and none is larger than `size`."""
    while (room := cuts.reach(start, end, size) - start) < end - start:
        share = (end - start) // math.ceil((end - start) / room)
        cut = cuts.cut(start, start + share * 3 // 4, start + share, start + min(room, share * 5 // 4))
        cut = cuts.reach(start, cut, size)  # A word that is cut short can take more tokens than all of it.
        yield start, cut
        start = cuts.resume(cut)
    yield start, end


def _chunks(
    cuts: "_Cuts", start: int, end: int, size: int, overlap: int, embed: Embed | None
) -> Iterator[Chunk]:
    topics = _Topics(cuts, start, end, embed) if embed and cuts.reach(start, end, size) < end else None
    fresh = start  # the first character that no chunk holds yet
    while True:
        header = cuts.header(start, size // 2)
        room = cuts.reach(start, end, size, header) - start
        if start + room == end:
            yield Chunk(start, end, header + cuts.text[start:end], cuts.columns_over(start, end))
            return
        # A short chunk is better than a broken table.
        shortest = 0 if cuts.table_at(start + room) else room // 4
        turn = topics and topics.sharpest_turn(max(fresh, start + shortest), start + room)
        high = max(fresh + 1, min(start + room, end - room // 4))  # The last chunk must not be tiny.
        cut = cuts.reach(start, turn or cuts.cut(fresh, start + room // 2, high, high), size, header)
        yield Chunk(start, cut, header + cuts.text[start:cut], cuts.columns_over(start, cut))
        fresh = cuts.resume(cut)
        # The overlap is at most half a chunk, so that each moves well forward. A new subject gets none.
        repeated = cuts.reach_back(fresh, 0 if turn else (cut - start) // 2, min(overlap, size // 2))
        start = cuts.overlap_start(repeated, cut) or fresh


class _Cuts:
    """Knows where a text can be cut, and how much of it fits in a given size."""

    def __init__(self, text: str, headings: list[Heading], breaks: Sequence[int], measure: Measure) -> None:
        self.text, self.measure = text, measure
        self.tables = list(find_tables(text))
        spans = sentence_spans(text)
        self.sentence_starts = [start for start, _ in spans]
        self.paragraph_ends, self.line_ends, self.sentence_ends = [], [], []

        heading_ends = {heading.end for heading in headings}
        self._names = self._table_names(sorted({0, *heading_ends, *breaks}))

        # A cut after a heading, or a table's name or header, would part it from what it names.
        for (_, end), following in zip(spans, self.sentence_starts[1:], strict=False):
            table = self.table_at(end)
            if (
                end in heading_ends
                or (table and end <= table.body)
                or (not table and self._names.get(following))
            ):
                continue
            newlines = text.count("\n", end, following)
            self.sentence_ends.append(end)
            if newlines > 0:
                self.line_ends.append(end)
            if newlines > 1:
                self.paragraph_ends.append(end)

    def _table_names(self, openings: list[int]) -> dict[int, str]:
        """Each table's name, by where the table starts. `openings` are the starts of sections and pages."""
        names, name, end = {}, "", 0
        for table in self.tables:
            opening = openings[bisect_right(openings, table.start) - 1]
            above = self.text[max(opening, end) : table.start]
            if above.strip() or opening >= end:  # Otherwise it may be a further part of one wide table.
                name = table_name(above)
            names[table.start], end = name, table.end
        return names

    def table_at(self, position: int) -> Table | None:
        index = bisect_left(self.tables, position, key=lambda table: table.start)
        return self.tables[index - 1] if index and position < self.tables[index - 1].end else None

    def columns_over(self, start: int, end: int) -> str:
        """The header row of the table whose body holds all of this text, if one does."""
        table = self.table_at(start)
        if table is None or start < table.body or end > table.end:
            return ""
        return self.text[table.start : self.text.index("\n", table.start)]

    def reach(self, start: int, end: int, size: int, header: str = "") -> int:
        """How far towards `end` the text from `start` fits in `size`, after `header`."""
        most = min(end - start, _LONGEST_UNIT * size)
        return start + max(1, self._fitting(most, size, lambda n: header + self.text[start : start + n]))

    def reach_back(self, end: int, most: int, size: int) -> int:
        """Where the longest text starts that ends at `end` and fits in `size` and in `most` characters."""
        return end - self._fitting(most, size, lambda n: self.text[end - n : end])

    def _fitting(self, most: int, size: int, piece: Callable[[int], str]) -> int:
        """How many characters, up to `most`, a piece can take and still fit in `size`."""
        if self.measure is len:
            return min(most, max(0, size - len(piece(0))))
        return _longest(most, lambda n: self.measure(piece(n)) <= size)

    def cut(self, after: int, low: int, ideal: int, high: int) -> int:
        """The best place to end a piece, past `after` and up to `high`.

        The end of a paragraph is best, then that of a line, a sentence and a word. Of each kind, it takes the
        one nearest to `ideal`, and looks before `low` only if it must.
        """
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
        """The name and header, no larger than `room`, that the table at `position` has before it."""
        table = self.table_at(position + 1)
        if table is None or table.start < position < table.body:
            return ""
        columns = self._columns(table, room) if position > table.start else ""
        named = f"{self._names[table.start]}\n\n{columns}".lstrip()
        return named if self.measure(named) <= room else columns

    def _columns(self, table: Table, room: int) -> str:
        header = self.text[table.start : min(table.body, table.start + _LONGEST_UNIT * room)]
        if self.measure(header) >= room:  # Padding that lines the columns up often takes most of the room.
            header = re.sub(r"([ -])\1+", r"\1", header)
        return header[: _longest(len(header), lambda n: self.measure(header[:n]) < room)] + "\n"


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    """A length up to `most` that fits, where the next does not.

    A longer one may fit too, since half a word can take more tokens than the whole word.
    """
    return most if fits(most) else bisect_left(range(1, most), True, key=lambda length: not fits(length))


class _Topics:
    """Finds where the subject changes, by comparing each sentence's vector with that of the next.

    A table counts as one sentence.
    """

    def __init__(self, cuts: _Cuts, start: int, end: int, embed: Embed) -> None:
        ends = cuts.sentence_ends[
            bisect_right(cuts.sentence_ends, start) : bisect_left(cuts.sentence_ends, end)
        ]
        self._likeness: dict[int, float] = {}
        if ends := [position for position in ends if not cuts.table_at(position)]:
            spans = pairwise([start, *ends, end])
            vectors = embed([cuts.text[left:right].strip()[:_MOST_EMBEDDED] for left, right in spans])
            self._likeness = dict(zip(ends, np.sum(vectors[:-1] * vectors[1:], axis=1).tolist(), strict=True))

    def sharpest_turn(self, after: int, high: int) -> int | None:
        """The sentence end, past `after` and up to `high`, whose two sides are least alike."""
        ends = (end for end in self._likeness if after < end <= high)
        return min(ends, key=self._likeness.__getitem__, default=None)
