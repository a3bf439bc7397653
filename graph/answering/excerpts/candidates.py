"""The excerpts that could be quoted for a query: many are read by the cross-encoder, and a few checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....core.evidence import Passage, as_parent, headings_of, in_context
from ....core.fallback import with_fallback
from ....core.text.excerpts import Excerpt, excerpts_of
from ....core.text.terms import topic
from ....index.identity import identifiers
from ....index.view import View
from ....retrievers.coverage import WEIGHT, Coverage
from ....retrievers.sections import Piece
from ....retrievers.techniques.rerank import judge, may_stop_early
from .answerability import Asking, Signs, odds
from .wanted import Wanted
from .widening import whole_of

KEPT, READ_FIRST = 16, 6  # excerpts; the cross-encoder may stop after the first, if one of them answers
PLAIN = 4.0  # a logit at which an excerpt that has all of the question's words needs no rival read
CHECKED = 4  # the best of those, one of which is about to be shown
PASSAGE_WEIGHT = 0.3  # of the passage's own score, in an excerpt's
RANKING_WEIGHT = 0.05  # likewise, beside its log-odds


@dataclass(eq=False)
class Candidate:
    evidence: Passage
    excerpt: Excerpt
    position: tuple[int, int]  # its parent, and its place there
    words: set[str]  # those of the query that it holds
    promise: float  # a guess at its score, made before the cross-encoder reads it
    logit: float = -math.inf  # until it is read
    score: float = -math.inf
    signs: Signs | None = None  # until it is checked
    cover: dict[str, float] = field(default_factory=dict)  # how far it has each of the query's words
    pieces: list[Piece] = field(default_factory=list)  # what is quoted for it
    has_figure: bool = True  # of the sort that is asked for, if one is

    @property
    def odds(self) -> float:
        return odds(self.signs) if self.signs else -math.inf

    @property
    def standing(self) -> float:
        """Between two that both seem to answer, the search's own ranking has a say."""
        return self.odds + RANKING_WEIGHT * self.evidence["score"]

    @property
    def reading(self) -> str:
        return in_context(self.excerpt.reading, self.evidence["metadata"])

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)

    def widen(self, asking: Asking) -> None:
        self.pieces = whole_of(self.excerpt, self.evidence, asking.view, asking.wanted)


def judged_candidates(
    asking: Asking,
    evidence: Sequence[Passage],
    focus: Sequence[str] = (),
    *,
    for_each_document: bool = False,
) -> list[Candidate]:
    """Best first. With a `focus`, only excerpts that hold one of its words."""
    query, view, coverage = asking.question, asking.view, asking.coverage
    candidates = [
        item for item in _candidates(coverage, evidence, view) if not focus or item.words & set(focus)
    ]
    if asked := identifiers(query):
        candidates = [item for item in candidates if not _is_about_another(item, asked)]
    candidates = sorted(candidates, key=lambda item: -item.promise)[:KEPT]
    _read(candidates[:READ_FIRST], query, coverage, view)
    is_plain = any(item.logit >= PLAIN and coverage.share(item.words) > 0.8 for item in candidates)
    if for_each_document or not (is_plain and may_stop_early(view)):
        _read(candidates[READ_FIRST:], query, coverage, view)
    candidates.sort(key=lambda item: -item.score)
    read = [item for item in candidates if item.logit > -math.inf]
    firsts = {item.evidence["document"]: item for item in reversed(read) if for_each_document}
    _check(list(dict.fromkeys([*read[:CHECKED], *firsts.values()])), candidates, asking)
    return sorted(candidates, key=lambda item: -item.standing)


def _is_about_another(item: Candidate, asked: dict[str, set[str]]) -> bool:
    """To a cross-encoder, what is said of unit U241 answers a question about U243."""
    said = identifiers(item.reading)
    shared = said.keys() & asked.keys()
    return bool(shared) and all(said[series].isdisjoint(asked[series]) for series in shared)


