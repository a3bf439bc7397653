"""Read figures as Portuguese and English write them: 1.500,00, 1,500.00, "1,5 milhão", $2M, "três"."""

import re
from decimal import Decimal
from typing import NamedTuple

_SCALES = {
    r"mil|thousand|k": 10**3,
    r"milh[aã]o|milh[oõ]es|millions?|mi|mm|m": 10**6,
    r"bilh[aã]o|bilh[oõ]es|billions?|bi|bn|b": 10**9,
}
_NUMBER = re.compile(
    rf"""(?P<currency>(?:[A-Z]{{0,2}}\$|[€£]|\b(?:BRL|USD|EUR)\b)\s?)?
    (?P<digits>\d+(?:[.,]\d+)*)
    (?:(?P<gap>\s?)(?P<scale>{"|".join(_SCALES)})\b)?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_SMALL = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen"""
_PEQUENOS = """dois três quatro cinco seis sete oito nove dez onze doze treze catorze quinze dezesseis
dezessete dezoito dezenove"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DEZENAS = "vinte trinta quarenta cinquenta sessenta setenta oitenta noventa"
_WORDS = (
    {word: value for names in (_SMALL, _PEQUENOS) for value, word in enumerate(names.split(), start=2)}
    | {word: 10 * value for names in (_TENS, _DEZENAS) for value, word in enumerate(names.split(), start=2)}
    | {"one": 1, "um": 1, "uma": 1, "duas": 2, "tres": 3, "quatorze": 14, "cem": 100}
)
_ANY_WORD = "|".join(sorted(_WORDS, key=len, reverse=True))
_SPELLED = re.compile(
    rf"\b(?:(?P<tens>{'|'.join((_TENS + ' ' + _DEZENAS).split())})(?:-| e | ))?(?P<word>{_ANY_WORD})\b"
    r"(?: (?P<scale>mil|thousand|[mb]ilh[aã]o|[mb]ilh[oõ]es|[mb]illion)\b)?",
    re.IGNORECASE,
)
MONTHS = {
    name: number
    for names in (
        "january february march april may june july august september october november december",
        "janeiro fevereiro marco abril maio junho julho agosto setembro outubro novembro dezembro",
    )
    for number, name in enumerate(names.split(), start=1)
}


class Figure(NamedTuple):
    start: int
    end: int
    values: tuple[Decimal, ...]  # "1.500" has two readings, and the one as thousands comes first
    precision: Decimal  # what its last digit is worth in its last reading: 100,000 in "1,5 milhão"
    scale: int
    is_money: bool = False
    is_article: bool = False  # "um" and "one" are seldom figures


def find_figures(text: str) -> list[Figure]:
    figures = []
    for match in _NUMBER.finditer(text):
        if len(match["digits"]) > 40:
            continue
        # "5 m" is a length. A letter is a scale only on money, or as in "2M" and "50k".
        letters = match["scale"] or ""
        is_scale = len(letters) > 2 or match["currency"] or (letters in ("M", "k", "K") and not match["gap"])
        scale = _scale(letters) if is_scale or letters.lower() in ("mi", "bi", "bn") else 1
        readings = _readings(match["digits"])
        if scale > 1:  # before a scale, a separator is likelier to mark decimals
            readings.reverse()
        precision = min(Decimal(1).scaleb(int(reading.as_tuple().exponent)) for reading in readings) * scale
        end = match.end() if scale > 1 else match.end("digits")
        figures.append(
            Figure(
                match.start(),
                end,
                tuple(r * scale for r in readings),
                precision,
                scale,
                bool(match["currency"]),
            )
        )
    for match in _SPELLED.finditer(text):
        value = sum(_WORDS.get(word.lower(), 0) for word in (match["tens"], match["word"]) if word)
        scale = _scale(match["scale"] or "")
        figures.append(
            Figure(
                *match.span(), (Decimal(value * scale),), Decimal(scale), scale, is_article=value * scale == 1
            )
        )
    return sorted(figures, key=lambda figure: figure.start)


def _scale(word: str) -> int:
    return next((scale for names, scale in _SCALES.items() if re.fullmatch(names, word, re.IGNORECASE)), 1)


def _readings(digits: str) -> list[Decimal]:
    readings = []
    for thousands, decimal in ((".", ","), (",", ".")):
        if re.fullmatch(rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)(\{decimal}\d+)?", digits):
            readings.append(Decimal(digits.replace(thousands, "").replace(decimal, ".")))
    # A date or a clause such as 4.2.1 is its digits, which is enough to compare it with another.
    return sorted(set(readings), reverse=True) or [Decimal(re.sub(r"\D", "", digits))]
