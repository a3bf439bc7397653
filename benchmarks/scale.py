"""What ten times the chunks cost: ingestion, and questions with and without a filter.

python benchmarks/scale.py BEIR_FOLDER WORK_FOLDER [--chunks 20000 200000]

docs/benchmarks.md gives the method. Times are processor time, which other work on the machine changes less.
WORK_FOLDER keeps the indexes, so a second run times only the questions.
"""

import argparse
import json
import random
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from langgraph.graph.state import CompiledStateGraph
from processes import LASTRO, measured

from lastro.app.evaluation import Query, read_collection
from lastro.core import LastroError, Settings
from lastro.core.progress import announce
from lastro.graph import build_graph
from lastro.index import Index
from lastro.index.chunking.splitter import split
from lastro.index.readers.formats import read_file

ONE_IN = (2, 10, 30, 100, 1000)  # of the documents, how many pass each filter
COLD_QUESTIONS = 3

Record = dict[str, Any]


def fields_for(name: str) -> dict[str, str]:
    """A document's value in a field for each filter, drawn without regard to its text."""
    draw = random.Random(name)
    return {f"one_in_{values}": f"lot{draw.randrange(values)}" for values in ONE_IN}


def invented(real: Sequence[Record]) -> Iterator[Record]:
    """Endless documents as long as the real ones, made by a Markov chain over the real ones' words."""
    draw, following = random.Random(0), defaultdict(list)
    words = [word for record in real for word in record["text"].split()]
    for word, after in pairwise([*words, words[0]]):
        following[word].append(after)

    def like(text: str) -> str:
        word = draw.choice(words)
        return " ".join(word := draw.choice(following[word]) for _ in text.split())

    for number in count():
        model = draw.choice(real)
        yield {"_id": f"invented-{number}", "title": like(model["title"]), "text": like(model["text"])}


def write_corpus(path: Path, real: Sequence[Record], needed: set[str], chunks: int) -> None:
    """The documents that the questions need, and invented ones up to this many chunks."""
    sizes = Settings().model_dump(include={"chunk_size", "chunk_overlap", "parent_size"})
    with path.open("w", encoding="utf-8") as lines:
        for record in chain((each for each in real if each["_id"] in needed), invented(real)):
            print(json.dumps(record | {"metadata": fields_for(record["_id"])}), file=lines)
            chunks -= sum(len(parent.chunks) for parent in split(record["text"], **sizes))
            if chunks <= 0:
                return


def ingested(work: Path, real: Sequence[Record], queries: Sequence[Query], chunks: int) -> dict[str, float]:
    """Build the index in `work`, unless an earlier run did, and return its costs."""
    if not (note := work / "ingestion.json").exists():
        if (work / "home").exists():
            sys.exit(f"An ingestion in {work} was cut short, so it cannot be timed. Delete that folder.")
        announce(f"Ingesting {chunks:,} chunks.")
        work.mkdir(parents=True, exist_ok=True)
        write_corpus(
            work / "corpus.jsonl", real, {name for query in queries for name in query.relevant}, chunks
        )
        ingestion = measured([*LASTRO, "ingest", "corpus.jsonl", "--home", "home"], work)
        costs = {"ingestion, s": ingestion.processor_seconds, "its peak, MB": ingestion.megabytes}
        note.write_text(json.dumps(costs))
    cold = [
        measured([*LASTRO, "ask", "--home", "home", "--", query.text], work)
        for query in islice(queries, COLD_QUESTIONS)
    ]
    return {
        "chunks": Index(Settings(home=work / "home")).status()["chunks"],
        **json.loads(note.read_text()),
        "on disk, MB": sum(path.stat().st_size for path in (work / "home").rglob("*")) / 1e6,
        "cold question, s": median(each.processor_seconds for each in cold),
        "its peak memory, MB": median(each.megabytes for each in cold),
    }


def warm(homes: Sequence[Path], queries: Sequence[Query]) -> list[dict[str, float]]:
    graphs = [build_graph(Settings(home=home, fallbacks=False)) for home in homes]
    for graph in graphs:
        graph.invoke({"question": "Is everything loaded?"})
    rows = {"no filter": timed(graphs, queries, None)}
    rows |= {f"1 in {one_in} passes": timed(graphs, queries, f"one_in_{one_in}") for one_in in ONE_IN}
    return [
        {f"warm question, {name}, ms": row[place] for name, row in rows.items()}
        for place in range(len(homes))
    ]


def timed(graphs: Sequence[CompiledStateGraph], queries: Sequence[Query], field: str | None) -> list[float]:
    """Each index's median time. The indexes take turns, and the filter passes the question's document."""
    times: list[list[float]] = [[] for _ in graphs]
    for number, query in enumerate(queries):
        filters = field and {field: fields_for(min(query.relevant))[field]}
        for graph, own in list(zip(graphs, times, strict=True))[:: -1 if number % 2 else 1]:
            started = time.process_time()
            output = graph.invoke({"question": query.text, "filters": filters})
            own.append((time.process_time() - started) * 1000)
            if output["execution"]["status"] == "failed":
                sys.exit(output["answer"])
    return list(map(median, times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--chunks", type=int, nargs=2, default=[20_000, 200_000])
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int, default=100, help="how many questions")
    arguments = parser.parse_args()

    # Invented documents must not reach the user's servers, nor these questions a paid model.
    settings = Settings()
    if (
        settings.llm != "none"
        or settings.catalog_url
        or settings.chroma_url
        or settings.sql_url
        or settings.graph_url
    ):
        sys.exit("This measures the embedded store alone. Unset the chat model and the servers' URLs.")
    collection = read_collection(arguments.folder, arguments.split, arguments.limit)
    queries = [query for query in collection.queries if query.relevant]
    real = [
        {"_id": each.metadata["doc_id"], "title": each.metadata.get("title", ""), "text": each.page_content}
        for each in read_file(collection.corpus, Settings())
    ]
    works = [arguments.work.absolute() / str(chunks) for chunks in arguments.chunks]
    built = [
        ingested(work, real, queries, chunks) for work, chunks in zip(works, arguments.chunks, strict=True)
    ]
    asked = warm([work / "home" for work in works], queries)
    small, large = (costs | times for costs, times in zip(built, asked, strict=True))
    print("| | small | large | ratio |\n| --- | --- | --- | --- |")
    for label in small:
        shown = (f"{value:,.{int(value < 100)}f}" for value in (small[label], large[label]))
        print(f"| {label} | {' | '.join(shown)} | {large[label] / small[label]:.2f} |")


if __name__ == "__main__":
    try:
        main()
    except LastroError as error:
        sys.exit(str(error))
