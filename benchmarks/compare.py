"""Compare Lastro's speed with LangChain's and LlamaIndex's (the peers), with the same encoders.

make benchmark DATA=path/to/scifact    # docs/benchmarks.md gives the method

The folder is in BEIR's format, or is a set of real documents as real_documents.py describes.
"""

import argparse
import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median, mode
from tempfile import TemporaryDirectory
from typing import Any

from peers.files import files_in
from peers.protocol import documents_in
from processes import LASTRO, Process, measured
from real_documents import SPLIT, read_set, table

from lastro.app.evaluation import Query, read_collection
from lastro.app.evaluation.judging import EVIDENCE, Passage, hit_scores, ndcg
from lastro.core import LastroError
from lastro.core.language import DEFAULT
from lastro.core.language.detection import detect_language, language_name
from lastro.core.progress import announce

SCRIPTS = Path(__file__).resolve().with_name("peers")
OWN_SCRIPT = [sys.executable, str(SCRIPTS / "with_lastro.py")]
COLD_QUESTIONS = 3
ANSWER, SEARCH, UNRERANKED = "Lastro, with the answer", "Lastro, search", "Lastro, search, no reranker"
AS_IF_LARGE = "Lastro, through Chroma"  # no reranker when warm, and the whole answer when cold
DENSE, HYBRID = "LangChain, dense", "LangChain, hybrid"
# Each system's variants, with their rows' names.
OWN = {"answer": ANSWER, "search": SEARCH, "unreranked": UNRERANKED, "retriever": "Lastro, HybridRetriever"}
PEERS = {"langchain": {"dense": DENSE, "hybrid": HYBRID}, "llamaindex": {"hybrid": "LlamaIndex"}}
COLUMNS = {
    "warm_ms": "warm median, ms",
    "slow_ms": "95th percentile, ms",
    "cold_s": "cold question, s",
    "cold_mb": "cold peak, MB",
    "ingest_s": "ingestion, s",
    "ingest_mb": "ingestion peak, MB",
}
# Each has LangChain's row, Lastro's row, the cost that they are compared on, and the encoders' part of it.
RATIOS = {
    "a reranked search, against its hybrid search and reranker": (HYBRID, SEARCH, "warm_ms", "encoders_ms"),
    "a whole answer with its checks, against that same search": (HYBRID, ANSWER, "warm_ms", "encoders_ms"),
    "a search with no reranker, against its dense search": (DENSE, UNRERANKED, "warm_ms", "encoders_ms"),
    "the same through Chroma, as in a large index": (DENSE, AS_IF_LARGE, "warm_ms", "encoders_ms"),
    "ingestion": (HYBRID, ANSWER, "ingest_s", "encoders_s"),
    "a cold question": (HYBRID, ANSWER, "cold_s", None),
    "its memory": (HYBRID, ANSWER, "cold_mb", None),
    "a cold question through Chroma": (HYBRID, AS_IF_LARGE, "cold_s", None),
}

Rows = dict[str, dict[str, float]]  # each row's figures, by its name


