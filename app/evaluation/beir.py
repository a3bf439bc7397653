"""Read a BEIR folder: corpus.jsonl or corpus.jsonl.gz, queries.jsonl, and qrels/SPLIT.tsv."""

import json
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ...core import InputError
from .collection import Collection, Query
from .files import read_text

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
