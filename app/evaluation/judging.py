"""Judge a search's first hits, and an answer, by what is known to answer the question."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...core.text import words
from ...graph.state import Citation
from .collection import Label, Query
from .matching import contains, shares_phrase
from .results import TRUST, Scores

EVIDENCE = "Evidence in the top five"
# The measures that a person reads first.
HEADLINE = (
    "Right document first",
    EVIDENCE,
    "Right",
    "Wrong",
    "Declined",
    "Unanswerable declined",
    TRUST,
    "Characters",
)

HITS = 5
HIT_CHARACTERS = 2000  # of a hit that are read, or longer chunks would win by their length alone
SHORT_ANSWER_WORDS = 12  # nobody repeats a longer answer word for word


class Passage(NamedTuple):
    """A hit, or what an answer quotes from one."""

    document: str
    text: str
    page: int | None = None


def passage_of(citation: Citation, text: str, query: Query) -> Passage:
    """Two files can share a doc_id, and then the query names its own by path."""
    path = str(citation["metadata"].get("path"))
    document = path if path in query.grades else citation["doc_id"]
    return Passage(document, text, citation["metadata"].get("page"))


def hit_scores(searches: Sequence[tuple[Query, Sequence[Passage]]]) -> Scores:
    """Each measure counts the questions that have its kind of label."""
    return {
        "Right document first": {
            query.id: _has_document(hits[:1], query) for query, hits in searches if query.relevant
        },
        EVIDENCE: {
            query.id: _has_evidence(
                (hit._replace(text=hit.text[:HIT_CHARACTERS]) for hit in hits[:HITS]), query
            )
            for query, hits in searches
            if query.evidence
        },
    }


def is_right(answer: str, quoted: Sequence[Passage], query: Query) -> bool:
    """By the strictest label that the question has. No answer to an unanswerable one is right."""
    short = [gold for gold in query.answers if len(words(gold)) <= SHORT_ANSWER_WORDS]
    long = [gold for gold in query.answers if gold not in short]
    has_pages = any(label.page for label in query.evidence)
    if query.evidence and (has_pages or long or not short):
        return _has_evidence(quoted, query)
    if not query.answers:
        return _has_document(quoted, query)
    # A model rewords a long answer, and then its quotes still show where it came from.
    texts = [answer, *(passage.text for passage in quoted)]
    says_it = contains(answer, short) or any(shares_phrase(text, gold) for text in texts for gold in long)
    return says_it and (not query.relevant or _has_document(quoted, query))


def _has_document(passages: Iterable[Passage], query: Query) -> bool:
    return any(passage.document in query.relevant for passage in passages)


def _has_evidence(passages: Iterable[Passage], query: Query) -> bool:
    return any(_holds(passage, label) for passage in passages for label in query.evidence)


def _holds(passage: Passage, label: Label) -> bool:
    """A page is the surer label, since each reader gives a table's text in its own order."""
    if label.document not in (None, passage.document):
        return False
    # Contracts from one template differ only in their figures, and no document is named to tell them apart.
    figures = {word for word in words(label.text) if word.isdigit()} if label.document is None else set()
    if not figures <= set(words(passage.text)):
        return False
    return passage.page == label.page if label.page else shares_phrase(passage.text, label.text)
