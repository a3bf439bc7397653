"""Read a PDF: its text layer in reading order, and its scanned pages by OCR."""

from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

import pypdfium2
from pypdfium2.raw import FORMTYPE_XFA_FULL, FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_GetMetaText

from ....core import InputError, Settings
from ....core.trace import warn
from ...chunking.outline import place_mark
from ..common.deadline import advancing
from ..common.limits import check_pdf
from ..common.markdown import Converted, aside, opening_title, paragraph, titled
from .flow import Bookmarks, bookmark_key, without_margins, written
from .layout import Block, blocks_of
from .marks import open_forms, text_from
from .ocr import recognised_words, usable_languages
from .pages import Page, read_page


def convert(path: Path, settings: Settings) -> Converted:
    check_pdf(path.read_bytes(), settings)
    with _opened(path) as document:
        if document.get_formtype() == FORMTYPE_XFA_FULL:
            warn("It is an XFA form, whose fields only Adobe's programs show. Print it to a new PDF there.")
        open_forms(document)
        pages = _pages(document, settings)
        bookmarks, title = _bookmarks(document), text_from(FPDF_GetMetaText, document, b"Title")
    pages, running = without_margins(pages)
    blocks: list[Block] = []
    for page in advancing(pages):
        blocks += blocks_of(page.words, page.rules, page.number)
        if page.turned:
            blocks.append(Block(page.number, "\n".join(page.turned)))
    text = list(written(blocks, bookmarks))
    largest = (block[2:].replace("\\", "") for block in text[:4] if block.startswith("# "))
    is_alone = sum(block.startswith("# ") for block in text) == 1
    opening = (opening_title(block.text) for block in blocks[:1] if block.is_bold)
    return Converted(
        [*_margin_blocks(running, text), *text], titled(title, *(largest if is_alone else ()), *opening)
    )


def _margin_blocks(running: dict[str, int], text: list[str]) -> Iterator[str]:
    said = {block.lstrip("# ") for block in text}
    for page in sorted(set(running.values())):
        if lines := [line for line, first in running.items() if first == page and line not in said]:
            yield place_mark(page=page)
            yield from (aside(paragraph(line)) for line in lines)


def _opened(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted with a password. Save a copy without it.") from None
        raise


def _pages(document: Any, settings: Settings) -> list[Page]:
    pages: list[Page] = []
    unread: dict[str, list[int]] = {}  # page numbers, by cause
    languages = cache(lambda: usable_languages(settings))
    for number in advancing(range(1, len(document) + 1)):
        try:
            with closing(document[number - 1]) as source:
                page = read_page(source, number, lambda scan: recognised_words(scan, languages(), settings))
        except (MemoryError, TimeoutExpired):
            raise
        except Exception as error:  # One damaged page must not cost the others.
            page = Page(number, 1, [], [], [], f"It is damaged ({type(error).__name__}). Save a new copy.")
        pages.append(page)
        if page.fault:
            unread.setdefault(page.fault, []).append(number)
    if unread and not any(page.words or page.turned for page in pages):
        raise InputError(f"No page of the PDF could be read. {' '.join(unread)}")
    for cause, numbers in unread.items():
        listed = ", ".join(map(str, numbers[:10])) + (
            f" and {len(numbers) - 10} more" if numbers[10:] else ""
        )
        warn(f"Page {listed} could not be read. {cause}")
    return pages


def _bookmarks(document: Any) -> Bookmarks:
    bookmarks = {}
    for bookmark in advancing(document.get_toc()):
        target = bookmark.get_dest()
        if (
            target
            and (index := target.get_index()) is not None
            and (key := bookmark_key(bookmark.get_title()))
        ):
            bookmarks[index + 1, key] = bookmark.level + 1
    return bookmarks
