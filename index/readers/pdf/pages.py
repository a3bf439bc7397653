"""Read what stands on one page."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ....core import InputError
from .drawing import Line, drawing_of, joined, lines_of
from .marks import annotations_of, struck, with_entries, without_strikes
from .tables import grids, with_ruled_tables
from .words import Word, letters_of, rows_of, shown_frame, text_of, words_of

_FEW_LETTERS = 300  # A scan may carry this much real text, as a stamp or a signature line.


class Page(NamedTuple):
    number: int
    height: float
    words: list[Word]
    rules: list[Line]  # long lines drawn across the page
    turned: list[str]  # lines that run in another direction than the rest
    fault: str = ""  # why its text could not be read


def read_page(page: Any, number: int, recognise: Callable[[Any], list[Word]]) -> Page:
    """`recognise` gives a scanned page's words."""
    frame = shown = shown_frame(page)
    directions, drawing, annotations = letters_of(page), drawing_of(page), annotations_of(page)
    texts, strikes = {}, {}
    for each in directions:
        is_struck, strikes[each.frame] = struck(each.boxes, each.frame, drawing, annotations)
        texts[each.frame] = words_of(each, is_struck)
    # A page is read the way it is shown, unless nearly all of it is printed sideways.
    counts = {each: len(words) for each, words in texts.items() if each.angle % 90 == 0}
    if 4 * counts.get(shown, 0) < max(counts.values(), default=0):
        frame = max(counts, key=lambda each: counts[each])
    words = texts.pop(frame, [])
    turned = [text_of(row) for others in texts.values() for row in rows_of(others)]
    level, upright = lines_of(drawing.edges, frame)
    level = without_strikes(level, strikes.get(frame, []))
    width, height = frame.size

    fault, letters = "", [text for each in directions for text in each.texts.tolist()]
    if (
        letters.count("") > len(letters) / 3  # Its fonts do not say which letters they draw.
        or (not letters and (drawing.pictured or drawing.curves > 20))
        or (len(letters) < _FEW_LETTERS and drawing.pictured > width * height / 2)
    ):
        known = len(letters) - letters.count("")
        try:
            recognised = recognise(page)
            if sum(len(word.text) for word in recognised) > 1.5 * known:
                boxes = np.array([(word.left, word.top, word.right, word.bottom) for word in recognised])
                is_struck, _ = struck(boxes, shown, drawing, annotations)
                words = [word for word, is_out in zip(recognised, is_struck, strict=True) if not is_out]
                return Page(number, shown.size[1], with_entries(words, annotations.entries, shown), [], [])
            fault = "" if known else "OCR found no text there. Scan it again, more clearly."
        except InputError as error:
            fault = f"It is a scan or a picture, with no text layer. {error}"
    words = with_ruled_tables(with_entries(words, annotations.entries, frame), grids(level, upright))
    rules = [line for line in joined(level, apart=0.1) if line.end - line.start > width / 2]
    return Page(number, height, words, rules, turned, fault)
