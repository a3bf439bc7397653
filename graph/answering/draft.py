"""An answer as it grows. What is said goes to the stream at once, and is never taken back."""

import uuid
from collections.abc import Iterable

from langchain_core.messages import AIMessageChunk
from langgraph.graph.message import push_message

from ...core.evidence import Evidence
from ...retrievers.fusion import unit_score
from ..conversation import reply
from ..state import Citation, State, Status, Update


class Draft:
    def __init__(self) -> None:
        self.text = ""
        self.citations: dict[str, Citation] = {}
        self.unbacked: list[str] = []
        # The whole message shares its chunks' id, so LangGraph does not stream it a second time.
        self._id = str(uuid.uuid4())

    def say(self, text: str, gap: str = "") -> None:
        """Add text, after `gap` unless it is the first."""
        piece = gap + text if self.text else text
        self.text += piece
        push_message(AIMessageChunk(content=piece, id=self._id), state_key=None)

    def cite(self, evidence: Evidence, quotes: Iterable[str]) -> str:
        """The marker for this evidence. Citations are numbered at first mention."""
        citation = self.citations.setdefault(
            evidence["id"],
            Citation(
                id=len(self.citations) + 1,
                source=evidence["source"],
                doc_id=evidence["doc_id"],
                passage=evidence["passage"],
                quotes=[],
                score=unit_score(evidence["score"]),
                metadata=evidence["metadata"],
            ),
        )
        citation["quotes"] = list(dict.fromkeys([*citation["quotes"], *quotes]))
        return f"[{citation['id']}]"

    def finish(self, state: State, status: Status) -> Update:
        update = reply(state, self.text, status, self._id)
        if not self.text:  # a search says nothing
            del update["messages"]
        return update | {"citations": list(self.citations.values()), "unbacked": self.unbacked}
