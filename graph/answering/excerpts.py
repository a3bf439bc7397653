"""Cut a passage into the parts that can be quoted alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.sentences import sentence_spans

Span = tuple[int, int]

LONGEST = 600

_HEADING = re.compile(r"#{1,6}\s")
_ITEM = re.compile(r"(?:[-*+•–]|\d{1,3}[.)]|\(?(?:[a-z]|[ivx]+)\)|[IVXL]+ ?[-–])\s")
_FENCE = re.compile("```|~~~")
_BLOCK = re.compile(r"^(```|~~~).*?\n\1", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[\s|:=*_`~-]*")


@dataclass(frozen=True)
class Excerpt:
    quotes: tuple[str, ...]  # exact parts of the passage: a table's row comes after its header
    reading: str  # the same, as an encoder understands it best
    span: Span  # of its last quote
    is_row: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.quotes)


def excerpts_of(passage: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Sentences, rows with their header, and the units that `_joins` makes. Failing those, headings."""
    excerpts: list[Excerpt] = []
    titles: list[Excerpt] = []
    header = None
    unit: list[Span] = []

    def close_unit() -> None:
        excerpts.extend(_pieces(passage, unit))
        unit.clear()

    spans = list(_spans(passage))
    for (start, end), following in zip(spans, [*spans[1:], (0, 0)], strict=False):
        text, next_text = passage[start:end], passage[slice(*following)]
        header = header if text.startswith("|") else None
        if _RULE.fullmatch(text):
            continue
        if text.startswith("|") and next_text.startswith("|") and _RULE.fullmatch(next_text):
            close_unit()
            header = (start, following[1])
        elif header:
            excerpts.append(_row(passage[slice(*header)], text, (start, end)))
        elif _HEADING.match(text) or text in headings:
            close_unit()
            titles.append(Excerpt((text,), text, (start, end)))
        else:
            if unit and not _joins(passage, unit, start, end):
                close_unit()
            unit.append((start, end))
    close_unit()
    return excerpts or titles


def _joins(passage: str, unit: list[Span], start: int, end: int) -> bool:
    """Whether a sentence belongs with those before it, which would mislead or say nothing alone."""
    first, last, text = passage[slice(*unit[0])], passage[slice(*unit[-1])], passage[start:end]
    gap, in_list = passage[unit[-1][1] : start], any(_ITEM.match(passage, span[0]) for span in unit)
    if _FENCE.match(text):
        return True
    if _ITEM.match(text):  # the lead-in may hold the "not", and one step is no procedure
        return first.rstrip("*_").endswith(":") or text[0].isdigit() or (in_list and not _ITEM.match(first))
    if in_list:
        return "\n" not in gap
    if first.rstrip("*_").endswith("?"):  # a FAQ's question, and its answer
        is_new_question = text.rstrip("*_").endswith("?")
        return not is_new_question and (len(unit) == 1 or "\n\n" not in gap)
    return last.rstrip("*_").endswith(":") and len(unit) == 1


def _pieces(passage: str, unit: list[Span]) -> Iterator[Excerpt]:
    """A unit whole; or when it is long, in runs that each come after its first sentence."""
    place = 0
    while place < len(unit):
        last = place + (place == 0 and len(unit) > 1)
        while last + 1 < len(unit) and unit[last + 1][1] - unit[place][0] <= LONGEST:
            last += 1
        run = passage[unit[place][0] : unit[last][1]]
        quotes = (passage[slice(*unit[0])], run) if place else (run,)
        if len(unit) > 1 or not run.rstrip("*_").endswith("?"):
            yield Excerpt(quotes, " ".join(quotes), (unit[place][0], unit[last][1]))
        place = last + 1


def _spans(passage: str) -> Iterator[Span]:
    """Sentences, with each block of code as one."""
    position = 0
    for block in [*_BLOCK.finditer(passage), None]:
        end = block.start() if block else len(passage)
        for first, last in sentence_spans(passage[position:end]):
            yield from _short_enough(passage, position + first, position + last)
        if block:
            yield block.span()
            position = block.end()


def _row(header: str, row: str, span: Span) -> Excerpt:
    # Cross-encoders score a Markdown row as noise, and the same row as "Column: value" well.
    names, values = (
        re.split(r"(?<!\\)\|", line.strip().strip("|")) for line in (header.splitlines()[0], row)
    )
    cells = [
        f"{name.strip()}: {value.strip()}"
        for name, value in zip(names, values, strict=False)
        if value.strip()
    ]
    return Excerpt((header, row), "; ".join(cells), span, is_row=True)


def _short_enough(passage: str, start: int, end: int) -> list[Span]:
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
