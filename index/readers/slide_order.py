"""Put the shapes of a slide in the order in which a person reads them: by rows, or a column at a time.

The thresholds were chosen by judgement.
"""

from collections.abc import Callable
from itertools import pairwise
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from .common.deadline import advancing

_OVERLAP = 180_000  # half a centimetre, by which the edges of shapes that stand side by side may cross
_ACROSS, _DOWN = attrgetter("across"), attrgetter("down")


class Box(NamedTuple):
    across: tuple[int, int]  # its left and right edges
    down: tuple[int, int]  # its top and bottom edges
    font: object
    blocks: list[str]


def in_reading_order(boxes: list[Box]) -> list[Box]:
    """Cut the slide along its empty strips, and then each piece in turn."""
    sections: list[list[Box]] = []  # Rows that share a gap between columns stay together.
    for row in advancing(_strips(boxes, _DOWN)):
        if sections and 1 < len(_strips(sections[-1], _ACROSS)) <= len(_strips(sections[-1] + row, _ACROSS)):
            sections[-1] += row
        else:
            sections.append(row)
    if len(sections) > 1:
        pieces = sections
    else:
        rows, columns = _strips(boxes, _DOWN), _strips(boxes, _ACROSS)
        # In columns, a heading differs from the text under it. In rows, a label differs from its value.
        pieces = rows if len(rows) > 1 and _contrast(rows, _ACROSS) > _contrast(columns, _DOWN) else columns
    if len(pieces) <= 1:
        return sorted(boxes, key=lambda box: (box.down[0], box.across[0]))
    return [box for piece in pieces for box in in_reading_order(piece)]


def _strips(boxes: list[Box], edges: Callable[[Box], tuple[int, int]]) -> list[list[Box]]:
    """The groups of boxes that empty strips part, along one direction."""
    groups: list[list[Box]] = []
    reach = float("-inf")
    for box in sorted(boxes, key=edges):
        start, end = edges(box)
        margin = min((end - start) / 4, _OVERLAP)
        if start + margin > reach:
            groups.append([])
        groups[-1].append(box)
        reach = max(reach, end - margin)
    return groups


def _contrast(groups: list[list[Box]], edges: Callable[[Box], tuple[int, int]]) -> float:
    """In how many ways the neighbours in these groups differ, on average."""
    pairs = [pair for group in groups for pair in pairwise(sorted(group, key=edges))]
    return fmean(_differences(*pair) for pair in pairs) if pairs else 0


def _differences(one: Box, other: Box) -> int:
    texts = [" ".join(box.blocks) for box in (one, other)]
    widths, heights = ([end - start for start, end in map(edges, (one, other))] for edges in (_ACROSS, _DOWN))
    return (
        (one.font != other.font)
        + sum(
            max(sizes) > 1.5 * min(sizes) for sizes in (widths, heights, [len(text) + 10 for text in texts])
        )
        + (len({any(map(str.isdigit, text)) for text in texts}) > 1)
        + (len({text.endswith(":") for text in texts}) > 1)
    )
