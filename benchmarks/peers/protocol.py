"""How compare.py talks to a system. Each is a script with two commands.

SCRIPT ingest HOME CORPUS    stores a BEIR corpus
SCRIPT ask HOME VARIANT      reads a JSON list of questions, and prints each one's time and ranking
"""

import gzip
import json
import os
import sys
import time
from collections.abc import Callable, Iterator

EMBEDDER, RERANKER = os.environ.get("EMBEDDER", ""), os.environ.get("RERANKER", "")
DEPTH = 20  # chunks that each search returns, and that a peer's cross-encoder reads

Search = Callable[[str], list[str]]  # from a question to the document of each chunk found


def documents_in(corpus: str) -> Iterator[tuple[str, str]]:
    """Each one's id, and its text under its title."""
    with (gzip.open if corpus.endswith(".gz") else open)(corpus, "rt", encoding="utf-8") as lines:
        for record in map(json.loads, filter(str.strip, lines)):
            yield str(record["_id"]), f"{record.get('title', '')}\n{record['text']}".strip()


def main(ingest: Callable[[str, str], None], open_search: Callable[[str, str], Search]) -> None:
    command, home, argument = sys.argv[1:]
    if command == "ingest":
        return ingest(home, argument)
    search, questions, runs = open_search(home, argument), json.load(sys.stdin), []
    if len(questions) > 1:  # a lone question is the cold one
        search("Is everything loaded?")
    for question in questions:
        started = time.perf_counter()
        found = search(question)
        runs.append({"ms": (time.perf_counter() - started) * 1000, "ranking": list(dict.fromkeys(found))})
    return print(json.dumps(runs))
