"""Split a document into parents, which follow its sections, and those into overlapping chunks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from operator import itemgetter
from typing import NamedTuple

from .cuts import Cuts, Measure
from .outline import Heading, find_headings
from .topics import Embed, Topics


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
    """Sizes are as `measure` counts them. With `embed`, chunks end where the subject changes.

    No parent crosses an offset in `breaks`, though the headings above it still apply.
    """
    headings = list(find_headings(text))
    cuts = Cuts(text, headings, measure)
    return [
        Parent(
            start, end, section.headings, tuple(_chunks(cuts, start, end, chunk_size, chunk_overlap, embed))
        )
        for section in _sections(text, headings, breaks)
        for start, end in _parts(cuts, section.start, section.end, parent_size)
    ]


def _sections(text: str, headings: list[Heading], breaks: Sequence[int]) -> Iterator[_Section]:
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


def _parts(cuts: Cuts, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    """About equal parts, none larger than `size`."""
    while (room := cuts.reach(start, end, size) - start) < end - start:
        share = (end - start) // math.ceil((end - start) / room)
        cut = cuts.cut(start, start + share * 3 // 4, start + share, start + min(room, share * 5 // 4))
        cut = cuts.reach(start, cut, size)  # a word that is cut short can take more tokens
        yield start, cut
        start = cuts.resume(cut)
    yield start, end


def _chunks(
    cuts: Cuts, start: int, end: int, size: int, overlap: int, embed: Embed | None
) -> Iterator[Chunk]:
    topics = Topics(cuts, start, end, embed) if embed and cuts.reach(start, end, size) < end else None
    fresh = start  # the first character that no chunk holds yet
    while True:
        header = cuts.header(start, size // 2)
        room = cuts.reach(start, end, size, header) - start
        if start + room == end:
            yield Chunk(start, end, header + cuts.text[start:end])
            return
        # A short chunk is better than a broken table.
        shortest = 0 if cuts.table_at(start + room) else room // 4
        turn = topics and topics.sharpest_turn(max(fresh, start + shortest), start + room)
        high = max(fresh + 1, min(start + room, end - room // 4))  # Leave the last chunk more than a scrap.
        cut = cuts.reach(start, turn or cuts.cut(fresh, start + room // 2, high, high), size, header)
        yield Chunk(start, cut, header + cuts.text[start:cut])
        fresh = cuts.resume(cut)
        # At most half a chunk is repeated, so that each one moves well forward, and nothing across a turn.
        repeated = cuts.reach_back(fresh, 0 if turn else (cut - start) // 2, min(overlap, size // 2))
        start = cuts.overlap_start(repeated, cut) or fresh
