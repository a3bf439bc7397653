"""Find a passage's place in its section, which may run on across pages."""

from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

from ..core.evidence import Passage, headings_of
from ..core.text.structure import Span, sentences_of
from ..index.view import View


class Piece(NamedTuple):
    """An exact stretch of one section."""

    section: Passage
    span: Span

    @property
    def text(self) -> str:
        return self.section["passage"][slice(*self.span)]


class Stretch:
    """The text of a passage's section, joined again where a page break or the size limit had cut it."""

    def __init__(self, found: Passage, view: View) -> None:
        sections = view.neighbours(found)
        self.text = "\n".join(section["passage"] for section in sections)
        starts = accumulate((len(section["passage"]) + 1 for section in sections), initial=0)
        self._sections = list(zip(sections, starts, strict=False))
        # Where the passage's own part starts. It is None if the document was replaced during this search.
        self.offset = next(
            (start for each, start in self._sections if each["parent"] == found["parent"]), None
        )
        self.sentences = sentences_of(self.text, headings_of(found["metadata"]))

    def pieces(self, spans: Iterable[Span]) -> list[Piece]:
        return [
            Piece(section, (max(first - start, 0), min(last - start, len(section["passage"]))))
            for first, last in joined(spans, self.text)
            for section, start in self._sections
            if first < start + len(section["passage"]) and start < last
        ]


def with_its_list(hit: Passage, view: View) -> list[Passage]:
    """A hit that ends by introducing a list, together with that list, even if it is on the next page."""
    if not hit["passage"].endswith(":") or (stretch := Stretch(hit, view)).offset is None:
        return [hit]
    start = stretch.text.find(hit["passage"], stretch.offset)
    ends = [
        each.family()[-1].end
        for each in stretch.sentences
        if start >= 0 and each.end == start + len(hit["passage"])
    ]
    own, *later = stretch.pieces((start, end) for end in ends) or [Piece(hit, (0, len(hit["passage"])))]
    return [
        {**hit, "passage": own.text},
        *({**each.section, "passage": each.text, "score": hit["score"]} for each in later),
    ]


def joined(spans: Iterable[Span], text: str) -> list[Span]:
    """In order, with those that touch or overlap as one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and not text[result[-1][1] : start].strip():
            start, end = result[-1][0], max(end, result.pop()[1])
        result.append((start, end))
    return result
