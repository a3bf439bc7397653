"""Execution accuracy of the configured chat model: do the rows that its answer cites match the gold query's?

    LASTRO_LLM=openai:gpt-4.1 python benchmarks/query_accuracy.py DATA [--questions 40]

DATA holds spider-dev, chinook and neo4j-movies. docs/benchmarks.md gives the method.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lastro.core import QueryError, Settings
from lastro.graph import build_graph
from lastro.tools import load_graph
from lastro.tools.attached import Databases

SHARES = {"spider-dev": 0.5, "chinook": 0.125, "neo4j-movies": 0.375}
Rows = Sequence[Sequence[Any]]


@dataclass
class Question:
    name: str
    text: str
    attached: dict[str, Any]  # the settings that attach its database
    gold: Rows


def sampled(data: Path, count: int, scratch: Path) -> Iterator[Question]:
    """Draw a seeded sample of the questions whose gold query has only one right result."""
    load_graph(data / "neo4j-movies" / "csv", Settings(home=scratch / "graph"))
    for name, share in SHARES.items():
        lines = next((data / name).glob("questions*.jsonl")).read_text("utf-8").splitlines()
        items, taken = [json.loads(line) for line in lines], 0
        random.Random(1).shuffle(items)
        for item in items:
            if taken < round(count * share) and (question := _usable(item, data / name, scratch, taken)):
                taken += 1
                yield question


def _usable(item: dict[str, Any], folder: Path, scratch: Path, place: int) -> Question | None:
    if "sql" in item:
        path = next(folder.rglob(f"{item['db_id']}.sqlite"))
        source, query, attached = (
            "sql",
            item["sql"],
            {"home": scratch / "sql", "sql_url": f"sqlite:///{path}"},
        )
    elif item["usable"] and not re.search(r"\bLIMIT\b", item["cypher"]):  # "any three films" has many answers
        source, query, attached = "graph", item["cypher"], {"home": scratch / "graph", "sql_url": None}
    else:
        return None
    attached["graph_url"] = None
    try:
        gold = Databases(Settings(**attached)).require(source, []).run(query)
    except QueryError:
        return None  # written for Neo4j, in Cypher that the embedded graph lacks
    if not gold["rows"] or gold["truncated"] or any(isinstance(cell, dict) for cell in gold["rows"][0]):
        return None
    text = item.get("question_pt", item["question"]) if place % 2 else item["question"]
    return Question(item["_id"], text, attached, gold["rows"])


def is_right(output: dict[str, Any], gold: Rows) -> bool:
    """Whether some choice of the cited columns gives the gold query's distinct rows, in any order."""
    results = [citation["metadata"]["rows"] for citation in output["citations"]]
    return any(
        _distinct([[row[column] for column in columns] for row in rows]) == _distinct(gold)
        for rows in filter(None, results)
        for columns in permutations(range(len(rows[0])), len(gold[0]))
    )


def _distinct(rows: Rows) -> set[tuple[str, ...]]:
    def text(cell: Any) -> str:
        if isinstance(cell, list):
            return str(sorted(map(text, cell)))
        return f"{cell:.2f}" if isinstance(cell, int | float) else str(cell)

    return {tuple(map(text, row)) for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--questions", type=int, default=40)
    arguments = parser.parse_args()
    if Settings().llm == "none":
        sys.exit("This measures a chat model. Set LASTRO_LLM.")

    counts: Counter[str] = Counter()
    with TemporaryDirectory() as scratch:
        for question in sampled(arguments.data.resolve(), arguments.questions, Path(scratch)):
            output = build_graph(Settings(fallbacks=False, **question.attached)).invoke(
                {"question": question.text}
            )
            verdict = "right" if is_right(output, question.gold) else "wrong"
            verdict = "failed" if output["execution"]["status"] == "failed" else verdict
            counts[verdict] += 1
            print(f"{verdict:<7}{question.name:<12}{question.text}", flush=True)
    print(f"Right: {counts['right']} of {counts.total()} ({counts['right'] / counts.total():.1%}).")
    print(f"Runs that failed: {counts['failed']}.")


if __name__ == "__main__":
    main()
