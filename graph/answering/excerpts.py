"""Cut a passage into the parts that can be quoted alone."""

import re
from dataclasses import dataclass

from ...core.sentences import sentence_spans

LONGEST = 600

_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r"(?:[-*+•–]|\d{1,3}[.)]|\(?[a-z]\)|[IVX]+ ?[-–])\s")
_RULE = re.compile(r"[\s|:=*_`~-]*")


@dataclass(frozen=True)
class Excerpt:
    quotes: tuple[str, ...]  # exact parts of the passage: a table's row comes after its header
    reading: str  # the same, as an encoder understands it best
    is_row: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.quotes)


def excerpts_of(passage: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Sentences, rows with their header, and lists with their lead-in. Headings only as a last resort."""
    excerpts: list[Excerpt] = []
    titles: list[Excerpt] = []
    header = None
    lead_in: tuple[int, int] | None = None
    spans = [part for span in sentence_spans(passage) for part in _short_enough(passage, *span)]
    for (start, end), following in zip(spans, [*spans[1:], (0, 0)], strict=False):
        text, next_text = passage[start:end], passage[slice(*following)]
        is_row = text.startswith("|")
        header = header if is_row else None
        if _RULE.fullmatch(text):
            continue
        if is_row and next_text.startswith("|") and _RULE.fullmatch(next_text) and "-" in next_text:
            header = (start, following[1])
        elif header:
            excerpts.append(_row(passage[slice(*header)], text))
        elif _HEADING.match(text) or text in headings:
            titles.append(Excerpt((text,), text))
        elif lead_in and _ITEM.match(text):
            # An item says little without its lead-in, which may hold the "not".
            if end - lead_in[0] <= LONGEST:
                excerpts[-1] = Excerpt((passage[lead_in[0] : end],), passage[lead_in[0] : end])
            else:
                quotes = (passage[slice(*lead_in)], text)
                excerpts.append(Excerpt(quotes, " ".join(quotes)))
            continue
        elif lead_in and passage[:start].rsplit("\n", 1)[-1].strip():  # an item's second sentence
            last = excerpts[-1].quotes
            quotes = (*last[:-1], passage[passage.rindex(last[-1], 0, start) : end])
            excerpts[-1] = Excerpt(quotes, " ".join(quotes))
            continue
        else:
            excerpts.append(Excerpt((text,), text))
            if text.rstrip("*_").endswith(":") and _ITEM.match(next_text):
                lead_in = (start, end)
                continue
        lead_in = None
    return excerpts or titles


def _row(header: str, row: str) -> Excerpt:
    # Cross-encoders score a Markdown row as noise, and the same row as "Column: value" well.
    names, values = (
        re.split(r"(?<!\\)\|", line.strip().strip("|")) for line in (header.splitlines()[0], row)
    )
    cells = [
        f"{name.strip()}: {value.strip()}"
        for name, value in zip(names, values, strict=False)
        if value.strip()
    ]
    return Excerpt((header, row), "; ".join(cells), is_row=True)


def _short_enough(passage: str, start: int, end: int) -> list[tuple[int, int]]:
    """Text with no full stops is cut at a semicolon, a line or a word."""
    spans = []
    while end - start > LONGEST and passage[start] != "|":
        cuts = (
            passage.rfind(mark, start + LONGEST // 3, start + LONGEST) for mark in ("; ", "\n", ", ", " ")
        )
        cut = next((cut + 1 for cut in cuts if cut > 0), start + LONGEST)
        spans.append((start, start + len(passage[start:cut].rstrip())))
        start = end - len(passage[cut:end].lstrip())
    return [*spans, (start, end)]
