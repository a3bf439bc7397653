"""Run a collection's queries through the graph, as `lastro search` would, and then deeper."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from ...core import InputError, Settings
from ...graph import build_graph
from .collection import Collection, Query
from .corpus import Corpus
from .judging import HITS, Passage, hit_scores, passage_of
from .metrics import METRICS
from .results import Attempt, Results, Scores, run_each

DOCUMENTS = 100  # kept for each query
CHUNK_DEPTHS = (250, 1000, 10_000)  # tried in turn, until they hold that many documents


@dataclass(frozen=True)
class Run(Attempt):
    ranking: list[str]  # doc_ids, best first
    hits: list[Passage]  # none are kept for a BEIR folder, which has its own measures


class Evaluation(Results[Run]):
    def scores(self) -> Scores:
        graded = [run for run in self.runs if run.query.grades]
        searches = [] if self.collection.corpus else [(run.query, run.hits) for run in self.runs]
        return hit_scores(searches) | {
            name: {run.query.id: metric(run.ranking, run.query.grades) for run in graded}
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
    if not (judged := [query for query in corpus.collection.queries if query.is_located]):
        raise InputError(
            f"No question of {collection.name} has a document or evidence, so there is no search to score."
        )
    attempt = partial(_deep if collection.corpus else _both, build_graph(corpus.settings), options or {})
    attempt(judged[0])  # loads the models, so that no timed run does
    return Evaluation(corpus.collection, corpus.documents, run_each("Searching", judged, attempt))


def search(graph: CompiledStateGraph, options: Mapping[str, Any], query: Query, depth: int) -> Run:
    """One search, with all its hits. A document ranks by its first chunk."""
    started = time.perf_counter()
    output = graph.invoke({**options, "question": query.text, "search_only": True, "top_k": depth})
    ms, warnings = (time.perf_counter() - started) * 1000, output["execution"]["warnings"]
    if output["execution"]["status"] == "failed":
        return Run(query, ms, output["answer"], warnings, [], [])
    hits = [passage_of(citation, citation["passage"], query) for citation in output["citations"]]
    return Run(query, ms, None, warnings, list(dict.fromkeys(hit.document for hit in hits)), hits)


def _deep(graph: CompiledStateGraph, options: Mapping[str, Any], query: Query) -> Run:
    """A deeper search only adds to the end, and is not timed."""
    ranking, warnings, ms = [], [], 0.0
    for depth in CHUNK_DEPTHS:
        run = search(graph, options, query, depth)
        ms, warnings = ms or run.ms, list(dict.fromkeys(warnings + run.warnings))
        if run.failure:
            return replace(run, ms=ms, warnings=warnings)
        ranking = list(dict.fromkeys(ranking + run.ranking))
        if len(ranking) >= DOCUMENTS or len(run.hits) < depth:
            break
    return Run(query, ms, None, warnings, ranking[:DOCUMENTS], [])


def _both(graph: CompiledStateGraph, options: Mapping[str, Any], query: Query) -> Run:
    """The hits come from a search of their own: a deep one fuses more candidates, and can begin otherwise."""
    deep, short = _deep(graph, options, query), search(graph, options, query, HITS)
    warnings = list(dict.fromkeys(deep.warnings + short.warnings))
    if failure := deep.failure or short.failure:
        return Run(query, deep.ms, failure, warnings, [], [])
    return replace(deep, warnings=warnings, hits=short.hits)


def _one_word(name: str) -> str:
    return "_".join(name.split())
