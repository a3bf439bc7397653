"""Time Lastro's embedder against SentenceTransformer.encode, on the same chunks in the same run.

python benchmarks/encoding.py BEIR_FOLDER [--model NAME]
"""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from sentence_transformers import SentenceTransformer

from lastro.core import Settings
from lastro.core.evidence import in_context
from lastro.index.chunking.splitter import split
from lastro.index.readers.formats import read_file
from lastro.models import LocalEmbeddings
from lastro.models.encoders.defaults import ENGLISH_EMBEDDER, TOKEN_LIMITS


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


def timed(encode: Callable[[list[str]], object], chunks: list[str]) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    vectors = np.array(encode(chunks))
    return time.perf_counter() - started, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default=ENGLISH_EMBEDDER)
    parser.add_argument("--chunks", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    chunks = sample_chunks(arguments.folder, arguments.chunks)
    ours = LocalEmbeddings(arguments.model, Settings(fallbacks=False))
    theirs = SentenceTransformer(arguments.model, device="cpu")
    theirs.max_seq_length = TOKEN_LIMITS.get(ours.model, theirs.max_seq_length)  # the same limit as ours
    ours.embed_documents(chunks[:32])
    theirs.encode(chunks[:32])

    # The two take turns, so that a change in the machine's load affects both.
    ratios = []
    for _ in range(arguments.rounds):
        their_time, expected = timed(theirs.encode, chunks)
        our_time, got = timed(ours.embed_documents, chunks)
        ratios.append(their_time / our_time)
        cosines = np.sum(expected * got, axis=1)
        print(
            f"chunks a second: theirs {len(chunks) / their_time:.0f}, ours {len(chunks) / our_time:.0f}; "
            f"cosine {cosines.mean():.3f} on average, {cosines.min():.3f} at least"
        )
    print(f"{arguments.model}: {median(ratios):.2f} times as fast ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
