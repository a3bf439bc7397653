"""Measure how often the right source comes first, among documents, a Spider database and the Movies graph.

python benchmarks/routing.py SPIDER MOVIES BEIR_FOLDER... [--split tune|test] [--every N] [--home DIR]

Each BEIR folder is cut to the documents that its first questions need. Those questions and the Movies
questions alternate between the splits, as Spider's databases do. SQL and graph questions are asked
once for each folder.
"""

import argparse
import gzip
import json
import tempfile
from collections import defaultdict
from itertools import cycle
from pathlib import Path

from langchain_core.documents import Document
from spider import LANGUAGES, open_sqlite, questions_by_file, read_lines, share

from lastro.app.evaluation.questions import read_collection
from lastro.core import Settings
from lastro.graph.planning.sources import rank_sources
from lastro.index import Index
from lastro.index.view import View
from lastro.tools.cypher import load_graph, open_graph

QUESTIONS = 160


def index_slice(folder: Path, home: Path) -> tuple[View, list[str]]:
    split = max(path.stem for path in folder.glob("qrels/*.tsv") if path.stem != "train")
    queries = read_collection(folder, split, QUESTIONS).queries
    needed = {name for query in queries for name in query.relevant}
    with gzip.open(folder / "corpus.jsonl.gz", "rt", encoding="utf-8") as file:
        lines = [line for line in map(json.loads, file) if line["_id"] in needed]
    index = Index(Settings(home=home / folder.name))
    index.ingest(
        [Document(line["text"], id=line["_id"], metadata={"title": line["title"]}) for line in lines]
    )
    return index.view(), [query.text for query in queries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spider", type=Path)
    parser.add_argument("movies", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--every", type=int, default=1, help="ask only every nth SQL and graph question")
    parser.add_argument("--home", type=Path, help="keep the indexes here for the next run")
    parser.add_argument("--misses", action="store_true", help="print the questions that go astray")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        home, half = arguments.home or Path(scratch), slice(arguments.split == "test", None, 2)
        load_graph(arguments.movies / "csv", settings := Settings(home=home, graph_url=None, queries=()))
        graph, by_file = open_graph(settings), questions_by_file(arguments.spider, arguments.split)
        databases = {file: open_sqlite(file, home) for file in by_file}
        movies = [line["question"] for line in read_lines(arguments.movies / "questions-opus.jsonl")][half]

        firsts, listed = defaultdict(list), defaultdict(list)
        for folder in arguments.corpora:
            view, questions = index_slice(folder, home)
            cases = [
                (f"sql, {language}", "sql", line[field], databases[file])
                for language, field in LANGUAGES.items()
                for file, lines in by_file.items()
                for line in lines[:: arguments.every]
            ]
            for name, source, texts in (
                (f"docs, {folder.name}", "docs", questions[half]),
                ("graph", "graph", movies[:: arguments.every]),
            ):
                cases += [(name, source, *pair) for pair in zip(texts, cycle(databases.values()))]
            for name, source, question, database in cases:
                ranked = rank_sources(question, view, [database, graph])
                firsts[name].append(ranked[0] == source)
                listed[name].append(source in ranked)
                if arguments.misses and ranked[0] != source:
                    print(f"  {name}: {question} -> {ranked}")
        for name in sorted(firsts):
            print(f"{name}: first {share(firsts[name])}, listed {share(listed[name])}")


if __name__ == "__main__":
    main()
