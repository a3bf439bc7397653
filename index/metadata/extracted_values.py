"""Turn what a chat model extracted from a document into a value that can be stored.

There are three steps. `typed_value` gives the reply its field's type. `Backing` keeps it only if the
document's text has it, in whatever written form. `Spellings` writes a name as other documents do.
"""

import json
import math
import re
from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ...core import Settings
from ...core.language import listed, word_set
from ...core.language.detection import detect_language
from ...core.language.phrases import Phrases
from ...core.settings import FieldNote
from ...core.text.folding import fold, words
from ...core.text.numbers import find_figures
from ...core.text.sentences import sentence_spans
from ...core.text.terms import topic
from ...core.trace import warn
from ..identity import COMPANY_FORMS, KIND_OF, name_parts
from .dates import MONTH_NAMES, iso_date
from .front_matter import typed_scalar
from .values import DATE_FIELDS, normalise_metadata, truth_of

# All of these numbers were chosen by judgement.
_LONGEST_VALUE = 500  # characters, and ten times as many for a list
_VALUES_OFFERED = 30  # how many stored values of each field the prompt shows
# The characters from a date's first part to its last, which a deed may spell out as "on the fifteenth day
# of the month of December of the year two thousand", and from each part to the next.
_LONGEST_DATE, _DAY_TO_MONTH, _MONTH_TO_YEAR = 70, 25, 14

_DATE_WORDS = MONTH_NAMES | dict.fromkeys(word_set("field_values.first_day"), 1)
_DENIAL = Phrases("words.negation", "extracted_values.denials")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")


def typed_value(name: str, note: FieldNote, reply: Any, doc_id: str, settings: Settings) -> Any:
    """The reply in its field's type.

    It is None if the model found nothing, and None with a warning if the reply is not of that type.
    """
    nothing = {"", "-", *word_set("extracted_values.nothing")}
    if reply is None or reply == [] or (isinstance(reply, str) and fold(reply).strip() in nothing):
        return None
    kind = "date" if name in DATE_FIELDS else "text" if name == "title" else note.type
    try:
        if len(str(reply)) > _LONGEST_VALUE * (10 if isinstance(reply, list) else 1):
            raise ValueError
        return normalise_metadata([(name, _converted(kind, name, reply, settings))], settings).get(name)
    except ValueError:
        warn(
            f"{doc_id}: the model's `{name}`, {reply!r:.60}, is no usable {kind or 'value'}. It was left out."
        )
        return None


def _converted(kind: str | None, name: str, reply: Any, settings: Settings) -> Any:
    text = " ".join(str(reply).split())
    if kind == "list" or (kind is None and isinstance(reply, list)):
        return [item.strip() for item in (reply if isinstance(reply, list) else [text]) if item.strip()]
    if kind == "text":
        return text
    if kind == "date":
        value = iso_date(name, text, settings)
    elif kind == "boolean" or isinstance(reply, bool):
        value = truth_of(text)
    elif isinstance(reply, str):
        value = _number(text, is_sure=kind == "number")
    else:
        value = reply if isinstance(reply, int) or math.isfinite(reply) else None
    if value is None:
        raise ValueError
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _number(text: str, *, is_sure: bool) -> Any:
    """The number in a reply. Unless the field `is_sure` to be one, only plain digits or money count."""
    figures = [figure for figure in find_figures(text) if not figure.is_article]
    if len(figures) == 1 and not re.search(r"\d([.,])\d{1,2}\1", text):  # not 28.02.2024 or 4.2.1
        figure = figures[0]
        if is_sure or (figure.is_money and figure.end - figure.start == len(text)):
            return float(figure.values[0]) * (-1 if re.match(r"[^\d]{0,4}[-−]", text) else 1)
    return None if is_sure else typed_scalar(text)


class _DatePart(NamedTuple):
    """A number or a month's name in a text, which may be one part of a date."""

    start: int
    value: int
    is_month: bool = False


