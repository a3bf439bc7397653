"""Read figures in digits and in words: 1.500,00, 1,500.00, "1,5 milhão", $2M, "cento e vinte"."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from text_to_num import alpha2digit, text2num

from ..language.detection import other_language

_SCALES = {
    r"hundred": 10**2,
    r"mil|thousand|k": 10**3,
    r"milh[aã]o|milh[oõ]es|millions?|mill[oó]n|millones|mi|mm|m": 10**6,
    r"bilh[aã]o|bilh[oõ]es|billions?|bi|bn|b": 10**9,
    r"trilh[aã]o|trilh[oõ]es|trillions?": 10**12,
}
_NUMBER = re.compile(
    rf"""(?P<currency>(?:[A-Z]{{0,2}}\$|[€£]|\b(?:BRL|USD|EUR)\b)\s?)?
    (?P<digits>\d+(?:[.,]\d+)*)
    (?:(?P<gap>\s?)(?P<scale>{"|".join(_SCALES)})(?![\wà-ÿ]))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_PORTUGUESE_SCALE = re.compile(r"mil|[mb]i|\w+ilh\w+", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_LONGEST = 24  # words of one number
_JOINS = re.compile(r"[ -]| (?:e|and|y|et) ", re.IGNORECASE)
# text2num reads whole numbers in their standard spelling. These are the ways around it that people write.
_RESPELT = {"milhao": "milhão", "milhoes": "milhões", "bilhao": "bilhão", "bilhoes": "bilhões", "hum": "um"}
# It drops endings, and so takes these for numbers too.
_LOOKALIKE = re.compile(r"o|non|mil[oa]s?|umas|oitos|cinca|quatra|doses|miles|unos|uns")
_NOT_ALONE = re.compile(r"cento|ciento|cent|[mb]ilh[oõ]es|millones|millions", re.IGNORECASE)
_SHARE_OF = re.compile(
    r"\b(?:(?P<half>half an?|half|meio)|(?:a )?quarter (?:of )?a|um quarto de|an?)[ -]$", re.I
)
_AND_A_HALF = re.compile(r" (?:e mei[oa]|and a half)\b", re.IGNORECASE)
_HALF_PERCENT = re.compile(r"\b(?:meio(?= por cento)|half(?= (?:a |of one |of a )?per ?cent))", re.IGNORECASE)
_POINT = re.compile(r" (?:point|v[ií]rgula) ", re.IGNORECASE)
_SCALE = re.compile(rf" ({'|'.join(_SCALES)})\b(?<!\b\w)", re.IGNORECASE)
_CENTS = re.compile(r" (?:centavos?|cents?)\b", re.IGNORECASE)
PERCENT = re.compile(r" ?(?:%|por ?cento\b|per ?cent\b|por ciento\b)", re.IGNORECASE)
_COUNTED = re.compile(rf"{PERCENT.pattern}| (?:real|d[oó]lar|dollar|euro)\b", re.IGNORECASE)
_BEFORE_A_PERIOD = re.compile(r"\b(?:[^\W\d]+[ -]){1,3}(?:dia|day|m[eê]s|month|ano|year)\b", re.IGNORECASE)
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
    is_article: bool = False  # "um", "one" and "zero" are seldom figures


def find_figures(text: str) -> list[Figure]:
    in_digits = list(_in_digits(text))
    taken = {figure.end for figure in in_digits}
    figures: list[Figure] = []
    for figure in sorted([*in_digits, *_in_words(text, taken)], key=lambda figure: figure.start):
        if figures and figure.start < figures[-1].end:
            continue
        if figures and (whole := _joined(figures[-1], figure, text)):
            figures.pop()
            figure = whole
        figures.append(_with_half(figure, text))
    return figures


def find_ordinals(text: str) -> dict[int, str]:
    """Those in words that count days, months or years, by value. Elsewhere "segundo" is seldom a number."""
    return {
        int(number): match[0].strip()
        for match in _BEFORE_A_PERIOD.finditer(text)
        for language in ("en", "pt")
        for number in re.findall(r"(\d+)(?:º|st|nd|rd|th)", alpha2digit(match[0], language, 0))
    }


def _in_digits(text: str) -> Iterator[Figure]:
    for match in _NUMBER.finditer(text):
        if len(match["digits"]) > 40:
            continue
        # "5 m" is a length. A letter is a scale only on money, or as in "2M" and "50k".
        letters = match["scale"] or ""
        is_scale = len(letters) > 2 or match["currency"] or (letters in ("M", "k", "K") and not match["gap"])
        scale = _scale(letters) if is_scale or letters.lower() in ("mi", "bi", "bn") else 1
        readings = _readings(match["digits"])
        if scale > 1 and _PORTUGUESE_SCALE.fullmatch(letters):  # "1.250 mil" is a thousand times "1,250 mil"
            readings = readings[:1] if "." in match["digits"] else readings[-1:]
        elif scale > 1:  # before a scale, a separator is likelier to mark decimals
            readings.reverse()
        precision = min(Decimal(1).scaleb(int(reading.as_tuple().exponent)) for reading in readings) * scale
        end = match.end() if scale > 1 else match.end("digits")
        values = tuple(reading * scale for reading in readings)
        yield Figure(match.start(), end, values, precision, scale, bool(match["currency"]))


def _in_words(text: str, taken: set[int]) -> Iterator[Figure]:
    for match in _HALF_PERCENT.finditer(text):
        yield Figure(*match.span(), (Decimal("0.5"),), Decimal("0.1"), 1)
    languages = (*filter(None, [other_language(text)]), "en", "pt")
    found = [word for word in _WORD.finditer(text) if _value(word[0], languages) is not None]
    # Neither the scale of "2 milhões" nor the end of "dez por cento" opens a number.
    ends = taken | {word.end() for word in found}
    taken = taken | {percent.end() for end in ends if (percent := PERCENT.match(text, end))}
    found, place = [word for word in found if word.end() not in taken], 0
    while place < len(found):
        start = found[place].start()
        value, length = _longest(text, found[place : place + _LONGEST], languages)
        place += length
        end, scale = found[place - 1].end(), _scale(found[place - 1][0])
        is_bare = _scale(found[place - length][0]) > 1
        share = _SHARE_OF.search(text, max(0, start - 20), start) if is_bare else None
        if _NOT_ALONE.fullmatch(text, start, end):
            continue
        if share:  # "half a million", "a hundred"
            start, value = share.start(), Decimal(value) / (2 if share["half"] else 4 if share[0][3:] else 1)
        is_article = value <= 1 and not _COUNTED.match(text, end)
        scale = scale if scale > 100 else 1
        precision = Decimal(scale) / (1 if value % scale == 0 else 100)
        yield Figure(start, end, (Decimal(value),), precision, scale, is_article=is_article)


def _longest(text: str, words: Sequence[re.Match[str]], languages: tuple[str, ...]) -> tuple[int, int]:
    """The number that these words open, and how many it takes. "Mil e dois mil" is two numbers."""
    gaps = [text[first.end() : second.start()] for first, second in pairwise(words)]

    def joins(place: int) -> bool:
        if gaps[place] != ", ":
            return bool(_JOINS.fullmatch(gaps[place]))
        # As contracts write it: "um mil, duzentos e dez". But "cinco mil, dez vezes" is two numbers.
        following = (_value(word[0], languages) or 0 for word in words[place + 1 : place + 3])
        return _scale(words[place][0]) > 100 and any(100 <= value < 1000 for value in following)

    run = next((place for place in range(len(gaps)) if not joins(place)), len(gaps)) + 1
    at_a_joint = [length for length in range(run, 0, -1) if length == run or len(gaps[length - 1]) > 1]
    readings = (
        (_value(text[words[0].start() : words[length - 1].end()], languages), length)
        for length in [*at_a_joint, *range(run, 0, -1)]
    )
    return next((value, length) for value, length in readings if value is not None)


@lru_cache(maxsize=50_000)
def _value(written: str, languages: tuple[str, ...]) -> int | None:
    spelt = " ".join(_RESPELT.get(word, word) for word in written.lower().replace(",", "").split())
    for language in languages:
        if _LOOKALIKE.fullmatch(spelt) or (language == "en" and spelt.endswith("s")):  # "tens", "thousands"
            continue
        with suppress(ValueError):
            return text2num(re.sub(r"^um (?=mil\b)", "", spelt), language)
    return None


def _joined(first: Figure, second: Figure, text: str) -> Figure | None:
    """As one: "2 milhões e 300 mil", "two point five million", "dez reais e vinte centavos"."""
    gap, added = text[first.end : second.start], second.values[0]
    written = text[second.start : second.end].lower()
    is_spelt = text[first.end - 1].isalpha() and written[0].isalpha()
    # After the point, each word may be one more digit.
    if is_spelt and (_POINT.fullmatch(gap) or (gap == " " and first.precision < 1)):
        digits = int(added / second.scale)
        places = written.count("zero") + (len(str(digits)) if digits else 0)
        precision = min(first.precision, Decimal(1)) * second.scale / 10**places
        value = first.values[0] * second.scale + digits * precision
        return first._replace(
            end=second.end, values=(value,), precision=precision, scale=second.scale, is_article=False
        )
    if re.fullmatch(r" \w+ (?:e|and) ", gap) and added < 100 and _CENTS.match(text, second.end):
        value = first.values[0] + added / 100
        return first._replace(values=(value,), precision=Decimal("0.01"), is_article=False, end=second.end)
    if (
        gap in (" e ", " and ")
        and 1 < second.scale < first.scale
        and added < first.scale
        and not second.is_money
    ):
        value = first.values[0] + added
        return first._replace(end=second.end, values=(value,), precision=second.precision)
    return None


def _with_half(figure: Figure, text: str) -> Figure:
    """ "Um milhão e meio" halves its own scale, and "one and a half million" the one that follows."""
    if not (half := _AND_A_HALF.match(text, figure.end)):
        return figure
    after = _SCALE.match(text, half.end()) if figure.scale == 1 else None
    scale = _scale(after[1]) if after else figure.scale
    value = figure.values[0] * scale / figure.scale + Decimal(scale) / 2
    end = (after or half).end()
    return Figure(figure.start, end, (value,), Decimal(scale) / 10, scale, figure.is_money)


def _scale(word: str) -> int:
    return next((scale for names, scale in _SCALES.items() if re.fullmatch(names, word, re.IGNORECASE)), 1)


def _readings(digits: str) -> list[Decimal]:
    readings = []
    for thousands, decimal in ((".", ","), (",", ".")):
        if re.fullmatch(rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)(\{decimal}\d+)?", digits):
            readings.append(Decimal(digits.replace(thousands, "").replace(decimal, ".")))
    # A date or a clause such as 4.2.1 is its digits, which is enough to compare it with another.
    return sorted(set(readings), reverse=True) or [Decimal(re.sub(r"\D", "", digits))]
