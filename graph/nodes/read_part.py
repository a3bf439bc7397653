"""For "art. 75, II" or "section 4(b)", take that very part, whole."""

from ...core.trace import note
from ...retrievers.question.numbered_parts import find_part, part_passages
from ..answering.declining import which_of
from ..resources import Parts
from ..state import State, Update

MOST_DOCUMENTS = 3  # whose parts are each shown; of more, it asks which


def read_part(state: State, parts: Parts) -> Update:
    request, part = state["requests"][0], find_part(state["query"])
    assert part
    view = parts.view(state["turn"]).narrowed(request["filter"])
    passages = part_passages(part, view, request["documents"], state["evidence"])
    documents = list(dict.fromkeys(found["document"] for found in passages))
    note(part=part.text, documents=list(dict.fromkeys(found["doc_id"] for found in passages)))
    if len(documents) > MOST_DOCUMENTS and not state["turn"]["search_only"]:
        return which_of(documents, state)
    if not passages and request["documents"] is None:  # "section 230" may be what a text is about
        return {"chosen": [name for name in state["chosen"] if name != "read_part"]}
    return {"evidence": passages + (state["evidence"] if passages and state["turn"]["search_only"] else [])}
