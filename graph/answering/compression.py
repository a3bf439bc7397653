"""Give the chat model less to read. The passages stay as stored, and citations quote those."""

from collections.abc import Sequence

from langchain_core.runnables.config import ContextThreadPoolExecutor
from pydantic import BaseModel

from ...core.evidence import Passage, in_context
from ...core.text.excerpts import excerpts_of
from ...core.trace import ran
from ...index.view import View
from ...models.assistant import Assistant
from ...retrievers.techniques.rerank import judge
from .packing import as_sources, batches

KEPT_EXCERPTS = 2  # of each passage
MARGIN = 5.0  # logits below the best, past which a passage is dropped


class Note(BaseModel):
    source: int
    text: str


class Notes(BaseModel):
    notes: list[Note]


class Selection(BaseModel):
    sources: list[int]


def compressed(question: str, evidence: Sequence[Passage], view: View, assistant: Assistant) -> list[Passage]:
    groups = batches(evidence, view.settings.evidence_tokens)
    match view.settings.compression:
        case "extractive":
            result = _extracted(question, evidence, view)
        case "selective":
            result = assistant.either(
                lambda: [found for group in groups for found in _selected(question, group, assistant)],
                lambda: _relevant(question, evidence, view),
                "The cross-encoder chose the passages instead.",
            )
        case "abstractive":
            result = assistant.only_with_model("compress", lambda: noted(question, groups, assistant), None)
    if result is None:
        return list(evidence)
    ran("compress")
    return result


def noted(question: str, groups: Sequence[Sequence[Passage]], assistant: Assistant) -> list[Passage]:
    """The passages that help, each in the model's words. The groups are read at once."""

    def read(group: Sequence[Passage]) -> list[Passage]:
        values = {"sources": as_sources(group), "question": question}
        reply = assistant.structured(
            "compress", Notes, assistant.settings.evidence_tokens // 2 + 200, **values
        )
        return with_notes(group, [(note.source, note.text) for note in reply.notes])

    with ContextThreadPoolExecutor(4) as pool:
        return [found for group in pool.map(read, groups) for found in group]


def with_notes(evidence: Sequence[Passage], notes: Sequence[tuple[int, str]]) -> list[Passage]:
    texts = (
        " ".join(text for source, text in notes if source == number) for number in range(1, len(evidence) + 1)
    )
    return [
        {**found, "compressed": text} for found, text in zip(evidence, texts, strict=True) if text.strip()
    ]


def _selected(question: str, group: Sequence[Passage], assistant: Assistant) -> list[Passage]:
    reply = assistant.structured("select", Selection, sources=as_sources(group), question=question)
    return [found for number, found in enumerate(group, start=1) if number in reply.sources]


def _relevant(question: str, evidence: Sequence[Passage], view: View) -> list[Passage]:
    pairs = [
        (found.get("query", question), in_context(found["passage"], found["metadata"])) for found in evidence
    ]
    logits = judge(view, pairs)
    return [found for found, logit in zip(evidence, logits, strict=True) if logit >= max(logits) - MARGIN]


def _extracted(question: str, evidence: Sequence[Passage], view: View) -> list[Passage]:
    def extract(found: Passage) -> Passage:
        excerpts, query = excerpts_of(found["passage"]), found.get("query", question)
        if len(excerpts) <= KEPT_EXCERPTS:
            return found
        logits = judge(
            view, [(query, in_context(excerpt.reading, found["metadata"])) for excerpt in excerpts]
        )
        best = sorted(sorted(range(len(excerpts)), key=lambda place: -logits[place])[:KEPT_EXCERPTS])
        return {**found, "compressed": "\n".join(excerpts[place].text for place in best)}

    return [extract(found) for found in evidence]