def read_sample(arguments: argparse.Namespace, scratch: Path) -> tuple[Path, list[Query]]:
    """Copy documents to `scratch`, first those that answer. Return their path, and their questions."""
    folder = arguments.folder.resolve()
    is_real = (folder / "questions.jsonl").is_file()
    collection = read_set(folder, None) if is_real else read_collection(folder, arguments.split, None)
    # No question is asked twice of one process, so none can be answered from a cache.
    distinct = {query.text: query for query in collection.queries if any(query.grades.values())}
    queries = list(distinct.values())[: arguments.limit]
    needed = dict.fromkeys(name for query in queries for name, grade in query.grades.items() if grade)

    if is_real:
        documents, corpus = dict(files_in(str(folder / "docs" / SPLIT))), scratch / "documents"
    else:
        documents = {
            name: json.dumps({"_id": name, "title": title, "text": text}) + "\n"
            for name, title, text in documents_in(str(collection.corpus))
        }
        corpus = scratch / "corpus.jsonl"
    kept = set([name for name in {**needed, **documents} if name in documents][: arguments.documents])
    if is_real:
        for name in kept:
            (corpus / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(documents[name], corpus / name)
    else:
        corpus.write_text("".join(str(line) for name, line in documents.items() if name in kept), "utf-8")
    graded = (
        replace(query, grades={name: grade for name, grade in query.grades.items() if name in kept})
        for query in queries
    )
    if not (queries := [query for query in graded if any(query.grades.values())]):
        sys.exit(f"No question taken from {folder} is answered by a document taken. Check the labels' names.")
    announce(f"{folder.name}: {len(kept):,} documents, {len(queries):,} questions.")
    return corpus, queries


class Comparison:
    def __init__(self, corpus: Path, queries: list[Query], python: str, scratch: Path) -> None:
        self._corpus, self._queries = corpus, queries
        self._python, self._scratch = python, scratch
        self.measure = EVIDENCE if corpus.is_dir() else "nDCG@10"
        # Every system runs with its default settings and with telemetry off.
        self._variables = {
            name: value for name, value in os.environ.items() if not name.startswith("LASTRO_")
        }
        self._variables |= {"ANONYMIZED_TELEMETRY": "False", "LASTRO_MAX_FILE_MEGABYTES": "100000"}
        self._variables["LASTRO_MAX_UNPACKED_MEGABYTES"] = "100000"
        language = mode(detect_language(query.text) or DEFAULT for query in queries)
        self._variables["CORPUS_LANGUAGE"] = language_name(language).lower()
        # A rehearsal on this corpus keeps downloads and exports out of the times.
        lines = (json.dumps({"_id": n, "text": f"{queries[n % len(queries)].text} {n}"}) for n in range(30))
        (scratch / "rehearsal.jsonl").write_text("\n".join(lines), "utf-8")

    def ingest_lastro(self) -> Rows:
        announce("Lastro: ingesting, and then its encoder alone.")
        self.run([*LASTRO, "ingest", "rehearsal.jsonl", "--home", "rehearsal"])
        ingestion = self.run([*LASTRO, "ingest", str(self._corpus), "--home", "lastro"])
        floor = json.loads(self.run([*OWN_SCRIPT, "ingest", "lastro", str(self._corpus)]).output)
        self._variables |= {"EMBEDDER": floor["embedder"], "RERANKER": floor["reranker"]}
        return {ANSWER: _ingestion_costs(ingestion) | {"encoders_s": floor["seconds"]}}

    def ingest_peer(self, name: str, *, rehearses: bool) -> Rows:
        announce(f"{' and '.join(PEERS[name].values())}: ingesting.")
        if rehearses:
            self.run([*self._peer(name, offline=False), "ingest", f"{name}-rehearsal", "rehearsal.jsonl"])
            self.run([*self._peer(name, offline=False), "ask", f"{name}-rehearsal", "hybrid"], [])
        costs = _ingestion_costs(self.run([*self._peer(name), "ingest", name, str(self._corpus)]))
        return dict.fromkeys(PEERS[name].values(), costs)

    def ask_everyone(self, peers: Sequence[str]) -> Rows:
        """One round, in which each row's questions go to a new process."""
        asking = [*OWN_SCRIPT, "ask", "lastro"]
        rows = {name: self._warm([*asking, variant])[0] for variant, name in OWN.items()}
        # An answer cites only what it quotes, so it is given the score of the search behind it.
        rows[ANSWER] |= self._cold(LASTRO) | {"quality": rows[SEARCH]["quality"]}
        as_if_large = ["env", "LASTRO_EXACT_SEARCH_CHUNKS=0"]
        rows[AS_IF_LARGE] = self._warm([*as_if_large, *asking, "unreranked"])[0]
        rows[AS_IF_LARGE] |= self._cold([*as_if_large, *LASTRO])
        for name in peers:
            for variant, label in PEERS[name].items():
                warm, cold = self._warm([*self._peer(name), "ask", name, variant])
                rows[label] = warm | cold
        return rows

    def _peer(self, name: str, *, offline: bool = True) -> list[str]:
        """Unless it is offline, a peer calls the hub at each start."""
        return ["env", f"HF_HUB_OFFLINE={offline:d}", self._python, str(SCRIPTS / f"with_{name}.py")]

    def run(self, command: list[str], given: Any = None) -> Process:
        return measured(command, self._scratch, self._variables, given)

    def _cold(self, lastro: list[str]) -> dict[str, float]:
        asking = [*lastro, "ask", "--home", "lastro", "--"]
        runs = [self.run([*asking, query.text]) for query in self._queries[:COLD_QUESTIONS]]
        return {
            "cold_s": median(run.seconds for run in runs),
            "cold_mb": median(run.megabytes for run in runs),
        }

    def _warm(self, command: list[str]) -> tuple[dict[str, float], dict[str, float]]:
        """Ask the questions of a new process. Return their figures, and those of the one that warmed it."""
        started, texts = time.time(), [query.text for query in self._queries]
        *_, first, runs = self.run(command, texts).output.splitlines()
        first, runs = json.loads(first), json.loads(runs)
        warm = {
            "quality": 100 * mean(map(self._quality, self._queries, runs)),
            "warm_ms": median(run["ms"] for run in runs),
            "slow_ms": sorted(run["ms"] for run in runs)[len(runs) * 95 // 100],
            "encoders_ms": median(run["encoders_ms"] for run in runs),
        }
        return warm, {"cold_s": first["at"] - started, "cold_mb": first["megabytes"]}

    def _quality(self, query: Query, run: dict[str, Any]) -> float:
        if self.measure == EVIDENCE:
            return mean(hit_scores([(query, [Passage(*hit) for hit in run["hits"]])])[EVIDENCE].values())
        return ndcg(run["ranking"], query.grades, 10)


def _ingestion_costs(ingestion: Process) -> dict[str, float]:
    return {"ingest_s": ingestion.seconds, "ingest_mb": ingestion.megabytes}


def report(rows: Rows, rounds: Sequence[Rows], measure: str) -> str:
    def cell(value: float | None) -> str:
        return "" if value is None else f"{value:,.{int(value < 100)}f}"

    columns = {"quality": measure} | COLUMNS
    figures = [
        {"": name} | {title: cell(row.get(key)) for key, title in columns.items() if key in rows[ANSWER]}
        for name, row in rows.items()
    ]
    ratios = [
        {
            "LangChain's cost over Lastro's": name,
            "Times": f"{rows[theirs][cost] / rows[ours][cost]:.2f}",
            "In each round": ", ".join(
                f"{each[theirs][cost] / each[ours][cost]:.2f}" for each in rounds if cost in each[ours]
            ),
            "Lastro's encoders alone": f"{cell(floor)} {cost.rpartition('_')[2]}" if floor else "",
            "Times, if they were its only cost": f"{rows[theirs][cost] / floor:.2f}" if floor else "",
        }
        for name, (theirs, ours, cost, encoders) in RATIOS.items()
        if cost in rows.get(theirs, ())
        for floor in [rows[ours][encoders] if encoders else None]
    ]
    return "\n\n".join(map(table, filter(None, [figures, ratios])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--against", nargs="*", choices=PEERS, default=PEERS, help="default: both")
    parser.add_argument("--split", default="test", help="of a BEIR folder")
    parser.add_argument("--limit", type=int, help="take only the first questions")
    parser.add_argument("--documents", type=int, help="take only so many, first those that answer")
    parser.add_argument("--rounds", type=int, default=3, help="of questions; each figure is their median")
    parser.add_argument("--only-ingestion", action="store_true", help="ask no question")
    parser.add_argument(
        "--rehearsed", action="store_true", help="the peers have run on these encoders before"
    )
    parser.add_argument("--picture", type=Path, default=Path("benchmark.svg"))
    arguments = parser.parse_args()
    python = str(Path(arguments.peers).absolute())

    with TemporaryDirectory() as scratch:
        corpus, queries = read_sample(arguments, Path(scratch))
        comparison = Comparison(corpus, queries, python, Path(scratch))
        rows = comparison.ingest_lastro()
        for name in arguments.against:
            rows |= comparison.ingest_peer(name, rehearses=not arguments.rehearsed)
        # A row's questions may take under a second, so one disturbance would decide a lone round.
        rounds = []
        for number in range(0 if arguments.only_ingestion else arguments.rounds):
            announce(f"Asking, round {number + 1} of {arguments.rounds}.")
            rounds.append(comparison.ask_everyone(arguments.against))
        if rounds:
            rows = {
                name: rows.get(name, {}) | {key: median(each[name][key] for each in rounds) for key in row}
                for name, row in rounds[0].items()
            }
        print(report(rows, rounds, comparison.measure), flush=True)
        if rounds:
            picture, title = str(arguments.picture.absolute()), arguments.folder.name
            comparison.run([python, str(SCRIPTS / "draw.py"), picture, title, comparison.measure], rows)
            print(f"\nQuality against latency is drawn in {arguments.picture}.")


if __name__ == "__main__":
    try:
        main()
    except LastroError as error:
        sys.exit(str(error))
