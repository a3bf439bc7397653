"""The log of runs."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from sqlalchemy import func, select

from ..core.language import message
from ..core.text.folding import words
from ..graph.conversation import RECENT
from ..index.provenance import Reach, read_output, within
from ..index.storage.history import HistoryStore, runs, turns


@dataclass(frozen=True)
class Caller:
    name: str  # runs and threads belong to it: `cli`, `mcp`, `web`, or `key:` and the key's name
    groups: Sequence[str] = ()

    def may_read(self, row: Any) -> bool:
        """A key that has lost a group also loses what it was told as one of that group."""
        return row.owner == self.name and set(row.groups) <= set(self.groups)


# A stored output, as a caller gets it back.


def shown(stored: dict[str, Any], reach: Reach | None) -> dict[str, Any]:
    """With no `reach`, it is for whoever owns the home, who can read all that is in it."""
    output = within(reach, read_output(stored)) if reach else read_output(stored)
    if output["basis"] is None:
        analysis = output["execution"]["analysis"]
        output["answer"] = message("withheld", analysis["language"] if analysis else "en")
    return {key: value for key, value in output.items() if key not in ("basis", "read")}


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


LISTED = 50


class Thread(ABC):
    @abstractmethod
    def add(self, question: str, options: dict[str, Any], output: dict[str, Any]) -> None: ...

    @abstractmethod
    def _latest(self, limit: int) -> list[dict[str, Any]]: ...

    def turns(self, limit: int, reach: Reach) -> list[dict[str, Any]]:
        """The latest ones, oldest first: each one's question and options, with its output."""
        return [shown(turn, reach) for turn in self._latest(limit)]

    def messages(self) -> list[AnyMessage]:
        """What the graph reads of it. The graph leaves out an answer whose basis is gone."""
        messages: list[AnyMessage] = []
        for turn in map(read_output, self._latest(RECENT)):
            if turn["execution"]["status"] != "failed":
                answer = AIMessage(turn["answer"], response_metadata={"basis": turn["basis"]})
                messages += [HumanMessage(turn["question"]), answer]
        return messages


class MemoryThread(Thread):
    """It lasts only as long as this object."""

    def __init__(self) -> None:
        self._turns: deque[dict[str, Any]] = deque(maxlen=RECENT)

    def _latest(self, limit: int) -> list[dict[str, Any]]:
        return list(self._turns)[-limit:]

    def add(self, question: str, options: dict[str, Any], output: dict[str, Any]) -> None:
        self._turns.append({"question": question, **output, "options": options})


class StoredThread(Thread):
    def __init__(self, store: HistoryStore, caller: Caller, name: str) -> None:
        self._store, self._caller, self.name = store, caller, name
        self._own = (turns.c.owner == caller.name) & (turns.c.thread == name)

    def _latest(self, limit: int) -> list[dict[str, Any]]:
        if not self._store.exists():
            return []
        with self._store.transaction() as connection:
            rows = connection.execute(
                select(turns).where(self._own).order_by(turns.c.id.desc()).limit(limit)
            ).all()
        return [
            {"question": row.question, **row.output} for row in reversed(rows) if self._caller.may_read(row)
        ]

    def add(self, question: str, options: dict[str, Any], output: dict[str, Any]) -> None:
        owner = {"owner": self._caller.name, "groups": list(self._caller.groups), "thread": self.name}
        with self._store.transaction() as connection:
            connection.execute(
                turns.insert(),
                {"at": time.time(), "question": question, "output": {**output, "options": options}, **owner},
            )

    def delete(self) -> None:
        if self._store.exists():
            with self._store.transaction() as connection:
                connection.execute(turns.delete().where(self._own))


def threads_of(store: HistoryStore, caller: Caller) -> list[dict[str, Any]]:
    """The latest first, each with the question that opened it."""
    if not store.exists():
        return []
    ends = (
        select(func.min(turns.c.id).label("first"), func.max(turns.c.at).label("last"))
        .where(turns.c.owner == caller.name)
        .group_by(turns.c.thread)
        .subquery()
    )
    query = select(turns.c.thread, turns.c.question, turns.c.owner, turns.c.groups, ends.c.last)
    query = query.join(ends, turns.c.id == ends.c.first).order_by(ends.c.last.desc()).limit(LISTED)
    with store.transaction() as connection:
        rows = connection.execute(query).all()
    return [
        {"thread_id": row.thread, "question": row.question, "at": timestamp(row.last)}
        for row in rows
        if caller.may_read(row)
    ]
