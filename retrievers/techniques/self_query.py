"""Turn the limits that a question states, as in "contracts signed in 2023", into a filter on every search."""

from ...core.trace import note, ran
from ..question.constraints import ask_constraints, read_constraints
from ..search import Context, Limits, Retrieval, Update, variant


def self_query(retrieval: Retrieval, context: Context) -> Update:
    question, view, assistant = retrieval["main"]["text"], context.view, context.assistant
    found = assistant.either(
        lambda: ask_constraints(question, view, assistant),
        lambda: read_constraints(question, view),
        "The question's constraints were read by rule instead.",
    )
    ran("self_query")
    note(filter=found.filter, search_text=found.text)
    if found.unread:
        note(unread=[each.words for each in found.unread])
    unread = next(iter(found.unread), None)
    # The words that became the filter need not be searched for.
    text = found.text if found.filter and found.text else question
    return {
        "main": variant(retrieval["main"], text=text, filter=found.filter),
        "extra": [variant(search, filter=found.filter) for search in retrieval["extra"]],
        "limits": Limits(
            unread=unread.words if unread else None,
            is_in_text=bool(unread and unread.is_in_text),
            is_whole_question=not found.text,
            kinds=list(found.kinds),
        ),
    }
