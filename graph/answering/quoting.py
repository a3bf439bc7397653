"""Answer with no chat model: the few sentences that best answer, quoted exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.evidence import HEADING_SEPARATOR, Evidence, in_context
from ...core.fallback import with_fallback
from ...core.trace import note
from ...index.view import View
from ...retrievers.coverage import Coverage
from .draft import Draft
from .excerpts import Excerpt, excerpts_of
from .markers import disarmed

READ = 10  # excerpts that the cross-encoder reads
MOST = 3
LONGEST = 600  # characters, past which no further excerpt is added
MARGIN = 3.0  # how far below the best an excerpt may score and still be quoted


@dataclass
class Candidate:
    evidence: Evidence
    excerpt: Excerpt
    position: tuple[int, int]
    coverage: float
    promise: float
    logit: float = 0.0


def quote_answer(draft: Draft, question: str, evidence: Sequence[Evidence], view: View) -> None:
    chosen = best_excerpts(question, evidence, view)
    for index, candidate in enumerate(chosen):
        marker = draft.cite(candidate.evidence, candidate.excerpt.quotes)
        same_paragraph = index and chosen[index - 1].position[0] == candidate.position[0]
        is_block = any("\n" in item.excerpt.text for item in chosen)
        draft.say(
            f"{disarmed(candidate.excerpt.text)} {marker}", " " if same_paragraph and not is_block else "\n\n"
        )


def best_excerpts(question: str, evidence: Sequence[Evidence], view: View) -> list[Candidate]:
    settings = view.store.settings
    candidates = sorted(_candidates(question, evidence, view), key=lambda item: -item.promise)[:READ]
    pairs = [(question, in_context(item.excerpt.reading, item.evidence["metadata"])) for item in candidates]
    logits = with_fallback(
        lambda: view.reranker.score(pairs),
        lambda: [10 * item.coverage - 6 for item in candidates],
        "The quotes were chosen by their words alone.",
        settings,
    )
    for candidate, logit in zip(candidates, logits, strict=True):
        candidate.logit = logit
    best = max(logits, default=-math.inf)
    note(best_logit=round(best, 2), threshold=settings.evidence_threshold)
    if best < settings.evidence_threshold:
        return []
    chosen: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda item: -item.logit):
        length = sum(len(item.excerpt.text) for item in [*chosen, candidate])
        if not chosen or (len(chosen) < MOST and length <= LONGEST and candidate.logit >= best - MARGIN):
            chosen.append(candidate)
    return chosen


def _candidates(question: str, evidence: Sequence[Evidence], view: View) -> list[Candidate]:
    """Excerpts of the parents: a chunk can start in mid-sentence, or end just before the answer."""
    coverage, candidates, seen = Coverage(view, question), [], set()
    texts = view.store.catalog.parent_texts([found["parent"] for found in evidence])
    for rank, parent in enumerate(dict.fromkeys(found["parent"] for found in evidence)):
        chunks = [found for found in evidence if found["parent"] == parent]
        whole: Evidence = {
            **chunks[0],
            "id": f"parent:{parent}",
            "passage": texts.get(parent, chunks[0]["passage"]),
        }
        headings = tuple(str(whole["metadata"].get("header_path", "")).split(HEADING_SEPARATOR))
        for place, excerpt in enumerate(excerpts_of(whole["passage"], headings)):
            if excerpt.text in seen:
                continue
            seen.add(excerpt.text)
            holder = next(
                (found for found in chunks if all(q in found["passage"] for q in excerpt.quotes)), whole
            )
            share = coverage(in_context(excerpt.reading, whole["metadata"]))
            promise = share + 0.2 * (holder is not whole) + 0.4 / (1 + rank)
            candidates.append(Candidate(holder, excerpt, (rank, place), share, promise))
    return candidates
