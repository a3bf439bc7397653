"""Find the rows that a question calls by name."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..linking.lexicon import Lexicon
from ..linking.names import naming_columns, singulars
from ..linking.question import Token
from ..linking.values import Mention
from ..schema import Column, Table, Value

_CALLED = frozenset({"named", "called", "titled", "chamado", "chamada", "intitulado"})
_LINKING = _CALLED | {"the", "of", "de", "do", "da"}


class Anchor(NamedTuple):
    span: range
    table: Table
    values: tuple[Value, ...]  # two, for a first and a last name


def anchors_in(mentions: Sequence[Mention], lexicon: Lexicon) -> Iterator[Anchor]:
    named = [(mention.span, _names(mention, lexicon)) for mention in mentions]
    for span, values in named:
        yield from (Anchor(span, lexicon.tables[value.table], (value,)) for value in values)
    for (span, values), (next_span, next_values) in pairwise(named):
        for first, last in ((first, last) for first in values for last in next_values):
            if span.stop == next_span.start and first.table == last.table and first.column != last.column:
                yield Anchor(range(span.start, next_span.stop), lexicon.tables[first.table], (first, last))


def _names(mention: Mention, lexicon: Lexicon) -> list[Value]:
    if mention.form == "plural" or (mention.form == "short" and len(mention.values) > 1):
        return []
    found = []
    for value in mention.values:
        if table := lexicon.tables.get(value.table):
            columns = [*naming_columns(table), *_own_key(table, lexicon)]
            # Where the sample is partial, a first name may be someone else's too.
            if value.column in (c.name for c in columns) and (table.is_whole or mention.form == "whole"):
                found.append(value)
    return found


def _own_key(table: Table, lexicon: Lexicon) -> list[Column]:
    keys = [column for column in table.columns if column.is_key]
    borrowed = {own for link in lexicon.links if link.start == table.name for own, _ in link.keys}
    return keys if len(keys) == 1 and keys[0].name not in borrowed else []


def introduces(tokens: Sequence[Token], at: int, anchor: Anchor) -> bool:
    """Whether a word says what kind of thing the row is: "the city of Rio", and not "the cities of Rio"."""
    if at >= anchor.span.stop:
        return at == anchor.span.stop and len(singulars(tokens[at].word)) == 1
    between = {token.word for token in tokens[at + 1 : anchor.span.start]}
    is_singular = len(singulars(tokens[at].word)) == 1 or tokens[at].text.endswith(("ss", "ís", "us"))
    return between <= _LINKING and (is_singular or bool(between & _CALLED))
