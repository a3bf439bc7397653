"""Read a CSV of questions and what answers them, as people and spreadsheets save one."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ...core import InputError
from ...core.text import fold, words
from .collection import Collection, Label, Query
from .files import read_text

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

_DELIMITERS = ",;\t|"
_HEADINGS = {
    "question": "question questions query pergunta perguntas questao consulta",
    "document": "document documents doc file path source documento documentos arquivo caminho fonte",
    "answer": "answer answers resposta respostas gabarito",
    "evidence": "evidence excerpt quote evidencia evidencias trecho trechos citacao",
    "page": "page pages pagina paginas",
}
_FILLERS = {"id", "expected", "gold", "esperada", "esperado", "correta"}  # doc_id, "resposta esperada"
_PAGE = re.compile(
    r"(?:p[a-z]*\.? ?)?0*([1-9]\d{0,5})(?:[.,]0{1,2})?"
)  # 12, "pág. 12", or a spreadsheet's 12.0


def read_questions(path: Path, limit: int | None = None) -> Collection:
    """Questions about the user's own index. Each one's id is the line where it first stands."""
    text = re.sub(r" +$", "", read_text(path), flags=re.MULTILINE)  # csv refuses spaces after a quote
    delimiter, header_line, header = _find_header(text, path)
    columns = _columns(header)
    lines: dict[str, int] = {}
    documents, answers, evidence = defaultdict(list), defaultdict(list), defaultdict(list)
    for line, cells in _rows(text, delimiter, path, strict=True):
        if line <= header_line or not words(" ".join(cells)) or cells == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line} has more cells than the header. Quote any text with {delimiter!r}."
            )
        row = {name: cells[place] for name, place in columns.items() if place < len(cells)}
        if not (question := row.get("question")):
            raise InputError(f"{path}, line {line} has no question. Repeat the question on each of its rows.")
        lines.setdefault(question, line)
        documents[question] += filter(None, [row.get("document")])
        answers[question] += filter(None, [row.get("answer")])
        evidence[question] += filter(None, [_label(row, f"{path}, line {line}")])
    if not lines:
        raise InputError(f"{path} has no questions under its header.")
    queries = [
        Query(
            str(line),
            question,
            dict.fromkeys(documents[question], 1),
            tuple(dict.fromkeys(answers[question])),
            tuple(dict.fromkeys(evidence[question])),
        )
        for question, line in lines.items()
    ]
    return Collection(path.name, None, None, queries[:limit])


def _label(row: dict[str, str], place: str) -> Label | None:
    text, document, page = row.get("evidence", ""), row.get("document") or None, row.get("page", "")
    if not words(text):  # a dash, where there is none
        text = ""
    if not words(page):
        return Label(text, document) if text else None
    if not (number := _PAGE.fullmatch(fold(page))):
        raise InputError(
            f"{place}: {page!r} is not a page. Write its position in the file, from 1, one to a row."
        )
    if not document:
        raise InputError(f"{place} has a page but no document. Name the document on the same row.")
    return Label(text, document, int(number[1]))


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The first row that names the columns settles the delimiter too. What is above it is a title."""
    headers = [
        (delimiter, line, cells)
        for delimiter in _DELIMITERS
        for line, cells in _rows(text[:20_000], delimiter, path, strict=False)
        if "question" in (columns := _columns(cells)) and len(columns) > 1
    ]
    if not headers:
        raise InputError(
            f"{path} has no header. Name its columns question, document, evidence and answer, "
            "or pergunta, documento, trecho and resposta. The question and one more are enough."
        )
    delimiter, line, cells = min(headers, key=lambda header: header[1])
    if twice := [name for name in _HEADINGS if list(map(_column_of, cells)).count(name) > 1]:
        raise InputError(
            f"{path}, line {line} has two {twice[0]} columns. Keep one, and repeat rows instead."
        )
    return delimiter, line, cells


def _columns(cells: list[str]) -> dict[str, int]:
    return {name: place for place, cell in enumerate(cells) if (name := _column_of(cell))}


def _column_of(heading: str) -> str | None:
    said = words(heading)
    bare = " ".join(word for word in said if word not in _FILLERS)
    name = next((name for name, known in _HEADINGS.items() if bare in known.split()), None)
    return None if "id" in said and name != "document" else name  # question_id holds no question


def _rows(text: str, delimiter: str, path: Path, *, strict: bool) -> Iterator[Row]:
    """With `strict`, a stray quote is refused: it would swallow the rows that follow it."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, [" ".join(cell.split()) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: {error}. Put quotes around the whole cell, and double those inside it."
        ) from None
