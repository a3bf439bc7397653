"""Read a passage as sentences that know their place: in which list, under which title, in which table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from ..language import listed, word_set
from ..language.detection import EVERY_FUNCTION_WORD
from .folding import fold
from .labels import Label, labels_of
from .sentences import sentence_spans

Span = tuple[int, int]
Kind = Literal["text", "heading", "title", "row", "rule", "code"]

# Both are in characters, and were chosen by judgement.
LONGEST_TITLE = 70
RUN_ON = 450  # a longer sentence is read as a list, if it numbers its parts

_BLOCK = re.compile(r"^(```|~~~).*?\n\1", re.MULTILINE | re.DOTALL)
_RULE = re.compile(r"[\s|:=*_`~-]*")
_NO_REFERENCE = "".join(f"(?<!(?i:{word}))" for word in listed("parts.before_references"))
# The space before an item within a sentence. "thirty (30) days" and "under clause (b)" hold no item.
_INLINE_ITEM = re.compile(
    rf"(?= ){_NO_REFERENCE}(?<!\)) +(?=\((?:[a-h]|[ivx]{{1,4}})\) )|(?<=[:;,]) +(?=\(\d\) )"
)
_ASIDES = re.compile(r"(?: \([^()]*\))+$")  # a statute notes its amendments after the colon
_HEADING = re.compile(r"#{1,6}\s")
_WORD = re.compile(r"[^\W\d_]{3,}")
_GIVES_A_VALUE = re.compile(r"[a-zA-Z].*[:\d].|[;,?]$")
_OPEN_ENDED = (":", "-", "–", "—")


@dataclass(eq=False)
class Sentence:
    """A sentence, heading, table row or block of code, with its offsets in the passage."""

    start: int
    end: int
    text: str
    gap: str  # the white space before it
    label: Label | None
    kind: Kind = "text"
    title: str = ""  # of its paragraph, as in "9. Term. This agreement lasts..."
    lead: "Sentence | None" = None  # the one that introduces its list
    items: list["Sentence"] = field(default_factory=list)  # the sentences of the list that it introduces

    @property
    def opens_line(self) -> bool:
        return "\n" in self.gap

    @property
    def is_item(self) -> bool:
        """Whether a letter or a bullet marks it as a list item. A number may be a clause's."""
        return self.label is not None and self.label.rank is None and self.label.style != "number"

    @property
    def asks(self) -> bool:
        return self.text.rstrip("*_").endswith("?")

    def family(self) -> list["Sentence"]:
        """This sentence and all the items under it, in order."""
        return [self, *(each for item in self.items for each in item.family())]

    def leads(self) -> list["Sentence"]:
        """The sentences that introduce the lists that it is in, the nearest first."""
        return [self.lead, *self.lead.leads()] if self.lead else []


def size(sentences: Sequence[Sentence]) -> int:
    return sum(len(each.text) for each in sentences)


def sentences_of(text: str, headings: Sequence[str] = ()) -> list[Sentence]:
    """The sentences of a passage. `headings` are known ones, which the text may not mark as such."""
    spans = list(_spans(text))
    gaps = ["\n\n", *(text[before[1] : after[0]] for before, after in pairwise(spans))]
    labels = labels_of(
        text[start:end] + " " if "\n" in gap or text[start] == "(" else ""
        for (start, end), gap in zip(spans, gaps, strict=False)
    )
    sentences = [
        Sentence(start, end, text[start:end], gap, label)
        for (start, end), gap, label in zip(spans, gaps, labels, strict=False)
    ]
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
        sentence.kind = _kind(sentence, following, headings)
    _give_titles(sentences)
    _nest(sentences)
    return sentences


