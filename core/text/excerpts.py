"""Cut a passage into excerpts: the parts of it that can be judged and quoted alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .structure import Sentence, Span, sentences_of, size

# Both are in characters, and were chosen by judgement.
LONGEST = 600
LEAD_IN = 200  # how much of the end of a list's lead-in an encoder reads before each item

_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass(frozen=True)
class Excerpt:
    """A sentence, list item or table row. A row comes with its header, and an item with its lead-in."""

    quotes: tuple[str, ...]  # exact parts of the passage
    reading: str  # the same content, in the form that an encoder understands best
    span: Span  # of its last quote
    is_row: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.quotes)


def excerpts_of(passage: str, headings: tuple[str, ...] = ()) -> list[Excerpt]:
    """Its sentences, short lists, items of long lists and rows. If it has none, its headings."""
    sentences = sentences_of(passage, headings)
    excerpts: list[Excerpt] = []
    header = ""
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
        if sentence.kind == "row" and following and following.kind == "rule" and following.text[0] == "|":
            header = passage[sentence.start : following.end]
        elif sentence.kind == "row" and header:
            excerpts.append(_row(header, sentence))
        elif sentence.kind != "rule":
            header = ""
            if not sentence.lead:
                excerpts += _of_sentence(sentence, passage)
    titles = (each for each in sentences if each.kind in ("heading", "title"))
    return excerpts or [Excerpt((each.text,), each.text, (each.start, each.end)) for each in titles]


def _of_sentence(sentence: Sentence, passage: str) -> Iterator[Excerpt]:
    if sentence.kind in ("heading", "title") or (sentence.asks and not sentence.items):
        return
    family = sentence.family()
    if size(family) <= LONGEST or sentence.kind in ("code", "row"):
        yield _excerpt(sentence, passage, (sentence.start, family[-1].end))
        return
    for span in _short_enough(passage, sentence.start, sentence.end):
        # A lead-in says little without the start of its list.
        yield _excerpt(
            sentence, passage, span, passage[sentence.end : min(family[-1].end, span[0] + LONGEST // 2)]
        )
    for item in sentence.items:
        yield from _of_sentence(item, passage)


def _excerpt(sentence: Sentence, passage: str, span: Span, more: str = "") -> Excerpt:
    text = passage[slice(*span)]
    leads: Sequence[str] = [lead.text for lead in sentence.leads()[:1] if not is_a_clause(sentence)]
    reading = [sentence.title, *(_end_of(lead) for lead in leads), text + more]
    return Excerpt((*leads, text), " ".join(filter(None, reading)), span)


def is_a_clause(item: Sentence) -> bool:
    """Whether an item is a numbered clause of a long list, and so stands without its lead-in.

    "The parties agree as follows:" leads into a whole contract, and adds nothing to its clauses.
    """
    first = item.lead.items[0] if item.lead else item
    return bool(
        item.lead and first.label and first.label.style == "number" and size(item.lead.family()) > 3 * LONGEST
    )


def _end_of(lead: str) -> str:
    return lead if len(lead) <= LEAD_IN else lead[-LEAD_IN:].partition(" ")[2]


def _row(header: str, row: Sentence) -> Excerpt:
    # Cross-encoders score a Markdown row as noise, and the same row as "Column: value" well.
    names, values = (
        _CELL_BORDER.split(line.strip().strip("|")) for line in (header.splitlines()[0], row.text)
    )
    cells = [
        f"{name.strip()}: {value.strip()}"
        for name, value in zip(names, values, strict=False)
        if value.strip()
    ]
    return Excerpt((header, row.text), "; ".join(cells), (row.start, row.end), is_row=True)


def _short_enough(passage: str, start: int, end: int) -> list[Span]:
    """Cut a sentence that is too long at a semicolon, or else at a line break, a comma or a space."""
    spans = []
    while end - start > LONGEST:
        cuts = (
            passage.rfind(mark, start + LONGEST // 3, start + LONGEST) for mark in ("; ", "\n", ", ", " ")
        )
        cut = next((cut + 1 for cut in cuts if cut > 0), start + LONGEST)
        spans.append((start, start + len(passage[start:cut].rstrip())))
        start = end - len(passage[cut:end].lstrip())
    return [*spans, (start, end)]
