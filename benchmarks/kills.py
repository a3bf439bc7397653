"""Kill ingestion and re-indexing at seeded random moments, and compare what follows with a clean run.

python benchmarks/kills.py [--kills 50] [--seed 0] [--files 40]

The catalog, Chroma and tantivy are real. The embedder is a light stand-in, and each run is forked from a
parent that has imported everything and opened nothing. Kills take turns among the phases of the work, or
the short ones would never be hit.
"""

import argparse
import multiprocessing
import os
import random
import shutil
import signal
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from itertools import count, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import chromadb  # noqa: F401 (imported once for all the runs)
import numpy as np
from langchain_core.embeddings import Embeddings
from sqlalchemy import func, select

from lastro.core import Settings
from lastro.core.trace import Trace, tracing
from lastro.index import Index
from lastro.index.building import filler, writer
from lastro.index.building.chunks_and_vectors import Preparation
from lastro.index.engines import derived
from lastro.index.engines.keywords import KeywordIndex
from lastro.index.engines.vectors import VectorIndex
from lastro.index.filters import EVERYTHING
from lastro.index.model import digest_of
from lastro.index.storage import tables
from lastro.index.storage.catalog_writer import CatalogWriter
from lastro.index.syncing.files import FileSync
from lastro.retrievers import HybridRetriever

FORK = multiprocessing.get_context("fork")
JOBS = ("first run", "update", "reindex")
PHASES = {
    "reading": [(FileSync, "add")],
    "chunking": [(Preparation, "sections")],
    "embedding": [(filler.Filler, "_fill_batch")],
    "catalog": [(CatalogWriter, name) for name in ("begin", "add_documents", "add_sections", "end")],
    "chroma": [(VectorIndex, "follow")],
    "tantivy": [(KeywordIndex, "follow")],
    "finishing": [
        (VectorIndex, "take_checksums"),
        (CatalogWriter, "activate"),
        (writer.Writer, "_keep_only"),
    ],
}
GROUPS = ["hr"]


class Light(Embeddings):
    """A stand-in embedder that is fast, and records what it embeds."""

    def __init__(self, model: str) -> None:
        self.model, self.embedded = model, []

    def embed_query(self, text: str) -> list[float]:
        return np.random.default_rng(zlib.crc32(f"{self.model} {text}".encode())).normal(size=16).tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        self.embedded += [(self.model, digest_of(text)) for text in texts]
        return [self.embed_query(text) for text in texts]


class Outcome(NamedTuple):
    job: str
    phase: str
    faults: list[str]
    rebuilt: bool  # a derived index was built anew, and not by replaying the last batch


