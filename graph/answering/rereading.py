"""When the evidence did not answer, let the chat model pick other sections from the documents' outline."""

from collections.abc import Sequence

from pydantic import BaseModel

from ...core.evidence import HEADING_SEPARATOR, Passage, scored
from ...index.view import View
from ...models.assistant import Assistant
from ...models.chat import estimate_tokens
from .context import MOST_DOCUMENTS
from .markers import disarmed

MOST_PICKED = 5
ENTRY = 160  # characters of a section's heading and opening
LEAST_ENTRY = 60  # under this an entry says nothing, so neighbouring sections share one


class Picks(BaseModel):
    sections: list[int]


def picked_sections(
    question: str, read: Sequence[Passage], named: Sequence[int] | None, view: View, assistant: Assistant
) -> list[Passage]:
    """Of the named documents, or else of those that the search found."""
    documents = [
        *(found["document"] for found in read if not named or found["document"] in named),
        *(named or ()),
    ]
    seen = {found["passage"] for found in read}
    unread = [
        scored(section, read[-1]["score"])
        for document in list(dict.fromkeys(documents))[:MOST_DOCUMENTS]
        for section in view.sections(document)
        if section["passage"] not in seen
    ]
    if not unread:
        return []
    entries, outline = _fitted(unread, assistant.evidence_tokens)
    reply = assistant.careful("outline", Picks, 200, outline=outline, question=question, most=MOST_PICKED)
    numbers = [number for number in dict.fromkeys(reply.sections) if 1 <= number <= len(entries)]
    return [section for number in numbers[:MOST_PICKED] for section in entries[number - 1]]


def _fitted(sections: Sequence[Passage], budget: int) -> tuple[list[Sequence[Passage]], str]:
    """The fullest outline that the budget holds, and the sections under each of its numbers."""
    length, step = ENTRY, 1
    while True:
        entries = [sections[start : start + step] for start in range(0, len(sections), step)]
        outline = _outline([entry[0] for entry in entries], length)
        if estimate_tokens(outline) <= budget or len(entries) == 1:
            return entries, outline
        length, step = (length - 20, step) if length > LEAST_ENTRY else (length, step + 1 + step // 4)


def _outline(sections: Sequence[Passage], length: int) -> str:
    lines, above = [], None
    for number, section in enumerate(sections, start=1):
        *outer, heading = str(section["metadata"].get("header_path", "")).split(HEADING_SEPARATOR)
        if (place := [section["doc_id"], *outer[-2:]]) != above:
            lines.append(HEADING_SEPARATOR.join(above := place)[: 2 * length])
        opening = section["passage"].split(heading, 1)[-1] if heading else section["passage"]
        lines.append(f"{number}: {heading[: length // 2]} {opening.lstrip(' .:*')[: 2 * length]}"[:length])
    return "\n".join(f"> {' '.join(disarmed(line).split())}" for line in lines)
