"""Widen an excerpt to all that it needs: its lead-in, its items, its exception, and the rest of its page break."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.evidence import Evidence
from ...core.labels import Label, labels_of
from ...core.sentences import sentence_spans
from ...core.text import fold
from .excerpts import Excerpt, Span

# In characters.
SHORT_LIST = 700  # a list or an answer under a question is quoted whole, whichever item was found
LONG_LIST = 4000  # likewise, when the list itself is what was asked for
LONGEST_SENTENCE = 2000  # of a longer one, only the piece that was found
LONGEST_ASIDE = 700  # an exception, or the sentence that one refers to

_QUALIFIES = re.compile(
    r"(?:however|but|except|unless|provided|notwithstanding|nevertheless|otherwise|in (?:such|that|this) (?:an? )?(?:case|event)"
    r"|(?:th(?:is|at|ese)|the (?:foregoing|above))(?: \w+){0,3} (?:do|does|shall|will) not"
    r"|porem|contudo|todavia|entretanto|no entanto|mas|salvo|exceto|excepto|excetua\w+|ressalvad\w+|nes[st]e caso|caso contrario"
    r"|(?:o disposto|es[st][ea]s?|isso)(?: \w+){0,4} nao se aplica\w*|nao se aplica)\b"
)
_POINTS_BACK = re.compile(
    r"(?:it|they|such|these|those|otherwise|however|but|in (?:such|that) (?:case|event)"
    r"|el[ea]s?|isso|tal|tais|ess[ea]s?|porem|contudo|todavia|entretanto|nes[st]e caso)\b"
)
_OPEN_ENDED = (":", "-", "–", "—", ",")


class Piece(NamedTuple):
    """An exact stretch of one section."""

    section: Evidence
    span: Span

    @property
    def text(self) -> str:
        return self.section["passage"][slice(*self.span)]


@dataclass(eq=False)
class _Sentence:
    start: int
    end: int
    text: str
    label: Label | None
    opens_line: bool
    lead: "_Sentence | None" = None  # the one that introduces its list
    items: list["_Sentence"] = field(default_factory=list)  # the sentences of the list that it introduces

    def family(self) -> list["_Sentence"]:
        return [self, *(each for item in self.items for each in item.family())]


def whole_of(excerpt: Excerpt, parent: int, sections: Sequence[Evidence], wants_list: bool) -> list[Piece]:
    """`sections` is the excerpt's parent, among those that the same section runs through."""
    text = "\n".join(section["passage"] for section in sections)
    starts = [sum(len(each["passage"]) + 1 for each in sections[:place]) for place in range(len(sections))]
    own = next(place for place, section in enumerate(sections) if section["parent"] == parent)
    start, end = (starts[own] + offset for offset in excerpt.span)

    sentences = _sentences(text)
    found = [each for each in sentences if each.start < end and start < each.end]
    if excerpt.is_row or not found:
        spans = [(start, end)]
    else:
        kept = _with_asides(_with_lists(found, sentences, wants_list), sentences)
        is_cut = [each in found and len(each.text) > LONGEST_SENTENCE for each in kept]
        spans = [
            (max(each.start, start), min(each.end, end)) if cut else (each.start, each.end)
            for each, cut in zip(kept, is_cut, strict=True)
        ]
    return [
        Piece(section, (max(first, offset) - offset, min(last, offset + len(section["passage"])) - offset))
        for first, last in joined(spans, text)
        for section, offset in zip(sections, starts, strict=True)
        if first < offset + len(section["passage"]) and offset < last
    ]


