"""The places where a text can be cut, and how far a size reaches in it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from ...core.sentences import sentence_spans
from .outline import Heading, Table, find_tables

Measure = Callable[[str], int]  # a text's size, in characters or in tokens

_LONGEST_UNIT = 10  # no more characters than this are measured for each unit of a size
_NON_SPACE = re.compile(r"\S")
_WORD_START = re.compile(r"(?<!\S)\S")
_WORD_END = re.compile(r"\S(?=\s)")
_LINE_END = re.compile(r"\S(?=[^\S\n]*+\n)")


class Cuts:
    def __init__(self, text: str, headings: list[Heading], measure: Measure) -> None:
        self.text, self.measure = text, measure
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

    def reach(self, start: int, end: int, size: int, header: str = "") -> int:
        """How far towards `end` the text from `start` fits in `size`, after `header`."""
        most = min(end - start, _LONGEST_UNIT * size)
        length = _longest(most, lambda n: self.measure(header + self.text[start : start + n]) <= size)
        return start + max(1, length)

    def reach_back(self, end: int, most: int, size: int) -> int:
        """Where the longest text starts that ends at `end` and fits in `size` and in `most` characters."""
        return end - _longest(most, lambda n: self.measure(self.text[end - n : end]) <= size)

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
        """The header, no larger than `room`, of the table whose rows hold `position`."""
        table = self.table_at(position)
        if table is None or position < table.body:
            return ""
        header = self.text[table.start : min(table.body, table.start + _LONGEST_UNIT * room)]
        if self.measure(header) >= room:  # Columns padded to line up take most of that.
            header = re.sub(r"([ -])\1+", r"\1", header)
        return header[: _longest(len(header), lambda n: self.measure(header[:n]) < room)] + "\n"


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    """A length up to `most` that fits, where the next does not. Half a word can take more tokens than all."""
    return most if fits(most) else bisect_left(range(1, most), True, key=lambda length: not fits(length))
