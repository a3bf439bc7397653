"""The excerpts that could be quoted for a query: many are read by the cross-encoder, and a few checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.evidence import Passage, as_parent, headings_of, in_context
from ...core.fallback import with_fallback
from ...core.text.excerpts import Excerpt, excerpts_of
from ...core.text.terms import topic
from ...index.identity import CODE, identifiers, name_key, names_of
from ...index.view import View
from ...retrievers.coverage import WEIGHT, Coverage
from ...retrievers.sections import Piece
from ...retrievers.techniques.rerank import judge, may_stop_early
from .answerability import Asking, Signs, odds
from .wanted import Wanted, implied_by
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


# Pick the few excerpts to quote, out of those that were checked.


MOST = 3
LONGEST = 1400  # characters, past which no further excerpt is added
# How far a further excerpt may fall below the best, in log-odds and in the share of the question that it
# covers, before it is about something else. One figure, or another document, leaves less room for doubt.
MARGINS, NARROW_MARGINS = (1.8, 0.25), (0.8, 0.1)
DOUBT = 1.0  # in log-odds, how far below the cut a further excerpt may be: an answer's second half says less


def choose(
    candidates: Sequence[Candidate], asking: Asking, most: int = MOST, *, for_each_document: bool = False
) -> list[Candidate]:
    able = [item for item in candidates if item.pieces and item.has_figure]
    able = [item for item in able if not (item.signs and item.signs.is_off_the_point)]
    # A table has no general rule: its rows are of other rooms, or other parts, than an unknown one.
    able = [item for item in able if not (item.excerpt.is_row and item.signs and item.signs.stranger)]
    if asking.wanted.is_about_a_name:
        able = [item for item in able if len(item.words) == len(asking.shares)]
    answering = (item for item in able if asking.is_answered(item.odds) or asking.wanted.is_about_a_name)
    if not (best := next(answering, None)):
        return []
    chosen = [best, *filter(None, [_linked(best, candidates)])]
    for item in chosen[1:]:
        item.widen(asking)
    for item in able if for_each_document else ():
        is_first = all(item.evidence["document"] != each.evidence["document"] for each in chosen)
        if is_first and asking.is_answered(item.odds) and _covers(item, best, MARGINS[1]):
            chosen.append(item)
    for item in able:
        fits = len(chosen) < most and sum(len(each.text) for each in [*chosen, item]) <= LONGEST
        is_new = not any(item.excerpt.quotes[-1] in each.text for each in chosen)
        # A table's rows all look alike, so one that lacks the question's key is another row's answer.
        is_stray_row = item.excerpt.is_row and any(item.words < each.words for each in chosen)
        is_likely = asking.is_answered(item.odds + DOUBT) or asking.wanted.is_about_a_name
        if fits and is_new and is_likely and not is_stray_row and _is_on_the_point(item, best, asking):
            chosen.append(item)
    # Rows that each answer half of a question may stand behind another document's near miss.
    fullest = max(chosen, key=lambda item: item.signs.covered if item.signs else 0)
    is_near_miss = best.evidence["document"] != fullest.evidence["document"] and not _covers(
        best, fullest, MARGINS[1]
    )
    return chosen[1:] if is_near_miss and not for_each_document else chosen


def _is_on_the_point(item: Candidate, best: Candidate, asking: Asking) -> bool:
    if asking.wanted.figure == "time" and implied_by(best.text) and not implied_by(item.text):
        return False  # beside "within 18 months", a fine "per month" is no second deadline
    is_elsewhere = item.position[0] != best.position[0]
    is_doubtful = item.evidence["document"] != best.evidence["document"] or (
        asking.wanted.figure and is_elsewhere
    )
    in_odds, in_cover = NARROW_MARGINS if is_doubtful else MARGINS
    return item.standing >= best.standing - in_odds and _covers(item, best, in_cover)


def _covers(item: Candidate, best: Candidate, margin: float) -> bool:
    return bool(item.signs and best.signs and item.signs.covered >= best.signs.covered - margin)


def _linked(best: Candidate, candidates: Sequence[Candidate]) -> Candidate | None:
    """The other half of a two-step answer. It shares few words with the question, so one is enough."""

    def is_on_topic(item: Candidate) -> bool:
        return bool(item.words - best.words or topic(" ".join(item.words)) & topic(item.excerpt.text))

    onward = [
        item for item in candidates if _amends(item, best) or (_refers(best, item) and is_on_topic(item))
    ]
    back = [item for item in candidates if _refers(item, best) and item.words - best.words]
    return max(onward or back, key=lambda item: (len(item.words - best.words), item.score), default=None)


def _refers(source: Candidate, target: Candidate) -> bool:
    """Whether one excerpt names the document that a hop reached from it."""
    found, text = target.evidence, f" {name_key(source.excerpt.text)} "
    if "via" not in found or found["document"] == source.evidence["document"]:
        return False
    return any(f" {name} " in text for name in names_of(found["doc_id"], found["metadata"]))


def _amends(item: Candidate, best: Candidate) -> bool:
    """Whether it speaks of the same thing in a passage that cites the best one's document by number."""
    cited, found = set(map(name_key, CODE.findall(item.evidence["passage"]))), best.evidence
    if item.evidence["document"] == found["document"] or cited.isdisjoint(
        names_of(found["doc_id"], found["metadata"])
    ):
        return False
    return 2 * len(topic(item.excerpt.text) & topic(best.excerpt.text)) >= len(topic(best.excerpt.text))
