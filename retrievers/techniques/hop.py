"""Multi-hop search with no model: bring in the documents that the question and the best passages refer to.

A reference is a document's title, a link, a code such as CL-2024-007, or a rare name.
"""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from ...core.evidence import Passage, scored, with_heading
from ...core.language.phrases import Phrases
from ...core.text.folding import words
from ...core.text.sentences import sentence_spans
from ...core.text.terms import question_words
from ...core.trace import note, ran
from ...index.identity import CODE, MOST_WORDS, name_key, names_of, path_key
from ...index.model import Hit
from ...index.view import View
from .. import weights
from ..coverage import Coverage
from ..hybrid import best_of_each_parent

FOLLOWED = 3  # the references of this many of the best passages are followed
MOST_DOCUMENTS = 3  # a name that leads to more is not a reference to any of them
MOST_PARENTS = 200

_LINK = re.compile(r"\]\(<?(?!\w+:)([^)#>]+)")
_PROPER_NAME = re.compile(rf"[A-ZÀ-Ý][^\W\d_]+(?: (?:{Phrases('words.of')} )?[A-ZÀ-Ý][^\W\d_]+)+")
_words_of = lru_cache(maxsize=20_000)(words)


class Reference(NamedTuple):
    key: str
    is_document: bool  # a document goes by this name; otherwise other passages may only mention it

    @property
    def most_found(self) -> int:
        return MOST_PARENTS if self.is_document else MOST_DOCUMENTS


def leads_on(view: View, question: str, evidence: Sequence[Passage]) -> bool:
    """Whether a hop is called for, and has anywhere to go."""
    if not _is_unfinished(view, question, evidence[0]):
        return False
    best = sorted(evidence, key=lambda found: -found["score"])[:FOLLOWED]
    leads = (_leads(view, each, source["parent"]) for source in best for each in _references_of(view, source))
    return bool(CODE.search(question)) or any(_named_in(view, question)) or any(leads)


def _is_unfinished(view: View, question: str, best: Passage) -> bool:
    """Whether the best passage leaves part of the question open, or answers by pointing elsewhere."""
    coverage, passage = Coverage(view, question), best["passage"]
    if CODE.search(question) or coverage.weights.keys() - coverage.found_in(with_heading(best)):
        return True
    sentences = [passage[start:end] for start, end in sentence_spans(passage)]
    closest = max(sentences, key=coverage.share_in)
    own, count = names_of(best["doc_id"], best["metadata"]), view.parents.count
    # A passage that names its own document points nowhere, unless another document has that name too.
    sections = min(count("names", key) for key in own)
    references = _references_of(view, best, closest)
    return any(
        is_document and count("names", key) > sections * (key in own) for key, is_document in references
    )


def hop(view: View, question: str, evidence: Sequence[Passage]) -> list[Passage]:
    """Raise the documents that the question names, then follow the best passages' references."""
    walk = _Walk(view, question, evidence)
    for key in _named_in(view, question):
        walk.raise_named(Reference(key, is_document=True))
    for code in CODE.findall(question):  # an amendment cites its contract's number
        walk.raise_named(Reference(name_key(code), is_document=False))
    own_scores, followed = {key: found["score"] for key, found in walk.passages.items()}, set()
    for _ in range(view.settings.max_hops):
        for source in walk.ranked()[:FOLLOWED]:
            if source["id"] not in followed:
                followed.add(source["id"])
                walk.follow(source, own_scores)

    ranked = walk.ranked()
    reached = [found["doc_id"] for found in ranked if "via" in found]
    if walk.named or reached:
        ran("hop")
    note(named=walk.named, reached=reached[:10])
    return [scored(found, walk.floor + walk.span * found["score"]) for found in ranked]


