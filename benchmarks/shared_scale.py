"""What fifty times the chunks cost a question, on PostgreSQL and a Chroma server.

python benchmarks/shared_scale.py BEIR_FOLDER WORK_FOLDER [--chunks 20000 1000000]

docs/benchmarks.md gives the method. It starts its own servers, and WORK_FOLDER keeps their data, so a second
run times only the questions.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from invented_store import GROUPS, ONE_IN, SERIALS, StandIn, change_one, far_from, fields_for, fill

from lastro.app.evaluation import Query, read_collection
from lastro.core import Settings
from lastro.core.progress import announce
from lastro.graph.resources import Resources
from lastro.graph.wiring import wired
from lastro.index import Index
from lastro.index.engines.chroma_server import ChromaServerError
from lastro.index.readers.formats import read_file
from lastro.models.encoders.int8 import Int8Network
from support.chroma import Chroma
from support.postgres import Postgres

Options = Callable[[Query], dict[str, Any]]


def with_its(field: str) -> Options:
    """The filter passes the question's own abstract."""
    return lambda query: {"filters": {field: fields_for(min(query.relevant))[field]}}


def around_its_serial(query: Query) -> dict[str, Any]:
    serial, reach = fields_for(min(query.relevant))["serial"], SERIALS // 200
    return {"filters": {"serial": {"$gte": serial - reach, "$lte": serial + reach}}}


CASES: dict[str, Options] = {
    "no filter, in every group": lambda _: {"groups": GROUPS},
    "no filter, in one group": lambda query: {"groups": [GROUPS[len(query.text) % len(GROUPS)]]},
    "as of an earlier date": lambda _: {"as_of": "2021-06-01"},
    **{f"1 in {values:,} passes": with_its(f"one_in_{values}") for values in ONE_IN},
    "1 in 10, all far from the question": lambda query: {"filters": far_from(query)},
    "a range that 1 in 100 passes": around_its_serial,
    "a value that one document has": with_its("reference"),
    "a value that none has": lambda query: {"filters": {"reference": f"ref{len(query.text):012x}"}},
}


class Cost(NamedTuple):
    """A question's, in milliseconds."""

    processor: float
    clock: float
    encoders: float  # their part of the processor's time


ENCODED: list[float] = []  # the processor seconds of each text that an encoder has read
_run_one = Int8Network._run_one


def _timed(network: Int8Network, given: Any) -> Any:
    started = time.thread_time()  # a text is read by one thread
    output = _run_one(network, given)
    ENCODED.append(time.thread_time() - started)
    return output


Int8Network._run_one = _timed  # type: ignore[method-assign]


