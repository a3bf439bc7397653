"""A request is one search or query. Techniques on the question's side map a list of them to another."""

import re
from collections.abc import Iterable
from typing import Any

from typing_extensions import TypedDict

from ..core.evidence import Evidence, Source
from ..core.text import words

Rankings = list[list[Evidence] | None]  # for each request: its results, or None until it has run

_ITEM = re.compile(r"^(?:[-*•]|\(?\d{1,2}[.)])\s+")


class Request(TypedDict):
    text: str
    source: Source
    filter: dict[str, Any] | None  # from the question; the caller's own filters are in the view
    is_part: bool  # a sub-query, which keeps a place in the results
    after: list[int]  # the places of the requests whose results it waits for
    passages: list[str]  # hypothetical ones, searched beside or in place of the text
    feedback: bool


def new_request(text: str) -> Request:
    return Request(
        text=text,
        source="docs",
        filter=None,
        is_part=False,
        after=[],
        passages=[],
        feedback=False,
    )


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
