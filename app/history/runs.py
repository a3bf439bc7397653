"""The log of runs."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from ...core.text.folding import words
from ...index.provenance import Reach
from ...index.storage.history import HistoryStore, runs
from .caller import Caller, shown

COUNTS = ("llm_calls", "tokens_in", "tokens_out")
_BRIEF = [column for column in runs.c if column.name != "output"]


class Runs:
    """With a `caller`, only that caller's runs are read. With none, all are."""

    def __init__(self, store: HistoryStore, caller: Caller | None = None) -> None:
        self._store, self._caller = store, caller

    def add(
        self, caller: Caller, question: str, options: Mapping[str, Any], output: dict[str, Any], status: str
    ) -> None:
        execution = output["execution"]
        row = {
            "at": time.time(),
            "owner": caller.name,
            "groups": list(caller.groups),
            "question": question,
            "options": dict(options),
            "output": output
            | {key: list(map(_without_text, output[key])) for key in ("citations", "closest")},
            "status": status,
            "strategy": execution["strategy"],
            **{name: sum(step[name] for step in execution["steps"]) for name in ("ms", *COUNTS)},
        }
        with self._store.transaction() as connection:
            connection.execute(runs.insert(), row)

    def latest(
        self, limit: int | None, days: float | None = None, status: str | None = None
    ) -> list[dict[str, Any]]:
        query = select(*_BRIEF).order_by(runs.c.id.desc()).limit(limit)
        query = query.where(runs.c.at >= time.time() - days * 86_400) if days else query
        return self._read(query.where(runs.c.status == status) if status else query)

    def get(self, number: int, reach: Reach | None) -> dict[str, Any] | None:
        found = self._read(select(runs).where(runs.c.id == number)) if 0 < number < 2**63 else []
        return found[0] | {"output": shown(found[0]["output"], reach)} if found else None

    def _read(self, query: Any) -> list[dict[str, Any]]:
        if not self._store.exists():
            return []
        caller = self._caller
        with self._store.transaction() as connection:
            rows: Sequence[Any] = connection.execute(
                query.where(runs.c.owner == caller.name) if caller else query
            ).all()
        return [
            row._asdict() | {"at": timestamp(row.at), "ms": round(row.ms, 1)}
            for row in rows
            if caller is None or caller.may_read(row)
        ]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _without_text(citation: Mapping[str, Any]) -> dict[str, Any]:
    """The log says what was cited, and is no second copy of the documents or the database."""
    metadata = {name: value for name, value in citation["metadata"].items() if name != "rows"}
    return {**citation, "passage": "", "quotes": [], "metadata": metadata}


# Sum up runs: what they cost, and what the documents could not answer.


MOST_GAPS = 20
Run = Mapping[str, Any]


def summarise(runs: Sequence[Run]) -> dict[str, Any]:
    by_strategy: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_strategy[run["strategy"] or "none"].append(run)
    # What a filter or a date kept a question from finding is no gap in the documents.
    unlimited = [run for run in runs if not {"filters", "as_of"} & run["options"].keys()]
    return {
        **_costs(runs),
        "statuses": dict(Counter(run["status"] for run in runs).most_common()),
        "strategies": {name: _costs(own) for name, own in sorted(by_strategy.items())},
        "no_evidence": _commonest([run for run in unlimited if run["status"] == "no_evidence"]),
        "needs_model": _commonest([run for run in runs if run["status"] == "needs_model"]),
    }


def _costs(runs: Sequence[Run]) -> dict[str, Any]:
    times = sorted(run["ms"] for run in runs)
    shares = {"median_ms": 0.5, "p95_ms": 0.95}
    return {
        "runs": len(runs),
        **{
            name: times[math.ceil(share * len(times)) - 1] if times else None
            for name, share in shares.items()
        },
        **{name: sum(run[name] for run in runs) for name in COUNTS},
    }


def _commonest(runs: Sequence[Run]) -> list[dict[str, Any]]:
    """Questions that differ only in case, accents or punctuation count as one."""
    same: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for run in runs:
        same[tuple(words(run["question"]))].append(run)
    ranked = sorted(same.values(), key=len, reverse=True)[:MOST_GAPS]
    return [
        {"question": each[0]["question"], "times": len(each), "last_run": each[0]["id"]} for each in ranked
    ]
