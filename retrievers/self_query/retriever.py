"""Self-query as a step on requests, and as a retriever."""

from ...core.trace import note, ran
from ...index.view import View
from ...prompts.assistant import Assistant
from ..hybrid import AssistedRetriever
from ..requests import Request
from .model import ask_constraints
from .rules import read_constraints


class SelfQueryRetriever(AssistedRetriever):
    """Hybrid search under the filter that the question states. With no chat model, rules read it."""

    def _requests(self, requests: list[Request], view: View) -> list[Request]:
        return self_query(requests, view, self.assistant)[0]


def self_query(requests: list[Request], view: View, assistant: Assistant) -> tuple[list[Request], bool]:
    """The requests, all under the first one's filter; and whether it only asks which documents match."""
    question = requests[0]["text"]
    found = assistant.either(
        lambda: ask_constraints(question, view, assistant),
        lambda: read_constraints(question, view),
        "The question's constraints were read by rule instead.",
    )
    note(filter=found.filter, search_text=found.text)
    ran("self_query")
    if found.filter:
        requests = [{**requests[0], "text": found.text or question}, *requests[1:]]
    return [{**request, "filter": found.filter} for request in requests], not found.text
