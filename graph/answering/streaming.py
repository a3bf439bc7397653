"""Gather a model's tokens into whole sentences."""

import re
from collections.abc import Iterable, Iterator

from ...core.sentences import sentence_spans
from .markers import MARKERS

# Until this much of the next sentence has come, it may still turn out to be a marker or an abbreviation.
_UNDER_WAY = re.compile(r"\w\W+\w")
FENCE = re.compile(r"[ \t]*```")
_LINE = re.compile(r"^[ \t]*```(?s:.*?)(?:\n[ \t]*```|\Z)|.+", re.MULTILINE)  # a block of code counts as one


def whole_sentences(pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each sentence with its markers, after the white space that came before it."""
    buffer = ""
    for piece in pieces:
        buffer += piece
        while len(spans := _spans(buffer)) > 1 and _has_begun(buffer[spans[1][0] :]):
            start, end = spans[0]
            yield buffer[:start], buffer[start:end]
            buffer = buffer[end:]
    position = 0
    for start, end in _spans(buffer):
        yield buffer[position:start], buffer[start:end]
        position = end


def _has_begun(rest: str) -> bool:
    return bool(_UNDER_WAY.search(re.sub(r"[\[【][^\]】\n]{0,40}$", "", rest)))


def _spans(text: str) -> list[tuple[int, int]]:
    """A model does not wrap lines, so each line is split alone. Markers stay with what they follow."""
    spans: list[tuple[int, int]] = []
    for line in _LINE.finditer(text):
        if FENCE.match(line[0]):
            spans.append(line.span())
            continue
        for start, end in sentence_spans(line[0]):
            start, end = line.start() + start, line.start() + end
            if leading := MARKERS.match(text, start, end):
                rest = text[leading.end() : end].lstrip(" .")
                if start > line.start() or not rest:
                    # After code they are dropped: its own check finds its source.
                    if spans and not FENCE.match(text, spans[-1][0]):
                        spans[-1] = (spans[-1][0], len(text[: end - len(rest)].rstrip()))
                    start = end - len(rest)
            if start < end:
                spans.append((start, end))
    return spans
