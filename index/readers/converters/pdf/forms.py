"""Put what was filled into a form among the page's words, beside its label."""

from collections import defaultdict
from collections.abc import Sequence

from ...deadline import advancing
from .annotations import TICKED, UNTICKED, Entry
from .frames import Frame
from .words import Row, Word, middle, rows_of, size_of, spans_of


def with_entries(words: list[Word], entries: list[Entry], frame: Frame) -> list[Word]:
    if not entries:
        return words
    size = size_of(words) if words else 10
    boxes = frame.boxes([entry.corners for entry in entries]).tolist()
    fields = [
        Word(entry.text, left, right, top, bottom, size, is_entry=True)
        for entry, (left, top, right, bottom) in zip(entries, boxes, strict=True)
    ]
    # The line to write on is no label, and no text either once the form is read.
    words = [bare for word in words if (bare := _without_blank(word)).text]
    spans = [span for row in rows_of(words) for span in spans_of(row)]
    beside: dict[Word | None, list[Word]] = defaultdict(list)
    for entry, field in zip(advancing(entries), fields, strict=True):
        if not field.text or any(_is_inside(span, field) for span in spans):
            continue
        label, placed = _placed(field, words, spans, fields)
        placed = _narrowed(placed)
        beside[label].append(placed if label or not entry.name else _named(placed, entry.name, fields))
    ordered = (sorted([word, *beside.get(word, ())], key=lambda each: each.left) for word in words)
    return [word for group in (*ordered, beside[None]) for word in group]


def _placed(field: Word, words: list[Word], spans: list[Row], fields: list[Word]) -> tuple[Word | None, Word]:
    """The word of its label that a field stands next to, and the field on that word's line."""
    line = [word for word in words if field.top - 2 < middle(word) < field.bottom + 2]
    before = [word for word in line if word.left < field.left]
    first_line = min(field.top + field.size, middle(field))
    is_box = field.text in (TICKED, UNTICKED)
    if not is_box and (label := _label_above(field, before, spans, fields)):
        return label, _on_line(field._replace(left=label.right, right=label.right), label)
    if label := min(
        line if is_box else before or line,
        key=lambda word: (
            max(field.left - word.right, word.left - field.right) + abs(middle(word) - first_line)
        ),
        default=None,
    ):
        return label, _on_line(field, label)
    return None, field._replace(top=first_line - field.size / 2, bottom=first_line + field.size / 2)


def _label_above(field: Word, before: list[Word], spans: list[Row], fields: list[Word]) -> Word | None:
    """The last word of a label over the field, unless the field has one before it or is part of a table."""
    reach = 1.5 * field.size
    others = [other for other in fields if other is not field]
    taken = max(
        (o.right for o in others if o.top < middle(field) < o.bottom and o.left < field.left), default=0
    )
    is_labelled = any(taken < word.right < field.left + field.size for word in before)
    over = [
        span
        for span in spans
        if abs(span[0].left - field.left) < reach and field.top - reach < middle(span[0]) < middle(field)
    ]
    if is_labelled or not over:
        return None
    below = [each for each in (*others, *(span[0] for span in spans)) if abs(each.left - field.left) < reach]
    nearest = min(
        (each for each in below if middle(field) < each.top < field.bottom + reach), key=middle, default=None
    )
    return None if nearest and nearest.is_entry else max(over, key=lambda span: span[0].top)[-1]


def _named(field: Word, name: str, fields: Sequence[Word]) -> Word:
    """A field with no label goes by its own name, unless it has others in a row, as a table's cell does."""
    is_alone = sum(other.top < middle(field) < other.bottom for other in fields) < 2
    return field._replace(text=f"{name.rstrip(':')}: {field.text}") if is_alone else field


def _on_line(field: Word, label: Word) -> Word:
    return field._replace(top=label.top, bottom=label.bottom, size=label.size, paragraph=label.paragraph)


def _is_inside(span: Row, field: Word) -> bool:
    """Whether the page itself already prints the field's text there."""
    is_there = field.top < middle(span[0]) < field.bottom and span[0].left < field.right
    inside = (word.text for word in span if field.left - 1 <= word.left < field.right)
    return is_there and " ".join(inside) == field.text


def _without_blank(word: Word) -> Word:
    return _narrowed(word._replace(text=word.text.strip("_"))) if "__" in word.text else word


def _narrowed(word: Word) -> Word:
    """The word in a box about as wide as its text."""
    return word._replace(right=min(word.right, word.left + len(word.text) * word.size / 2))
