"""Take the running headers, footers, watermarks, and page and line numbers out of a PDF's pages."""

import re
from collections import Counter, defaultdict
from itertools import groupby, pairwise

from ....core.language.phrases import Phrases
from ..common.deadline import advancing
from ..common.markdown import PAGE_NUMBER, without_page_numbers
from .layout import Page, has_stop
from .words import Row, Word, middle, rows_of, size_of, spans_of, text_of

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
    pages = [page._replace(words=_without_line_numbers(page.words)) for page in advancing(pages)]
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
    # A sideways line is a watermark too, if it is on most pages.
    counts = Counter(text for page in pages for text in {block.text for block in page.turned if block.text})
    for block in (block for page in pages for block in page.turned):
        if block.is_stamp or counts[block.text] >= max(2, len(pages) / 2):
            running.setdefault(block.text, block.page)
    return [
        page._replace(
            words=[word for word in page.words if id(word) not in dropped],
            turned=[block for block in page.turned if block.text not in running],
        )
        for page in advancing(pages)
    ], running


def _without_line_numbers(words: list[Word]) -> list[Word]:
    """The words, less a column of numbers in the left or the right margin that counts the lines."""
    for outwards in (lambda word: -word.left, lambda word: word.right):
        if not (numbers := [word for word in words if word.text.isdecimal() and len(word.text) < 6]):
            break
        for outermost in sorted(numbers, key=outwards)[-2:]:  # One of them may be the page's number.
            column = [word for word in numbers if word.left < outermost.right and outermost.left < word.right]
            if not (column := _counting(sorted(column, key=middle))):
                continue
            taken, inner = set(column), min(map(outwards, column)) - outermost.size / 2
            rest = [word for word in words if not word.text.isdecimal() or word not in taken]
            beside = [w for w in rest if w.bottom > column[0].top - w.size / 2 and w.top < column[-1].bottom]
            # A table's column of numbers has a header just above it.
            above = [w for w in rest if 0 < column[0].top - w.top < 2.2 * w.size]
            is_outside = all(outwards(word) < inner for word in beside + above)
            if beside and is_outside and _counts_lines(column, rows_of(beside)):
                words = rest
                break
    return words


def _counting(column: list[Word]) -> list[Word]:
    """The longest run of at least three numbers that count in ones, fives or tens."""
    steps = groupby(pairwise(column), key=lambda pair: int(pair[1].text) - int(pair[0].text))
    pairs = max((list(run) for step, run in steps if step in (1, 5, 10)), key=len, default=[])
    return [pairs[0][0], *(number for _, number in pairs)] if len(pairs) > 1 else []


def _counts_lines(column: list[Word], rows: list[Row]) -> bool:
    """Whether numbers count lines, rather than the items of a list or the rows of a table.

    Sentences then run on past the numbers, or, on a court's numbered paper, some stand beside nothing.
    """
    # Numbers that count lines in fives stand about five lines apart. Quantities stand on every line.
    if (
        int(column[-1].text) - int(column[0].text) > 3 * len(rows)
        and int(column[1].text) - int(column[0].text) > 1
    ):
        return False
    lines = {
        at for at, row in enumerate(rows) for n in column if abs(middle(n) - middle(row[0])) < n.size / 2
    }
    if column[0].text == "1" and len(column) >= 20 and len(lines) < 0.7 * len(column):
        steps = [other.top - one.top for one, other in pairwise(column)]
        return max(steps) - min(steps) < 2 and not any(row[0].cells for row in rows)
    widest = max(row[-1].right - row[0].left for row in rows)
    run_on = sum(
        rows[at][0].text[:1].islower()
        and not has_stop(above[-1].text)
        and above[-1].right - above[0].left > 0.8 * widest
        and all(len(span) > 4 for span in spans_of(above))
        for at, above in enumerate(rows[:-1], 1)
        if at in lines
    )
    return run_on >= max(1, len(lines) / 5)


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