class Backing:
    """Tells whether a document's text has a value, so that the model's inventions are left out."""

    def __init__(self, text: str) -> None:
        self._text = text

    def backed(self, name: str, note: FieldNote, value: Any) -> Any:
        """The value if the text backs it, or those items of a list that it backs. Otherwise None."""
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
        """Whether the text has these words, apart from case, accents, punctuation and a legal form."""
        letters, bounds = self._letters
        wanted = "".join(_without_legal_form(_parts(value)))
        return bool(wanted) and any(
            letters.startswith(wanted, at) and at + len(wanted) in bounds for at in bounds
        )

    def _says(self, value: str) -> bool:
        """Whether the text has the value in other words, which is never enough for a proper name.

        A kind of document may go by a synonym, and a phrase may have other forms of its words in a sentence.
        """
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
        """Whether a sentence speaks of the field's subject, with a denial for false and none for true."""
        general = topic(" ".join([*KIND_OF, *listed("extracted_values.yes_or_no")]))
        subjects = [topic(said) - general for said in (name, note.description, *note.aliases)]
        return any(
            _denies(sentence) != truth
            for sentence, stems in self._sentences
            if sentence[0] != "#"
            and any(about and 2 * len(about & stems) >= len(about) for about in subjects)
        )

    def _has_date(self, day: date) -> bool:
        """Whether three parts in a row spell this date, or two spell the month that it starts or ends."""
        numbers = [_DatePart(0, 0), *self._date_parts]
        # "From March 2024" starts on its first day, and "until March 2024" ends on its last.
        bounds_month = day.day in (1, monthrange(day.year, day.month)[1])
        for parts in zip(numbers, numbers[1:], numbers[2:], strict=False):
            if any(part.is_month and part.value != day.month for part in parts[1:]):
                continue  # A month's name cannot stand for the day.
            (start, first, opens_with_month), (middle, second, _), (end, third, _) = parts
            if first > 0 and end - start <= _LONGEST_DATE and not (opens_with_month and first != day.month):
                ends_in_year = third in (day.year, day.year % 100) and {first, second} == {day.day, day.month}
                if ends_in_year or (first, second, third) == (day.year, day.month, day.day):
                    return True
            has_day = 0 < first <= 31 and middle - start <= _DAY_TO_MONTH
            if (
                bounds_month
                and not has_day
                and (second, third) == (day.month, day.year)
                and end - middle <= _MONTH_TO_YEAR
            ):
                return True
        return False

    @cached_property
    def _date_parts(self) -> list[_DatePart]:
        text = re.sub(r"\([^\d()]*\)", "", self._text.lower())  # This drops the repeat in "15 (fifteen)".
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
        } - spelled.keys()  # A number's name wins: the Portuguese "dez" is ten as well as December.
        return sorted(_DatePart(at, value, at in months) for at, value in (spelled | written).items())

    @cached_property
    def _numbers(self) -> set[Decimal]:
        return _numbers_in(self._text)

    @cached_property
    def _letters(self) -> tuple[str, set[int]]:
        """The text's words run together, and the offsets at which a word starts or ends."""
        parts = _parts(self._text)
        return "".join(parts), {0, *accumulate(map(len, parts))}

    @cached_property
    def _sentences(self) -> list[tuple[str, set[str]]]:
        sentences = (self._text[start:end] for start, end in sentence_spans(self._text))
        return [(sentence, topic(sentence)) for sentence in sentences]


class Spellings:
    """Remembers how the stored values are written, so that one name is not stored in several spellings.

    A restricted document's spelling is used only for documents of the same groups, and is never in a prompt.
    """

    def __init__(self, names: Iterable[str], stored: Iterable[Mapping[str, Any]]) -> None:
        self._known: dict[tuple[str, frozenset[str], str], str] = {}
        self._public: dict[str, Counter[str]] = defaultdict(Counter)
        for metadata in stored:
            for name in names:
                self.settle(name, metadata.get(name), metadata)

    def settle(self, name: str, value: Any, metadata: Mapping[str, Any]) -> Any:
        """The value as it was first written: "VALE S.A." is "Vale", if that came before."""
        if isinstance(value, list):
            return [self.settle(name, item, metadata) for item in value]
        if not isinstance(value, str) or not any(map(str.isalpha, value)):
            return value
        key, groups = " ".join(_without_legal_form(words(value))), frozenset(metadata.get("access", ()))
        value = self._known.get((name, frozenset(), key)) or self._known.setdefault(
            (name, groups, key), value
        )
        if not groups:
            self._public[name][value] += 1
        return value

    def offer(self, notes: Mapping[str, FieldNote]) -> str:
        """The fields as the prompt lists them, each with its commonest values in public documents."""
        lines = []
        for name, note in notes.items():
            used = [value for value, _ in self._public[name].most_common(_VALUES_OFFERED) if len(value) <= 80]
            kind = f" ({note.type})" if note.type else ""
            lines.append(f"- {name}{kind}: {note.description or name}")
            if used:
                lines.append(f"  In other documents: {json.dumps(used, ensure_ascii=False)}")
        return "\n".join(lines)


def _without_legal_form(parts: list[str]) -> list[str]:
    """The words of a company's name, without the "Ltd" or "S.A." at its end."""
    while True:
        if len(parts) > 1 and parts[-1] in COMPANY_FORMS:
            parts = parts[:-1]
        elif len(parts) > 2 and len(letters := "".join(parts[-2:])) == 2 and letters in COMPANY_FORMS:
            parts = parts[:-2]  # "S.A." comes as two words
        else:
            return parts


def _parts(text: str) -> list[str]:
    """The folded words of a text, with digits parted from letters."""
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
    own = word_set("words.own_negation", detect_language(sentence))
    return not own.isdisjoint(words(sentence)) or bool(_DENIAL.search(fold(sentence)))
