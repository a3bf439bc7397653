"""Read and rewrite citation markers such as "[2]", and gather a model's tokens into marked sentences."""

import re
from collections.abc import Iterable, Iterator

from ..language.phrases import Phrases
from .sentences import sentence_spans

# Models also write [1, 2], [1 and 2], [1-3], [^1], [Source: 1] and 【1】.
_NUMBER = rf"(?:{Phrases('checks.marker_labels').unbounded}\s*:?\s*)?\d{{1,3}}"
_MARKER = rf"[\[【]\^?\s*{_NUMBER}(?:\s*(?:[,;–-]|{Phrases('words.and').unbounded})\s*{_NUMBER})*\s*[\]】]"
MARKERS = re.compile(rf"[ \t]*{_MARKER}(?:[ ,]*{_MARKER})*", re.IGNORECASE)  # a run of them
FENCE = re.compile(r"[ \t]*```")

_LINE = re.compile(r"^[ \t]*```(?s:.*?)(?:\n[ \t]*```|\Z)|.+", re.MULTILINE)  # a block of code counts as one
_UNCLOSED_MARKER = re.compile(r"[\[【][^\]】\n]{0,40}$")
_TWO_WORDS = re.compile(r"\w\W+\w")


def cited_numbers(sentence: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", " ".join(MARKERS.findall(sentence))):
        numbers += range(int(first), max(int(first), int(last or first)) + 1)
    return list(dict.fromkeys(numbers))


def with_markers(sentence: str, markers: str) -> str:
    """The sentence with `markers` in place of its own: where its last ones stood, or at its end."""
    *before, after = MARKERS.split(sentence)
    head, tail = ("".join(before), after) if "".join(before).strip() else (after.strip(), "")
    return f"{head} {markers}{tail}" if markers else head + tail


def disarmed(text: str) -> str:
    """Put a document's own "[3]" or "[Source: x]" in round brackets, so that it cannot pass for ours."""
    text = MARKERS.sub(lambda match: match[0].translate(str.maketrans("[]【】", "()()")), text)
    # This is the header that each source has in a prompt, which is the same in every language.
    return re.sub(r"\[(\s*source\b[^\]\n]*)\]?", r"(\1)", text, flags=re.IGNORECASE)


def whole_sentences(pieces: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the white space before each sentence, and the sentence with its markers, once it is whole."""
    buffer = ""
    for piece in pieces:
        buffer += piece
        while len(spans := _spans(buffer)) > 1 and _is_a_new_sentence(buffer[spans[1][0] :]):
            start, end = spans[0]
            yield buffer[:start], buffer[start:end]
            buffer = buffer[end:]
    position = 0
    for start, end in _spans(buffer):
        yield buffer[position:start], buffer[start:end]
        position = end


def _is_a_new_sentence(rest: str) -> bool:
    """Until two words have come, what follows may still turn out to be a marker or an abbreviation."""
    return bool(_TWO_WORDS.search(_UNCLOSED_MARKER.sub("", rest)))


def _spans(text: str) -> list[tuple[int, int]]:
    """Where the sentences are. A model does not wrap its lines, so a line break always ends one."""
    spans: list[tuple[int, int]] = []
    for line in _LINE.finditer(text):
        if FENCE.match(line[0]):
            spans.append(line.span())
            continue
        for start, end in sentence_spans(line[0]):
            start, end = line.start() + start, line.start() + end
            # Markers after a full stop, or alone on a line, belong to the sentence before them.
            if leading := MARKERS.match(text, start, end):
                rest = text[leading.end() : end].lstrip(" .")
                if start > line.start() or not rest:
                    # After a block of code they are dropped, since the check of code finds its own source.
                    if spans and not FENCE.match(text, spans[-1][0]):
                        spans[-1] = (spans[-1][0], len(text[: end - len(rest)].rstrip()))
                    start = end - len(rest)
            if start < end:
                spans.append((start, end))
    return spans
