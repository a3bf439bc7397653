"""Measure what each technique gains or loses, and what it costs, with no chat model.

python benchmarks/techniques.py DATA [--sets NAME ...] [--changes SPEC ...] [--timed N]

DATA holds the BEIR folders. A SPEC is as in `lastro eval --compare`. To save time, the cross-encoder's scores
are cached while quality is measured, which changes no result. They are not cached while time is measured.
"""

import argparse
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lastro.app.evaluation import Collection, Query, read_collection
from lastro.app.evaluation.corpus import Corpus, configured
from lastro.app.evaluation.judging import METRICS
from lastro.app.evaluation.results import difference, estimate
from lastro.core import Settings
from lastro.graph import build_graph
from lastro.models import Reranker

# The two multi-hop sets have only a dev split. Tuning used its first half, and the second is reported.
SETS = {
    "scifact": ("test", slice(None), "nDCG@10"),
    "pira-pt": ("test", slice(None), "nDCG@10"),
    "pira-en": ("test", slice(None), "nDCG@10"),
    "hotpotqa": ("dev", slice(250, None), "Recall@5"),
    "2wikimultihopqa": ("dev", slice(250, None), "Recall@5"),
}
CHANGES = ["rerank=off", "hop=off", "decompose=off", "rewrite=off", "feedback=on", "parent=on"]
DEPTH = 50


def collection_of(data: Path, name: str) -> Collection:
    split, part, _ = SETS[name]
    collection = read_collection(data / name, split)
    return replace(collection, queries=collection.queries[part])


class Searcher:
    def __init__(
        self, collection: Collection, settings: Settings, options: Mapping[str, Any], **parts: Any
    ) -> None:
        self._graph, self._options = build_graph(Corpus(collection, settings).settings, **parts), options

    def __call__(self, query: Query, top_k: int = DEPTH) -> list[str]:
        out = self._graph.invoke(
            {**self._options, "question": query.text, "search_only": True, "top_k": top_k}
        )
        if out["execution"]["status"] == "failed":
            raise SystemExit(out["answer"])
        return list(dict.fromkeys(citation["doc_id"] for citation in out["citations"]))

    def scores(self, collection: Collection) -> dict[str, float]:
        metric = METRICS[SETS[collection.name][2]]
        return {query.id: 100 * metric(self(query), query.grades) for query in collection.queries}


@contextmanager
def remembering(memory: dict[tuple[str, str], float]) -> Iterator[None]:
    score = Reranker.score

    def remembered(reranker: Reranker, pairs: list[tuple[str, str]]) -> list[float]:
        new = [pair for pair in dict.fromkeys(pairs) if pair not in memory]
        memory.update(zip(new, score(reranker, new), strict=True))
        return [memory[pair] for pair in pairs]

    with patch.object(Reranker, "score", remembered):
        yield


def time_ratio(changed: Searcher, default: Searcher, queries: list[Query]) -> float:
    """Return the changed search's time over the default's. The two take turns on each question."""
    seconds = {changed: 0.0, default: 0.0}
    for query in queries:
        for search in seconds:
            started = time.perf_counter()
            search(query, top_k=5)
            seconds[search] += time.perf_counter() - started
    return seconds[changed] / seconds[default]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--changes", nargs="*", default=CHANGES)
    parser.add_argument("--timed", type=int, default=15, help="how many questions to time; 0 for none")
    arguments = parser.parse_args()

    settings = Settings(llm="none", fallbacks=False)
    for name in arguments.sets:
        collection, memory = collection_of(arguments.data, name), {}
        default = Searcher(collection, settings, {})
        with remembering(memory):
            baseline = default.scores(collection)
        print("{} {}: {:.1f} ({:.1f} to {:.1f})".format(name, SETS[name][2], *estimate(baseline.values())))
        for spec in arguments.changes:
            changed = Searcher(collection, *configured(spec, collection, settings))
            with remembering(memory):
                gain = difference(changed.scores(collection), baseline)
            line = "  {}: {:+.1f} ({:+.1f} to {:+.1f})".format(spec, *gain)
            if timed := collection.queries[: arguments.timed]:
                line += f", in {time_ratio(changed, default, timed):.2f} of the time"
            print(line, flush=True)


if __name__ == "__main__":
    main()
