"""Judge one search or one answer against what is known to answer its question.

A ranking of documents is measured as trec_eval does it. An answer is compared with the gold answers as SQuAD
does it, except that accents are ignored and the articles of every known language are left out.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from ...core.language import word_set
from ...core.text.folding import fold, words
from ...graph.state import Citation
from .questions import Label, Query
from .results import TRUST, Scores

EVIDENCE = "Evidence in the top five"
# The measures that `lastro eval` shows first.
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
HIT_CHARACTERS = 2000  # only this much of a hit is read, or longer chunks would win by their length alone
# These two were chosen by judgement.
SHORT_ANSWER_WORDS = 12  # a longer gold answer is not expected word for word
PHRASE_WORDS = 8  # two texts seldom share so many words in a row by chance

# A number stays one token, so that 5 is not found in 1.5. But 1,500.00 equals 1500, and 1,5 equals 1.5.
_NUMBER = re.compile(r"\b(\d+(?:[.,]\d+)+)", re.ASCII)
_PADDING = re.compile(r"(?<=\d)[.,](?:(?=\d{3}\b)|00?\b(?![.,]\d))")

Ranking = Sequence[str]  # doc_ids, best first
Grades = Mapping[str, int]  # by doc_id; above 0 is relevant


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
    """Score the first hits of each search. A measure covers only the questions that have its label."""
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
    """Judge by the strictest label that the question has. Any answer to an unanswerable one is wrong."""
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
    """A label's page is preferred to its text, since PDF readers put a table's text in different orders."""
    if label.document not in (None, passage.document):
        return False
    # Contracts from one template differ only in their figures, so with no document named those must match.
    figures = {word for word in words(label.text) if word.isdigit()} if label.document is None else set()
    if not figures <= set(words(passage.text)):
        return False
    return passage.page == label.page if label.page else shares_phrase(passage.text, label.text)


def ndcg(ranking: Ranking, grades: Grades, depth: int) -> float:
    ideal = _discounted(sorted(grades.values(), reverse=True)[:depth])
    return _discounted(grades.get(name, 0) for name in ranking[:depth]) / ideal if ideal else 0.0


def recall(ranking: Ranking, grades: Grades, depth: int) -> float:
    relevant = {name for name, grade in grades.items() if grade > 0}
    return len(relevant.intersection(ranking[:depth])) / len(relevant) if relevant else 0.0


def reciprocal_rank(ranking: Ranking, grades: Grades) -> float:
    return next((1 / rank for rank, name in enumerate(ranking, 1) if grades.get(name, 0) > 0), 0.0)


def _discounted(gains: Iterable[int]) -> float:
    return sum(max(gain, 0) / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


METRICS: dict[str, Callable[[Ranking, Grades], float]] = {
    "nDCG@10": partial(ndcg, depth=10),
    "Recall@5": partial(recall, depth=5),
    "Recall@100": partial(recall, depth=100),
    "MRR": reciprocal_rank,
}


def exact_match(answer: str, golds: Sequence[str]) -> bool:
    return any(said == gold for said, gold in _pairs(answer, golds))


def f1(answer: str, golds: Sequence[str]) -> float:
    return max(
        (
            2 * (Counter(said) & Counter(gold)).total() / (len(said) + len(gold))
            for said, gold in _pairs(answer, golds)
        ),
        default=0.0,
    )


def contains(text: str, golds: Sequence[str]) -> bool:
    """Whether a gold answer's words stand in the text, whole and in order."""
    return any(f" {' '.join(gold)} " in f" {' '.join(said)} " for said, gold in _pairs(text, golds))


def shares_phrase(text: str, gold: str) -> bool:
    """Whether the text holds a run of `gold`'s words. Part is enough, as a chunk may end in the middle."""
    wanted = phrases_of(gold)
    return not wanted.isdisjoint(stretches(words(text), max(map(len, wanted), default=1)))


def phrases_of(gold: str) -> set[tuple[str, ...]]:
    said = words(gold)
    return set(stretches(said, min(len(said), PHRASE_WORDS)))


def stretches(said: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    """Every `size` words in a row."""
    return zip(*(said[start:] for start in range(size)), strict=False)


def _pairs(text: str, golds: Sequence[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The words of the text and of each gold answer, without articles unless the answer is one, like "A"."""
    said = _tokens(text)
    for gold in filter(None, map(_tokens, golds)):
        yield (said, gold) if word_set("grammar.articles").issuperset(gold) else (_bare(said), _bare(gold))


def _tokens(text: str) -> list[str]:
    parts = _NUMBER.split(_PADDING.sub("", fold(text)))  # every other one is a number
    each = ([part.replace(",", ".")] if place % 2 else words(part) for place, part in enumerate(parts))
    return [token for tokens in each for token in tokens]


def _bare(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in word_set("grammar.articles")]
