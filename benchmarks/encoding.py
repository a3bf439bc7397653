"""Time Lastro's int8 export against SentenceTransformer.encode, and against the GPU if there is one.

python benchmarks/encoding.py BEIR_FOLDER [--model NAME] [--only-gpu] [--colbert]
"""

import argparse
import json
import math
import random
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from lastro.core import Settings
from lastro.core.evidence import in_context
from lastro.index.building.filler import EMBEDDED_AT_ONCE
from lastro.index.chunking.splitter import split
from lastro.index.readers.formats import read_file
from lastro.index.storage.database import slices
from lastro.models import LocalEmbeddings
from lastro.models.encoders import loading
from lastro.models.encoders.colbert import Colbert
from lastro.models.encoders.defaults import ENGLISH_COLBERT, ENGLISH_EMBEDDER, TOKEN_LIMITS
from lastro.models.encoders.embeddings import unit

Encode = Callable[[list[str]], Sequence]

FIRST_VECTOR = """
import sys
from lastro.core import Settings
from lastro.models import LocalEmbeddings
LocalEmbeddings(sys.argv[1], Settings(int8=sys.argv[2])).embed_query("Is it loaded?")
"""


def sample_chunks(folder: Path, count: int) -> list[str]:
    settings = Settings()
    sizes = settings.model_dump(include={"chunk_size", "chunk_overlap", "parent_size"})
    chunks = [
        in_context(chunk.text, document.metadata)
        for document in read_file(next(folder.glob("corpus.jsonl*")), settings)
        for parent in split(document.page_content, **sizes)
        for chunk in parent.chunks
    ]
    return random.Random(0).sample(chunks, min(count, len(chunks)))


def compare(title: str, slow: Encode, fast: Encode, chunks: list[str], rounds: int) -> list[np.ndarray]:
    """Print how they differ, and give each one's vectors."""
    for encode in (slow, fast):
        encode(chunks[: loading.MANY])
    # The two take turns, so that a change in the machine's load affects both.
    ratios = []
    for _ in range(rounds):
        (slow_time, expected), (fast_time, got) = timed(slow, chunks), timed(fast, chunks)
        ratios.append(slow_time / fast_time)
        cosines = np.sum(expected * got, axis=1)
        print(
            f"chunks a second: from {len(chunks) / slow_time:.0f} to {len(chunks) / fast_time:.0f}; "
            f"cosine {cosines.mean():.3f} on average, {cosines.min():.3f} at least"
        )
    print(f"{title}: {median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})")
    return [expected, got]


def timed(encode: Encode, chunks: list[str]) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    vectors = encode(chunks)
    return time.perf_counter() - started, unit(np.vstack(vectors))


def as_ingested(encode: Encode, chunks: list[str], *, gpu: bool) -> list:
    with patch.object(loading, "START_SECONDS", 0 if gpu else math.inf):
        return [each for some in slices(chunks, EMBEDDED_AT_ONCE) for each in encode(list(some))]


def seconds_to_first_vector(model: str, *, int8: bool) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", "-c", FIRST_VECTOR, model, str(int8)], check=True)
    return time.perf_counter() - started


def shared_top_ten(folder: Path, embedder: LocalEmbeddings, both: list[np.ndarray]) -> float:
    lines = (folder / "queries.jsonl").read_text("utf-8").splitlines()[:300]
    questions = np.array([embedder.embed_query(json.loads(line)["text"]) for line in lines])
    best = (np.argsort(questions @ vectors.T)[:, -10:] for vectors in both)
    return float(np.mean([np.isin(one, other) for one, other in zip(*best, strict=True)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--chunks", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only-gpu", action="store_true", help="leave out sentence-transformers on the CPU")
    parser.add_argument("--colbert", action="store_true", help="time ColBERT, and only against the GPU")
    arguments = parser.parse_args()
    if (arguments.only_gpu or arguments.colbert) and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU.")

    model = arguments.model or (ENGLISH_COLBERT if arguments.colbert else ENGLISH_EMBEDDER)
    chunks = sample_chunks(arguments.folder, arguments.chunks)
    settings = Settings(fallbacks=False, colbert_model=model)
    embedder = LocalEmbeddings(model, settings)
    encode = Colbert(settings).embed_passages if arguments.colbert else embedder.embed_documents
    export, gpu = partial(as_ingested, encode, gpu=False), partial(as_ingested, encode, gpu=True)

    if not (arguments.only_gpu or arguments.colbert):
        theirs = SentenceTransformer(model, device="cpu")
        theirs.max_seq_length = TOKEN_LIMITS.get(embedder.model, theirs.max_seq_length)  # the same as ours
        compare(model, theirs.encode, export, chunks, arguments.rounds)
    if torch.cuda.is_available():
        both = compare(
            f"{torch.cuda.get_device_name()} over the export", export, gpu, chunks, arguments.rounds
        )
        if not arguments.colbert:
            print(f"top ten chunks in common: {shared_top_ten(arguments.folder, embedder, both):.1%}")
            starts = [seconds_to_first_vector(model, int8=int8) for int8 in (True, False)]
            print("seconds to a new process's first vector: export {:.1f}, GPU {:.1f}".format(*starts))


if __name__ == "__main__":
    main()
