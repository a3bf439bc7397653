"""Cut a passage into excerpts: the parts of it that can be judged and quoted alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .sentences import sentence_spans
from .structure import Sentence, Span, sentences_of, size

# These are in characters, and were chosen by judgement.
LONGEST = 600
LEAD_IN = 200  # how much of the end of a list's lead-in an encoder reads before each item
LONGEST_NAME = 200  # of a table

_CELL_BORDER = re.compile(r"(?<!\\)\|")
_NO_NAME = re.compile(r"[-*+#>|`~<] |```|~~~|[\W_]*$")
# A number that is not a year, nor a label such as the one in "Table 3" or "Q3".
_FIGURE = re.compile(r"(?:\b[a-zß-ÿ]+ |[$€£] ?)(?!(?:19|20)\d\d\b)\d")


@dataclass(frozen=True)
class Excerpt:
    """A sentence, list item or table row. A row comes with its table's name and header, and an item with
    its lead-in.
    """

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
    name = header = ""
    prose = 0  # where the text since the last heading or row starts
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=False):
        if sentence.kind == "row" and following and following.kind == "rule" and following.text[0] == "|":
            header = passage[sentence.start : following.end]
            above = passage[prose : sentence.start]
            name = table_name(above) if above.strip() else name
        elif sentence.kind == "row" and header:
            excerpts.append(_row(name, header, sentence))
        elif sentence.kind != "rule":
            header = ""
            if not sentence.lead:
                excerpts += _of_sentence(sentence, passage)
        if sentence.kind in ("heading", "row"):
            prose, name = sentence.end, name if sentence.kind == "row" else ""
    titles = (each for each in sentences if each.kind in ("heading", "title"))
    return excerpts or [Excerpt((each.text,), each.text, (each.start, each.end)) for each in titles]


def table_name(above: str) -> str:
    """The end of the text above a table, which is often all that says what its rows are about.

    A list item names no table. Nor does a sentence that states a figure, which would then seem to be a row's.
    """
    above = above.rstrip()[-2 * LONGEST_NAME :]
    start = end = len(above)
    for first, last in reversed(sentence_spans(above)):
        sentence = above[first:last]
        # A line in brackets gives the unit, and the name is above it.
        is_apart = start < end and "\n" in above[last:start] and not above.startswith("(", start)
        is_statement = sentence.endswith(".") and _FIGURE.search(sentence)
        if end - first > LONGEST_NAME or is_apart or is_statement or _NO_NAME.match(sentence):
            break
        start = first
    return above[start:]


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


def _row(name: str, header: str, row: Sentence) -> Excerpt:
    # Cross-encoders score a Markdown row as noise, and the same row as "Column: value" well.
    columns, values = (
        _CELL_BORDER.split(line.strip().strip("|")) for line in (header.splitlines()[0], row.text)
    )
    cells = [
        f"{column.strip()}: {value.strip()}"
        for column, value in zip(columns, values, strict=False)
        if value.strip()
    ]
    quotes = tuple(filter(None, (name, header, row.text)))
    return Excerpt(quotes, f"{name} {'; '.join(cells)}".lstrip(), (row.start, row.end), is_row=True)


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
