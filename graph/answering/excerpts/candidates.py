"""Cut the retrieved passages into excerpts that could be quoted, and rank them.

Each of three rounds is dearer than the one before, and looks at fewer excerpts. Shared words give all of
them a first guess, the cross-encoder scores the most promising, and the best few of those are checked for
whether they answer.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ....core.evidence import Passage, as_parent, headings_of, in_context
from ....core.fallback import with_fallback
from ....core.text.excerpts import Excerpt, excerpts_of
from ....core.text.structure import Span
from ....core.text.terms import topic
from ....index.identity import identifiers
from ....retrievers import weights
from ....retrievers.sections import Piece
from ....retrievers.techniques.rerank import judge
from .answerability import Asking, Signs, odds
from .totals import QuotedRow, prose_misleads, row_misleads
from .widening import widened

MOST_SCORED, MOST_CHECKED = 16, 4
# To save time, the cross-encoder scores six excerpts first. It skips the rest if one of those has this logit
# and more than this share of the question's words. The multilingual share was chosen on Pirá's dev split.
SCORED_FIRST, CLEAR_LOGIT = 6, 4.0
CLEAR_SHARE_ENGLISH, CLEAR_SHARE_MULTILINGUAL = 0.8, 0.4
# An excerpt that scores this far below the best is checked only if none of the nearer ones answers.
REACH = 8.0
# The weight of the passage's score from the search, in an excerpt's `score` and in its `standing`.
SEARCH_IN_SCORE, SEARCH_IN_STANDING = 0.3, 0.05


@dataclass(eq=False)
class Candidate:
    evidence: Passage
    excerpt: Excerpt
    position: tuple[int, int]  # its section, and its place in that section
    words: set[str]  # the question's words that it holds
    promise: float  # the first guess at its score

    # These are set when the cross-encoder scores it.
    logit: float = -math.inf
    score: float = -math.inf

    # These are set when it is checked.
    signs: Signs | None = None
    cover: dict[str, float] = field(default_factory=dict)  # how far it has each of the question's words
    pieces: list[Piece] = field(default_factory=list)  # the widened excerpt, which is what is quoted
    has_figure: bool = True  # False if a figure is asked for and it has none of that sort

    @property
    def document(self) -> int:
        return self.evidence["document"]

    @property
    def odds(self) -> float:
        return odds(self.signs) if self.signs else -math.inf

    @property
    def standing(self) -> float:
        """Its odds, with the search's own ranking to decide between two that both seem to answer."""
        return self.odds + SEARCH_IN_STANDING * self.evidence["score"]

    @property
    def reading(self) -> str:
        """The text that the cross-encoder is given."""
        return in_context(self.excerpt.reading, self.evidence["metadata"])

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)

    def is_eligible(self, asking: Asking) -> bool:
        if not (self.signs and self.pieces and self.has_figure) or self.signs.is_off_the_point:
            return False
        # For a name that no document has, prose can give the general rule. A row is about something else.
        if self.excerpt.is_row and self.signs.unknown_name:
            return False
        return not asking.wanted.is_about_a_name or len(self.words) == len(asking.coverage.weights)

    def widen(self, asking: Asking) -> None:
        self.pieces = self.pieces or widened(self.excerpt, self.evidence, asking.view, asking.wanted)


def judged_candidates(
    asking: Asking, evidence: Sequence[Passage], focus: Sequence[str] = (), *, for_each_document: bool = False
) -> list[Candidate]:
    """The candidates, best first.

    With a `focus`, only excerpts that hold one of its words count. With `for_each_document`, the best excerpt
    of every document is checked too.
    """
    asked = identifiers(asking.question)
    candidates = [
        item
        for item in _candidates(asking, evidence)
        if (not focus or item.words & set(focus)) and not (asked and _is_about_another(item, asked))
    ]
    candidates = sorted(candidates, key=lambda item: -item.promise)[:MOST_SCORED]

    _score(candidates[:SCORED_FIRST], asking)
    share = CLEAR_SHARE_MULTILINGUAL if asking.view.snapshot.multilingual else CLEAR_SHARE_ENGLISH
    is_clear = any(
        item.logit >= CLEAR_LOGIT and asking.coverage.share(item.words) > share for item in candidates
    )
    if for_each_document or not is_clear:
        _score(candidates[SCORED_FIRST:], asking)
    candidates.sort(key=lambda item: -item.score)

    scored = [item for item in candidates if item.logit > -math.inf]
    best_of_each = {item.document: item for item in reversed(scored) if for_each_document}
    best = list(dict.fromkeys([*scored[:MOST_CHECKED], *best_of_each.values()]))
    close = [item for item in best if for_each_document or item.score >= best[0].score - REACH]
    _check(close, candidates, asking)
    if not any(item.is_eligible(asking) and asking.is_answered(item.odds) for item in close):
        _check(best[len(close) :], candidates, asking)
    return sorted(candidates, key=lambda item: -item.standing)


def excerpts_in(found: Passage) -> list[Excerpt]:
    return excerpts_of(found["passage"], headings_of(found["metadata"]))


