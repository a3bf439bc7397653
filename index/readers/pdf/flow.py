"""Join what columns and pages broke apart, find the headings, and write the blocks out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ....core.text.folding import words as folded_words
from ....core.text.sentences import sentence_spans
from ...chunking.outline import is_plain_heading, opens_clause, place_mark
from ..common.deadline import advancing
from ..common.markdown import PAGE_NUMBER, bold_headings, heading, one_line, paragraph, without_page_numbers
from ..common.tables import header_index, is_figure, table, tidy
from .layout import ITEM, STOP, Block
from .pages import Page
from .words import Row, rows_of, size_of, spans_of, text_of

Bookmarks = dict[tuple[int, str], int]  # each one's level, by its page and its `bookmark_key`

_BROKEN_WORD = re.compile(r"(\w+)-\n(\w+)")
_KEEPS_HYPHEN = re.compile(r"\w+[áéêô]-l[oa]s?|\w+-(?:lhes?|feiras?)|\w+(?:[rmá]|ou)-se")


def bookmark_key(title: str) -> str:
    """A bookmark often leaves out its heading's number."""
    return " ".join(folded_words(title)).lstrip("0123456789 ")


def written(blocks: list[Block], bookmarks: Bookmarks) -> Iterator[str]:
    sizes = Counter[float]()
    for block in blocks:
        sizes[block.size] += len(block.text) if block.size else 0
    body = max(sizes, key=lambda size: sizes[size], default=0)
    for block in blocks:
        block.size = block.size or body
    known = set(re.findall(r"\w+(?:-\w+)*", _BROKEN_WORD.sub(" ", " ".join(b.text for b in blocks)).lower()))
    _join(blocks, body)
    blocks = [block for block in blocks if block.text or block.cells]
    for block in advancing(blocks):
        mended = _BROKEN_WORD.sub(lambda word: _mended(word[1], word[2], known), block.text)
        block.text = one_line(re.sub(r"(?<=\S[-–/@])\n", "", mended))

    levels = _levels(blocks, body, bookmarks)
    page = 0
    for block, level, following in zip(advancing(blocks), levels, [*blocks[1:], None], strict=False):
        if following and (level or is_plain_heading(block.text)) and block.size <= body * 1.5:
            block.page = min(following.page, block.page + 1)  # It goes with the text that it names.
        if block.page > page:
            yield place_mark(page=(page := block.page))
        if block.cells:
            yield from table([[_unbroken(cell, known) for cell in row] for row in block.cells])
        else:
            yield heading(block.text, level) if level else paragraph(block.text)


def _join(blocks: list[Block], body: float) -> None:
    latest: dict[bool, Block] = {}  # Footnotes, in smaller type, may stand between the two halves.
    for block in advancing(blocks):
        is_small = block.size < body * 0.93
        last = latest.get(is_small)
        if block.cells:
            if last and last.cells and last.page < block.page:
                _carry_header(last, block)
        elif last and _is_cut(last, block):
            ends = [end for _, end in sentence_spans(block.text.replace("\n", " "))]
            end = ends[0] if last.page < block.page else len(block.text)
            last.text, block.text = f"{last.text}\n{block.text[:end]}", block.text[end:].strip()
            if not block.text:
                last.is_full = block.is_full
                continue
        latest = (latest if is_small else {}) | {is_small: block}


def _is_cut(last: Block, block: Block) -> bool:
    if not last.text or STOP.search(last.text) or not (block.opens_region or last.page < block.page):
        return False
    if abs(last.size - block.size) > last.size / 8 or last.is_bold != block.is_bold or ITEM.match(block.text):
        return False
    if opens_clause(block.text) or is_plain_heading(block.text) or is_plain_heading(last.text):
        return False
    is_open = last.is_full and last.text.split()[-1].rstrip(",").islower()
    return block.text[0].islower() or is_open or (last.is_full and "\n" in last.text)


def _carry_header(last: Block, block: Block) -> None:
    """Give a table that goes on from the page before that one's header, unless it has its own."""
    above, first = last.cells, block.cells[0]
    if len(first) != len(above[0]) or not tidy(above):
        return
    header = above[header_index(above)]
    figures = [cell for cell, over in zip(first, above[-1], strict=True) if cell and is_figure(over)]
    if header not in block.cells[:3] and (not figures or any(map(is_figure, figures))):
        block.cells.insert(0, header)


