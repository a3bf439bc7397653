"""Read a CSV of question, document and answer, as people and spreadsheets save one."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ...core import InputError
from ...core.text import words
from .collection import Collection, Query
from .files import read_text

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

_DELIMITERS = ",;\t|"
_HEADINGS = {
    "question": "question questions query pergunta perguntas questao consulta",
    "document": "document documents doc file path source documento documentos arquivo caminho fonte",
    "answer": "answer answers resposta respostas gabarito",
}
_FILLERS = {"id", "expected", "gold", "esperada", "esperado", "correta"}  # doc_id, "resposta esperada"


def read_questions(path: Path, limit: int | None = None) -> Collection:
    """Questions about the user's own index. Each one's id is the line where it first stands."""
    text = re.sub(r" +$", "", read_text(path), flags=re.MULTILINE)  # csv refuses spaces after a quote
    delimiter, header_line, header = _find_header(text, path)
    columns = _columns(header)
    lines: dict[str, int] = {}
    documents, answers = defaultdict(list), defaultdict(list)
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
    if not lines:
        raise InputError(f"{path} has no questions under its header.")
    queries = [
        Query(
            str(line),
            question,
            dict.fromkeys(documents[question], 1),
            tuple(dict.fromkeys(answers[question])),
        )
        for question, line in lines.items()
    ]
    return Collection(path.name, None, None, queries[:limit])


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
            f"{path} has no header. Name its columns question, document and answer, "
            "or pergunta, documento and resposta. One of the last two may be left out."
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
