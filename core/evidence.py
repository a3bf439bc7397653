"""The one shape of everything that can back an answer."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

HEADING_SEPARATOR = " > "
CERTAIN = 1000.0  # the score of what is not ranked: a query's rows, or a document that matches a filter

DatabaseSource = Literal["sql", "graph"]
Source = Literal["docs", "sql", "graph"]


class Passage(TypedDict):
    id: str
    source: Source
    doc_id: str
    passage: str
    score: float  # higher is better; the scale is that of the last step to rank it
    metadata: dict[str, Any]
    document: int  # the catalog's ids, for a passage; 0 for rows
    parent: int
    query: NotRequired[str]  # the search that found it, and that rerankers judge it by
    logit: NotRequired[float]  # the cross-encoder's opinion
    via: NotRequired[str]  # the doc_id of the passage that referred to it
    inputs: NotRequired[list[str]]  # the ids of the evidence that gave its query's parameters
    is_older: NotRequired[bool]  # of two versions that are compared
    called: NotRequired[str]  # its document, as a person would name it
    compressed: NotRequired[str]  # what the chat model reads in the passage's place


def heading_of(metadata: Mapping[str, Any]) -> str:
    """Where a passage stands: its document's title, then its headings."""
    title, path = str(metadata.get("title") or ""), str(metadata.get("header_path") or "")
    if not title or path == title or path.startswith(title + HEADING_SEPARATOR):
        return path
    return HEADING_SEPARATOR.join(filter(None, (title, path)))


def headings_of(metadata: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(str(metadata.get("header_path", "")).split(HEADING_SEPARATOR))


def in_context(text: str, metadata: Mapping[str, Any]) -> str:
    """A passage as the encoders read it: under its heading, which often names what it only implies."""
    heading = heading_of(metadata)[:300]
    return f"{heading}\n{text}" if heading else text


def scored(evidence: Passage, score: float) -> Passage:
    return {**evidence, "score": score}


def as_parent(chunk: Passage, text: str) -> Passage:
    return {**chunk, "id": f"parent:{chunk['parent']}", "passage": text}
