"""The excerpts that could be quoted for a query, judged by the cross-encoder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.evidence import HEADING_SEPARATOR, Evidence, as_parent, in_context
from ...core.fallback import with_fallback
from ...index.names import identifiers
from ...index.view import View
from ...retrievers.coverage import Coverage
from ...retrievers.reranking import TOSS_UP, judge, may_stop_early
from .excerpts import Excerpt, excerpts_of

KEPT, READ_FIRST = 12, 6  # excerpts; the cross-encoder may stop after the first, if one of them answers
PASSAGE_WEIGHT = 0.3  # of the passage's own score, in an excerpt's


@dataclass
class Candidate:
    evidence: Evidence
    excerpt: Excerpt
    position: tuple[int, int]  # its parent, and its place there
    words: set[str]  # those of the query that it holds
    promise: float  # a guess at its score, made before the cross-encoder reads it
    score: float = -math.inf  # until it is read
    relevance: float = -math.inf


def judged_candidates(
    query: str, evidence: Sequence[Evidence], view: View, focus: Sequence[str] = ()
) -> list[Candidate]:
    """Best first. With a `focus`, only excerpts that hold one of its words."""
    coverage = Coverage(view, query)
    candidates = [
        item for item in _candidates(coverage, evidence, view) if not focus or item.words & set(focus)
    ]
    if asked := identifiers(query):
        candidates = [item for item in candidates if not _is_about_another(item, asked)]
    candidates = sorted(candidates, key=lambda item: -item.promise)[:KEPT]
    first, rest = candidates[:READ_FIRST], candidates[READ_FIRST:]
    enough = max(TOSS_UP, view.settings.evidence_threshold)
    logits = _judge(first, query, coverage, view)
    if may_stop_early(view) and any(logit >= enough for logit in logits):
        parent, place = max(first, key=lambda item: item.score).position
        rest = [item for item in rest if item.position == (parent, place + 1)]  # it may complete the best
    _judge(rest, query, coverage, view)
    return sorted(candidates, key=lambda item: -item.score)


def _is_about_another(item: Candidate, asked: dict[str, set[str]]) -> bool:
    """To a cross-encoder, what is said of unit U241 answers a question about U243."""
    said = identifiers(in_context(item.excerpt.reading, item.evidence["metadata"]))
    shared = said.keys() & asked.keys()
    return bool(shared) and all(said[series].isdisjoint(asked[series]) for series in shared)


def _judge(candidates: Sequence[Candidate], query: str, coverage: Coverage, view: View) -> list[float]:
    """Give each its score and relevance. Returns their logits."""
    pairs = [(query, in_context(item.excerpt.reading, item.evidence["metadata"])) for item in candidates]
    logits = with_fallback(
        lambda: judge(view, pairs),
        lambda: [6 * coverage.share(item.words) - 6 for item in candidates],
        "The quotes were chosen by their words alone.",
        view.settings,
    )
    for item, logit in zip(candidates, logits, strict=True):
        item.score = logit + PASSAGE_WEIGHT * item.evidence["score"]
        item.relevance = coverage.relevance(item.words, logit)
    return logits


def excerpts_in(found: Evidence) -> list[Excerpt]:
    return excerpts_of(
        found["passage"], tuple(str(found["metadata"].get("header_path", "")).split(HEADING_SEPARATOR))
    )


def _candidates(coverage: Coverage, evidence: Sequence[Evidence], view: View) -> list[Candidate]:
    """Excerpts of the parents: a chunk can start in mid-sentence, or end just before the answer."""
    candidates, seen = [], set()
    texts = view.parent_texts([found["parent"] for found in evidence])
    for rank, parent in enumerate(dict.fromkeys(found["parent"] for found in evidence)):
        chunks = [found for found in evidence if found["parent"] == parent]
        whole = as_parent(chunks[0], texts.get(parent, chunks[0]["passage"]))
        for place, excerpt in enumerate(excerpts_in(whole)):
            if excerpt.text in seen:
                continue
            seen.add(excerpt.text)
            holder = next(
                (found for found in chunks if all(q in found["passage"] for q in excerpt.quotes)), whole
            )
            words = coverage.found_in(in_context(excerpt.reading, whole["metadata"]))
            promise = (
                coverage.share(words)
                + 0.2 * (holder is not whole)
                + 0.4 / (1 + rank)
                + 0.2 * ("via" in holder)
            )
            candidates.append(Candidate(holder, excerpt, (parent, place), words, promise))
    return candidates
