"""Read figures in digits and in words: 1.500,00, 1,500.00, "1,5 milhão", $2M, "cento e vinte".

text2num reads whole numbers in words. This module finds them in running text, and adds what text2num
does not know: digits with a magnitude, halves, decimals and cents.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from babel.numbers import get_decimal_symbol
from text_to_num import alpha2digit, text2num

from ..language import VOCABULARIES, entry, word_set
from ..language.detection import DETECTED, Language, identify_language
from ..language.phrases import Phrases
from .folding import fold

PERCENT = re.compile(rf" ?(?:%|{Phrases('numbers.percent').unbounded}\b)", re.IGNORECASE)

# The value of each folded word for a magnitude, by language and then for all languages together.
_MAGNITUDES = {
    code: {
        word: int(value)
        for value in entry("numbers.magnitudes", code)
        for word in word_set(f"numbers.magnitudes.{value}", code)
    }
    for code in VOCABULARIES
}
_SCALES = {word: value for code in reversed(VOCABULARIES) for word, value in _MAGNITUDES[code].items()}
_WITH_DECIMAL_COMMA = {
    word
    for code in VOCABULARIES
    if get_decimal_symbol(entry("locale", code)) == ","
    for word in _MAGNITUDES[code]
}
_IN_ANY_TEXT = tuple(code for code in VOCABULARIES if entry("numbers.in_any_text", code))
_IN_THEIR_OWN_TEXT = tuple(code for code in DETECTED if code not in _IN_ANY_TEXT)
_LOOKALIKES = {code: Phrases("numbers.lookalikes", language=code) for code in VOCABULARIES}

_MOST_DIGITS = 40
_MOST_WORDS = 24  # of one number
_DIGITS = re.compile(
    r"(?P<currency>(?:[A-Z]{0,2}\$|[€£]|\b(?:BRL|USD|EUR)\b)\s?)?(?P<digits>\d+(?:[.,]\d+)*)",
    re.IGNORECASE | re.ASCII,
)
_WORD = re.compile(r"[^\W\d_]+")
_NEXT_WORD = re.compile(r"(?P<gap>[ \t\n]?)(?P<word>[^\W\d_]+)(?!\w)")
_AND = Phrases("words.and")
_JOINS = re.compile(rf"[ -]| {_AND} ", re.IGNORECASE)
_SHARE_OF = re.compile(
    rf"(?:(?P<half>{Phrases('numbers.half')})|(?P<quarter>{Phrases('numbers.quarter')})"
    rf"|{Phrases('numbers.one')})[ -]$",
    re.IGNORECASE,
)
_AND_A_HALF = re.compile(rf" {Phrases('numbers.and_a_half')}", re.IGNORECASE)
_HALF_PERCENT = re.compile(
    rf"{Phrases('numbers.half_percent.half')}"
    rf"(?= (?:{Phrases('numbers.half_percent.between')} )?{Phrases('numbers.percent').unbounded})",
    re.IGNORECASE,
)
_POINT = re.compile(rf" {Phrases('numbers.point')} ", re.IGNORECASE)
_BEFORE_CENTS = re.compile(rf" \w+ {_AND} ")
_CENTS = re.compile(rf" {Phrases('numbers.cents')}", re.IGNORECASE)
_COUNTED = re.compile(rf"{PERCENT.pattern}| {Phrases('numbers.single_currencies')}", re.IGNORECASE)
_PERIOD = Phrases("calendar.day.one", "calendar.month.one", "calendar.year.one")
_BEFORE_A_PERIOD = re.compile(rf"\b(?:[^\W\d]+[ -]){{1,3}}{_PERIOD}", re.IGNORECASE)
_ORDINAL = re.compile(rf"(\d+){Phrases('numbers.ordinal_endings').unbounded}")
# The ways to group digits, each with its thousands separator and its decimal mark.
_GROUPINGS = [
    (re.compile(rf"(\d+|[1-9]\d{{0,2}}(\{thousands}\d{{3}})+)(\{decimal}\d+)?"), thousands, decimal)
    for thousands, decimal in (".,", ",.")
]


class Figure(NamedTuple):
    """A number in a text: where it stands, and what it may be worth."""

    start: int
    end: int
    values: tuple[Decimal, ...]  # "1.500" has two readings, and the one as thousands comes first
    precision: Decimal  # what its last digit is worth in its last reading: 100,000 in "1,5 milhão"
    scale: int  # its magnitude: 1,000,000 in "1,5 milhão"
    is_money: bool = False
    is_article: bool = False  # it is "um", "one" or "zero", which are seldom meant as figures


def find_figures(text: str) -> list[Figure]:
    """All the figures of a text, in order."""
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
    """The ordinals in words that count days, months or years, by their value.

    Others are left out, since elsewhere a word such as "segundo" is seldom a number.
    """
    return {
        int(number): match[0].strip()
        for match in _BEFORE_A_PERIOD.finditer(text)
        for language in _readable(tuple(VOCABULARIES))
        for number in _ORDINAL.findall(alpha2digit(match[0], language, 0))
    }


def _in_digits(text: str) -> Iterator[Figure]:
    for match in _DIGITS.finditer(text):
        if len(match["digits"]) > _MOST_DIGITS:
            continue
        readings, end, scale = _readings(match["digits"]), match.end(), 1
        after = _NEXT_WORD.match(text, end)
        if after and _is_magnitude(
            after["word"], has_gap=bool(after["gap"]), is_money=bool(match["currency"])
        ):
            end, scale = after.end(), _scale(after["word"])
            if fold(after["word"]) in _WITH_DECIMAL_COMMA:  # "1.250 mil" is a thousand times "1,250 mil"
                readings = readings[:1] if "." in match["digits"] else readings[-1:]
            else:  # before a magnitude, a separator is likelier to mark decimals
                readings.reverse()
        precision = min(Decimal(1).scaleb(int(reading.as_tuple().exponent)) for reading in readings) * scale
        values = tuple(reading * scale for reading in readings)
        yield Figure(match.start(), end, values, precision, scale, bool(match["currency"]))


def _readings(digits: str) -> list[Decimal]:
    """What digits with separators may be worth, the largest first."""
    readings = {
        Decimal(digits.replace(thousands, "").replace(decimal, "."))
        for grouping, thousands, decimal in _GROUPINGS
        if grouping.fullmatch(digits)
    }
    # A date or a clause such as 4.2.1 is read as its digits, which is enough to compare it with another.
    return sorted(readings, reverse=True) or [Decimal(digits.replace(".", "").replace(",", ""))]


def _is_magnitude(word: str, *, has_gap: bool, is_money: bool) -> bool:
    """A letter or two may be a unit, as in "5 m". They multiply only money, or as in "2M" and "50k"."""
    is_sure = len(word) > 2 or word.lower() in word_set("numbers.sure_abbreviations")
    return _scale(word) > 1 and (is_sure or is_money or (word in ("M", "k", "K") and not has_gap))


def _scale(word: str) -> int:
    return _SCALES.get(fold(word), 1)


def _in_words(text: str, taken: set[int]) -> Iterator[Figure]:
    """The figures in words. `taken` has the ends of the figures in digits."""
    for match in _HALF_PERCENT.finditer(text):
        yield Figure(*match.span(), (Decimal("0.5"),), Decimal("0.1"), 1)
    every_word = list(_WORD.finditer(text))
    languages = _languages_for(text, every_word)
    found = [word for word in every_word if _value(word[0], languages) is not None]
    # Neither the magnitude of "2 milhões" nor the last word of "dez por cento" opens a number.
    ends = taken | {word.end() for word in found}
    taken = taken | {percent.end() for end in ends if (percent := PERCENT.match(text, end))}
    found, place = [word for word in found if word.end() not in taken], 0
    while place < len(found):
        value, length = _longest(text, found[place : place + _MOST_WORDS], languages)
        first, last = found[place], found[place + length - 1]
        place += length
        if length > 1 or fold(first[0]) not in word_set("numbers.not_alone"):
            yield _spelt_figure(text, first, last, Decimal(value))


def _languages_for(text: str, words: Sequence[re.Match[str]]) -> tuple[Language, ...]:
    """The languages to read number words in. The Spanish "once" is eleven only in a Spanish text."""
    may_matter = any(_value(word[0], _IN_THEIR_OWN_TEXT) is not None for word in words)
    language = identify_language(text) if may_matter else None
    return (language, *_IN_ANY_TEXT) if language in _IN_THEIR_OWN_TEXT else _IN_ANY_TEXT


def _spelt_figure(text: str, first: re.Match[str], last: re.Match[str], value: Decimal) -> Figure:
    start, end = first.start(), last.end()
    # A bare magnitude may have its count before it, as in "half a million" and "a hundred".
    if _scale(first[0]) > 1 and (share := _SHARE_OF.search(text, max(0, start - 20), start)):
        start, value = share.start(), value / (2 if share["half"] else 4 if share["quarter"] else 1)
    scale = _scale(last[0]) if _scale(last[0]) > 100 else 1
    precision = Decimal(scale) / (1 if value % scale == 0 else 100)
    is_article = value <= 1 and not _COUNTED.match(text, end)
    return Figure(start, end, (value,), precision, scale, is_article=is_article)


def _longest(text: str, words: Sequence[re.Match[str]], languages: tuple[Language, ...]) -> tuple[int, int]:
    """The number that these words open, and how many of them it takes. "Mil e dois mil" is two numbers."""
    gaps = [text[first.end() : second.start()] for first, second in pairwise(words)]

    def joins(place: int) -> bool:
        if gaps[place] != ", ":
            return bool(_JOINS.fullmatch(gaps[place]))
        # Contracts write "um mil, duzentos e dez". But "cinco mil, dez vezes" is two numbers.
        following = (_value(word[0], languages) or 0 for word in words[place + 1 : place + 3])
        return _scale(words[place][0]) > 100 and any(100 <= value < 1000 for value in following)

    run = next((place for place in range(len(gaps)) if not joins(place)), len(gaps)) + 1
    # If the whole run is no number, it is cut at an "and" or a comma sooner than at a space.
    at_a_joint = [length for length in range(run, 0, -1) if length == run or len(gaps[length - 1]) > 1]
    readings = (
        (_value(text[words[0].start() : words[length - 1].end()], languages), length)
        for length in [*at_a_joint, *range(run, 0, -1)]
    )
    return next((value, length) for value, length in readings if value is not None)


@lru_cache(maxsize=100_000)
def _value(written: str, languages: tuple[Language, ...]) -> int | None:
    """The whole number that some words spell, in the first of these languages that can read them."""
    for language in _readable(languages):
        spelt = written.lower().replace(",", "").split()
        if language in VOCABULARIES:
            spelt = [entry("numbers.respelt", language).get(word, word) for word in spelt]
            if " ".join(spelt) in _LOOKALIKES[language]:
                continue
            if (
                spelt[1:]
                and spelt[0] in word_set("numbers.before_thousand", language)
                and _scale(spelt[1]) == 1000
            ):
                del spelt[0]
        with suppress(ValueError):
            return text2num(" ".join(spelt), language)
    return None


@lru_cache
def _readable(languages: tuple[Language, ...]) -> list[Language]:
    """Those of these languages that text2num knows. In the others, only figures in digits are read."""
    known = []
    for language in languages:
        with suppress(ValueError):
            alpha2digit("", language)
            known.append(language)
    return known


def _joined(first: Figure, second: Figure, text: str) -> Figure | None:
    """Two figures as one, as in "two point five", "dez reais e vinte centavos" and "2 milhões e 300 mil"."""
    gap, added = text[first.end : second.start], second.values[0]
    written = text[second.start : second.end].lower()
    is_spelt = text[first.end - 1].isalpha() and written[0].isalpha()
    # After the point, each word may be one more digit.
    if is_spelt and (_POINT.fullmatch(gap) or (gap == " " and first.precision < 1)):
        digits = int(added / second.scale)
        zeros = sum(word in word_set("numbers.zero") for word in _WORD.findall(fold(written)))
        places = zeros + (len(str(digits)) if digits else 0)
        precision = min(first.precision, Decimal(1)) * second.scale / 10**places
        value = first.values[0] * second.scale + digits * precision
        return first._replace(
            end=second.end, values=(value,), precision=precision, scale=second.scale, is_article=False
        )
    if _BEFORE_CENTS.fullmatch(gap) and added < 100 and _CENTS.match(text, second.end):
        value = first.values[0] + added / 100
        return first._replace(values=(value,), precision=Decimal("0.01"), is_article=False, end=second.end)
    is_smaller = 1 < second.scale < first.scale and added < first.scale
    if len(gap) > 1 and _JOINS.fullmatch(gap) and is_smaller and not second.is_money:
        return first._replace(end=second.end, values=(first.values[0] + added,), precision=second.precision)
    return None


def _with_half(figure: Figure, text: str) -> Figure:
    """Add half of its own magnitude to "um milhão e meio", and of the next to "one and a half million"."""
    if not (half := _AND_A_HALF.match(text, figure.end)):
        return figure
    end, scale = half.end(), figure.scale
    after = _NEXT_WORD.match(text, end)
    if scale == 1 and after and len(after["word"]) > 1 and _scale(after["word"]) > 1:
        end, scale = after.end(), _scale(after["word"])
    value = figure.values[0] * scale / figure.scale + Decimal(scale) / 2
    return Figure(figure.start, end, (value,), Decimal(scale) / 10, scale, figure.is_money)