def write_folder(folder: Path, files: int, updated: bool) -> None:
    """An update changes, moves, deletes, restricts and adds a tenth of the files each."""
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(files + updated * files // 10):
        fate = number % 10 if updated and number < files else None
        text = "".join(
            f"## Part {part}\n\nThe rule r{number}x{part} is {'new' if fate == 1 else 'old'}.\n\n"
            for part in range(30)
        )
        path = folder / ("moved" if fate == 2 else "kept") / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        if fate != 3:
            path.write_text(("---\naccess: [hr]\n---\n" if fate == 4 else "") + text)


def run_job(job: str, work: Path) -> list[tuple[str, str]]:
    """Run an ingestion or a reindex, and return what it embedded."""
    writer.BATCH_CHARACTERS, filler.FOLLOWED_AT_ONCE = 10_000, 200
    if job == "reindex":
        Index(Settings(home=work / "home", chunk_size=300), embeddings=(model := Light("new"))).reindex()
    else:
        Index(Settings(home=work / "home"), embeddings=(model := Light("old"))).ingest(work / "docs")
    return model.embedded


def stored_vectors(index: Index) -> set[tuple[str, str]]:
    database = index._store.catalog.database
    query = select(tables.embedders.c.name, tables.vectors.c.digest).join(tables.vectors)
    return {(name[-4:-1], digest) for name, digest in database.rows(query)} if database.exists() else set()


def contents(home: Path) -> dict[str, Any]:
    """All that a home holds, with its ids left out."""
    index = Index(Settings(home=home))
    view, catalog = index.view(groups=GROUPS), index._store.catalog
    layout = view.snapshot.layout
    sections = list(catalog.sections(layout, [row.id for row in catalog.stored()]))
    names = {
        chunk.id: (section.doc_id, chunk.text, str(section.metadata))
        for section in sections
        for chunk in section.chunks
    }
    stored = {row.id for row in catalog.stored()}
    vectors, embedder = view.store.derived(layout).vectors, layout.embedders[0]
    vectors.search(view.snapshot.generation, embedder, embedder.probe, 1)  # opens the collection
    held = vectors._collections[embedder.id].get(include=["embeddings", "metadatas"])
    rows = zip(held["ids"], held["embeddings"], held["metadatas"], strict=True)
    waiting = set(catalog.some_unembedded(layout, 10**6))
    return {
        "chunks": Counter(names.values()),
        "embedded": Counter(
            names[chunk.id]
            for section in sections
            if section.document not in waiting
            for chunk in section.chunks
        ),
        "chroma": Counter(
            (names.get(int(name.split(":")[0])), tuple(vector.round(3)), fields["document"] in stored)
            for name, vector, fields in rows
        ),
        "tantivy": [
            Counter(names.get(hit.chunk) for hit in level.matching(where))
            for level in (view.parents, view.chunks)
            for where in (EVERYTHING, index.view().limit)
        ],
        "keywords": Counter(
            names.get(hit.chunk) for hit in view.chunks.search({"new": 1}, EVERYTHING, 10**6)
        ),
        "documents": Counter((row.location, row.digest) for row in catalog.stored()),
        "files": {location: bool(row.stamp) for location, row in catalog.files().items()},
        "vectors": {pair for pair in stored_vectors(index) if pair[0] in layout.embedders[0].name},
        "layouts": [
            catalog.database.rows(select(func.count()).select_from(tables.layouts))[0][0],
            *(len(list((home / name).iterdir())) for name in ("chroma", "tantivy")),
        ],
    }


def ask(job: str, home: Path) -> list[str]:
    """Ask a question of a home whose writer was just killed, and return what is wrong."""
    status = Index(Settings(home=home)).status()
    if not status["documents"]:
        return [] if job == "first run" else ["the store is empty"]
    index = Index(Settings(home=home), embeddings=Light(status["embedder"][-4:-1]))
    with tracing(Trace()):
        found = HybridRetriever(index=index, k=10).invoke("rule r0x7")
        held = contents(home)
    faults = [] if any("r0x7 " in one.page_content for one in found) else ["no answer"]
    in_chroma = Counter(key[0] for key in held["chroma"].elements())
    if (held["chunks"], held["embedded"]) != (held["tantivy"][2], in_chroma):
        faults.append("the indexes disagree with the catalog")
    present = Counter(Path(location).name for location, _ in held["documents"].elements())
    if job != "first run" and [present[f"{number}.md"] for number in (0, 1, 2)] != [1, 1, 1]:
        faults.append("a kept, changed or moved document is absent or doubled")
    return faults


def finish(job: str, work: Path, clean: dict[str, Any]) -> tuple[list[str], bool]:
    """Run the killed job again. Returns how the home differs from a clean run's, and if it was rebuilt."""
    stored, rebuilds = stored_vectors(Index(Settings(home=work / "home"))), []
    derived.warn = rebuilds.append
    again = stored.intersection(run_job(job, work))
    held = contents(work / "home")
    faults = [f"{name} differ from a clean run's" for name in clean if held[name] != clean[name]]
    return faults + [f"{len(again)} stored vectors were embedded again"] * bool(again), bool(rebuilds)


def watch(around: Callable[[str], AbstractContextManager[object]]) -> None:
    """Run each call of a phase inside `around`. Phases overlap, since the indexes follow in a thread."""

    def watched(phase: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            with around(phase):
                return method(*arguments, **options)

        return call

    for phase, methods in PHASES.items():
        for owner, name in methods:
            setattr(owner, name, watched(phase, getattr(owner, name)))


def run_clean(job: str, work: Path) -> tuple[dict[str, list[float]], dict[str, Any]]:
    """Run a job to its end. Returns how long each call of each phase took, and the home's contents."""
    lengths = defaultdict(list)

    @contextmanager
    def timed(phase: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        lengths[phase].append(time.perf_counter() - started)

    watch(timed)
    run_job(job, work)
    return lengths, contents(work / "home")


def run_killed(job: str, work: Path, phase: str, call: int, delay: float) -> bool:
    """Send SIGKILL `delay` seconds into this call of a phase. Returns whether it hit that phase."""
    reached, is_inside, calls = FORK.Event(), FORK.RawValue("b"), count()

    @contextmanager
    def marked(entered: str) -> Iterator[None]:
        if entered == phase:
            is_inside.value = True
            if next(calls) == call:
                reached.set()
        yield
        if entered == phase:
            is_inside.value = False

    def victim() -> None:
        watch(marked)
        run_job(job, work)
        os._exit(0)

    (process := FORK.Process(target=victim)).start()
    while process.is_alive() and not reached.wait(0.1):
        pass
    time.sleep(delay)
    process.kill()
    process.join()
    return process.exitcode == -signal.SIGKILL and bool(is_inside.value)


def forked(action: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, FORK) as pool:
        return pool.submit(action, *arguments).result()


def replace(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    if source.exists():
        shutil.copytree(source, target)


def measure(work: Path, kills: int, seed: int, files: int) -> list[Outcome]:
    chance, outcomes = random.Random(seed), []
    for place, job in enumerate(JOBS):
        write_folder(work / "docs", files, updated=job != "first run")
        replace(work / "home", work / "before")
        lengths, clean = forked(run_clean, job, work)
        replace(work / "home", work / "after")
        phases = cycle(chance.sample(sorted(lengths), len(lengths)))
        for phase in islice(phases, len(range(place, kills, len(JOBS)))):
            calls, is_hit = lengths[phase], False
            while not is_hit:
                replace(work / "before", work / "home")
                [call] = chance.choices(range(len(calls)), calls)
                is_hit = run_killed(job, work, phase, call, chance.uniform(0, calls[call]))
            # A question repairs the indexes, so it is asked of a copy, and the next run finds them as the
            # kill left them.
            replace(work / "home", work / "asked")
            faults = forked(ask, job, work / "asked")
            later, rebuilt = forked(finish, job, work, clean)
            outcomes.append(Outcome(job, phase, faults + later, rebuilt))
        replace(work / "after", work / "home")
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--kills", 50), ("--seed", 0), ("--files", 40)):
        parser.add_argument(name, type=int, default=default)
    with TemporaryDirectory() as work:
        outcomes = measure(Path(work).resolve(), **vars(parser.parse_args()))
    for name in ("job", "phase"):
        print(f"By {name}:", dict(Counter(getattr(outcome, name) for outcome in outcomes)))
    print(f"{sum(outcome.rebuilt for outcome in outcomes)} kills cost the rebuilding of a derived index.")
    failed = [outcome for outcome in outcomes if outcome.faults]
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} kills lost nothing.", *failed, sep="\n")
    raise SystemExit(bool(failed))


if __name__ == "__main__":
    main()
