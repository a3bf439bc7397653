"""Ask a collection's questions as `lastro ask` would, and score the answers."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from ...core import Settings
from ...graph import build_graph
from ...graph.answering.markers import MARKERS
from ...graph.state import Execution
from .collection import Collection, Query
from .corpus import Corpus
from .judging import Passage, is_right, passage_of
from .matching import contains, exact_match, f1
from .results import TRUST, Attempt, Results, Scores, run_each

UNITS = ("Characters", "Model calls")  # every other measure is a share

Verdict = Literal["right", "wrong", "declined", "failed"]


@dataclass(frozen=True)
class Answer(Attempt):
    text: str
    quoted: list[Passage]  # from each citation
    execution: Execution
    is_quotable: bool  # a relevant document holds a gold answer word for word

    @property
    def is_given(self) -> bool:
        return self.execution["status"] == "answered"

    @property
    def words(self) -> str:
        """What is scored. A refusal or an error is no answer, whatever words it shares with one."""
        return MARKERS.sub("", self.text) if self.is_given else ""

    @cached_property
    def verdict(self) -> Verdict:
        if not self.is_given:
            return "failed" if self.failure else "declined"
        return "right" if is_right(self.words, self.quoted, self.query) else "wrong"


class AnswerEvaluation(Results[Answer]):
    def scores(self) -> Scores:
        runs = {run.query.id: run for run in self.runs}
        gold = {name: run for name, run in runs.items() if run.query.answers}
        holds = {name: contains(run.words, run.query.answers) for name, run in gold.items()}
        empty = {name: run.execution["status"] == "no_evidence" for name, run in runs.items()}
        checked = {name: found for name, run in runs.items() if (found := run.execution["groundedness"])}
        answerable = {name: run.verdict for name, run in runs.items() if run.query.is_answerable}
        return {
            "Right": {name: verdict == "right" for name, verdict in answerable.items()},
            "Wrong": {name: verdict == "wrong" for name, verdict in answerable.items()},
            "Declined": {name: verdict == "declined" for name, verdict in answerable.items()},
            "Unanswerable declined": {
                name: run.verdict == "declined" for name, run in runs.items() if name not in answerable
            },
            TRUST: {name: run.verdict == "right" for name, run in runs.items() if run.is_given},
            "Characters": {name: len(run.text) for name, run in runs.items() if run.is_given},
            "EM": {name: exact_match(run.words, run.query.answers) for name, run in gold.items()},
            "F1": {name: f1(run.words, run.query.answers) for name, run in gold.items()},
            "Contains gold": {name: holds[name] for name in gold},
            "Contains gold, quotable": {name: holds[name] for name in gold if gold[name].is_quotable},
            "Groundedness": {name: found["score"] for name, found in checked.items()},
            "Abstention, answerable": {name: empty[name] for name in answerable},
            "Abstention, unanswerable": {name: empty[name] for name in runs if name not in answerable},
            "Model calls": {
                name: sum(step["llm_calls"] for step in run.execution["steps"]) for name, run in runs.items()
            },
        }

    def summary(self, baseline: Results[Answer] | None = None) -> dict[str, Any]:
        """Also each check of groundedness, with how many answers had it, and each missed question."""
        checked = filter(None, (run.execution["groundedness"] for run in self.runs))
        checks = Counter(check for found in checked for check in found["checks"])
        misses = [
            {
                "id": run.query.id,
                "question": run.query.text,
                "answerable": run.query.is_answerable,
                "verdict": run.verdict,
                "answer": run.text,
                "documents": list(dict.fromkeys(passage.document for passage in run.quoted)),
            }
            for run in self.runs
            if run.verdict != ("right" if run.query.is_answerable else "declined")
        ]
        return super().summary(baseline) | {"checks": dict(checks), "misses": misses}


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
            quoted=[passage_of(each, " ".join(each["quotes"]), query) for each in output["citations"]],
            execution=execution,
            is_quotable=any(contains(text, query.answers) for text in corpus.texts(query.relevant)),
        )

    runs = run_each("Answering", corpus.collection.queries, ask)
    return AnswerEvaluation(corpus.collection, corpus.documents, runs)
