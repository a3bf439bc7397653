"""Fit the weights that decide whether an excerpt answers, and score each set with weights fitted without it.

python benchmarks/answerability.py WORK SET...    # sets and WORK as for real_documents.py

Copy the weights and the bias that it prints into graph/answering/excerpts/answerability.py.
"""

import argparse
import math
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from real_documents import SPLIT, read_set, table
from sklearn.linear_model import LogisticRegression

from lastro.app.evaluation import Query
from lastro.app.evaluation.judging import Passage, is_right, passage_of
from lastro.core import Settings
from lastro.core.evidence import SHEETS
from lastro.graph import build_graph
from lastro.graph.answering import quoting
from lastro.graph.answering.excerpts import answerability
from lastro.graph.answering.excerpts.answerability import Signs
from lastro.graph.answering.excerpts.candidates import Candidate
from lastro.graph.answering.excerpts.choosing import choose
from lastro.index import Index

ROUNDS = 2  # the weights also pick the excerpts that they are fitted on, so the fit is repeated


class Run(NamedTuple):
    """One question as the graph answered it, kept so that its choice can be made again with other weights."""

    query: Query
    choice: Any  # the arguments of the graph's call to `choose`, or None if no excerpt decided the answer
    is_shown: bool
    is_right: bool


class Fit(NamedTuple):
    weights: Signs
    bias: float
    cut: float


def runs_of(folder: Path, work: Path) -> list[Run]:
    settings = Settings(home=work / folder.name, fallbacks=False)
    Index(settings).ingest(folder / "docs" / SPLIT)
    graph, runs = build_graph(settings), []
    for query in read_set(folder, None).queries:
        with patch.object(quoting, "choose", wraps=choose) as spy:
            output = graph.invoke({"question": query.text})
        quoted = [passage_of(each, " ".join(each["quotes"]), query) for each in output["citations"]]
        is_shown = output["execution"]["status"] == "answered"
        is_computed = any(each["source"] == SHEETS for each in output["citations"])
        choice = spy.call_args_list[0] if spy.called and not is_computed else None
        runs.append(Run(query, choice, is_shown, is_shown and is_right(output["answer"], quoted, query)))
    return runs


def is_answered_by(chosen: list[Candidate], query: Query) -> bool:
    pieces = [piece for item in chosen for piece in item.pieces]
    quoted = [
        Passage(each.section["doc_id"], each.text, each.section["metadata"].get("page")) for each in pieces
    ]
    return query.is_answerable and is_right("\n".join(each.text for each in pieces), quoted, query)


def replayed(run: Run, fit: Fit) -> tuple[bool, bool]:
    """Whether an answer would be shown, and whether it would be right."""
    if not run.choice:
        return run.is_shown, run.is_right
    chosen = chosen_by(run, fit)
    return bool(chosen), is_answered_by(chosen, run.query)


def chosen_by(run: Run, fit: Fit) -> list[Candidate]:
    candidates, *rest = run.choice.args
    with patch.multiple(answerability, WEIGHTS=fit.weights, BIAS=fit.bias, CUT=fit.cut):
        return choose(sorted(candidates, key=lambda item: -item.standing), *rest, **run.choice.kwargs)


def fitted(sets: list[list[Run]]) -> Fit:
    """Fit on what each question would get if none were declined. Large and small sets count the same."""
    # The fit starts from a guess, since the weights in the code have seen the set that is left out.
    fit = Fit(Signs(0.1, 0.1, 1, 1, 0, 0), 0, -math.inf)
    for _ in range(ROUNDS):
        signs, labels, weights = [], [], []
        for runs in sets:
            tried = [(run, chosen) for run in runs if run.choice and (chosen := chosen_by(run, fit))]
            signs += [chosen[0].signs for _, chosen in tried]
            labels += [is_answered_by(chosen, run.query) for run, chosen in tried]
            weights += [200 / len(tried)] * len(tried)
        spread = np.std(signs, axis=0) + 1e-9
        model = LogisticRegression().fit(signs / spread, labels, sample_weight=weights)
        rounded = np.round(model.coef_[0] / spread, 2).tolist()
        fit = Fit(Signs(*rounded), round(model.intercept_.item(), 2), -math.inf)
    return fit._replace(cut=answerability.CUT)


def row(name: str, runs: list[Run], fit: Fit) -> dict[str, str]:
    outcomes = [(run.query.is_answerable, *replayed(run, fit)) for run in runs]
    shares = {
        "Right": [right for can, _, right in outcomes if can],
        "Unanswerable declined": [not shown for can, shown, _ in outcomes if not can],
        "Trust": [right for _, shown, right in outcomes if shown],
    }
    return {"Left out": name} | {
        key: f"{100 * mean(each):.1f}" if each else "" for key, each in shares.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    arguments = parser.parse_args()
    sets = {folder.name: runs_of(folder, arguments.work) for folder in arguments.sets}
    others = {name: [runs for other, runs in sets.items() if other != name] for name in sets}
    if len(sets) > 1:
        print(table([row(name, runs, fitted(others[name])) for name, runs in sets.items()]))
    print(fitted(list(sets.values())))


if __name__ == "__main__":
    main()
