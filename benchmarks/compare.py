"""Compare Lastro with LangChain and LlamaIndex (the peers) on one BEIR folder, with the same encoders.

make benchmark DATA=path/to/scifact    # docs/benchmarks.md gives the method
"""

import argparse
import json
import os
import sys
from itertools import islice
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

from processes import LASTRO, Process, measured

from lastro.app.evaluation import read_collection
from lastro.app.evaluation.judging import ndcg
from lastro.core import LastroError, Settings
from lastro.core.progress import announce
from lastro.index.readers.formats import read_file

PEERS = Path(__file__).resolve().with_name("peers")
COLD_QUESTIONS = 3
COLUMNS = {
    "ndcg": "nDCG@10",
    "warm_ms": "warm median, ms",
    "slow_ms": "95th percentile, ms",
    "cold_s": "cold question, s",
    "cold_mb": "cold peak, MB",
    "ingest_s": "ingestion, s",
    "ingest_mb": "ingestion peak, MB",
}


class Comparison:
    def __init__(self, folder: Path, split: str, limit: int | None, python: str, scratch: Path) -> None:
        collection = read_collection(folder, split, limit)
        self.corpus, self.queries = str(collection.corpus), collection.queries
        self._python, self._scratch = python, scratch
        # Every system runs with its default settings and with telemetry off.
        self._variables = {
            name: value for name, value in os.environ.items() if not name.startswith("LASTRO_")
        }
        self._variables |= {"ANONYMIZED_TELEMETRY": "False", "LASTRO_MAX_FILE_MEGABYTES": "100000"}
        self._variables["LASTRO_MAX_UNPACKED_MEGABYTES"] = "100000"

    def lastro(self) -> tuple[list[dict[str, Any]], float]:
        """Return Lastro's rows of the table, and the seconds that its encoder alone takes on the corpus."""
        announce("Lastro: ingesting, then its encoder alone, then asking.")
        # Ingest a sample first, so that downloading and exporting the encoders is not timed.
        sample = islice(read_file(Path(self.corpus), Settings(max_file_megabytes=100_000)), 200)
        (self._scratch / "sample.txt").write_text(
            "\n\n".join(each.page_content[:300] for each in sample), "utf-8"
        )
        self.run([*LASTRO, "ingest", "sample.txt", "--home", "sample"])
        ingestion = self.run([*LASTRO, "ingest", self.corpus, "--home", "lastro"])
        status = json.loads(self.run([*LASTRO, "status", "--json", "--home", "lastro"]).output)
        self._variables |= {"EMBEDDER": status["embedder"], "RERANKER": status["reranker"]}
        script = [sys.executable, str(PEERS / "with_lastro.py")]
        floor = float(self.run([*script, "ingest", "lastro", self.corpus]).output)

        answering, searching, unreranked, retrieving = (
            self._warm([*script, "ask", "lastro", variant])
            for variant in ("answer", "search", "unreranked", "retriever")
        )
        cold = [
            self.run([*LASTRO, "ask", "--home", "lastro", "--", query.text])
            for query in self.queries[:COLD_QUESTIONS]
        ]
        # An answer cites only what it quotes, so it is given the score of the search behind it.
        whole = {"name": "Lastro, with the answer", **answering, "ndcg": searching["ndcg"]}
        return [
            whole | _costs(cold, ingestion),
            {"name": "Lastro, search", **searching},
            {"name": "Lastro, search, no reranker", **unreranked},
            {"name": "Lastro, HybridRetriever", **retrieving},
        ], floor

    def rehearse(self, *names: str) -> None:
        """Run each peer on a tiny corpus, so that its downloads and calls to the hub are not timed later."""
        lines = (json.dumps({"_id": number, "text": f"Rehearsal number {number}."}) for number in range(50))
        (self._scratch / "rehearsal.jsonl").write_text("\n".join(lines), "utf-8")
        for name in names:
            script, home = self._script(name), f"{name}-rehearsal"
            self.run([*script, "ingest", home, "rehearsal.jsonl"])
            self.run([*script, "ask", home, "hybrid"], ["Which rehearsal is this?"])
        self._variables["HF_HUB_OFFLINE"] = "1"

    def peer(self, name: str, variants: dict[str, str]) -> list[dict[str, Any]]:
        announce(f"{' and '.join(variants.values())}: ingesting, then asking.")
        script = self._script(name)
        ingestion, rows = self.run([*script, "ingest", name, self.corpus]), []
        for variant, label in variants.items():
            command = [*script, "ask", name, variant]
            warm = self._warm(command)
            cold = [self.run(command, [query.text]) for query in self.queries[:COLD_QUESTIONS]]
            rows.append({"name": label, **warm, **_costs(cold, ingestion)})
        return rows

    def run(self, command: list[str], given: Any = None) -> Process:
        return measured(command, self._scratch, self._variables, given)

    def _script(self, name: str) -> list[str]:
        return [self._python, str(PEERS / f"with_{name}.py")]

    def _warm(self, command: list[str]) -> dict[str, float]:
        runs = json.loads(self.run(command, [query.text for query in self.queries]).output.splitlines()[-1])
        scores = (
            ndcg(run["ranking"], query.grades, 10) for run, query in zip(runs, self.queries, strict=True)
        )
        return {
            "ndcg": 100 * mean(scores),
            "warm_ms": median(run["ms"] for run in runs),
            "slow_ms": sorted(run["ms"] for run in runs)[len(runs) * 95 // 100],
            "encoders_ms": median(run["encoders_ms"] for run in runs),
        }


def _costs(cold: list[Process], ingestion: Process) -> dict[str, float]:
    return {
        "cold_s": median(each.seconds for each in cold),
        "cold_mb": median(each.megabytes for each in cold),
        "ingest_s": ingestion.seconds,
        "ingest_mb": ingestion.megabytes,
    }


def report(rows: list[dict[str, Any]], floor: float) -> str:
    """Format the table. A peer's costs are also shown as multiples of Lastro's in the first row."""

    def cell(row: dict[str, Any], key: str) -> str:
        if key not in row:
            return ""
        is_peer = key != "ndcg" and not row["name"].startswith("Lastro")
        return f"{row[key]:,.{int(row[key] < 100)}f}" + f" ({row[key] / rows[0][key]:.2f}×)" * is_peer

    lines = [["", *COLUMNS.values()], ["---"] * (1 + len(COLUMNS))]
    lines += [[row["name"], *(cell(row, key) for key in COLUMNS)] for row in rows]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    ingestion, question, encoders = rows[0]["ingest_s"], rows[0]["warm_ms"], rows[0]["encoders_ms"]
    return (
        f"{table}\n\nIn brackets, a multiple of the first row.\n"
        f"Lastro's encoder alone takes {floor:,.1f} s for the corpus; "
        f"ingestion is {ingestion / floor:.2f} times that.\n"
        f"Its encoders take {encoders:,.0f} ms of the {question:,.0f} ms of a warm question with the answer."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("--split", default="test")
    parser.add_argument("--limit", type=int, help="take only the first questions")
    parser.add_argument("--picture", type=Path, default=Path("benchmark.svg"))
    arguments = parser.parse_args()
    python = str(Path(arguments.peers).absolute())

    with TemporaryDirectory() as scratch:
        try:
            comparison = Comparison(arguments.folder, arguments.split, arguments.limit, python, Path(scratch))
        except LastroError as error:
            sys.exit(str(error))
        rows, floor = comparison.lastro()
        comparison.rehearse("langchain", "llamaindex")
        rows += comparison.peer("langchain", {"dense": "LangChain, dense", "hybrid": "LangChain, hybrid"})
        rows += comparison.peer("llamaindex", {"hybrid": "LlamaIndex"})
        print(report(rows, floor), flush=True)
        comparison.run(
            [python, str(PEERS / "draw.py"), str(arguments.picture.absolute()), arguments.folder.name], rows
        )
    print(f"Quality against latency is drawn in {arguments.picture}.")


if __name__ == "__main__":
    main()
