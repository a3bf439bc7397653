"""The records that retrieval works on. They are plain JSON, since the graph keeps them in its state."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from langchain_core.retrievers import BaseRetriever
from typing_extensions import TypedDict

from ..core.evidence import DOCUMENTS, Passage, Rows, RowSource
from ..core.text.folding import words
from ..index.model import Hit
from ..index.view import View
from ..models.assistant import Assistant
from .hybrid import IndexQuery, hybrid_hits
from .question.naming import Naming

Update = dict[str, Any]  # the keys that a step changes, with their new values


class Reading(TypedDict):
    """How the question was understood."""

    as_asked: str
    question: str  # the one to answer: complete without its conversation, and with no typos
    translation: str | None  # into the documents' language, by a chat model
    task: Literal["answer", "summarize", "list", "compare"]
    complexity: Literal["simple", "vague", "compound"]
    has_constraints: bool  # it limits the documents, as "contracts signed in 2023" does
    time_words: list[str]  # such as "in 2022". They choose the versions, and are left out of the search


class Search(TypedDict):
    """One search for passages."""

    text: str
    sources: list[str]  # DOCUMENTS, and the names of the user's own retrievers
    filter: dict[str, Any] | None  # read from the question. The caller's own filters are in the view
    naming: Naming | None  # what the question says of the documents that it is about
    documents: list[int] | None  # the only ones to search, if the question names any
    imagined: list[str]  # passages that HyDE wrote, which are searched with the text or in its place
    step: int | None  # its number, if it asks for one part of the question
    waits_for: list[int]  # the earlier step whose result belongs in its text
    found: list[Passage] | None  # None until it has run


class Query(TypedDict):
    """One step of a plan that asks a database."""

    text: str  # in plain words
    source: RowSource
    step: int
    waits_for: list[int]  # the earlier steps whose results it takes as parameters
    found: list[Rows] | None  # None until it has run. Then its one result, or none if it failed


class Limits(TypedDict):
    """What self-query learnt besides the filter."""

    unread: str | None  # the words of a limit that could not be made a filter
    is_in_text: bool  # only the documents' text could tell which of them are within that limit
    is_whole_question: bool  # nothing is left to search for, as in "which contracts are from 2023?"
    kinds: list[list[str]]  # the words of each kind of document to be listed, if no field tells them apart


class Retrieval(TypedDict):
    """One question's retrieval, as far as it has come."""

    reading: Reading
    chosen: list[str]  # the techniques and optional steps that are to run
    main: Search  # for the whole question
    extra: list[Search]  # for its parts, its other wordings, and wider searches
    queries: list[Query]
    limits: Limits | None
    evidence: list[Passage]  # all that the searches found, fused and ranked
    keeps: int  # how many of those the answer may use
    pages: list[Passage]  # those that were found by their pictures, best first
    rounds: int  # of searching, so far
    escalated: bool


@dataclass(frozen=True)
class Context:
    """What retrieval works with, and what the caller asked of it."""

    view: View
    assistant: Assistant
    top_k: int
    techniques: Mapping[str, bool]  # those that the caller forces or forbids
    filters: Mapping[str, Any] | None = None  # the caller's, which the view already applies to the index
    search_only: bool = True
    may_escalate: bool = True
    earlier_questions: Sequence[str] = ()
    retrievers: Mapping[str, BaseRetriever] = field(default_factory=dict)  # the user's own
    first_stage: Callable[[View, IndexQuery, int], Sequence[Hit]] = hybrid_hits

    @property
    def most_kept(self) -> int:
        """After more than one plain search, an answer may use twice `top_k` passages."""
        return self.top_k if self.search_only else 2 * self.top_k

    def forces(self, technique: str) -> bool:
        return self.techniques.get(technique, False)

    def allows(self, technique: str) -> bool:
        return self.techniques.get(technique, True)


def new_search(text: str, sources: Sequence[str] = (DOCUMENTS,)) -> Search:
    return Search(
        text=text,
        sources=list(sources),
        filter=None,
        naming=None,
        documents=None,
        imagined=[],
        step=None,
        waits_for=[],
        found=None,
    )


def variant(search: Search, **changes: Any) -> Search:
    """A search like this one, which has yet to run."""
    return cast(Search, {**search, "found": None, **changes})


def updated(retrieval: Retrieval, update: Update) -> Retrieval:
    return cast(Retrieval, retrieval | update)


def searches_of(retrieval: Retrieval) -> list[Search]:
    return [retrieval["main"], *retrieval["extra"]]


def kept(retrieval: Retrieval) -> list[Passage]:
    """The passages that the answer may use."""
    return retrieval["evidence"][: None if reads_whole(retrieval) else retrieval["keeps"]]


def reads_whole(retrieval: Retrieval) -> bool:
    """Whether the search only has to find a document, which is then read in order."""
    return any(step in retrieval["chosen"] for step in ("read_document", "compare_versions", "read_part"))


def steps_of(retrieval: Retrieval) -> dict[int, Search | Query]:
    """The numbered parts of the question, in order."""
    steps: dict[int, Search | Query] = {}
    for each in (*retrieval["extra"], *retrieval["queries"]):
        if each["step"]:
            steps.setdefault(each["step"], each)
    return dict(sorted(steps.items()))


def searches_for_wordings(
    retrieval: Retrieval, texts: Iterable[str], most: int | None = None
) -> list[Search]:
    """A search for each new wording of the question that a chat model wrote."""
    new = listed_questions(texts, known=(search["text"] for search in searches_of(retrieval)))
    return [variant(retrieval["main"], text=text, imagined=[]) for text in new[:most]]


_LIST_MARK = re.compile(r"^(?:[-*•]|\(?\d{1,2}[.)])\s+")


def listed_questions(texts: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """The questions in a chat model's reply, once each, without its numbering and its preamble."""
    lines = [line.strip() for text in texts for line in text.splitlines()]
    seen, questions = {tuple(words(text)) for text in known}, []
    for line in [line for line in lines if _LIST_MARK.match(line)] or lines:
        question = _LIST_MARK.sub("", line).strip('*"“” ')
        if (key := tuple(words(question))) and key not in seen and not question.endswith(":"):
            seen.add(key)
            questions.append(question)
    return questions
