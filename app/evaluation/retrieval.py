"""Run a collection's queries through the graph, as `lastro search` would, only deeper."""

import json
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from langgraph.graph.state import CompiledStateGraph

from ...core import InputError, LastroError, Settings
from ...core.progress import progress_bar
from ...graph import build_graph
from ...index import Index
from ...index.layout import Recipe
from ...index.records import digest_of
from .beir import Collection, Query
from .metrics import METRICS

DOCUMENTS = 100  # kept for each query
CHUNK_DEPTHS = (250, 1000, 10_000)  # tried in turn, until they hold that many documents


@dataclass(frozen=True)
class Run:
    query: Query
    ranking: list[str]  # doc_ids, best first
    ms: float
    failure: str | None
    warnings: list[str]


@dataclass(frozen=True)
class Evaluation:
    collection: Collection
    documents: int
    runs: list[Run]

    def summary(self) -> dict[str, Any]:
        """Plain JSON. A run that failed scores 0, and each warning comes with how many runs gave it."""
        median, p95 = np.percentile([run.ms for run in self.runs], [50, 95]).round(1).tolist()
        return {
            "collection": self.collection.name,
            "split": self.collection.split,
            "documents": self.documents,
            "queries": len(self.runs),
            "metrics": {
                name: round(fmean(metric(run.ranking, run.query.grades) for run in self.runs), 5)
                for name, metric in METRICS.items()
            },
            "latency_ms": {"median": median, "p95": p95},
            "failed": [run.query.id for run in self.runs if run.failure],
            "warnings": dict(Counter(warning for run in self.runs for warning in run.warnings)),
        }

    def trec_run(self) -> str:
        """trec_eval sorts by score and not by rank, so the scores count down and never tie."""
        return "".join(
            f"{_one_word(run.query.id)} Q0 {_one_word(name)} {rank} {DOCUMENTS + 1 - rank} lastro\n"
            for run in self.runs
            for rank, name in enumerate(run.ranking, 1)
        )


def evaluate(
    collection: Collection, settings: Settings, options: Mapping[str, Any] | None = None
) -> Evaluation:
    """`options` go into the graph's input beside each question, such as `strategy` and `techniques`."""
    settings = _in_own_home(collection, settings)
    report = Index(settings).ingest(collection.corpus)
    for path, reason in report.skipped.items():
        raise InputError(f"Cannot index {path}. {reason}")

    graph, options = build_graph(settings), options or {}
    # The first run loads the models, and is not timed. If it fails, so would the rest.
    if failure := _search(graph, collection.queries[0], options).failure:
        raise LastroError(failure)
    runs = []
    with progress_bar("Searching", len(collection.queries), " queries") as bar:
        for query in collection.queries:
            runs.append(_search(graph, query, options))
            bar.update()
    return Evaluation(collection, report.added + report.changed + report.unchanged, runs)


def _in_own_home(collection: Collection, settings: Settings) -> Settings:
    """One home for each corpus and way of indexing it, so that no score comes from a stale index."""
    if not settings.home.exists():
        Index(settings).ingest([])  # the outer home is made as ingestion makes it, hidden from git
    recipe = Recipe.wanted(settings, None).as_json()
    key = digest_of(json.dumps([str(collection.corpus), recipe, settings.int8, settings.embedder_base_url]))
    return settings.model_copy(update={"home": settings.home / "eval" / f"{collection.name}-{key[:10]}"})


def _search(graph: CompiledStateGraph, query: Query, options: Mapping[str, Any]) -> Run:
    """A document ranks by its first chunk. A deeper search only adds to the end, and is not timed."""
    ranking, warnings, ms = [], [], 0.0
    for depth in CHUNK_DEPTHS:
        started = time.perf_counter()
        output = graph.invoke({**options, "question": query.text, "search_only": True, "top_k": depth})
        ms = ms or (time.perf_counter() - started) * 1000
        warnings = list(dict.fromkeys(warnings + output["execution"]["warnings"]))
        if output["execution"]["status"] == "failed":
            return Run(query, [], ms, output["answer"], warnings)
        ranking = list(dict.fromkeys(ranking + [citation["doc_id"] for citation in output["citations"]]))
        if len(ranking) >= DOCUMENTS or len(output["citations"]) < depth:
            break
    return Run(query, ranking[:DOCUMENTS], ms, None, warnings)


def _one_word(name: str) -> str:
    return "_".join(name.split())
