"""Conversations. Only their turns are kept, so any replica can take the next one."""

import time
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from sqlalchemy import func, select

from ...graph.conversation import RECENT
from ...index.provenance import Reach, read_output
from ...index.storage.history import HistoryStore, turns
from .caller import Caller, shown
from .runs import timestamp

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


class PassingThread(Thread):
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
