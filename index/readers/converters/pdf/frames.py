"""Measure a page as its reader sees it, whichever way the text runs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]


class Frame(NamedTuple):
    """The page, turned until text at `angle` is level. Distances are from its top left corner."""

    angle: int  # degrees, anticlockwise
    page_box: tuple[float, float, float, float]

    @property
    def size(self) -> tuple[float, float]:
        [[_, _, width, height]] = self.boxes(self.page_box).tolist()
        return width, height

    def boxes(self, corners: ArrayLike) -> Numbers:
        """Rows of left, top, right and bottom, for rows of two opposite corners as the file has them."""
        return self._turned(corners) - np.tile(self._turned(self.page_box)[0, :2], 2)

    def _turned(self, corners: ArrayLike) -> Numbers:
        cosine, sine = (round(each(math.radians(self.angle)), 9) for each in (math.cos, math.sin))
        pairs = np.asarray(corners, float).reshape(-1, 4)
        x, y = pairs[:, [0, 0, 2, 2]].T, pairs[:, [1, 3, 1, 3]].T
        across, down = x * cosine + y * sine, x * sine - y * cosine
        return np.column_stack([across.min(0), down.min(0), across.max(0), down.max(0)])


def shown_frame(page: Any) -> Frame:
    return Frame(page.get_rotation(), page.get_bbox())
