"""Measure how PDF readers store the tables of FinanceBench's filings, and how fast, with no model.

python -m venv PEERS && PEERS/bin/pip install -r benchmarks/peers/pdf_requirements.txt
python benchmarks/pdf_tables.py FOLDER --peers PEERS/bin/python --prose OTHER_FOLDER

FOLDER has questions.jsonl, whose evidence gives a file, a page and a text with one cell on each line, and the
PDFs under docs/. Every reader gets the same excerpts: the labelled pages, and each twentieth page.

The labels alone say what is right. A row is a line of words followed by two or more figures. The headers are
the years that end the lines above the first row. A row counts if it has one figure, or a dash, for each year.

A row is `right` if one stored line has its figures in order, with their brackets; its words are on that line
or just before it; and the years stand in order anywhere above it on the page. Plain text can meet that in
full. A table loses the row if it puts a figure under another year. The row is also `in cells` if each figure
has a column of its own, whose header row names its year, and no two of those headers are the same. Plain text
cannot meet that, but it is what keeps the years with a row when a long table is cut into passages.

Speed is in pages for each second of processor time, so more cores do not raise it.
"""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import compress, pairwise, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pypdfium2
from peers.pdf_readers import timed
from processes import measured

from lastro.core import Settings
from lastro.index.chunking.outline import split_places
from lastro.index.readers.pdf.reader import convert

PEERS = ["pypdf", "pdfplumber", "liteparse", "pdf-inspector", "pdf-oxide", "docling-parse", "rapid-table"]
PEER_READERS = Path(__file__).resolve().with_name("peers") / "pdf_readers.py"
SETTINGS = Settings()
SAMPLE_STEP = 20
YEAR = re.compile(r"\b20\d\d\b")
FIGURE = re.compile(r"(\(?)[\s$]*(\d(?:[\d,.]*\d)?)")
ONLY_A_FIGURE = re.compile(r"\(?\d[\d,.]*\)?|-")


class Row(NamedTuple):
    file: str
    page: int
    words: str
    figures: tuple[str, ...]  # empty for a dash
    years: tuple[str, ...]


def labelled_rows(file: str, page: int, text: str) -> Iterator[Row]:
    lines = [line for line in (line.strip("$% \xa0") for line in text.splitlines()) if line]
    years: list[str] = []
    has_begun = False
    for at, line in enumerate(lines):
        cells = list(takewhile(_is_cell, lines[at + 1 :]))
        if len(cells) > 1 and _letters(line):
            has_begun = True
            if len(cells) == len(years) and set(cells) != {"-"}:
                yield Row(file, page, line, tuple("".join(_figures(cell)) for cell in cells), tuple(years))
        elif not has_begun and YEAR.fullmatch(line.split()[-1]):
            years.append(line[-4:])


def outcome(row: Row, page: str) -> str:
    """Whether the row is "in cells" or "in order" in this text of its page, or else what is wrong."""
    lines, found = page.splitlines(), []
    words, figures = _letters(row.words), list(filter(None, row.figures))
    for at, line in enumerate(lines):
        before = "".join([*lines[:at][-2:], re.split(r"\d", line)[0]])
        is_named = words in _letters(line) or _letters(before).endswith(words)
        if not (is_named and _has_run(_figures(line), figures)):
            continue
        headers = _headers(lines[: at + 1], figures)
        named = list(zip(map(YEAR.findall, headers), compress(row.years, row.figures), strict=False))
        if len(set(headers)) == len(figures) and all(years == [year] for years, year in named):
            return "in cells"
        if any(years and year not in years for years, year in named):
            found.append("under another year")
        elif _has_run(YEAR.findall("\n".join(lines[:at])), list(row.years)):
            found.append("in order")
        else:
            found.append("with no header")
    return min(found, default="parted from its figures")


def _headers(lines: list[str], figures: list[str]) -> list[str]:
    """The header over each figure of the last line, if that is a table's row with a cell for each."""
    table = [line.split("|") for line in takewhile(lambda line: line.startswith("|"), reversed(lines))]
    headers: list[str] = []
    for cell, header in zip(table[0], table[-1], strict=False) if table[1:] else ():
        if _figures(cell) and _figures(cell) == figures[len(headers) : len(headers) + 1]:
            headers.append(header.strip())
    return headers if len(headers) == len(figures) else []


def _is_cell(line: str) -> bool:
    return bool(ONLY_A_FIGURE.fullmatch(line)) and not YEAR.fullmatch(line)


