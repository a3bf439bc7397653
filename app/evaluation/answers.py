"""Ask a collection's questions as `lastro ask` would, and score the answers."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...core import Settings
from ...graph import build_graph
from ...graph.answering.markers import MARKERS
from ...graph.state import Execution
from .collection import Collection, Query
from .corpus import Corpus
from .matching import contains, exact_match, f1
from .results import Attempt, Results, Scores, run_each

UNITS = ("Characters", "Model calls")  # every other measure is a share


@dataclass(frozen=True)
class Answer(Attempt):
    text: str
    execution: Execution
    is_quotable: bool  # a relevant document holds a gold answer word for word

    @property
    def is_given(self) -> bool:
        return self.execution["status"] == "answered"

    @property
    def words(self) -> str:
        """What is scored. A refusal or an error is no answer, whatever words it shares with one."""
        return MARKERS.sub("", self.text) if self.is_given else ""


class AnswerEvaluation(Results[Answer]):
    def scores(self) -> Scores:
        runs = {run.query.id: run for run in self.runs}
        gold = {name: run for name, run in runs.items() if run.query.answers}
        holds = {name: contains(run.words, run.query.answers) for name, run in gold.items()}
        declined = {name: run.execution["status"] == "no_evidence" for name, run in runs.items()}
        checked = {name: found for name, run in runs.items() if (found := run.execution["groundedness"])}
        return {
            "EM": {name: exact_match(run.words, run.query.answers) for name, run in gold.items()},
            "F1": {name: f1(run.words, run.query.answers) for name, run in gold.items()},
            "Contains gold": {name: holds[name] for name in gold},
            "Contains gold, quotable": {name: holds[name] for name in gold if gold[name].is_quotable},
            "Groundedness": {name: found["score"] for name, found in checked.items()},
            "Abstention, answerable": {
                name: declined[name] for name, run in runs.items() if run.query.is_answerable
            },
            "Abstention, unanswerable": {
                name: declined[name] for name, run in runs.items() if not run.query.is_answerable
            },
            "Characters": {name: len(run.text) for name, run in runs.items() if run.is_given},
            "Model calls": {
                name: sum(step["llm_calls"] for step in run.execution["steps"]) for name, run in runs.items()
            },
        }

    def summary(self, baseline: Results[Answer] | None = None) -> dict[str, Any]:
        """Also each check of groundedness, with how many answers had it."""
        checked = filter(None, (run.execution["groundedness"] for run in self.runs))
        checks = Counter(check for found in checked for check in found["checks"])
        return super().summary(baseline) | {"checks": dict(checks)}


def evaluate_answers(
    collection: Collection, settings: Settings, options: Mapping[str, Any] | None = None
) -> AnswerEvaluation:
    """Takes what `evaluate` takes, and runs no deep search."""
    corpus = Corpus(collection, settings)
    graph = build_graph(corpus.settings)

    def ask(query: Query) -> Answer:
        started = time.perf_counter()
        output = graph.invoke({**(options or {}), "question": query.text})
        execution = output["execution"]
        return Answer(
            query,
            ms=(time.perf_counter() - started) * 1000,
            failure=output["answer"] if execution["status"] == "failed" else None,
            warnings=execution["warnings"],
            text=output["answer"],
            execution=execution,
            is_quotable=any(contains(text, query.answers) for text in corpus.texts(query.relevant)),
        )

    runs = run_each("Answering", corpus.collection.queries, ask)
    return AnswerEvaluation(corpus.collection, corpus.documents, runs)
