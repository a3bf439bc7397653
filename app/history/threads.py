"""Conversations. Only their turns are kept, so any replica can take the next one."""

import time
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from sqlalchemy import func, select

from ...graph.conversation import RECENT
from ...graph.state import Output
from .caller import Caller
from .runs import timestamp
from .store import HistoryStore, read_output, turns

LISTED = 50


class Thread(ABC):
    @abstractmethod
    def turns(self, limit: int) -> list[dict[str, Any]]:
        """The latest ones, oldest first: each one's question and options, with its output."""

    @abstractmethod
    def add(self, question: str, options: dict[str, Any], output: Output) -> None: ...

    def messages(self) -> list[AnyMessage]:
        """What the graph reads of it."""
        answered = (turn for turn in self.turns(RECENT) if turn["execution"]["status"] != "failed")
        return [
            said for turn in answered for said in (HumanMessage(turn["question"]), AIMessage(turn["answer"]))
        ]


class PassingThread(Thread):
    """It lasts only as long as this object."""

    def __init__(self) -> None:
        self._turns: deque[dict[str, Any]] = deque(maxlen=RECENT)

    def turns(self, limit: int) -> list[dict[str, Any]]:
        return list(self._turns)[-limit:]

    def add(self, question: str, options: dict[str, Any], output: Output) -> None:
        self._turns.append({"question": question, **output, "options": options})


class StoredThread(Thread):
    def __init__(self, store: HistoryStore, caller: Caller, name: str) -> None:
        self._store, self._caller, self.name = store, caller, name
        self._own = (turns.c.owner == caller.name) & (turns.c.thread == name)

    def turns(self, limit: int) -> list[dict[str, Any]]:
        if not self._store.exists():
            return []
        with self._store.transaction() as connection:
            rows = connection.execute(
                select(turns).where(self._own).order_by(turns.c.id.desc()).limit(limit)
            ).all()
        return [
            {"question": row.question, **read_output(row.output)}
            for row in reversed(rows)
            if self._caller.may_read(row)
        ]

    def add(self, question: str, options: dict[str, Any], output: Output) -> None:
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
