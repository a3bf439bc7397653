"""Widen an excerpt to all that a reader needs with it, across page breaks too.

A row gets its table's name and header. A sentence gets the rest of its explanation, its list or lead-in, the
sentence that it refers back to, and any exception that follows it.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from ....core.evidence import Passage
from ....core.language.phrases import Phrases
from ....core.text.excerpts import Excerpt, is_a_clause
from ....core.text.folding import fold
from ....core.text.numbers import find_figures
from ....core.text.structure import Sentence, size
from ....core.text.terms import topic
from ....index.view import View
from ....retrievers.sections import Piece, Stretch
from .wanted import Wanted

# These sizes are in characters.
SHORT = 700  # a list, a table or a paragraph up to this size is quoted whole, whichever part was found
LONG_LIST = 4000  # so is a list up to this size, when the list itself is asked for
LONGEST_SENTENCE = 1500  # of a longer sentence, only the part that was found is quoted
LONGEST_ASIDE = 600  # of an exception, or of the sentence that is referred back to
LONGEST_CAPTION = 200

_EXCEPTIONS, _BACK_REFERENCES = Phrases("widening.exceptions"), Phrases("widening.back_references")
_GIVES_UNIT = re.compile(rf"{Phrases('words.in')} (?:\S+ )?(?:{Phrases('widening.table_units').unbounded}|%)")
_PARAGRAPH_LABEL = re.compile(rf"^(?:{Phrases('parts.paragraph')} {Phrases('parts.sole')}|§ ?\d+)\W*")


def widened(excerpt: Excerpt, holder: Passage, view: View, wanted: Wanted) -> list[Piece]:
    """The pieces to quote for an excerpt of `holder`, or none if its document has just been replaced."""
    stretch = Stretch(holder, view)
    if stretch.offset is None:
        return []
    sentences = stretch.sentences
    start, end = (stretch.offset + place for place in excerpt.span)
    found = [each for each in sentences if each.start < end and start < each.end]
    if excerpt.is_row:
        kept = _with_table(found[0], excerpt.quotes[:-2], sentences, wanted)
    else:
        kept = _with_explanation(found, sentences, wanted)
        kept = _with_lists(kept, sentences, wanted)
        kept = _with_asides(kept, sentences)
    return stretch.pieces(
        (max(each.start, start), min(each.end, end))
        if each in found and each.kind == "text" and len(each.text) > LONGEST_SENTENCE
        else (each.start, each.end)
        for each in kept
    )


def _with_table(
    row: Sentence, names: Sequence[str], sentences: list[Sentence], wanted: Wanted
) -> list[Sentence]:
    """Add the header, and the name or a caption with the unit. If no row is picked, add a small table."""
    kinds = [*(each.kind for each in sentences), None]

    def is_header(place: int) -> bool:
        return kinds[place : place + 2] == ["row", "rule"]

    first = last = sentences.index(row)
    while first and kinds[first - 1] in ("row", "rule") and not is_header(first):
        first -= 1
    while kinds[last + 1] == "row" and not is_header(last + 1):
        last += 1
    header, rows = sentences[first : first + 2], sentences[first + 2 : last + 1]
    above = sentences[:first][-1:]
    caption = [
        each for each in above if len(each.text) < LONGEST_CAPTION and _GIVES_UNIT.search(fold(each.text))
    ]
    prose = [each for each in sentences[:first] if each.kind not in ("row", "rule")]
    name = list(takewhile(lambda each: any(each.text in name for name in names), reversed(prose)))
    caption = name[::-1] or caption
    row_words = wanted.stems - topic(header[0].text)
    picks_a_row = any(topic(each.text) & row_words for each in rows)
    return [*caption, *header, *(rows if not picks_a_row and size(rows) <= SHORT else [row])]


def _with_explanation(found: list[Sentence], sentences: list[Sentence], wanted: Wanted) -> list[Sentence]:
    """Add the sentence that completes these and, for a "how" or a "why", the rest of the paragraph."""
    explains = wanted.is_explanation and not found[0].items
    heading, body = sentences[0], [each for each in sentences if each.kind != "heading"]
    is_its_subject = heading.asks or (explains and topic(heading.text) & wanted.stems)
    if heading.kind == "heading" and is_its_subject and size(body) <= SHORT:
        return body or found  # a short section on the very subject is one explanation

    first, last = sentences.index(found[0]), sentences.index(found[-1])
    if last + 1 < len(sentences) and _completes(sentences[last + 1], found, wanted):
        last += 1
    while explains:
        goes_on = last + 1 < len(sentences) and _continues(sentences[last + 1], sentences[first : last + 1])
        if goes_on and size(sentences[first : last + 2]) <= SHORT:
            last += 1
        elif first and not sentences[first].opens_line and size(sentences[first - 1 : last + 1]) <= SHORT:
            first -= 1
        else:
            break
    return sentences[first : last + 1]


def _completes(following: Sentence, found: Sequence[Sentence], wanted: Wanted) -> bool:
    """Whether the answer is in the next sentence: these only repeat the question, or it has their figure."""
    if following.kind != "text" or find_figures(found[-1].text):
        return False
    is_echo = not wanted.is_yes_or_no and len(_stems(found) - wanted.stems) <= 1
    return is_echo or (_refers_back(following) and bool(find_figures(following.text)))


def _continues(following: Sentence, explanation: Sequence[Sentence]) -> bool:
    """A short explanation runs on into the next paragraph, unless that is a rule about something else."""
    if following.kind != "text":
        return False
    is_another_rule = following.label is None and _stems(explanation).isdisjoint(topic(following.text))
    return not following.opens_line or (size(explanation) < SHORT / 3 and not is_another_rule)


def _with_lists(found: Sequence[Sentence], sentences: Sequence[Sentence], wanted: Wanted) -> list[Sentence]:
    """Add a lead-in's items. Add an item's whole list if it is short or asked for, or else its lead-in."""
    kept = set(found)
    for sentence in found:
        if size(sentence.family()) <= LONG_LIST:
            kept.update(sentence.family())
        for item, lead in zip([sentence, *sentence.leads()], sentence.leads(), strict=False):
            is_asked = item is sentence and (
                wanted.is_list or (wanted.is_explanation and _are_steps(lead.items))
            )
            if size(lead.family()) <= (LONG_LIST if is_asked else SHORT):
                kept.update(lead.family())
            elif not is_a_clause(item):
                kept.add(lead)
    return [each for each in sentences if each in kept and each.kind != "heading"] or list(found)


def _are_steps(items: Sequence[Sentence]) -> bool:
    """A procedure's steps are numbered and short. A contract's clauses are numbered too, but long."""
    first = items[0]
    return bool(first.label and first.label.style == "number") and size(first.family()) < SHORT / 2


def _with_asides(kept: list[Sentence], sentences: list[Sentence]) -> list[Sentence]:
    """Add the sentence that the first refers back to, and those that make an exception to the last."""
    before, after = sentences[: sentences.index(kept[0])][-1:], sentences[sentences.index(kept[-1]) + 1 :]
    if _refers_back(kept[0]) and size(before) <= LONGEST_ASIDE:
        kept = [*before, *kept]
    for sentence in after:
        opening = _PARAGRAPH_LABEL.sub("", fold(sentence.text[:120]))
        if sentence in kept or not opening:  # a label that stands alone has no opening
            continue
        if not _EXCEPTIONS.after(opening, 0) or size(sentence.family()) > LONGEST_ASIDE:
            break
        kept = [*kept, *sentence.family()]
    return kept


def _refers_back(sentence: Sentence) -> bool:
    return not sentence.opens_line and bool(_BACK_REFERENCES.after(fold(sentence.text), 0))


def _stems(sentences: Sequence[Sentence]) -> set[str]:
    return topic(" ".join(each.text for each in sentences))