def _spans(text: str) -> Iterator[Span]:
    """The sentences' spans. A block of code counts as one, and so does each item of a run-on sentence."""
    position = 0
    for block in [*_BLOCK.finditer(text), None]:
        for first, last in sentence_spans(text[position : block.start() if block else len(text)]):
            start, end = position + first, position + last
            cuts = list(_INLINE_ITEM.finditer(text, start + 12, end)) if end - start > RUN_ON else []
            for cut in cuts if len(cuts) > 1 and text[start] != "|" else ():
                yield start, cut.start()
                start = cut.end()
            yield start, end
        if block:
            yield block.span()
            position = block.end()


def _kind(sentence: Sentence, following: Sentence | None, headings: Sequence[str]) -> Kind:
    text = sentence.text
    if _RULE.fullmatch(text):
        return "rule"
    if text.startswith(("```", "~~~")):
        return "code"
    if text.startswith("|"):
        return "row"
    if _HEADING.match(text) or text.rstrip(".:") in headings:
        return "heading"
    return "title" if following and _is_title(sentence, following) else "text"


def _is_title(sentence: Sentence, following: Sentence) -> bool:
    """Whether it is a few capitalised words, or a label alone, before a longer text."""
    if (
        not sentence.opens_line
        or sentence.is_item
        or not len(sentence.text) <= LONGEST_TITLE < len(following.text)
    ):
        return False
    if sentence.label and following.label and sentence.label.style == following.label.style:
        return False
    if _GIVES_A_VALUE.search(sentence.text[12:] if sentence.label else sentence.text):  # past the label
        return False
    return all(
        word[0].isupper() or word in EVERY_FUNCTION_WORD or fold(word) in word_set("parts.sole")
        for word in _WORD.findall(sentence.text)
    )


def _give_titles(sentences: Sequence[Sentence]) -> None:
    for previous, sentence in pairwise(sentences):
        if previous.kind == "title":
            sentence.title = previous.text
        elif sentence.is_item or not sentence.opens_line:
            sentence.title = previous.title


def _nest(sentences: Sequence[Sentence]) -> None:
    """Tie each item of a list to the sentence that introduces the list."""
    lists: list[tuple[str, Sentence]] = []  # the style and lead-in of each open list, the outermost first
    for previous, sentence in pairwise(sentences):
        style = f"{sentence.label.style} {sentence.label.rank}" if sentence.label else ""
        styles = [each for each, _ in lists]
        if sentence.kind in ("heading", "row", "rule") or (sentence.kind == "title" and not style):
            lists = []
        elif style and style in styles:
            lists = lists[: styles.index(style) + 1]
        elif _introduces(previous, sentence):
            lists.append((style, previous))
        elif not _goes_on(previous, sentence, lists[-1][1] if lists else None):
            # What follows a list that ran on inside a sentence is still in the same outer item.
            lists = [] if sentence.opens_line else [each for each in lists if each[1].items[0].opens_line]
        if lists:
            sentence.lead = lists[-1][1]
            sentence.lead.items.append(sentence)


def _introduces(lead: Sentence, first: Sentence) -> bool:
    """Whether `lead` introduces a list whose first item is `first`."""
    if lead.kind != "text":
        return False
    if first.kind == "code" or (lead.asks and not first.asks):  # a FAQ's question, and its answer
        return True
    is_open = _ASIDES.sub("", lead.text.rstrip("*_ ")).endswith(_OPEN_ENDED)
    if not first.label:
        return is_open
    is_first_item = first.label.rank is None and first.label.number in ("", "1", "a")
    is_sibling = lead.label and (lead.label.style, lead.label.rank) == (first.label.style, first.label.rank)
    return is_first_item or (is_open and not is_sibling)


def _goes_on(previous: Sentence, sentence: Sentence, lead: Sentence | None) -> bool:
    """Whether a sentence with no label is still in the list that is open."""
    if not lead or (lead.asks and sentence.asks) or (sentence.label and sentence.label.rank is not None):
        return False
    if lead.asks:
        return "\n\n" not in sentence.gap
    if not sentence.opens_line:
        return lead.items[0].opens_line
    return sentence.text[0].islower() or previous.text.endswith(";")
