"""Take the running headers, footers, watermarks and page numbers out of a PDF's pages."""

import re
from collections import Counter, defaultdict

from ....core.language.phrases import Phrases
from ..common.deadline import advancing
from ..common.markdown import PAGE_NUMBER, without_page_numbers
from .layout import Page
from .words import Row, rows_of, size_of, spans_of, text_of

_MARGIN = 0.12  # of the page's height
_NUMBER = re.compile(r"\d{1,9}")
_ONLY_A_PAGE_NUMBER = re.compile(
    rf"[-–— ]*(?:{Phrases('reading.pages.alone').unbounded} ?)?\d{{1,4}}"
    rf"(?: ?(?:/|{Phrases('words.of').unbounded}) ?\d+)?[-–— ]*",
    re.IGNORECASE,
)
_COUNTS_SOMETHING_ELSE = re.compile(Phrases("reading.pages.other_counters").unbounded, re.IGNORECASE)


def without_margins(pages: list[Page]) -> tuple[list[Page], dict[str, int]]:
    """The pages without those, and the text of each, less page numbers, with the first page that has it."""
    running: dict[str, int] = {}
    dropped: set[int] = set()
    alike: dict[tuple[str, bool], list[tuple[Page, Row]]] = defaultdict(list)
    for page in advancing(pages):
        rows = rows_of(page.words)
        for row, inner in ((rows[0], rows[1]), (rows[-1], rows[-2])) if len(rows) > 1 else ():
            is_apart = abs(row[0].top - inner[0].top) > 2 * row[0].size
            text = text_of(row)
            is_low = all(int(number) <= len(pages) + 99 for number in _NUMBER.findall(text))  # unlike 12/2031
            if is_apart and is_low and _ONLY_A_PAGE_NUMBER.fullmatch(text):
                dropped.update(map(id, row))
        for row in _in_margins(rows, page.height):
            for span in spans_of(row):
                alike[_NUMBER.sub("0", text_of(span)), row[0].top < page.height / 2].append((page, span))
    for found in advancing(alike.values()):
        is_repeated = len({page.number for page, _ in found}) >= max(2, 0.4 * len(pages))
        if is_repeated and (text := _shared_text(found, len(pages))) is not None:
            # On the first page, the same words in larger type are the title, and stay.
            first, line = found[0]
            is_title = first.number == 1 and size_of(line) > 1.15 * size_of(first.words)
            dropped.update(id(word) for _, span in found[is_title:] for word in span)
            if len(text) > 1 and not is_title:  # A single letter is what is left of a number like A-1.
                running.setdefault(text, first.number)
    # A watermark is a slanted or sideways line that is on most pages.
    counts = Counter(line for page in pages for line in set(page.turned))
    stamps = {line for line, count in counts.items() if count >= max(2, len(pages) / 2)}
    for page in pages:
        running |= {line: page.number for line in page.turned if line in stamps and line not in running}
    return [
        page._replace(
            words=[word for word in page.words if id(word) not in dropped],
            turned=[line for line in page.turned if line not in stamps],
        )
        for page in advancing(pages)
    ], running


def _in_margins(rows: list[Row], height: float) -> list[Row]:
    """The rows in the top and bottom margins that a gap parts from the text. A table's header has none."""
    found = []
    for ordered in (rows, rows[::-1]):
        for count, row in enumerate(ordered[:5], 1):
            if row[0].cells or _MARGIN < row[0].top / height < 1 - _MARGIN:
                break
            inner = ordered[count][0] if count < len(ordered) else None
            if inner and max(inner.top - row[0].bottom, row[0].top - inner.bottom) > 0.9 * row[0].size:
                found += ordered[:count]
    return list({id(row): row for row in found}.values())


def _shared_text(found: list[tuple[Page, Row]], page_count: int) -> str | None:
    """The text of lines that differ only in the page's number. None for "Total: 10" and "Total: 25"."""
    text = text_of(found[0][1])
    if len({text_of(span) for _, span in found}) == 1:
        return text
    if _COUNTS_SOMETHING_ELSE.match(text):
        return None
    numbers = [[(int(n), page.number) for n in _NUMBER.findall(text_of(span))] for page, span in found]
    marks, is_serial = [], False
    for written, place in zip(_NUMBER.findall(text), zip(*numbers, strict=True), strict=True):
        offsets = {value - number for value, number in place}
        if len({value for value, _ in place}) == 1:
            marks.append(written)
        elif len(offsets) > 1:
            return None
        else:
            marks.append(PAGE_NUMBER)
            is_serial |= offsets.pop() > page_count + 99
    shared = without_page_numbers(_NUMBER.sub(lambda _: marks.pop(0), text))
    return None if shared and is_serial else shared  # "Invoice 5001" and "Invoice 5002" are no page numbers.