class _Walk:
    """A ranking that references change. Its scores are rescaled, so that the best passage has 1."""

    def __init__(self, view: View, question: str, evidence: Sequence[Passage]) -> None:
        self._view, self._question, self._coverage = view, question, Coverage(view, question)
        # The scale is set by the top alone, so that a deeper search has the same top.
        head = evidence[: view.settings.rerank_depth]
        self.floor = min(head[-1]["score"], head[0]["score"] - 4) - 2
        self.span = head[0]["score"] - self.floor
        self.passages = {
            found["id"]: scored(found, (found["score"] - self.floor) / self.span) for found in evidence
        }
        self._head = {found["id"] for found in head}
        self.named: list[str] = []

    def ranked(self) -> list[Passage]:
        return sorted(self.passages.values(), key=lambda found: -found["score"])

    def raise_named(self, reference: Reference) -> None:
        targets = self._targets(reference, self._coverage.weights)
        targets.sort(key=lambda found: -self._score(found))
        # Of several documents with one title, the question means one. All that cite a code bear on it.
        for found in targets[: 1 if reference.is_document else None]:
            if found["doc_id"] not in self.named:
                self.passages[found["id"]] = scored(found, self._score(found) + weights.HOP_NAMED)
                self._head.add(found["id"])
                self.named.append(found["doc_id"])

    def follow(self, source: Passage, own_scores: dict[str, float]) -> None:
        coverage = self._coverage
        missing = coverage.weights.keys() - coverage.found_in(with_heading(source))
        words = {word: 1.0 + (word in missing) for word in coverage.weights}
        for reference in _references_of(self._view, source):
            for target in self._targets(reference, words, source["parent"]):
                supplied = missing & coverage.found_in(with_heading(target))
                if target["document"] == source["document"] or not (reference.is_document or supplied):
                    continue
                gap = coverage.share(supplied) / (coverage.share(missing) or 1)
                share = (
                    weights.HOP_LINK if reference.is_document else weights.HOP_MENTION
                ) + weights.HOP_GAP * gap
                own = own_scores.get(target["id"], 0.0) if target["id"] in self._head else 0.0
                score = min(source["score"] * share + weights.HOP_OWN * own, source["score"] - 1e-3)
                if score > self._score(target) or reference.is_document:
                    score = max(score, self._score(target))
                    self.passages[target["id"]] = {"via": source["doc_id"], **target, "score": score}
                    self._head.add(target["id"])

    def _score(self, found: Passage) -> float:
        return self.passages[found["id"]]["score"] if found["id"] in self._head else 0.0

    def _targets(self, reference: Reference, words: dict[str, float], origin: int = 0) -> list[Passage]:
        """The passage that best meets `words`, of each document that the reference leads to."""
        view, (key, is_document), most = self._view, reference, reference.most_found
        if not (parents := _leads(view, reference, origin)):
            return []
        words = words if is_document else words | dict.fromkeys(key.split(), 1.0)
        matching = view.chunks.search(words, view.scope, most, [hit.parent for hit in parents])
        found = view.evidence(best_of_each_parent([*matching, *parents]))
        # A passage that the search itself ranked is a better choice than one picked by words alone.
        documents = {each["document"] for each in found}
        ranked = [
            each for each in self.ranked() if each["id"] in self._head and each["document"] in documents
        ]
        best: dict[int, Passage] = {}
        for each in ranked + found:
            if is_document or key in name_key(each["passage"]):
                best.setdefault(each["document"], {"query": self._question, **each})
        return list(best.values()) if len(documents) <= MOST_DOCUMENTS else []


def _leads(view: View, reference: Reference, origin: int = 0) -> list[Hit]:
    """The sections that a reference leads to. Most rare names lead only back to the one that has them."""
    key, is_document = reference
    field, values = ("names", [key]) if is_document else ("words", key.split())
    parents = view.parents.holding(field, values, view.scope, reference.most_found + 1)
    is_common = len(parents) > reference.most_found and not is_document
    return [] if is_common or all(hit.parent == origin for hit in parents) else parents


def _references_of(view: View, found: Passage, text: str | None = None) -> list[Reference]:
    """What a passage refers to, or only the part `text` of it."""
    folder = os.path.dirname(str(found["metadata"].get("path", found["doc_id"])))  # noqa: PTH120
    entities = [] if text else found["metadata"].get("related_entities", [])
    text = text or found["passage"]
    documents = [
        *_named_in(view, text),
        *(path_key(f"{folder or '.'}/{unquote(target.strip())}") for target in _LINK.findall(text)),
        *(key for entity in entities for key in (name_key(entity), path_key(entity))),
    ]
    documents = [key for key in dict.fromkeys(documents) if view.parents.count("names", key)]
    others = map(name_key, [*CODE.findall(text), *entities, *_PROPER_NAME.findall(text)])
    return [Reference(key, True) for key in documents] + [
        Reference(key, False)
        for key in dict.fromkeys(others)
        if key and not any(key in name for name in documents)
    ]


def _named_in(view: View, text: str) -> Iterator[str]:
    """The documents' names that a text spells out, the longest first where they overlap."""
    tokens = [(word, run[0].isupper()) for run in re.findall(r"\w[\w+#]*", text) for word in _words_of(run)]
    spelled, count, read = [word for word, _ in tokens], view.parents.count, 0
    pairs = list(map(" ".join, pairwise([*spelled, ""])))
    openings = view.parents.held("openings", pairs)
    # A title that is also an everyday word or phrase counts only when written as a name.
    for start in [place for place, pair in enumerate(pairs) if pair in openings or tokens[place][1]]:
        if start < read:
            continue
        longest = MOST_WORDS if pairs[start] in openings else 1
        for end in range(min(len(tokens), start + longest), start, -1):
            key = " ".join(spelled[start:end])
            is_capitalised = any(capital for _, capital in tokens[max(start, 1) : end])
            if count("names", key) and len(question_words(key)) >= (1 if is_capitalised else 2):
                yield key
                read = end
                break
