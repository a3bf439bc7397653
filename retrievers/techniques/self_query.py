"""Self-query as a step on requests, and as a retriever."""

from ...core.evidence import Passage
from ...core.trace import note, ran, warn
from ...index.view import View
from ...models.assistant import Assistant
from ..hybrid import AssistedRetriever
from ..question.constraints import Constraints, ask_constraints, read_constraints
from ..search import Request, new_request


class SelfQueryRetriever(AssistedRetriever):
    """Hybrid search under the filter that the question states. With no chat model, rules read it."""

    def _in_named_documents(self, view: View, question: str) -> list[Passage]:
        """As in the graph, the filter is read first: a name takes words out of the question."""
        [request], found = self_query([new_request(question)], view, self.assistant)
        for each in found.unread:
            warn(f'"{each.words}" could not be made a filter, so nothing was searched. Pass it in `filters`.')
        return (
            [] if found.unread else super()._in_named_documents(view.narrowed(found.filter), request["text"])
        )


def self_query(
    requests: list[Request], view: View, assistant: Assistant
) -> tuple[list[Request], Constraints]:
    """The requests, all under the first one's filter; and what was read of it."""
    question = requests[0]["text"]
    found = assistant.either(
        lambda: ask_constraints(question, view, assistant),
        lambda: read_constraints(question, view),
        "The question's constraints were read by rule instead.",
    )
    note(filter=found.filter, search_text=found.text)
    if found.unread:
        note(unread=[each.words for each in found.unread])
    ran("self_query")
    if found.filter:
        requests = [{**requests[0], "text": found.text or question}, *requests[1:]]
    return [{**request, "filter": found.filter} for request in requests], found


# Self-query: turn a question's constraints into a filter, checked against what is really in the index.


__all__ = ["SelfQueryRetriever", "read_constraints", "self_query"]