def _candidates(asking: Asking, evidence: Sequence[Passage]) -> Iterator[Candidate]:
    """The excerpts of whole sections, since a chunk can start in mid-sentence or end before the answer."""
    seen = set()
    texts = asking.view.parent_texts([found["parent"] for found in evidence])
    for rank, parent in enumerate(dict.fromkeys(found["parent"] for found in evidence)):
        chunks = [found for found in evidence if found["parent"] == parent]
        section = as_parent(chunks[0], texts.get(parent, chunks[0]["passage"]))
        own, excerpts = [], excerpts_in(section)
        if particular := asking.particular_in(section["document"]):
            own, excerpts = particular.sift(section, excerpts)
        for place, excerpt in enumerate([*own, *excerpts]):
            if (excerpt.text, section["document"]) in seen:
                continue
            seen.add((excerpt.text, section["document"]))
            # The sentence above a table may be about something else, and then only distracts the encoders.
            for name in excerpt.quotes[:-2] if excerpt.is_row else ():
                if not asking.coverage.found_in(name):
                    excerpt = replace(excerpt, reading=excerpt.reading.removeprefix(name).lstrip())
            quote = excerpt.quotes[-1]
            middle = quote[len(quote) // 4 : -len(quote) // 4 or None]
            holder = next((found for found in chunks if middle in found["passage"]), section)
            words = asking.coverage.found_in(in_context(excerpt.reading, section["metadata"]))
            pieces = []
            if particular and place < len(own):
                # It is quoted as it is, since the text around it describes the other party.
                words |= particular.words & asking.coverage.weights.keys()
                pieces = [Piece(section, span) for span in _spans_of(excerpt, section["passage"])]
            was_retrieved, was_hopped_to = holder is not section, "via" in holder
            promise = (
                asking.coverage.share(words) + 0.2 * was_retrieved + 0.4 / (1 + rank) + 0.2 * was_hopped_to
            )
            yield Candidate(holder, excerpt, (parent, place), words, promise, pieces=pieces)


def _spans_of(excerpt: Excerpt, passage: str) -> list[Span]:
    starts = ((passage.rfind(quote, 0, excerpt.span[1]), quote) for quote in excerpt.quotes)
    return [(start, start + len(quote)) for start, quote in starts]


def _is_about_another(item: Candidate, asked: dict[str, set[str]]) -> bool:
    """Whether it speaks of unit U241, say, where U243 was asked about. A cross-encoder cannot tell."""
    said = identifiers(item.reading)
    shared = said.keys() & asked.keys()
    return bool(shared) and all(said[series].isdisjoint(asked[series]) for series in shared)


def _score(candidates: Sequence[Candidate], asking: Asking) -> None:
    for item, logit in zip(candidates, _logits(candidates, asking.question, asking), strict=True):
        item.logit = logit
        item.score = (
            logit
            + SEARCH_IN_SCORE * item.evidence["score"]
            + weights.COVERAGE * asking.coverage.share(item.words)
        )


def _logits(candidates: Sequence[Candidate], question: str, asking: Asking) -> list[float]:
    return with_fallback(
        lambda: judge(asking.view, [(question, item.reading) for item in candidates]),
        lambda: [10 * asking.coverage.share(item.words) - 6 for item in candidates],  # on a logit's scale
        "The quotes were chosen by their words alone.",
        asking.view.settings,
    )


def _check(best: Sequence[Candidate], candidates: Sequence[Candidate], asking: Asking) -> None:
    """Widen each of the best candidates, and gather the signs of whether it answers."""
    if asking.distinctive == asking.question:
        logits = [item.logit for item in best]
    else:
        logits = _logits(best, asking.distinctive, asking)
    texts = [f"{headings_of(item.evidence['metadata'])[-1]}\n{item.excerpt.reading}" for item in best]
    cosines, covers = with_fallback(
        lambda: (
            asking.cosines([_faq_question(text) or text for text in texts]),
            [asking.cover(text, item.words) for item, text in zip(best, texts, strict=True)],
        ),
        lambda: ([0.5] * len(texts), [dict.fromkeys(item.words, 1.0) for item in best]),
        "The quotes were checked without it.",
        asking.view.settings,
    )
    for item, distinctive_logit, cosine, cover in zip(best, logits, cosines, covers, strict=True):
        item.widen(asking)
        item.cover, item.signs = cover, asking.signs(item.logit, distinctive_logit, cover, cosine)
        is_given = asking.wanted.is_given_by(item.text)
        item.has_figure = is_given and not _needs_other_rows(item, candidates, asking)


def _faq_question(text: str) -> str:
    """The heading, if it is a question. A FAQ's entry answers that one, and may only touch on others."""
    heading = text.partition("\n")[0]
    return heading if heading.endswith("?") else ""


def _needs_other_rows(item: Candidate, candidates: Sequence[Candidate], asking: Asking) -> bool:
    """One row gives no total unless it says so, and no figure if several other rows fit just as well."""
    if not item.excerpt.is_row:
        return prose_misleads(item.excerpt.reading, item.words, asking)
    alike = [other for other in candidates if other.excerpt.is_row and other.words == item.words]
    unquoted = sum(other.excerpt.quotes[-1] not in item.text for other in alike)
    wanted = asking.wanted
    row = QuotedRow(item.excerpt.quotes[-1], item.document, item.words, len(alike), unquoted)
    if row_misleads(row, asking):
        return True
    return not wanted.aggregates <= topic(item.reading) or (wanted.figure is not None and unquoted > 1)
