"""Read PDFs with one library, for pdf_tables.py: the text of each page, with its tables in Markdown.

The library's name is the argument, and the paths come as JSON on standard input.
"""

import io
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any


def with_pypdf(path: str) -> list[str]:
    import pypdf

    return [page.extract_text() for page in pypdf.PdfReader(path).pages]


def with_pdfplumber(path: str) -> Iterator[str]:
    import pdfplumber

    with pdfplumber.open(path) as document:
        for page in document.pages:
            tables, rest = page.find_tables(), page
            for table in tables:
                rest = rest.outside_bbox(table.bbox, strict=False)
            parts = [(line["top"], line["text"]) for line in rest.extract_text_lines()]
            parts += [(table.bbox[1], _markdown(table.extract())) for table in tables]
            yield "\n".join(text for _, text in sorted(parts))


def with_liteparse(path: str) -> list[str]:
    from liteparse import LiteParse

    parser = LiteParse(output_format="markdown", ocr_enabled=False, quiet=True)
    return [page.markdown for page in parser.parse(path).pages]


def with_pdf_inspector(path: str) -> list[str]:
    import pdf_inspector

    return [page.markdown for page in pdf_inspector.extract_pages_markdown(path).pages]


def with_pdf_oxide(path: str) -> list[str]:
    from pdf_oxide import PdfDocument

    document = PdfDocument(path)
    return [document.to_markdown(page) for page in range(document.page_count())]


def with_docling_parse(path: str) -> Iterator[str]:
    """Docling's parser without its models. It gives pieces of lines, which are put in rows here."""
    from docling_core.types.doc.page import TextCellUnit
    from docling_parse.pdf_parser import DoclingPdfParser

    for _, page in DoclingPdfParser(loglevel="fatal").load(path).iterate_pages():
        rows: list[list[tuple[float, float, str]]] = []
        for cell in sorted(page.iterate_cells(TextCellUnit.LINE), key=lambda cell: -cell.rect.r_y0):
            if not rows or rows[-1][0][1] - cell.rect.r_y0 > 4:
                rows.append([])
            rows[-1].append((cell.rect.r_x0, cell.rect.r_y0, cell.text))
        yield "\n".join(" ".join(text for *_, text in sorted(row)) for row in rows)


def with_rapid_table(path: str) -> Iterator[str]:
    """Two small ONNX models: one finds the tables in a picture of the page, and one their cells."""
    import numpy as np
    import pdfplumber

    find_tables, find_cells = _rapid_models()
    with pdfplumber.open(path) as document:
        for page in document.pages:
            picture, rest, parts = page.to_image(resolution=144).original, page, []
            found = find_tables(np.array(picture))
            for (left, top, right, bottom), kind in zip(found.boxes, found.class_names, strict=True):
                area = left / 2, top / 2, right / 2, bottom / 2  # Two dots of the picture make a point.
                words = page.crop(area, strict=False).extract_words(keep_blank_chars=True)
                if kind == "table" and (words := [word for word in words if word["text"].strip()]):
                    texts = [(_corners(word) - np.array([left, top]), word["text"], 1) for word in words]
                    html = find_cells(np.array(picture.crop((left, top, right, bottom))), texts)[0]
                    parts.append((area[1], _markdown(_cells(html))))
                    rest = rest.outside_bbox(area, strict=False)
            parts += [(line["top"], line["text"]) for line in rest.extract_text_lines()]
            yield "\n".join(text for _, text in sorted(parts))


@cache
def _rapid_models() -> tuple[Any, Any]:
    from rapid_layout import RapidLayout
    from rapid_table import RapidTable

    return RapidLayout(), RapidTable()


def _corners(word: dict[str, Any]) -> list[tuple[float, float]]:
    return [(2 * word[x], 2 * word[y]) for x in ("x0", "x1") for y in ("top", "bottom")]


def _cells(html: str) -> list[list[Any]]:
    """A table's rows. The model marks no header, so the rows down to the first with a year are made one."""
    import pandas

    # The letter keeps pandas from turning the cells into numbers.
    [table] = pandas.read_html(io.StringIO(html.replace("</td>", "x</td>")), thousands=None)
    rows = [[cell[:-1] for cell in row] for row in table.fillna("").to_numpy().tolist()]
    end = next((at + 1 for at, row in enumerate(rows[:5]) if re.search(r"20\d\d", "".join(row[1:]))), 1)
    return [list(map(" ".join, zip(*rows[:end], strict=True))), *rows[end:]]


def _markdown(rows: list[list[str | None]]) -> str:
    lines = ("|".join(["", *(" ".join((cell or "").split()) for cell in row), ""]) for row in rows)
    return "\n".join(["", *lines, ""])


def timed(read: Callable[[str], Any], paths: list[str]) -> tuple[list[list[str]], float]:
    """The pages of each file, and the processor's seconds. A first reading loads the library, untimed."""
    list(read(paths[0]))
    started = time.process_time()
    return [list(read(path)) for path in paths], time.process_time() - started


if __name__ == "__main__":
    print(json.dumps(timed(globals()[f"with_{sys.argv[1].replace('-', '_')}"], json.load(sys.stdin))))
