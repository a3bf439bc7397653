"""Questions, with what is known to answer them."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...core import InputError
from ...core.text.decoding import decode
from ...core.text.folding import fold, words


@dataclass(frozen=True)
class Label:
    """Where the answer stands: a piece of a document's text, or its page."""

    text: str
    document: str | None = None  # None: in any
    page: int | None = None  # its position in the file, from 1


@dataclass(frozen=True)
class Query:
    """Only its text reaches the graph."""

    id: str
    text: str
    grades: dict[str, int]  # by doc_id; above 0 is relevant
    answers: tuple[str, ...] = ()
    evidence: tuple[Label, ...] = ()

    @property
    def is_answerable(self) -> bool:
        return bool(self.answers) or self.is_located

    @property
    def is_located(self) -> bool:
        """Whether a search for it can be scored."""
        return bool(self.grades or self.evidence)

    @property
    def relevant(self) -> list[str]:
        return [name for name, grade in self.grades.items() if grade > 0]


@dataclass(frozen=True)
class Collection:
    name: str
    split: str | None
    corpus: Path | None  # None: the questions are about the user's own index
    queries: list[Query]


# Read a file of questions or judgements, in any usual encoding.


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None


# Read a BEIR folder: corpus.jsonl or corpus.jsonl.gz, queries.jsonl, and qrels/SPLIT.tsv.


_LAYOUT = "A BEIR folder holds corpus.jsonl or corpus.jsonl.gz, queries.jsonl and qrels/SPLIT.tsv."
_QUERY = '{"_id": "1", "text": "...", "metadata": {"answers": ["..."]}}'
_JUDGEMENT = re.compile(r"([^\t]+)\t([^\t]+)\t *(-?\d{1,9})(?:\.0*)?")


def read_collection(folder: Path, split: str, limit: int | None = None) -> Collection:
    """The queries that `split` judges, in its order, up to `limit`."""
    corpora = (folder / name for name in ("corpus.jsonl", "corpus.jsonl.gz"))
    if (corpus := next((path for path in corpora if path.is_file()), None)) is None:
        raise InputError(f"{folder} has no corpus. {_LAYOUT}")
    splits = {path.stem: path for path in sorted(folder.glob("qrels/*.tsv"))}
    if split not in splits:
        fix = f"Give --split one of: {', '.join(splits)}." if splits else _LAYOUT
        raise InputError(f"{folder} has no split {split!r}. {fix}")

    asked, grades = _queries(folder / "queries.jsonl"), _grades(splits[split])
    if missing := [name for name in grades if name not in asked]:
        raise InputError(f"{splits[split]} judges the query {missing[0]!r}, which queries.jsonl lacks.")
    queries = [replace(asked[name], grades=judged) for name, judged in grades.items()]
    return Collection(folder.resolve().name, split, corpus.resolve(), queries[:limit])


def with_off_topic(collection: Collection, folder: Path) -> Collection:
    """Add another folder's first queries as unanswerable: as many as the collection has."""
    others = list(_queries(folder / "queries.jsonl").values())[: len(collection.queries)]
    if not others:
        raise InputError(f"{folder / 'queries.jsonl'} holds no queries.")
    unanswerable = [Query(f"off-topic:{query.id}", query.text, {}) for query in others]
    return replace(collection, queries=collection.queries + unanswerable)


def _queries(path: Path) -> dict[str, Query]:
    queries = {}
    for number, line in _lines(path):
        try:
            record = json.loads(line)
            name, text = str(record["_id"]), record["text"].strip()
            answers = _answers((record.get("metadata") or {}).get("answers"))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path}, line {number}: write one query a line, as in {_QUERY}.") from None
        if text:
            queries[name] = Query(name, text, {}, answers)
    return queries


def _answers(given: object) -> tuple[str, ...]:
    answers = [answer for answer in (given if isinstance(given, list) else [given]) if answer is not None]
    if any(isinstance(answer, list | dict) for answer in answers):
        raise TypeError
    return tuple(filter(None, (str(answer).strip() for answer in answers)))


def _grades(path: Path) -> dict[str, dict[str, int]]:
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for number, line in _lines(path):
        if row := _JUDGEMENT.fullmatch(line):
            grades[row[1].strip()][row[2].strip()] = int(row[3])
        elif number > 1 or line[-1].isdigit():  # the first may be a header
            raise InputError(
                f"{path}, line {number}: write a query id, a document id and a whole number, between tabs."
            )
    if not grades:
        raise InputError(f"{path} holds no judgements.")
    return grades


def _lines(path: Path) -> list[tuple[int, str]]:
    if not path.is_file():
        raise InputError(f"There is no {path}. {_LAYOUT}")
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


# Read a CSV of questions and what answers them, as people and spreadsheets save one.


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