def _unbroken(cell: str, known: set[str]) -> str:
    return re.sub(r"(\w+)- ([a-zà-ÿ]{2,})", lambda word: _mended(word[1], word[2], known), cell)


def _mended(start: str, end: str, known: set[str]) -> str:
    """A word broken at a line's end. The rest of the document tells whether its hyphen is its own."""
    joined, hyphenated = start + end, f"{start}-{end}"
    if joined.lower() in known and joined.isalpha():
        return joined
    are_words = all(len(half) > 3 and half.lower() in known for half in (start, end))
    is_own = hyphenated.lower() in known or are_words or _KEEPS_HYPHEN.fullmatch(hyphenated)
    return hyphenated if is_own or not (start.isalpha() and end.islower()) else joined


def _levels(blocks: list[Block], body: float, bookmarks: Bookmarks) -> list[int]:
    """Each block's level as a heading, or 0."""

    def is_large(block: Block) -> bool:
        is_worded = sum(map(str.isalpha, block.text)) > 2 and block.text[-1] not in ".,;"
        is_worded = is_worded and not block.text.startswith("•")
        return block.size > body * 1.15 and len(block.text) <= 150 and is_worded

    sizes = sorted({round(block.size) for block in blocks if is_large(block)}, reverse=True)
    marked = [
        bookmarks.get((block.page, bookmark_key(block.text)), 0) if block.text else 0
        for block in advancing(blocks)
    ]
    if sum(map(bool, marked)) > max(1, len(bookmarks) / 2):
        return marked
    bold = bold_headings(
        block.text for block in blocks if block.is_bold and body * 0.95 < block.size <= body * 1.15
    )
    return [
        min(5, sizes.index(round(block.size)) + 1)
        if is_large(block)
        else min(6, len(sizes) + bold.get(block.text, 0)) * (block.is_bold and block.text in bold)
        for block in advancing(blocks)
    ]


# Take running headers, footers, watermarks and page numbers out of the pages.


_MARGIN = 0.12  # of the page's height
_PAGE_NUMBER = re.compile(
    r"[-–— ]*(?:(?:p[áa]g(?:e|ina|\.)?|fls?\.) ?)?\d{1,4}(?: ?(?:/|of|de) ?\d+)?[-–— ]*", re.I
)
_NUMBER = re.compile(r"\d{1,9}")


def without_margins(pages: list[Page]) -> tuple[list[Page], dict[str, int]]:
    """The pages without them, and what they say besides the page's number, with the first page to say it."""
    running: dict[str, int] = {}
    dropped: set[int] = set()
    alike: dict[tuple[str, bool], list[tuple[Page, Row]]] = defaultdict(list)
    for page in advancing(pages):
        rows = rows_of(page.words)
        for row, inner in ((rows[0], rows[1]), (rows[-1], rows[-2])) if len(rows) > 1 else ():
            is_apart = abs(row[0].top - inner[0].top) > 2 * row[0].size
            text = text_of(row)
            is_low = all(int(number) <= len(pages) + 99 for number in _NUMBER.findall(text))  # unlike 12/2031
            if is_apart and is_low and _PAGE_NUMBER.fullmatch(text):
                dropped.update(map(id, row))
        for row in _in_margins(rows, page.height):
            for span in spans_of(row):
                alike[_NUMBER.sub("0", text_of(span)), row[0].top < page.height / 2].append((page, span))
    for found in advancing(alike.values()):
        is_repeated = len({page.number for page, _ in found}) >= max(2, 0.4 * len(pages))
        if is_repeated and (text := _shared_text(found, len(pages))) is not None:
            # The first page's stays if it is a title.
            first, line = found[0]
            is_title = first.number == 1 and size_of(line) > 1.15 * size_of(first.words)
            dropped.update(id(word) for _, span in found[is_title:] for word in span)
            if len(text) > 1 and not is_title:  # One letter is the rest of a number such as A-1.
                running.setdefault(text, first.number)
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


def _shared_text(found: list[tuple[Page, Row]], page_count: int) -> str | None:
    """What lines say that differ only by a page number, unlike `Total: 10` and `Total: 25`."""
    text = text_of(found[0][1])
    if len({text_of(span) for _, span in found}) == 1:
        return text
    if re.match(r"(?i)cl[áa]usula|art|anexo|cap[íi]tulo|chapter|section", text):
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
    return None if shared and is_serial else shared  # `Invoice 5001` and `Invoice 5002` count no pages.
