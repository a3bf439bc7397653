"""Whether a text backs a value that a model extracted from it, however the text writes that value."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ...core.language.detection import detect_language
from ...core.settings import FieldNote
from ...core.text.folding import fold, words
from ...core.text.numbers import find_figures
from ...core.text.sentences import sentence_spans
from ...core.text.terms import topic
from ..identity import COMPANY_FORMS, KIND_OF, name_parts
from .values import MONTH_NAMES

LONGEST_DATE = 70  # characters, as in "quinze dias do mês de dezembro do ano de dois mil e vinte e três"
DAY_TO_MONTH, MONTH_TO_YEAR = 25, 14

_DATE_WORDS = MONTH_NAMES | {"first": 1, "primeiro": 1}
_NEGATION = re.compile(
    r"\b(?:not|never|neither|nor|non|none|without|cannot|nao|nunca|nem|sem|nenhuma?)\b|n['’]t\b"
)
_SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")


class _DatePart(NamedTuple):
    start: int
    value: int
    is_month: bool = False


class Backing:
    def __init__(self, text: str) -> None:
        self._text = text

    def backed(self, name: str, note: FieldNote, value: Any) -> Any:
        """The value, or the items of a list, that the text backs. None if that is nothing."""
        if isinstance(value, list):
            return [item for item in value if self.backed(name, note, item) is not None] or None
        if isinstance(value, bool):
            return value if self._states(name, note, value) else None
        if isinstance(value, int | float):
            return value if abs(Decimal(str(value))) in self._numbers else None
        with suppress(TypeError, ValueError):
            if re.match(r"\d{4}-\d\d-\d\d(?:T|$)", value):
                return value if self._has_date(date.fromisoformat(value[:10])) else None
        return value if isinstance(value, str) and (self._quotes(value) or self._says(value)) else None

    def _quotes(self, value: str) -> bool:
        """Word for word, apart from case, accents, punctuation and a company's legal form."""
        parts = _parts(value)
        while len(parts) > 1 and parts[-1] in COMPANY_FORMS:
            parts.pop()
        if parts[-2:] == ["s", "a"]:
            del parts[-2:]
        letters, bounds = self._letters
        wanted = "".join(parts)
        found = re.finditer(f"(?=({re.escape(wanted)}))", letters) if wanted else ()
        return any(match.start() in bounds and match.end(1) in bounds for match in found)

    def _says(self, value: str) -> bool:
        """A kind of document by another name, or a phrase in other forms of its words. Not a name."""
        if kind := KIND_OF.get(fold(value)):
            return any(KIND_OF.get(word) == kind for word in name_parts(self._text))
        figures, rest = [figure for figure in find_figures(value) if not figure.is_article], value
        for figure in reversed(figures):
            rest = rest[: figure.start] + rest[figure.end :]
        if any(map(str.isupper, rest[1:] if " " in value else rest)):
            return False
        about = topic(rest)
        return bool(about) and any(
            about <= stems and all(not _numbers_in(sentence).isdisjoint(each.values) for each in figures)
            for sentence, stems in self._sentences
        )

    def _states(self, name: str, note: FieldNote, truth: bool) -> bool:
        """A sentence must speak of the field's subject: with a negation for false, and with none for true."""
        general = topic(" ".join([*KIND_OF, "whether true false"]))
        subjects = [topic(said) - general for said in (name, note.description, *note.aliases)]
        return any(
            _denies(sentence) != truth
            for sentence, stems in self._sentences
            if sentence[0] != "#"
            and any(about and 2 * len(about & stems) >= len(about) for about in subjects)
        )

    def _has_date(self, day: date) -> bool:
        numbers = [_DatePart(0, 0), *self._date_parts]
        # "From March 2024" starts on its first day, and "until March 2024" ends on its last.
        bounds_month = day.day in (1, monthrange(day.year, day.month)[1])
        for parts in zip(numbers, numbers[1:], numbers[2:], strict=False):
            if any(part.is_month and part.value != day.month for part in parts[1:]):
                continue  # a month's name is never the day
            (start, first, opens_with_month), (middle, second, _), (end, third, _) = parts
            if first > 0 and end - start <= LONGEST_DATE and not (opens_with_month and first != day.month):
                ends_in_year = third in (day.year, day.year % 100) and {first, second} == {day.day, day.month}
                if ends_in_year or (first, second, third) == (day.year, day.month, day.day):
                    return True
            has_day = 0 < first <= 31 and middle - start <= DAY_TO_MONTH
            if (
                bounds_month
                and not has_day
                and (second, third) == (day.month, day.year)
                and end - middle <= MONTH_TO_YEAR
            ):
                return True
        return False

    @cached_property
    def _date_parts(self) -> list[_DatePart]:
        text = re.sub(r"\([^\d()]*\)", "", self._text.lower())  # as in "15 (quinze) de março"
        spelled = {
            figure.start: int(figure.values[0])
            for figure in find_figures(text)
            if not any(map(str.isdigit, text[figure.start : figure.end]))
        }
        written = {
            match.start(): int(match[0]) if match[0].isdecimal() else _DATE_WORDS[fold(match[0])]
            for match in re.finditer(r"\d{1,9}|[^\W\dºª]+", text)
            if match[0].isdecimal() or fold(match[0]) in _DATE_WORDS
        }
        months = {
            match.start() for match in re.finditer(r"[^\W\d]+", text) if fold(match[0]) in MONTH_NAMES
        } - spelled.keys()  # "dez" is ten, too
        return sorted(_DatePart(at, value, at in months) for at, value in (spelled | written).items())

    @cached_property
    def _numbers(self) -> set[Decimal]:
        return _numbers_in(self._text)

    @cached_property
    def _letters(self) -> tuple[str, set[int]]:
        """Its words run together, and where each starts or ends."""
        parts = _parts(self._text)
        return "".join(parts), {0, *accumulate(map(len, parts))}

    @cached_property
    def _sentences(self) -> list[tuple[str, set[str]]]:
        sentences = (self._text[start:end] for start, end in sentence_spans(self._text))
        return [(sentence, topic(sentence)) for sentence in sentences]


def _parts(text: str) -> list[str]:
    return [part for word in words(text) for part in re.findall(r"\d+|\D+", word)]


def _numbers_in(text: str) -> set[Decimal]:
    numbers = {Decimal(year) for year in re.findall(r"\b(?:19|20)\d\d\b", text)}  # also inside 15.03.2023
    for written in {text, _SPACED_THOUSANDS.sub("", text)}:
        for figure in find_figures(written):
            numbers.update(figure.values)
            if written[figure.end : figure.end + 2].lstrip().startswith("%"):
                numbers.update(value / 100 for value in figure.values)
    return numbers


def _denies(sentence: str) -> bool:
    # In Portuguese "no" means "in the".
    is_no = "no" in words(sentence) and detect_language(sentence) != "pt"
    return is_no or bool(_NEGATION.search(fold(sentence)))
