"""Widen an excerpt to all that it needs: its lead-in, items and exception, across page breaks too."""

import re
from collections.abc import Sequence

from ....core.evidence import Passage
from ....core.text.excerpts import Excerpt, is_a_clause
from ....core.text.folding import fold
from ....core.text.numbers import find_figures
from ....core.text.structure import Sentence, size
from ....core.text.terms import topic
from ....index.view import View
from ....retrievers.sections import Piece, Stretch
from .wanted import Wanted

# In characters.
SHORT = 700  # a list, a table or a paragraph of this size is quoted whole, whichever part was found
LONG_LIST = 4000  # likewise, when the list itself is what was asked for
LONGEST_SENTENCE = 1500  # of a longer one, only the piece that was found
LONGEST_ASIDE = 600  # an exception, or the sentence that one refers to

_QUALIFIES = re.compile(
    r"(?:however|but|except|unless|provided|notwithstanding the (?:foregoing|above)|nevertheless|otherwise"
    r"|(?:th(?:is|at|ese)|the (?:foregoing|above))(?: \w+){0,3} (?:do|does|shall|will) not (?:apply|prevent)"
    r"|porem|contudo|todavia|entretanto|no entanto|mas|salvo|excep?to|excetua\w+|ressalvad\w+|caso contrario"
    r"|(?:(?:o disposto|es[st][ea]s?|isso)(?: \w+){0,5} )?nao se aplica\w*)\b"
)
_POINTS_BACK = re.compile(
    r"(?:it|they|such|these|those|otherwise|however|but|in (?:such|that) (?:case|event)"
    r"|el[ea]s?|isso|tal|tais|ess[ea]s?|porem|contudo|todavia|entretanto|nes[st]e caso)\b"
)


def whole_of(excerpt: Excerpt, holder: Passage, view: View, wanted: Wanted) -> list[Piece]:
    stretch = Stretch(holder, view)
    if stretch.offset is None:
        return []
    sentences, (start, end) = stretch.sentences, (stretch.offset + place for place in excerpt.span)
    found = [each for each in sentences if each.start < end and start < each.end]
    if excerpt.is_row:
        kept = _with_table(found[0], sentences, wanted)
    else:
        kept = _with_asides(_with_lists(_with_sequel(found, sentences, wanted), sentences, wanted), sentences)
    return stretch.pieces(
        (max(each.start, start), min(each.end, end))
        if each in found and each.kind == "text" and len(each.text) > LONGEST_SENTENCE
        else (each.start, each.end)
        for each in kept
    )


def _with_table(row: Sentence, sentences: list[Sentence], wanted: Wanted) -> list[Sentence]:
    """Its header, and a caption that gives the unit. If the question picks no row, all of a small table."""
    first = last = sentences.index(row)
    while first and sentences[first - 1].kind in ("row", "rule") and not _is_header(sentences, first):
        first -= 1
    while (
        last + 1 < len(sentences)
        and sentences[last + 1].kind == "row"
        and not _is_header(sentences, last + 1)
    ):
        last += 1
    header, rows = sentences[first : first + 2], sentences[first + 2 : last + 1]
    caption = [
        each for each in sentences[:first][-1:] if len(each.text) < 200 and _UNIT.search(fold(each.text))
    ]
    picks_a_row = any(topic(each.text) & wanted.words - topic(header[0].text) for each in rows)
    return [*caption, *header, *(rows if not picks_a_row and size(rows) <= SHORT else [row])]


_UNIT = re.compile(
    r"\b(?:in|em) (?:\S+ )?(?:thousands|millions|billions|mil|milhares|milhoes|reais|dollars|euros|%)"
)


def _is_header(sentences: list[Sentence], place: int) -> bool:
    return sentences[place].kind == "row" and [each.kind for each in sentences[place + 1 : place + 2]] == [
        "rule"
    ]


def _with_sequel(found: list[Sentence], sentences: list[Sentence], wanted: Wanted) -> list[Sentence]:
    """A sentence that only repeats the question is answered by the next. A "how" takes its paragraph."""
    body = [each for each in sentences if each.kind != "heading"]
    heading = sentences[0]
    is_its_subject = heading.asks or (
        wanted.is_explanation and not found[0].items and topic(heading.text) & wanted.words
    )
    if heading.kind == "heading" and is_its_subject and size(body) <= SHORT:
        return body or found  # a short section is one explanation
    first, last = sentences.index(found[0]), sentences.index(found[-1])
    is_echo = (
        not wanted.is_yes_or_no and len(topic(" ".join(each.text for each in found)) - wanted.words) <= 1
    )
    for sequel in sentences[last + 1 : last + 2] if not find_figures(found[-1].text) else ():
        completes = (
            not sequel.opens_line and _POINTS_BACK.match(fold(sequel.text)) and find_figures(sequel.text)
        )
        last += sequel.kind == "text" and bool(is_echo or completes)
    while wanted.is_explanation and not found[0].items:
        after, before = sentences[last + 1 : last + 2], sentences[:first][-1:]
        goes_on = after and after[0].kind == "text" and _continues(after[0], sentences[first : last + 1])
        if goes_on and size(sentences[first : last + 2]) <= SHORT:
            last += 1
        elif before and not sentences[first].opens_line and size(sentences[first - 1 : last + 1]) <= SHORT:
            first -= 1
        else:
            break
    return sentences[first : last + 1]


def _continues(sentence: Sentence, explanation: Sequence[Sentence]) -> bool:
    """A short explanation runs on into the next paragraph, unless that is a rule about something else."""
    if not sentence.opens_line:
        return True
    said = topic(" ".join(each.text for each in explanation))
    is_another_rule = said.isdisjoint(topic(sentence.text)) and sentence.label is None
    return size(explanation) < SHORT / 3 and not is_another_rule


def _with_lists(found: Sequence[Sentence], sentences: Sequence[Sentence], wanted: Wanted) -> list[Sentence]:
    kept = set(found)
    for sentence in found:
        if size(sentence.family()) <= LONG_LIST:
            kept.update(sentence.family())
        for item, lead in zip([sentence, *sentence.leads()], sentence.leads(), strict=False):
            is_asked = item is sentence and (wanted.is_list or (wanted.is_explanation and _is_a_step(item)))
            if size(lead.family()) <= (LONG_LIST if is_asked else SHORT):
                kept.update(lead.family())
            elif not is_a_clause(item):
                kept.add(lead)
    return [each for each in sentences if each in kept and each.kind != "heading"] or list(found)


def _is_a_step(item: Sentence) -> bool:
    first = item.lead.items[0] if item.lead else item
    return bool(first.label and first.label.style == "number") and size(first.family()) < SHORT / 2


def _with_asides(kept: list[Sentence], sentences: list[Sentence]) -> list[Sentence]:
    """The sentence that the first refers to, and those that make an exception to the last."""
    before, after = sentences[: sentences.index(kept[0])][-1:], sentences[sentences.index(kept[-1]) + 1 :]
    if not kept[0].opens_line and _POINTS_BACK.match(fold(kept[0].text)) and size(before) <= LONGEST_ASIDE:
        kept = [*before, *kept]
    for sentence in after:
        opening = re.sub(r"^(?:paragrafo unico|§ ?\d+)\W*", "", fold(sentence.text[:120]))
        if sentence in kept or not opening:  # the latter is a label alone
            continue
        if not _QUALIFIES.match(opening) or size(sentence.family()) > LONGEST_ASIDE:
            break
        kept = [*kept, *sentence.family()]
    return kept
