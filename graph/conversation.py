"""The turns before this one, and the message that ends it."""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..core.language import message as said_in
from ..core.language.detection import detect_language
from ..core.text.decoding import clean
from ..index.provenance import Basis, Reach, joined
from .resources import Parts
from .state import Said, Status, Turn, Update

RECENT = 6
LONGEST = 1000


def recent(messages: Sequence[AnyMessage], groups: Sequence[str], parts: Parts) -> tuple[list[Said], Basis]:
    """The latest messages, back to an answer for groups that this caller lacks; and what they rest on."""
    said: list[Said] = []
    bases, reach = [], parts.reach(groups)
    for message in reversed(messages):
        marks = message.response_metadata
        if len(said) == RECENT or not _is_for(groups, marks):
            break
        # An answer of ours that does not say what it rests on cannot be checked.
        basis = marks.get("basis", None if "groups" in marks else {})
        if message.type in ("human", "ai") and not marks.get("error") and _stands(basis, reach):
            # Old markers would point at this turn's sources.
            text = " ".join(re.sub(r" ?\[\d+\]", "", clean(message.text[:LONGEST])).split())
            said.insert(0, Said(role="User" if message.type == "human" else "Assistant", text=text))
            bases.append(basis)
    return said, joined(bases)


def withheld(messages: Sequence[AnyMessage], groups: Sequence[str], parts: Parts) -> list[AIMessage]:
    """A thread's messages are part of the output, so a notice replaces each that this caller may not see."""
    notices, reach = [], parts.reach(groups)
    for message in messages:
        marks = message.response_metadata
        may_stay = _is_for(groups, marks) and _stands(marks.get("basis", {}), reach)
        if not (may_stay or marks.get("withheld")):
            notice = said_in("withheld", detect_language(message.text) or "en")
            marks = {"groups": marks.get("groups", []), "withheld": True}
            notices.append(AIMessage(notice, id=message.id, response_metadata=marks))
    return notices


def _is_for(groups: Sequence[str], marks: Mapping[str, Any]) -> bool:
    return set(marks.get("groups", ())) <= set(groups)


def _stands(basis: Basis | None, reach: Reach) -> bool:
    return basis is not None and reach.holds(basis)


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
    basis: Basis | None = None,
    is_error: bool = False,
) -> Update:
    """The update that gives the turn its answer."""
    marks = {"groups": state["turn"]["groups"] if state["turn"] else [], "basis": basis or {}}
    marks |= {"error": True} if is_error else {}
    message = AIMessage(answer, id=message_id or str(uuid.uuid4()), response_metadata=marks)
    return {"answer": answer, "messages": [message], "execution": {"status": status}}
