"""Put a page's columns in reading order."""

from collections import Counter
from collections.abc import Iterator
from statistics import mean

from .drawing import Line
from .words import Word, rows_of, size_of, spans_of

_Band = list[Word]  # words with white space above and below them, across the whole region


def regions(words: list[Word], rules: list[Line]) -> Iterator[list[Word]]:
    """Parts of the page that are each read from top to bottom."""
    if not words:
        return
    bands, size = _bands(words), size_of(words)
    edges = Counter(round(word.left) for word in words)
    gutters = [
        (edge - 1, run)
        for edge, count in edges.items()
        if count > 1
        for run in _clear_runs(bands, edge, size, rules)
    ]
    for edge, run in sorted(gutters, key=lambda each: (-sum(len(bands[at]) for at in each[1]), each[0])):
        inside = [word for at in run for word in bands[at]]
        left, right = [w for w in inside if w.left < edge], [w for w in inside if w.left >= edge]
        if _is_prose(left) and _is_prose(right):
            above = [word for band in bands[: run.start] for word in band]
            below = [word for band in bands[run.stop :] for word in band]
            for part in (above, left, right, below):
                yield from regions(part, rules)
            return
    yield words


def _bands(words: list[Word]) -> list[_Band]:
    bands: list[_Band] = []
    bottom = float("-inf")
    for word in sorted(words, key=lambda word: word.top):
        if word.top + word.size / 4 >= bottom:
            bands.append([])
        bands[-1].append(word)
        bottom = max(bottom, word.bottom)
    return bands


def _clear_runs(bands: list[_Band], edge: int, size: float, rules: list[Line]) -> Iterator[range]:
    """The runs of bands that leave a gutter free to the left of `edge`."""
    start, bottom = 0, float("inf")
    for at, band in enumerate(bands):
        is_crossed = any(word.left < edge - 1 and word.right > edge - 0.7 * size for word in band)
        is_ruled_off = any(bottom < rule.at < band[0].top and rule.start < edge < rule.end for rule in rules)
        if is_crossed or is_ruled_off or band[0].top - bottom > 3 * size:
            if at > start and (at - start > 1 or len(bands[start]) > 40):
                yield range(start, at)
            start = at + is_crossed
        bottom = max(word.bottom for word in band)
    if start < len(bands):
        yield range(start, len(bands))


def _is_prose(words: list[Word]) -> bool:
    """Running text, unlike a table's column, has many words a line and wraps in mid-sentence."""
    spans = [span for row in rows_of(words) for span in spans_of(row)]
    is_filled_in = sum(span[0].is_entry for span in spans) > len(spans) / 2
    if is_filled_in or len({round(span[0].top) for span in spans}) < 2:
        return False
    length = mean(map(len, spans))
    wrapped = mean(span[0].text[:1].islower() for span in spans)
    return length >= 2.5 and length * (1 + 4 * wrapped) >= 6
