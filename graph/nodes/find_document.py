"""Send each search into the documents that the question names, or that the conversation is about."""

from ...core.trace import note
from ...retrievers.question.naming import for_a_search, naming_in_thread
from ...retrievers.search import with_naming
from ..conversation import asked
from ..resources import Parts
from ..state import State, Update


def find_document(state: State, parts: Parts) -> Update:
    requests, turn = state["requests"], state["turn"]
    view = parts.view(turn).narrowed(requests[0]["filter"])
    # A filter that the question states has chosen its documents anew.
    naming = naming_in_thread(requests[0]["text"], [] if requests[0]["filter"] else asked(turn), view)
    naming = for_a_search(naming) if turn["search_only"] else naming
    requests = with_naming(requests, naming, view)
    chosen = view.within(sorted({each for request in requests for each in request["documents"] or ()}))
    note(
        documents=[found["doc_id"] for found in chosen.evidence(chosen.documents())],
        **({"name": naming["name"], "outcome": naming["outcome"], "asked": naming["rest"]} if naming else {}),
    )
    return {"requests": requests}
