"""The labels that number a text's parts: "Art. 5º", "CLÁUSULA TERCEIRA", "4.2", "§ 1º", "II -", "(b)"."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .folding import fold

# Widest first. The words of one line mean the same, since people say "section 4" of "Clause 4".
DIVISIONS = {
    "annex": "anexo|apendice|annex|annexure|appendix|schedule|exhibit",
    "title": "titulo|title|parte|part",
    "chapter": "capitulo|chapter|cap",
    "section": "secao|seccao|subsecao",
    "article": "artigo|article|art",
    "clause": "clausula|clause|section|sec|item",
}
_UNITS = "primeir segund terceir quart quint sext setim oitav non".split()  # noqa: SIM905
_TENS = "decim vigesim trigesim quadragesim".split()  # noqa: SIM905
_ORDINAL = (
    rf"(?:(?:{'|'.join(_TENS)})[oa](?:[ -](?:{'|'.join(_UNITS)})[oa])?|(?:{'|'.join(_UNITS)}|unic)[oa])"
)
NUMBER = (
    rf"(?:\d+(?:\.\d+)*(?:\.?[°ºªoa](?![a-z]))?(?:-[a-z](?![a-z]))?|{_ORDINAL}|[ivxlc]+|[a-z])(?![a-z\d])"
)
DIVISION = "|".join(f"(?P<{style}>{names})" for style, names in DIVISIONS.items())

_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}
_LABEL = re.compile(
    rf"""[\s#*_>“"]*(?:
        (?:{DIVISION})(?:\.\s*|\s+)(?:n\.?\s)?(?P<division>{NUMBER})
      | (?:§\s*|paragrafo\s+)(?P<paragraph>{NUMBER})
      | (?P<dotted>\d\d?(?:\.\d\d?)+)\.?(?=[*_]*\s+[^\s\d%])
      | (?P<number>\d\d?\d?)(?:\\?\.(?=[*_]*\s)|(?=\s+[-–—]\s|\s+[a-z]{{3}}))
      | (?P<inciso>[ivxl]+(?:-[a-z])?)\s*[-–—]\s
      | \(?(?P<item>[a-z]|[ivx]+|\d\d?)(?:\)|\.(?=\s))
    )|\s*(?P<bullet>[-*+•–●▪◦])\s""",
    re.VERBOSE,
)
# A wrapped sentence may start a line with "art. 5 da Lei".
_CITES = re.compile(r"\W*\w+\.? ?\S+?(?:,| (?:d[oae]s?|of|e|and)) ")


class Label(NamedTuple):
    style: str  # labels of one style are siblings
    number: str  # in figures, unless it is a letter
    rank: int | None  # lower is wider; an item's depth shows only in where it stands


def labels_of(lines: Iterable[str]) -> Iterator[Label | None]:
    """What each line opens with."""
    letter = ""
    for line in lines:
        label = _label(line, letter)
        letter = label.number if label and label.style == "letter" else letter
        yield label


def figure(number: str) -> str:
    """One spelling for "5º", "V" and "quinta"."""
    if re.fullmatch(_ORDINAL, number):
        parts = [word[:-1] for word in re.split("[ -]", number)]
        return str(
            sum(10 * (_TENS.index(p) + 1) if p in _TENS else [*_UNITS, p].index(p) % 9 + 1 for p in parts)
        )
    if re.fullmatch("[ivxlc]+", number):
        values = [_ROMAN[digit] for digit in number]
        return str(sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)))
    return re.sub(r"(?<=\d)\.?[°ºªoa](?=-|$)|^0+(?=\d)|\.(?=\d{3}\b)", "", number)


def _label(line: str, last_letter: str) -> Label | None:
    if not (match := _LABEL.match(fold(line[:60]))):
        return None
    if number := match["division"]:
        if _CITES.match(line):
            return None
        rank, style = next((rank, style) for rank, style in enumerate(DIVISIONS) if match[style])
        # "Section 2.1" stands under "Section 2".
        return Label(style, figure(number), rank + figure(number).count("."))
    if number := match["dotted"]:
        return Label("clause", number, len(DIVISIONS) - 1 + number.count("."))
    if number := match["number"]:
        # "30 days after" opens a wrapped line, and "3 TERM" a clause.
        is_bare = match[0][-1].isdigit() and not re.match(r"[\s#*_]*\d+\s+(?:[-–—]|[A-ZÀ-Ý]{3})", line)
        return None if is_bare else Label("number", figure(number), None)
    if number := match["paragraph"]:
        return Label("paragraph", figure(number), 20)
    if number := match["inciso"]:
        return Label("roman", figure(number), None)
    if number := match["item"]:
        follows = len(number) == 1 and last_letter == chr(ord(number) - 1)
        if number.isdigit():
            return Label("figure", number, None)
        is_roman = re.fullmatch("[ivx]+", number) and not follows
        return Label("small roman", figure(number), None) if is_roman else Label("letter", number, None)
    return Label(f"bullet {line.index(match['bullet'])}", "", None)
