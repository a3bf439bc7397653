"""Bring evidence down to what one prompt holds: stuff, map-reduce or refine."""

from collections.abc import Sequence

from ...core.evidence import Passage
from ...core.trace import calls_left, note
from ...models.assistant import RESERVED_CALLS, Assistant
from .compression import noted, with_notes
from .markers import MARKERS, cited_numbers
from .packing import as_sources, batches, pack


def fitted(
    question: str, evidence: Sequence[Passage], budget: int, assistant: Assistant
) -> tuple[list[Passage], list[Passage]]:
    """The sources for the answer's prompt, and the evidence that went unread."""
    groups, method = batches(evidence, budget), assistant.settings.synthesis
    affordable = groups[: int(max(0, min(len(groups), calls_left() - RESERVED_CALLS)))]
    if method == "auto":
        method = "map_reduce" if len(affordable) > 1 else "stuff"
    if method == "stuff" or not affordable:
        method, read = "stuff", pack(evidence, budget)
        sources = read
    else:
        read = [found for group in affordable for found in group]
        sources = (
            noted(question, affordable, assistant)
            if method == "map_reduce"
            else _refined(question, affordable, budget, assistant)
        )
        # Notes on a long document can be too long themselves, and running notes stay short.
        if (
            method == "map_reduce"
            and 1 < len(groups := batches(sources, budget)) <= calls_left() - RESERVED_CALLS
        ):
            method, sources = f"{method}, then refine", _refined(question, groups, budget, assistant)

    packed = pack(sources, budget)
    seen = {found["id"] for found in read} - {found["id"] for found in sources} | {
        found["id"] for found in packed
    }
    unread = [found for found in evidence if found["id"] not in seen]
    note(synthesis=method, packed=len(packed), dropped=[found["doc_id"] for found in unread])
    return packed, unread


def _refined(
    question: str, groups: Sequence[Sequence[Passage]], budget: int, assistant: Assistant
) -> list[Passage]:
    # The notes must fit the last prompt, with their sources' headers, and the reply that holds them.
    words = min(budget // 6, assistant.settings.answer_tokens // 2)
    notes, read = "(none)", []
    for group in groups:
        values = {"notes": notes, "sources": as_sources(group, first=len(read) + 1), "question": question}
        reply = assistant.text("refine", 0.0, assistant.settings.answer_tokens, words=words, **values)
        notes = reply if cited_numbers(reply) else notes
        read += group
    lines = [(number, MARKERS.sub("", line)) for line in notes.splitlines() for number in cited_numbers(line)]
    return with_notes(read, lines)
