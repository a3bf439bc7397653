"""Run a collection's queries through the graph, as `lastro search` would, only deeper."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from ...core import InputError, Settings
from ...graph import build_graph
from ...graph.state import Citation
from .collection import Collection, Query
from .corpus import Corpus
from .metrics import METRICS
from .results import Attempt, Results, Scores, run_each

DOCUMENTS = 100  # kept for each query
CHUNK_DEPTHS = (250, 1000, 10_000)  # tried in turn, until they hold that many documents


@dataclass(frozen=True)
class Run(Attempt):
    ranking: list[str]  # doc_ids, best first


class Evaluation(Results[Run]):
    def scores(self) -> Scores:
        return {
            name: {run.query.id: metric(run.ranking, run.query.grades) for run in self.runs}
            for name, metric in METRICS.items()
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
    corpus = Corpus(collection, settings)
    if not (judged := [query for query in corpus.collection.queries if query.grades]):
        raise InputError(
            f"No question of {collection.name} names a document, so there is no search to score."
        )
    search = partial(_search, build_graph(corpus.settings), options or {})
    search(judged[0])  # loads the models, so that no timed run does
    return Evaluation(corpus.collection, corpus.documents, run_each("Searching", judged, search))


def _search(graph: CompiledStateGraph, options: Mapping[str, Any], query: Query) -> Run:
    """A document ranks by its first chunk. A deeper search only adds to the end, and is not timed."""
    ranking, warnings, ms = [], [], 0.0
    for depth in CHUNK_DEPTHS:
        started = time.perf_counter()
        output = graph.invoke({**options, "question": query.text, "search_only": True, "top_k": depth})
        ms = ms or (time.perf_counter() - started) * 1000
        warnings = list(dict.fromkeys(warnings + output["execution"]["warnings"]))
        if output["execution"]["status"] == "failed":
            return Run(query, ms, output["answer"], warnings, [])
        ranking = list(dict.fromkeys(ranking + [_name(citation, query) for citation in output["citations"]]))
        if len(ranking) >= DOCUMENTS or len(output["citations"]) < depth:
            break
    return Run(query, ms, None, warnings, ranking[:DOCUMENTS])


def _name(citation: Citation, query: Query) -> str:
    """Two files can share a doc_id, and then the query names its own by path."""
    path = str(citation["metadata"].get("path"))
    return path if path in query.grades else citation["doc_id"]


def _one_word(name: str) -> str:
    return "_".join(name.split())
