"""Find the text that is struck out."""

import numpy as np
from numpy.typing import NDArray

from ...deadline import advancing
from .annotations import Annotations
from .drawing import Drawing, Line, joined, lines_of
from .frames import Frame, Numbers

# How far down a letter's box a strike runs. An underline is below 0.8, which is the baseline.
_HIGHEST, _LOWEST = 0.28, 0.67


def struck(
    boxes: Numbers, frame: Frame, drawing: Drawing, annotations: Annotations
) -> tuple[NDArray[np.bool_], list[Line]]:
    """Whether each of these letters or words is struck out, and the lines that do it."""
    left, top, right, bottom = boxes.T
    sizes, centres, middles = bottom - top, (left + right) / 2, (top + bottom) / 2
    found, strikes = np.zeros(len(boxes), bool), []
    for start, above, end, below in advancing(frame.boxes(annotations.struck)):
        found |= (start <= centres) & (centres <= end) & (above <= middles) & (middles <= below)
    level, _ = lines_of(drawing.strokes + annotations.strokes, frame)
    uprights = np.reshape(lines_of(drawing.edges, frame)[1], (-1, 3))
    highest, lowest = top + _HIGHEST * sizes, top + _LOWEST * sizes
    for at, start, end in advancing(joined(level, apart=0.1)):
        crossed = (highest < at) & (at < lowest) & (start <= centres) & (centres <= end)
        if not crossed.any():
            continue
        # A table's rule or a chart's grid may run through text too. It goes on past it, or ends at a border.
        size, length = sizes[crossed].max(), end - start
        bare = length - (right[crossed].max() - left[crossed].min())
        x, above, below = uprights.T
        borders = x[(above - 1 < at) & (at < below + 1) & (below - above > size / 2)]
        fits_the_letters = abs(bare) < 0.5  # as a strike does, in a cell that is hardly wider than its text
        is_bordered = not fits_the_letters and all((abs(borders - tip) < 1).any() for tip in (start, end))
        if bare < max(2 * size, 0.3 * length) and not is_bordered:
            found |= crossed
            strikes.append(Line(at, start, end))
    return found, strikes


def without_strikes(level: list[Line], strikes: list[Line]) -> list[Line]:
    """A strike from side to side of a narrow cell must not pass for a rule that parts it."""
    return [
        line
        for line in advancing(level)
        if not any(
            abs(line.at - at) < 0.5 and start <= line.start and line.end <= end for at, start, end in strikes
        )
    ]
