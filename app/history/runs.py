"""The log of runs."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from ...index.provenance import Reach
from ...index.storage.history import HistoryStore, runs
from .caller import Caller
from .outputs import shown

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