def _logits(candidates: Sequence[Candidate], query: str, coverage: Coverage, view: View) -> list[float]:
    return with_fallback(
        lambda: judge(view, [(query, item.reading) for item in candidates]),
        lambda: [10 * coverage.share(item.words) - 6 for item in candidates],
        "The quotes were chosen by their words alone.",
        view.settings,
    )


def _read(candidates: Sequence[Candidate], query: str, coverage: Coverage, view: View) -> None:
    for item, logit in zip(candidates, _logits(candidates, query, coverage, view), strict=True):
        item.logit = logit
        item.score = logit + PASSAGE_WEIGHT * item.evidence["score"] + WEIGHT * coverage.share(item.words)


def _check(candidates: Sequence[Candidate], every: Sequence[Candidate], asking: Asking) -> None:
    view, coverage, wanted = asking.view, asking.coverage, asking.wanted
    logits = [item.logit for item in candidates]
    keen = logits if asking.keen == asking.question else _logits(candidates, asking.keen, coverage, view)
    texts = [f"{headings_of(item.evidence['metadata'])[-1]}\n{item.excerpt.reading}" for item in candidates]
    cosines, covers = with_fallback(
        lambda: (
            asking.cosines([_faq_question(text) or text for text in texts]),
            [asking.cover(text, item.words) for item, text in zip(candidates, texts, strict=True)],
        ),
        lambda: ([0.5] * len(texts), [dict.fromkeys(item.words, 1.0) for item in candidates]),
        "The quotes were checked without it.",
        view.settings,
    )
    for item, keen_logit, cosine, cover in zip(candidates, keen, cosines, covers, strict=True):
        item.widen(asking)
        item.cover, item.signs = cover, asking.signs(item.logit, keen_logit, cover, cosine)
        item.has_figure = wanted.is_given_by(item.text) and not _needs_adding(item, every, wanted)


def _faq_question(text: str) -> str:
    """An entry of a FAQ answers its own question, and may only touch on others."""
    heading = text.partition("\n")[0]
    return heading if heading.endswith("?") else ""


def _needs_adding(item: Candidate, candidates: Sequence[Candidate], wanted: Wanted) -> bool:
    """One row is no total, and no count of the rows that fit the question as well as it does."""
    if not item.excerpt.is_row:
        return False
    alike = [each for each in candidates if each.excerpt.is_row and each.words == item.words]
    unquoted = sum(each.excerpt.quotes[-1] not in item.text for each in alike)
    return not wanted.total <= topic(item.reading) or (wanted.figure is not None and unquoted > 1)


def excerpts_in(found: Passage) -> list[Excerpt]:
    return excerpts_of(found["passage"], headings_of(found["metadata"]))


def _candidates(coverage: Coverage, evidence: Sequence[Passage], view: View) -> list[Candidate]:
    """Excerpts of the parents: a chunk can start in mid-sentence, or end just before the answer."""
    candidates, seen = [], set()
    texts = view.parent_texts([found["parent"] for found in evidence])
    for rank, parent in enumerate(dict.fromkeys(found["parent"] for found in evidence)):
        chunks = [found for found in evidence if found["parent"] == parent]
        whole = as_parent(chunks[0], texts.get(parent, chunks[0]["passage"]))
        for place, excerpt in enumerate(excerpts_in(whole)):
            if (excerpt.text, whole["document"]) in seen:
                continue
            seen.add((excerpt.text, whole["document"]))
            last = excerpt.quotes[-1]
            middle = last[len(last) // 4 : -len(last) // 4 or None]
            holder = next((found for found in chunks if middle in found["passage"]), whole)
            words = coverage.found_in(in_context(excerpt.reading, whole["metadata"]))
            promise = (
                coverage.share(words)
                + 0.2 * (holder is not whole)
                + 0.4 / (1 + rank)
                + 0.2 * ("via" in holder)
            )
            candidates.append(Candidate(holder, excerpt, (parent, place), words, promise))
    return candidates