class Deployment:
    """One size of the store, with its own servers and one replica."""

    def __init__(self, work: Path, servers: ExitStack) -> None:
        self._work, self._note = work, work / "costs.json"
        self._postgres = servers.enter_context(Postgres(work / "postgres"))
        self._chroma = servers.enter_context(Chroma(work / "chroma"))
        urls = {"catalog_url": self._postgres.url(), "chroma_url": self._chroma.url}
        settings = Settings(home=work / "home", fallbacks=False, **urls)
        resources = Resources(settings, embeddings=StandIn())
        self.index, self._graph = resources.index, wired(resources)
        self.costs = json.loads(self._note.read_text()) if self._note.exists() else {}

    def build(self, real: dict[str, dict[str, str]], queries: Sequence[Query], chunks: int) -> None:
        store = self.index._store
        if "writing the catalog, s" not in self.costs:
            if store.catalog.snapshot():
                sys.exit(f"Filling {self._work} was cut short. Delete that folder.")
            announce(f"Storing {chunks:,} chunks.")
            with self._timing("writing the catalog, s"):
                fill(store, real, queries, chunks)
                Postgres.execute(self._postgres.url(), "ANALYZE")
        snapshot = self.index.view().snapshot
        for name in ("keywords", "vectors"):
            with self._timing(f"indexing the {name}, s"):
                getattr(store.derived(snapshot.layout), name).follow(snapshot.generation)

    def start(self) -> dict[str, float]:
        """Do what `lastro serve` does when it starts. Returns the store's sizes and costs."""
        memory, started = _megabytes("self"), self.seconds()
        self.index.view().prepare()
        costs = {
            "a replica's start, s": self.seconds() - started,
            "what it holds, MB": _megabytes("self") - memory,
        }
        view = self.index.view()
        for _ in range(30):  # Chroma takes a while to load a large collection
            with suppress(ChromaServerError):
                view.nearest(view.embedders[0], view.embedders[0].probe, 1)
                break
            time.sleep(5)
        self.ask("Is everything loaded?", {"filters": {"subject": "area0"}})
        folders = {"catalog": "postgres/data/base", "keyword index": "home/tantivy", "Chroma": "chroma/data"}
        return {
            "chunks": len(self.index.view().chunks),
            **self.costs,
            **costs,
            "Chroma's memory, MB": _megabytes(self._chroma.pid),
            **{
                f"{name} on disk, MB": sum(path.stat().st_size for path in (self._work / folder).rglob("*"))
                / 1e6
                for name, folder in folders.items()
            },
        }

    def ask(self, question: str, options: dict[str, Any]) -> Cost:
        ENCODED.clear()
        used, started = self.seconds(), time.perf_counter()
        output = self._graph.invoke({"question": question, **options})
        waited = time.perf_counter() - started
        if output["execution"]["status"] == "failed":
            sys.exit(output["answer"])
        return Cost(1000 * (self.seconds() - used), 1000 * waited, 1000 * sum(ENCODED))

    def ingest_elsewhere(self, number: int) -> None:
        """Another machine replaces one document with its next version, and brings Chroma up to date."""
        change_one(Index(self.index.settings, embeddings=StandIn())._store, number)

    def seconds(self) -> float:
        """The processor time so far of this process and of both servers, by Linux's clocks."""
        postmaster = (self._postgres.folder / "data" / "postmaster.pid").read_text().split()[0]
        children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
        # A process's clock counts to the nanosecond, and /proc only in ticks, but it knows ended children.
        ended = sum(map(int, Path(f"/proc/{postmaster}/stat").read_text().split()[15:17]))
        seconds = time.process_time() + ended / os.sysconf("SC_CLK_TCK")
        for process in (postmaster, *children, self._chroma.pid):
            with suppress(OSError):
                seconds += time.clock_gettime(~int(process) << 3 | 2)  # as clock_getcpuclockid gives it
        return seconds

    @contextmanager
    def _timing(self, name: str) -> Iterator[None]:
        started = self.seconds()
        yield
        self.costs.setdefault(name, self.seconds() - started)
        self._note.write_text(json.dumps(self.costs))


def _megabytes(process: int | str) -> float:
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def in_turns(
    deployments: Sequence[Deployment], queries: Sequence[Query], options: Options, *, ingesting: bool = False
) -> list[Cost]:
    """Each deployment's medians."""
    times: dict[Deployment, list[Cost]] = {each: [] for each in deployments}
    for number, query in enumerate(queries):
        for each in deployments[:: -1 if number % 2 else 1]:
            if ingesting:
                each.ingest_elsewhere(number)
            times[each].append(each.ask(query.text, options(query)))
    return [Cost(*map(median, zip(*own, strict=True))) for own in times.values()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--chunks", type=int, nargs=2, default=[20_000, 1_000_000])
    parser.add_argument("--limit", type=int, default=40, help="how many of the 40 questions to time")
    arguments = parser.parse_args()
    if (settings := Settings()).llm != "none" or settings.sql_url or settings.graph_url:
        sys.exit("This measures the documents alone. Unset the chat model and the databases' URLs.")
    collection = read_collection(arguments.folder, "train", 40)
    queries = [query for query in collection.queries if query.relevant]
    real = {
        each.metadata["doc_id"]: {"title": each.metadata.get("title", ""), "text": each.page_content}
        for each in read_file(collection.corpus, settings)
    }
    with ExitStack() as servers:
        both = [Deployment(arguments.work.absolute() / str(chunks), servers) for chunks in arguments.chunks]
        for deployment, chunks in zip(both, arguments.chunks, strict=True):
            deployment.build(real, queries, chunks)
        small, large = (deployment.start() for deployment in both)
        print("| | small | large |\n| --- | --- | --- |")
        for label in small:
            print(f"| {label} | {small[label]:,.0f} | {large[label]:,.0f} |")
        print("\n| A question | small, ms | large, ms | ratio | ratio on the clock | in the encoders, ms |")
        print("| --- " * 6 + "|")
        first = "the first after an ingestion"
        for label, options in (CASES | {first: lambda _: {}}).items():
            less, more = in_turns(both, queries[: arguments.limit], options, ingesting=label == first)
            times = f"{less.processor:.0f} | {more.processor:.0f}"
            ratios = f"{more.processor / less.processor:.2f} | {more.clock / less.clock:.2f}"
            print(f"| {label} | {times} | {ratios} | {less.encoders:.0f}; {more.encoders:.0f} |", flush=True)


if __name__ == "__main__":
    main()
