"""Find in a question the values that a saved query's parameters could take."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...core.language import detect_language
from ...core.numbers import find_figures
from ...core.periods import Period, find_periods
from ...core.text import fold_in_place
from ..database import Database
from ..linking.lexicon import lexicon_of
from ..linking.meanings import word_similarities
from ..linking.question import Token, composed, tokens_of
from ..linking.values import mentions_in, names_a_person
from .saved import Parameter
from .units import with_units
from .wording import may_be_translated

_MOST_TRANSLATED = 300  # values of one column
_SAME, _MARGIN = 0.9, 0.05  # cosines


class Filler(NamedTuple):
    span: range  # of the question's tokens
    value: Any
    units: frozenset[str] = frozenset()


def fillers_for(parameter: Parameter, question: str, database: Database) -> list[Filler]:
    text, tokens = composed(question), tokens_of(question)
    if parameter.kind in ("day", "month", "year"):
        periods = find_periods(fold_in_place(text), database.settings.date_order == "day_first")
        dated = (Filler(_span(tokens, p.start, p.end), _date(parameter, p)) for p in periods)
        return [filler for filler in dated if filler.value is not None]
    numbers = [] if parameter.kind == "text" else list(_numbers(text, tokens))
    if parameter.kind == "number":
        return numbers
    found = list(_stored(parameter, question, database)) or list(_quoted(text, tokens))
    found = found or numbers or list(_translated(parameter, tokens, database))
    return [f._replace(value=[f.value]) for f in found] if parameter.sign == "in" else found


def _span(tokens: Sequence[Token], start: int, end: int) -> range:
    inside = [at for at, token in enumerate(tokens) if token.start < end and token.end > start]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _date(parameter: Parameter, period: Period) -> str | int | None:
    first, last = period.first, period.last
    if parameter.kind == "year":
        return None if not period.is_year else str(first.year) if parameter.is_text else first.year
    if parameter.kind == "month":
        return first.isoformat()[:7] if first != last and not period.is_year else None
    # "Since March" starts on its first day, and "after March" beyond its last.
    day = first if first == last else {">=": first, "<": first, "<=": last, ">": last}.get(parameter.sign)
    return day.isoformat() if day else None


def _numbers(text: str, tokens: Sequence[Token]) -> Iterator[Filler]:
    decimal_mark = "," if detect_language(text) == "pt" else "."
    for figure in find_figures(text):
        if not figure.is_article:
            # "1.500" is read as the question's language writes it.
            value = (min if decimal_mark in text[figure.start : figure.end] else max)(figure.values)
            value *= -1 if re.search(r"(?:^|\s)-$", text[: figure.start]) else 1
            digits = re.compile(r"\d").search(text, figure.start, figure.end)
            start, end, units = with_units(text, digits.start() if digits else figure.start, figure.end)
            span = _span(tokens, start, end)
            yield Filler(span, int(value) if value == int(value) else float(value), units)


def _stored(parameter: Parameter, question: str, database: Database) -> Iterator[Filler]:
    for mention in mentions_in(question, database):
        stored = {
            value.stored
            for value in mention.values
            if not parameter.columns or (value.table, value.column) in parameter.columns
            if mention.form != "short" or names_a_person(value, lexicon_of(database))
        }
        if len(stored) == 1:
            yield Filler(mention.span, stored.pop())


def _quoted(text: str, tokens: Sequence[Token]) -> Iterator[Filler]:
    """Text in quotes is taken as it is, stored or not."""
    for match in re.finditer(r"""(?<!\w)["“']([^"“”']+)["”'](?!\w)""", text):
        if span := _span(tokens, *match.span()):
            yield Filler(span, match[1])


def _translated(parameter: Parameter, tokens: Sequence[Token], database: Database) -> Iterator[Filler]:
    """A category in the other language: "refeições" for 'meal'. A name is never translated."""
    tables = lexicon_of(database).tables
    columns = (c for table, name in parameter.columns for c in tables[table].columns if c.name == name)
    values = sorted({value for column in columns for value in column.values})
    places = [at for at, token in enumerate(tokens) if may_be_translated(token)]
    if places and 0 < len(values) <= _MOST_TRANSLATED:
        asked = [tokens[at].text.lower() for at in places]
        cosines = word_similarities(asked, [value.lower() for value in values], database.settings)
        for at, row in zip(places, cosines, strict=True):
            if row.max() >= _SAME and (row > row.max() - _MARGIN).sum() == 1:
                yield Filler(range(at, at + 1), values[row.argmax()])