def joined(spans: Iterable[Span], text: str) -> list[Span]:
    """In order, with those that touch or overlap as one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and not text[result[-1][1] : start].strip():
            start, end = result[-1][0], max(end, result.pop()[1])
        result.append((start, end))
    return result


def _sentences(text: str) -> list[_Sentence]:
    """Each one knows the list that it is in."""
    spans = sentence_spans(text)
    lines = [text[text.rfind("\n", 0, start) + 1 : end] for start, end in spans]
    opening = [not line[: start - end].strip() for line, (start, end) in zip(lines, spans, strict=True)]
    labels = labels_of(line if opens else "" for line, opens in zip(lines, opening, strict=True))
    sentences = [
        _Sentence(start, end, text[start:end], label, opens)
        for (start, end), label, opens in zip(spans, labels, opening, strict=True)
    ]
    lists: dict[str, _Sentence] = {}  # those still open, outermost first: each one's style and lead-in
    for previous, sentence in zip(sentences, sentences[1:], strict=False):  # noqa: RUF007
        style = f"{sentence.label.style} {sentence.label.rank}" if sentence.label else ""
        if style and style in lists:
            lists = dict(list(lists.items())[: list(lists).index(style) + 1])
        elif sentence.opens_line and _introduces(previous, sentence):
            lists[style] = previous
        elif sentence.opens_line and not sentence.text[0].islower() and not previous.text.endswith(";"):
            lists = {}
        if lists:
            sentence.lead = list(lists.values())[-1]
            sentence.lead.items.append(sentence)
    return sentences


def _introduces(lead: _Sentence, first: _Sentence) -> bool:
    ending = lead.text.rstrip("*_ ")
    # A statute notes its amendments after the colon.
    is_open = re.sub(r"(?: \([^()]*\))+$", "", ending).endswith(_OPEN_ENDED)
    if first.text.startswith(("#", "|")) or lead.text.startswith("|"):
        return False
    if not first.label:
        return is_open
    is_item = first.label.rank is None and first.label.number in ("", "1", "a")
    return is_item or (is_open and first.label.style != (lead.label and lead.label.style)) or (is_open and first.label.style == "clause")


def _with_lists(found: Sequence[_Sentence], sentences: Sequence[_Sentence], wants_list: bool) -> list[_Sentence]:
    kept = set(found)
    for sentence in found:
        if _size(sentence.family()) <= LONG_LIST:
            kept.update(sentence.family())
        for depth, lead in enumerate(_leads(sentence)):
            is_procedure = any(item.label and item.label.style == "number" for item in lead.items[:1])
            most = LONG_LIST if wants_list and not depth else SHORT_LIST * (1 + is_procedure)
            if _size(lead.family()) <= most:
                kept.update(lead.family())
            elif not is_procedure:  # "The parties agree as follows:" leads into a whole contract
                kept.add(lead)
    # Under a heading that asks, all that follows is the answer.
    if re.match(r"#+ .*\?\s*$", sentences[0].text) and _size(sentences[1:]) <= SHORT_LIST:
        kept.update(sentences)
    return [each for each in sentences if each in kept and not each.text.startswith("#")] or list(found)


def _leads(sentence: _Sentence) -> Iterator[_Sentence]:
    while sentence.lead:
        yield (sentence := sentence.lead)


def _with_asides(kept: list[_Sentence], sentences: list[_Sentence]) -> list[_Sentence]:
    """The sentence that the first refers to, and those that make an exception to the last."""
    before, after = sentences[: sentences.index(kept[0])][-1:], sentences[sentences.index(kept[-1]) + 1 :]
    if before and not kept[0].opens_line and _POINTS_BACK.match(fold(kept[0].text)) and _size(before) <= LONGEST_ASIDE:
        kept = [*before, *kept]
    for sentence in after:
        opening = re.sub(r"^(?:paragrafo unico|§ ?\d+)\W*", "", fold(sentence.text[:120]))
        if sentence in kept or not _QUALIFIES.match(opening) or _size(sentence.family()) > LONGEST_ASIDE:
            break
        kept = [*kept, *sentence.family()]
    return kept


def _size(sentences: Sequence[_Sentence]) -> int:
    return sum(len(each.text) for each in sentences)
