"""Read the labels that number a text's parts: "Art. 5º", "CLÁUSULA TERCEIRA", "4.2", "§ 1º", "(b)"."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..language import VOCABULARIES, listed, word_set
from ..language.phrases import Phrases
from .folding import fold

# A pattern for the names of each kind of part, widest first. These patterns all match folded text.
DIVISIONS = {
    style: Phrases(f"parts.{style}").unbounded
    for style in ("annex", "title", "chapter", "section", "article", "clause")
}
DIVISION = "|".join(f"(?P<{style}>{names})" for style, names in DIVISIONS.items())


def _ordinals(key: str, step: int) -> dict[str, int]:
    return {
        form: step * place
        for code in VOCABULARIES
        for place, forms in enumerate(listed(f"parts.ordinals.{key}", code), start=1)
        for form in fold(forms).split()
    }


_UNITS, _TENS = _ordinals("units", 1), _ordinals("tens", 10)
_ORDINALS = _UNITS | _TENS | dict.fromkeys(word_set("parts.sole"), 1)
_ORDINAL = rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_UNITS)})|{'|'.join(sorted(_ORDINALS))})"
# A part's number: "4.2", "5º", "5-A", an ordinal in words, a Roman numeral or a letter.
NUMBER = (
    rf"(?:\d+(?:\.\d+)*(?:\.?[°ºªoa](?![a-z]))?(?:-[a-z](?![a-z]))?|{_ORDINAL}|[ivxlc]+|[a-z])(?![a-z\d])"
)

_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_LABEL = re.compile(
    rf"""[\s#*_>“"]*(?:
        (?:{DIVISION})(?:\.\s*|\s+)(?:n\.?\s)?(?P<division>{NUMBER})
      | (?:§\s*|{Phrases("parts.paragraph").unbounded}\s+)(?P<paragraph>{NUMBER})
      | (?P<ordinal>{_ORDINAL})\.[-–—]?[*_]*\s+\w
      | (?P<dotted>\d\d?(?:\.\d\d?)+)\.?(?=[*_]*\s+[^\s\d%])
      | (?P<number>\d\d?\d?)(?:\\?\.(?=[*_]*\s)|(?=\s+[-–—]\s|\s+[a-z]{{3}}))
      | (?P<roman>[ivxl]+(?:-[a-z])?)\s*[-–—]\s
      | \(?(?P<item>[a-z]|[ivx]+|\d\d?)(?:\)|\.(?=\s))
    )|\s*(?P<bullet>[-*+•–●▪◦])\s""",
    re.VERBOSE,
)
# A wrapped sentence may start a line with "art. 5 da Lei", which cites a part and does not open one.
_CITES = re.compile(rf"\W*\w+\.? ?\S+?(?:,| {Phrases('words.of', 'words.and')}) ")
_BEFORE_A_TITLE = re.compile(r"[\s#*_]*\d+\s+(?:[-–—]|[A-ZÀ-Ý]{3})")
# What a number's spellings differ by: an ordinal sign, leading zeros and a thousands separator.
_DECORATION = re.compile(r"(?<=\d)\.?[°ºªoa](?=-|$)|^0+(?=\d)|\.(?=\d{3}\b)")
_PARAGRAPH_RANK = 20  # narrower than any clause, however many dots its number has


class Label(NamedTuple):
    style: str  # labels of one style are siblings
    number: str  # in figures, unless it is a letter
    rank: int | None  # lower is wider; a list item has none, since only its place shows its depth


def labels_of(lines: Iterable[str]) -> Iterator[Label | None]:
    """The label that each line opens with, or None."""
    letter = ""
    for line in lines:
        label = _label(line, letter)
        letter = label.number if label and label.style == "letter" else letter
        yield label


def figure(number: str) -> str:
    """A part's folded number in plain digits, so that "5º", "v" and "quinta" compare as equal."""
    parts = number.replace("-", " ").split(" ")
    if all(part in _ORDINALS for part in parts):
        return str(sum(_ORDINALS[part] for part in parts))
    if number and set(number) <= _ROMAN.keys():
        values = [_ROMAN[digit] for digit in number]
        return str(sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)))
    return _DECORATION.sub("", number)


def _label(line: str, last_letter: str) -> Label | None:
    if not (match := _LABEL.match(fold(line[:60]))):
        return None
    if number := match["division"]:
        if _CITES.match(line):
            return None
        rank, style = next((rank, style) for rank, style in enumerate(DIVISIONS) if match[style])
        # "Section 2.1" stands under "Section 2".
        return Label(style, figure(number), rank + figure(number).count("."))
    if number := match["ordinal"]:
        # "TERCERA. Precio" opens a clause, but in lower case the word ends a wrapped sentence.
        has_capital = next(filter(str.isalpha, line)).isupper()
        return Label("clause", figure(number), len(DIVISIONS) - 1) if has_capital else None
    if number := match["dotted"]:
        return Label("clause", number, len(DIVISIONS) - 1 + number.count("."))
    if number := match["number"]:
        # "3 TERM" opens a clause, but "30 days after" only goes on from the line before.
        is_bare = match[0][-1].isdigit() and not _BEFORE_A_TITLE.match(line)
        return None if is_bare else Label("number", figure(number), None)
    if number := match["paragraph"]:
        return Label("paragraph", figure(number), _PARAGRAPH_RANK)
    if number := match["roman"]:
        return Label("roman", figure(number), None)
    if number := match["item"]:
        # "(i)" after "(h)" is a letter, and otherwise a Roman numeral.
        follows = len(number) == 1 and last_letter == chr(ord(number) - 1)
        if number.isdigit():
            return Label("figure", number, None)
        is_roman = set(number) <= set("ivx") and not follows
        return Label("small roman", figure(number), None) if is_roman else Label("letter", number, None)
    return Label(f"bullet {line.index(match['bullet'])}", "", None)
