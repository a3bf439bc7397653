"""A request is one search or query. Techniques on the question's side map a list of them to another."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from typing_extensions import TypedDict

from ..core.evidence import Passage, Source
from ..core.text.folding import words
from ..index.view import View
from .question.naming import Naming, read_naming

Rankings = list[list[Passage] | None]  # for each request: its results, or None until it has run

_ITEM = re.compile(r"^(?:[-*•]|\(?\d{1,2}[.)])\s+")


class Request(TypedDict):
    text: str
    source: Source
    filter: dict[str, Any] | None  # from the question; the caller's own filters are in the view
    naming: Naming | None  # what the question says of the documents that it is about
    documents: list[int] | None  # the only ones to search
    is_part: bool  # a sub-query, which keeps a place in the results
    after: list[int]  # the places of the requests whose results it waits for
    passages: list[str]  # hypothetical ones, searched beside or in place of the text
    feedback: bool


def new_request(text: str) -> Request:
    return Request(
        text=text,
        source="docs",
        filter=None,
        naming=None,
        documents=None,
        is_part=False,
        after=[],
        passages=[],
        feedback=False,
    )


def with_naming(requests: Sequence[Request], whole: Naming | None, view: View) -> list[Request]:
    """Each search inside the documents of the whole question, unless it is a part that names its own."""

    def named(request: Request, own: Naming | None) -> Request:
        is_own = request["is_part"] and own and own["outcome"] != "unnamed"
        naming = own if is_own else whole
        if request["source"] != "docs" or request["after"] or not naming:
            return request
        documents = {"chosen": naming["documents"], "unknown": [], "excluded": []}.get(naming["outcome"])
        text = own["rest"] if own else request["text"]
        return {**request, "text": text, "naming": naming, "documents": documents}

    others = (named(request, read_naming(request["text"], view)) for request in requests[1:])
    return [named(requests[0], whole), *others]


def clean_queries(texts: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Only the questions, once each, out of what a model wrote: no numbering, preamble or blank line."""
    lines = [line.strip() for text in texts for line in text.splitlines()]
    seen, queries = {tuple(words(text)) for text in known}, []
    for line in [line for line in lines if _ITEM.match(line)] or lines:
        query = _ITEM.sub("", line).strip('*"“” ')
        if (key := tuple(words(query))) and key not in seen and not query.endswith(":"):
            seen.add(key)
            queries.append(query)
    return queries
