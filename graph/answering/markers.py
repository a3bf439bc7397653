"""Citation markers, in the forms that models write them."""

import re
from collections.abc import Iterable, Iterator

from ...core.text.sentences import sentence_spans

_LABEL = r"(?:(?:sources?|fontes?)\s*:?\s*)?"
_MARKER = rf"[\[【]\^?\s*{_LABEL}\d{{1,3}}(?:\s*(?:[,;–-]|and|e)\s*{_LABEL}\d{{1,3}})*\s*[\]】]"
MARKERS = re.compile(rf"[ \t]*{_MARKER}(?:[ ,]*{_MARKER})*", re.IGNORECASE)


def cited_numbers(sentence: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", " ".join(MARKERS.findall(sentence))):
        numbers += range(int(first), max(int(first), int(last or first)) + 1)
    return list(dict.fromkeys(numbers))


def with_markers(sentence: str, markers: str) -> str:
    """The sentence with `markers` in place of its own: where its last ones stood, or at its end."""
    *before, after = MARKERS.split(sentence)
    head, tail = ("".join(before), after) if before and "".join(before).strip() else (after.strip(), "")
    return f"{head} {markers}{tail}" if markers else head + tail


def disarmed(text: str) -> str:
    """A document's own "[3]" or "[Source: x]" must not pass for one of ours."""
    text = MARKERS.sub(lambda match: match[0].translate(str.maketrans("[]【】", "()()")), text)
    return re.sub(r"\[(\s*source\b[^\]\n]*)\]?", r"(\1)", text, flags=re.IGNORECASE)


# Gather a model's tokens into whole sentences.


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
