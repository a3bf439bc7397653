"""Citation markers, in the forms that models write them."""

import re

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
