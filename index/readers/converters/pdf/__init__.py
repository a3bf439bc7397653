"""Read a PDF: its text layer in reading order, and its scanned pages by OCR."""

from collections import Counter
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

import pdfplumber
import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from .....core import InputError, Settings
from .....core.trace import warn
from ...deadline import advancing
from ..limits import check_pdf
from ..markdown import Converted, opening_title, titled
from .flow import Bookmarks, bookmark_key, written
from .margins import Page, without_margins
from .ocr import recognised_words, usable_languages
from .page_tables import with_ruled_tables
from .paragraphs import Block, blocks_of
from .words import rules_of, turned_lines, words_of

_FEW_WORDS = 60  # A scan may carry this much real text, as a stamp or a signature line.


def convert(path: Path, settings: Settings) -> Converted:
    check_pdf(path.read_bytes(), settings)
    with _opened(path) as document, pdfplumber.open(path) as source:
        pages = _pages(source, document, settings)
        bookmarks, title = _bookmarks(document), source.metadata.get("Title")
    stamps = Counter(line for page in pages for line in set(page.turned))
    blocks: list[Block] = []
    for page in advancing(without_margins(pages)):
        blocks += blocks_of(page.words, page.rules, page.number)
        if turned := [line for line in page.turned if stamps[line] < max(2, len(pages) / 2)]:
            blocks.append(Block(page.number, "\n".join(turned)))
    text = list(written(blocks, bookmarks))
    largest = (block[2:].replace("\\", "") for block in text[:4] if block.startswith("# "))
    is_alone = sum(block.startswith("# ") for block in text) == 1
    opening = (opening_title(block.text) for block in blocks[:1] if block.is_bold)
    return Converted(text, titled(title, *(largest if is_alone else ()), *opening))


def _opened(path: Path) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise InputError("The PDF is encrypted with a password. Save a copy without it.") from None
        raise


def _pages(source: Any, document: Any, settings: Settings) -> list[Page]:
    pages: list[Page] = []
    unread: dict[str, list[int]] = {}  # page numbers, by cause
    languages = ""
    for number, page in enumerate(advancing(source.pages), 1):
        words, rules, turned = [], [], []
        try:
            words, rules, turned = words_of(page), rules_of(page), turned_lines(page)
            count = len(words) + len(" ".join(turned).split())
            if _needs_ocr(page, count):
                languages = languages or usable_languages(settings)
                recognised = recognised_words(document[number - 1], languages, settings)
                if len(recognised) > 1.5 * count:
                    words, turned = recognised, []
                elif not count:
                    unread.setdefault("OCR found no text there. Scan it again, more clearly.", []).append(
                        number
                    )
            else:
                words = with_ruled_tables(page, words)
        except InputError as error:
            unread.setdefault(f"It is a scan or a picture, with no text layer. {error}", []).append(number)
        except Exception as error:  # One damaged page must not cost the others.
            if isinstance(error, MemoryError | TimeoutExpired) or isinstance(error.__context__, MemoryError):
                raise
            unread.setdefault(f"It is damaged ({type(error).__name__}). Save a new copy.", []).append(number)
        pages.append(Page(number, float(page.height), words, rules, turned))
        page.close()
    if len(pages) < len(document):
        warn(
            f"Only {len(pages)} of its {len(document)} pages were found: the PDF is damaged. Save a new copy."
        )
    if unread and not any(page.words or page.turned for page in pages):
        raise InputError(f"No page of the PDF could be read. {' '.join(unread)}")
    for cause, numbers in unread.items():
        listed = ", ".join(map(str, numbers[:10])) + (
            f" and {len(numbers) - 10} more" if numbers[10:] else ""
        )
        warn(f"Page {listed} could not be read. {cause}")
    return pages


def _needs_ocr(page: Any, word_count: int) -> bool:
    if sum(letter["text"].startswith("(cid:") for letter in page.chars) > len(page.chars) / 3:
        return True  # Its fonts do not say which letters they draw.
    if not word_count:
        return bool(page.images) or len(page.curves) > 20
    pictured = sum(image["width"] * image["height"] for image in page.images)
    return word_count < _FEW_WORDS and pictured > page.width * page.height / 2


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
