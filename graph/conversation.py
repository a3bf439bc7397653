"""The turns before this one, and the message that ends it."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage

from ..core.decoding import clean
from ..core.trace import warn
from .state import Said, Status, Turn, Update

RECENT = 6
LONGEST = 1000


def recent(messages: Sequence[AnyMessage], groups: Sequence[str]) -> list[Said]:
    """The latest messages, back to one that was answered with groups that this caller lacks."""
    said: list[Said] = []
    for message in reversed(messages):
        if len(said) == RECENT or not _may_read(message, groups):
            break
        if message.type in ("human", "ai") and not message.response_metadata.get("error"):
            # Old markers would point at this turn's sources.
            text = " ".join(re.sub(r" ?\[\d+\]", "", clean(message.text[:LONGEST])).split())
            said.insert(0, Said(role="User" if message.type == "human" else "Assistant", text=text))
    return said


def withheld(messages: Sequence[AnyMessage], groups: Sequence[str]) -> list[RemoveMessage]:
    """A thread's messages are part of the output, so an answer for other groups must leave it."""
    removed = [RemoveMessage(str(message.id)) for message in messages if not _may_read(message, groups)]
    if removed:
        warn("Earlier answers were written for other groups, so they were taken out of this conversation.")
    return removed


def _may_read(message: AnyMessage, groups: Sequence[str]) -> bool:
    return set(message.response_metadata.get("groups", ())) <= set(groups)


def asked(turn: Turn) -> list[str]:
    """The user's earlier questions, oldest first."""
    return [said["text"] for said in turn["history"] if said["role"] == "User"]


def transcript(history: Sequence[Said]) -> str:
    return "\n".join(f"{said['role']}: {said['text']}" for said in history) or "(none)"


def reply(
    state: Mapping[str, Any],
    answer: str,
    status: Status,
    message_id: str | None = None,
    is_error: bool = False,
) -> Update:
    """The update that gives the turn its answer."""
    marks = {"groups": state["turn"]["groups"] if state["turn"] else []} | (
        {"error": True} if is_error else {}
    )
    message = AIMessage(answer, id=message_id or str(uuid.uuid4()), response_metadata=marks)
    return {"answer": answer, "messages": [message], "execution": {"status": status}}
