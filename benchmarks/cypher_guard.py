"""Count the model-written Cypher queries that pass the guard, and those that run on the embedded graph.

python benchmarks/cypher_guard.py FOLDER [--bolt URL] [--show]

FOLDER holds csv/ and .jsonl files whose lines have `cypher` and `usable`. With --bolt, the rows are
compared with those of a server that holds the same graph.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from lastro.core import QueryError, Settings
from lastro.tools.cypher import load_graph, open_graph
from lastro.tools.cypher.guard import guarded
from lastro.tools.database import Database, unwrapped


def unordered(value: Any) -> str:
    if isinstance(value, list):
        return str(sorted(map(unordered, value)))
    if isinstance(value, dict):
        return str(sorted((key, unordered(item)) for key, item in value.items()))
    return f"{value:.9g}" if isinstance(value, int | float) else str(value)


def outcome(query: str, embedded: Database, server: Database | None) -> tuple[str, str]:
    try:
        guarded(unwrapped(query))
    except QueryError as error:
        return "refused by the guard", str(error)
    try:
        rows = embedded.run(query)["rows"]
    except QueryError as error:
        return "an error on the embedded graph", str(error)
    if server is None:
        return "runs", ""
    try:
        theirs = server.run(query)["rows"]
    except QueryError as error:
        return "runs, but not on the server", str(error)
    if unordered(rows) == unordered(theirs):
        return "runs, with the server's rows", ""
    # A LIMIT may keep any of several tied or unordered rows, so compare again without it.
    if (whole := re.sub(r"(?i)\bLIMIT \d+", "", query)) != query and len(rows) == len(theirs):
        kind, detail = outcome(whole, embedded, server)
        return f"{kind} (LIMIT removed)", detail
    return "runs, with other rows than the server", f"{rows[:3]} against {theirs[:3]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--bolt", metavar="URL")
    parser.add_argument("--show", action="store_true", help="print each query that fails")
    options = parser.parse_args()
    lines = [
        json.loads(line)
        for path in sorted(options.folder.glob("*.jsonl"))
        for line in path.read_text("utf-8").splitlines()
    ]
    queries = [line["cypher"] for line in lines if line["usable"]]
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=home, graph_url=None, max_rows=100_000)
        load_graph(options.folder / "csv", settings)
        embedded = open_graph(settings)
        server = (
            open_graph(Settings(home=home, graph_url=options.bolt, max_rows=100_000))
            if options.bolt
            else None
        )
        assert embedded
        counts = Counter({"refused by the guard": 0})
        for query in queries:
            kind, detail = outcome(query, embedded, server)
            counts[kind] += 1
            if detail and options.show:
                print(f"{' '.join(query.split())}\n    {kind}: {' '.join(detail.split())[:200]}")
    for kind, count in counts.items():
        print(f"{count:>4} of {len(queries)}: {kind}")


if __name__ == "__main__":
    main()
