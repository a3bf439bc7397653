"""Semantic chunking: find where a section's subject changes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .cuts import Cuts

Embed = Callable[[list[str]], np.ndarray]  # a unit vector for each text

_MOST_CHARACTERS = 1000  # the start of a long table says enough of its subject


class Topics:
    """How alike the two sides of each sentence's end are. A table counts as one sentence."""

    def __init__(self, cuts: Cuts, start: int, end: int, embed: Embed) -> None:
        ends = cuts.sentence_ends[
            bisect_right(cuts.sentence_ends, start) : bisect_left(cuts.sentence_ends, end)
        ]
        self._likeness: dict[int, float] = {}
        if ends := [position for position in ends if not cuts.table_at(position)]:
            spans = pairwise([start, *ends, end])
            vectors = embed([cuts.text[left:right].strip()[:_MOST_CHARACTERS] for left, right in spans])
            self._likeness = dict(zip(ends, np.sum(vectors[:-1] * vectors[1:], axis=1).tolist(), strict=True))

    def sharpest_turn(self, after: int, high: int) -> int | None:
        """The end, past `after` and up to `high`, where the sentences part most."""
        ends = (end for end in self._likeness if after < end <= high)
        return min(ends, key=self._likeness.__getitem__, default=None)