def _figures(text: str) -> list[str]:
    return [bracket + digits for bracket, digits in FIGURE.findall(text)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, re.sub(r"</?\w+>|&\w+;", "", text))).casefold()


def _has_run(items: list[str], run: list[str]) -> bool:
    return any(items[at : at + len(run)] == run for at in range(len(items)))


def with_lastro(path: str) -> list[str]:
    text, places = split_places("\n\n".join(convert(Path(path), SETTINGS).blocks))
    with pypdfium2.PdfDocument(path) as document:
        pages = [""] * len(document)
    for start, end in pairwise([*places, len(text)]):
        pages[int(places[start]["page"]) - 1] += text[start:end]
    return pages


def with_pdfium(path: str) -> list[str]:
    with pypdfium2.PdfDocument(path) as document:
        return [page.get_textpage().get_text_range() for page in document]


def write_pages(source: Path | str, places: list[int], target: str) -> str:
    with pypdfium2.PdfDocument(source) as document, pypdfium2.PdfDocument.new() as excerpt:
        excerpt.import_pages(document, places)
        excerpt.save(target)
    return target


def write_prose(path: str) -> str:
    """Copy the pages on which under one character in fifty is a digit, and return the copy's path."""
    texts = enumerate(with_pdfium(path))
    chosen = [at for at, text in texts if 50 * sum(map(str.isdigit, text)) < len(text)]
    return write_pages(path, chosen, f"{path}.prose.pdf") if chosen else ""


def print_cost(name: str, paths: list[str]) -> None:
    """Lastro's processor time as a multiple of that of PDFium's plain text, each the best of three."""
    runs = [(timed(with_lastro, paths)[1], timed(with_pdfium, paths)[1]) for _ in range(3)]
    ours, plain = map(min, zip(*runs, strict=True))
    print(f"{name}: {ours:.2f} s, {ours / plain:.1f} times PDFium's plain text")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", type=Path, help="the Python of the peers' environment")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS, help="the peers to run")
    parser.add_argument("--prose", type=Path, help="a folder of PDFs of prose, to time beside PDFium")
    parser.add_argument("--misses", action="store_true", help="list Lastro's rows that are not in cells")
    options = parser.parse_args()
    questions = map(json.loads, (options.folder / "questions.jsonl").read_text("utf-8").splitlines())
    evidence = [(each["doc"], each["page"], each["text"]) for one in questions for each in one["evidence"]]
    rows = sorted({row for each in evidence for row in labelled_rows(*each)})
    with TemporaryDirectory() as scratch:
        paths, places = [], []
        for name in sorted({name for name, *_ in evidence}):
            source = next((options.folder / "docs").rglob(name))
            sample = range(SAMPLE_STEP, len(pypdfium2.PdfDocument(source)) + 1, SAMPLE_STEP)
            numbers = sorted({*sample, *(page for file, page, _ in evidence if file == name)})
            paths.append(write_pages(source, [number - 1 for number in numbers], str(Path(scratch, name))))
            places += [(name, number) for number in numbers]
        print(f"{len(rows)} rows on {len({row[:2] for row in rows})} pages; {len(places)} pages are read.\n")
        print("| reader | right | in cells | pages a second |\n| --- | --- | --- | --- |")
        for reader in ["Lastro", "PDFium", *(options.only if options.peers else [])]:
            if reader in PEERS:
                command = [str(options.peers.absolute()), str(PEER_READERS), reader]
                files, seconds = json.loads(measured(command, Path(scratch), given=paths).output)
            else:
                files, seconds = timed(with_lastro if reader == "Lastro" else with_pdfium, paths)
            pages = dict(zip(places, (page for file in files for page in file), strict=True))
            outcomes = {row: outcome(row, pages[row.file, row.page]) for row in rows}
            counts = Counter(outcomes.values())
            totals = counts["in cells"] + counts["in order"], counts["in cells"]
            shares = (f"{total} ({total / len(rows):.1%})" for total in totals)
            print(f"| {reader} | {' | '.join(shares)} | {len(places) / seconds:.1f} |", flush=True)
            for row, result in outcomes.items() if options.misses and reader == "Lastro" else ():
                if result != "in cells":
                    print(f"{row.file}, page {row.page}: {row.words!r} is {result}", file=sys.stderr)
        print()
        print_cost("The excerpts", paths)
        print_cost("Their pages of prose", list(filter(None, map(write_prose, paths))))
    for path in sorted(options.prose.rglob("*.pdf")) if options.prose else ():
        print_cost(path.name, [str(path)])


if __name__ == "__main__":
    main()
