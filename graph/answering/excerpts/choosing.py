"""Pick the few excerpts to quote, out of those that were checked."""

from collections.abc import Sequence

from ....core.text.terms import topic
from ....index.identity import CODE, name_key, names_of
from .answerability import Asking
from .candidates import Candidate
from .wanted import implied_by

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
