"""Answer with no chat model: the few sentences that best answer, quoted exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.evidence import HEADING_SEPARATOR, Evidence, in_context
from ...core.fallback import with_fallback
from ...core.trace import note
from ...index.view import View
from ...retrievers.coverage import Coverage
from ...retrievers.reranking import judge
from .draft import Draft
from .excerpts import Excerpt, excerpts_of
from .markers import disarmed

READ = 12  # excerpts that the cross-encoder reads
MOST = 3
LONGEST = 650  # characters, past which no further excerpt is added
MARGIN = 5.0  # how far below the best an excerpt may score and still be quoted
PASSAGE_WEIGHT = 0.3  # of the passage's own score, in an excerpt's
COVERAGE_WEIGHT = 4.0  # a cross-encoder underrates broad and terse questions, and shared words make up for it


@dataclass
class Candidate:
    evidence: Evidence
    excerpt: Excerpt
    position: tuple[int, int]  # its parent's rank, and its place there
    words: set[str]  # those of the question that it holds
    coverage: float
    promise: float  # a guess at its score, made before the cross-encoder reads it
    logit: float = 0.0

    @property
    def relevance(self) -> float:
        return self.logit + COVERAGE_WEIGHT * self.coverage

    @property
    def score(self) -> float:
        return self.logit + PASSAGE_WEIGHT * self.evidence["score"]


def quote_answer(draft: Draft, question: str, evidence: Sequence[Evidence], view: View) -> None:
    chosen = best_excerpts(question, evidence, view)
    # The best parent's excerpts come first, and each parent's in reading order.
    parents = [item.position[0] for item in chosen]
    chosen.sort(key=lambda item: (parents.index(item.position[0]), item.position))
    for previous, item in zip([None, *chosen], chosen, strict=False):
        text, gap = item.excerpt.text, "\n\n"
        if previous and previous.position[0] == item.position[0]:
            if item.excerpt.is_row and previous.excerpt.quotes[0] == item.excerpt.quotes[0]:
                text, gap = item.excerpt.quotes[1], "\n"  # under the header that is already there
            elif "\n" not in previous.excerpt.text + text:
                gap = " "
        draft.say(f"{disarmed(text)} {draft.cite(item.evidence, item.excerpt.quotes)}", gap)


def best_excerpts(question: str, evidence: Sequence[Evidence], view: View) -> list[Candidate]:
    settings = view.store.settings
    candidates = sorted(_candidates(question, evidence, view), key=lambda item: -item.promise)[:READ]
    texts = [in_context(item.excerpt.reading, item.evidence["metadata"]) for item in candidates]
    logits = with_fallback(
        lambda: judge(view, question, texts),
        lambda: [6 * item.coverage - 6 for item in candidates],
        "The quotes were chosen by their words alone.",
        settings,
    )
    for candidate, logit in zip(candidates, logits, strict=True):
        candidate.logit = logit
    note(relevance=round(max((item.relevance for item in candidates), default=0), 2))

    relevant = [item for item in candidates if item.relevance >= settings.evidence_threshold]
    chosen: list[Candidate] = []
    for item in sorted(relevant, key=lambda item: -item.score):
        fits = len(chosen) < MOST and sum(len(each.excerpt.text) for each in [*chosen, item]) <= LONGEST
        # A table's rows all look alike, so one that lacks the question's key is another row's answer.
        is_stray_row = item.excerpt.is_row and any(item.words < each.words for each in chosen)
        if not chosen or (fits and item.score >= chosen[0].score - MARGIN and not is_stray_row):
            chosen.append(item)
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
            words = coverage.found_in(in_context(excerpt.reading, whole["metadata"]))
            share = coverage.share(words)
            promise = share + 0.2 * (holder is not whole) + 0.4 / (1 + rank)
            candidates.append(Candidate(holder, excerpt, (rank, place), words, share, promise))
    return candidates
