"""Check that processor time and memory grow no faster than the size of a text file.

python benchmarks/large_file.py [--megabytes 2 16] [--shapes prose headings line table]

Each size is ingested by a process of its own, into real stores, with a stand-in embedder of 8 dimensions.
The cost of a one-line file is subtracted, so that the fixed cost of starting does not hide any growth.
"""

import argparse
import multiprocessing
import random
import re
import resource
import sys
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from langchain_core.embeddings import Embeddings

from lastro.core import Settings
from lastro.index import Index

WORDS = re.findall(r"\b[a-z]{2,}\b", (Path(__file__).parents[1] / "LICENSE").read_text("utf-8"))
SHAPES = {
    "prose": "{0}. {1}. {2}.\n\n",
    "headings": "## Part {number}\n\n{0}. {1}. {2}.\n\n",
    "line": "{0}. {1}. {2}. ",
    "table": "| {number} | {0} | {1} |\n",
}


class Cost(NamedTuple):
    seconds: float  # of processor time
    megabytes: float  # at the peak
    chunks: int


class Light(Embeddings):
    def embed_query(self, text: str) -> list[float]:
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=8).tolist()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]


def parts(shape: str) -> Iterator[str]:
    chance = random.Random(0)
    if shape == "table":
        yield "| Number | Item | Note |\n| --- | --- | --- |\n"
    for number in count():
        sentences = (" ".join(chance.choices(WORDS, k=20)).capitalize() for _ in range(3))
        yield SHAPES[shape].format(*sentences, number=number)


def write_file(path: Path, shape: str, megabytes: float) -> None:
    with path.open("w", encoding="utf-8") as file:
        size = 0
        for part in parts(shape):
            if (size := size + file.write(part)) > megabytes * 1e6:
                return


def ingest(shape: str, megabytes: float) -> Cost:
    with TemporaryDirectory() as folder:
        write_file(path := Path(folder, "large.txt"), shape, megabytes)
        index = Index(
            Settings(home=Path(folder, "home"), catalog_url=None, chroma_url=None), embeddings=Light()
        )
        started = time.process_time()
        report = index.ingest(path)
        if report.skipped:
            sys.exit(report.skipped[str(path)])
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(time.process_time() - started, peak, index.status()["chunks"])


def measured(shape: str, megabytes: float) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(ingest, shape, megabytes).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[2, 16])
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()

    fixed = measured("prose", 0)
    print("| Shape | MB | Chunks | Processor, s | Peak, MB | Time per MB | Memory per MB |")
    print("| --- " * 7 + "|")
    for shape in arguments.shapes:
        first = None
        for size in arguments.megabytes:
            cost = measured(shape, size)
            shares = np.subtract(cost[:2], fixed[:2]) / size
            first = shares if first is None else first
            ratios = " | ".join(f"{ratio:.2f}" for ratio in shares / first)
            shown = f"{cost.chunks:,} | {cost.seconds:.1f} | {cost.megabytes:,.0f}"
            print(f"| {shape} | {size:g} | {shown} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
