"""Drop running headers, footers and page numbers."""

import re
from collections import defaultdict
from typing import NamedTuple

from ...deadline import advancing
from .words import Row, Rule, Word, rows_of, size_of, spans_of, text_of

_MARGIN = 0.12  # of the page's height
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:(?:p[áa]g(?:e|ina|\.)?|fls?\.) ?)?\d{1,4}(?: ?(?:/|of|de) ?\d+)?[-–— ]*", re.I
)
_NUMBER = re.compile(r"\d{1,9}")


class Page(NamedTuple):
    number: int
    height: float
    words: list[Word]
    rules: list[Rule]
    turned: list[str]  # lines that run up or down the page


def without_margins(pages: list[Page]) -> list[Page]:
    dropped: set[int] = set()
    alike: dict[tuple[str, bool], list[tuple[Page, Row]]] = defaultdict(list)
    for page in advancing(pages):
        rows = rows_of(page.words)
        for row, inner in ((rows[0], rows[1]), (rows[-1], rows[-2])) if len(rows) > 1 else ():
            is_apart = abs(row[0].top - inner[0].top) > 2 * row[0].size
            text = text_of(row)
            if (
                is_apart
                and _PAGE_NUMBER.fullmatch(text)
                and not (text.isdigit() and int(text) > len(pages) + 99)
            ):
                dropped.update(map(id, row))
        for row in _in_margins(rows, page.height):
            for span in spans_of(row):
                alike[_NUMBER.sub("0", text_of(span)), row[0].top < page.height / 2].append((page, span))
    for found in advancing(alike.values()):
        if len({page.number for page, _ in found}) >= max(2, 0.4 * len(pages)) and _only_count_pages(found):
            # The first page's is kept if it is a title.
            first, line = found[0]
            is_title = first.number == 1 and size_of(line) > 1.15 * size_of(first.words)
            dropped.update(id(word) for _, span in found[is_title:] for word in span)
    return [
        page._replace(words=[word for word in page.words if id(word) not in dropped])
        for page in advancing(pages)
    ]


def _in_margins(rows: list[Row], height: float) -> list[Row]:
    """The outer rows that a gap parts from the page's text, unlike the header of a table that goes on."""
    found = []
    for ordered in (rows, rows[::-1]):
        for count, row in enumerate(ordered[:5], 1):
            if row[0].cells or _MARGIN < row[0].top / height < 1 - _MARGIN:
                break
            inner = ordered[count][0] if count < len(ordered) else None
            if inner and max(inner.top - row[0].bottom, row[0].top - inner.bottom) > 0.9 * row[0].size:
                found += ordered[:count]
    return list({id(row): row for row in found}.values())


def _only_count_pages(found: list[tuple[Page, Row]]) -> bool:
    """Whether the lines differ only by a page number, unlike `Total: 10` and `Total: 25`."""
    numbers = [
        [(int(n), int(n) - page.number) for n in _NUMBER.findall(text_of(span))] for page, span in found
    ]
    if re.match(r"(?i)cl[áa]usula|art|anexo|cap[íi]tulo|chapter|section", text_of(found[0][1])):
        return len({text_of(span) for _, span in found}) == 1
    return all(
        len({value for value, _ in place}) == 1 or len({offset for _, offset in place}) == 1
        for place in zip(*numbers, strict=True)
    )
