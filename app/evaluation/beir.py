"""Read a BEIR folder: corpus.jsonl or corpus.jsonl.gz, queries.jsonl, and qrels/SPLIT.tsv."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...core import InputError
from ...core.decoding import decode

_LAYOUT = "A BEIR folder holds corpus.jsonl or corpus.jsonl.gz, queries.jsonl and qrels/SPLIT.tsv."
_JUDGEMENT = re.compile(r"([^\t]+)\t([^\t]+)\t *(-?\d{1,9})(?:\.0*)?")


@dataclass(frozen=True)
class Query:
    """It leaves out the query's metadata, which may hold the answer."""

    id: str
    text: str
    grades: dict[str, int]  # by doc_id; above 0 is relevant


@dataclass(frozen=True)
class Collection:
    name: str
    split: str
    corpus: Path
    queries: list[Query]


def read_collection(folder: Path, split: str, limit: int | None = None) -> Collection:
    """The queries that `split` judges, in its order, up to `limit`."""
    corpora = (folder / name for name in ("corpus.jsonl", "corpus.jsonl.gz"))
    if (corpus := next((path for path in corpora if path.is_file()), None)) is None:
        raise InputError(f"{folder} has no corpus. {_LAYOUT}")
    splits = {path.stem: path for path in sorted(folder.glob("qrels/*.tsv"))}
    if split not in splits:
        fix = f"Give --split one of: {', '.join(splits)}." if splits else _LAYOUT
        raise InputError(f"{folder} has no split {split!r}. {fix}")

    texts, grades = _texts(folder / "queries.jsonl"), _grades(splits[split])
    if missing := [name for name in grades if not texts.get(name)]:
        raise InputError(f"{splits[split]} judges the query {missing[0]!r}, which queries.jsonl lacks.")
    queries = [Query(name, texts[name], judged) for name, judged in grades.items()]
    return Collection(folder.resolve().name, split, corpus.resolve(), queries[:limit])


def _texts(path: Path) -> dict[str, str]:
    texts = {}
    for number, line in _lines(path):
        try:
            record = json.loads(line)
            texts[str(record["_id"])] = record["text"].strip()
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(
                f'{path}, line {number}: write one query a line, as in {{"_id": "1", "text": "..."}}.'
            ) from None
    return texts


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
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {_LAYOUT}") from None
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
    return [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
