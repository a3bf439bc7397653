"""The turns before this one, and the message that ends it.

Each answer's message records the caller's groups and the sources that it rests on. A later turn of the thread
sees the answer only while its own caller has those groups and may still see those sources.
"""

import re
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage

from ..core import LastroError
from ..core.language import DEFAULT
from ..core.language import message as said_in
from ..core.language.detection import detect_language
from ..core.text.decoding import clean
from ..index.provenance import Basis, Reach, joined
from ..models.fitting import Elastic, elastic
from ..retrievers.search import Update
from .resources import Resources
from .state import Said, Status

RECENT = 6  # messages that are read
LONGEST = 1000  # characters of each


def recent(
    messages: Sequence[AnyMessage], groups: Sequence[str], resources: Resources
) -> tuple[list[Said], Basis]:
    """The latest messages, and their sources. They stop at an answer that was written for other groups."""
    said: list[Said] = []
    bases, reach = [], resources.reach(groups)
    for message in reversed(messages):
        marks = message.response_metadata
        if len(said) == RECENT or marks.get("for_others") or not _is_for(groups, marks):
            break
        # An answer of Lastro's own that records no sources cannot be checked, so it is left out.
        basis = marks.get("basis", None if "groups" in marks else {})
        if message.type in ("human", "ai") and not marks.get("error") and _stands(basis, reach):
            # Old markers would point at this turn's sources.
            text = " ".join(re.sub(r" ?\[\d+\]", "", clean(message.text[:LONGEST])).split())
            said.insert(0, Said(role="User" if message.type == "human" else "Assistant", text=text))
            bases.append(basis)
    return said, joined(bases)


def withheld(messages: Sequence[AnyMessage], groups: Sequence[str], resources: Resources) -> list[AIMessage]:
    """A thread's messages are part of the output, so a notice replaces each that this caller may not see."""
    notices, bases = [], [message.response_metadata.get("basis", {}) for message in messages]
    try:
        reach = resources.reach(groups)
        standing = [_stands(basis, reach) for basis in bases]
    except LastroError:  # what cannot be checked is not shown; `analyze` meets the same error, and reports it
        standing = [basis == {} for basis in bases]
    for message, stands in zip(messages, standing, strict=True):
        marks = message.response_metadata
        if not _is_for(groups, marks):  # even the names of those groups are not for this caller
            marks = {"for_others": True}
        elif not stands:
            marks = {"groups": marks.get("groups", [])}
        else:
            continue
        notice = said_in("withheld", detect_language(message.text) or DEFAULT)
        notices.append(AIMessage(notice, id=message.id, response_metadata=marks | {"withheld": True}))
    return notices


def _is_for(groups: Sequence[str], marks: Mapping[str, Any]) -> bool:
    return set(marks.get("groups", ())) <= set(groups)


def _stands(basis: Basis | None, reach: Reach) -> bool:
    return basis is not None and reach.holds(basis)


def transcript(history: Sequence[Said]) -> Elastic:
    """The conversation for a prompt. In a small window, the oldest messages are left out."""
    return elastic("\n".join(f"{said['role']}: {said['text']}" for said in history) or "(none)", start=0)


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
