"""Find the rows that a question calls by name."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

from ..linking.lexicon import Lexicon
from ..linking.names import naming_columns, singulars
from ..linking.question import Token
from ..linking.values import Mention, names_a_person
from ..schema import Column, Table

_CALLED = frozenset({"named", "called", "titled", "chamado", "chamada", "intitulado"})
_LINKING = _CALLED | {"the", "of", "de", "do", "da"}


class Anchor(NamedTuple):
    span: range
    table: Table
    # By column; two, for a first and a last name. Each has the stored spellings, as 'Luís' and 'Luis'.
    names: dict[str, list[str]]


def anchors_in(mentions: Sequence[Mention], lexicon: Lexicon) -> list[Anchor]:
    single = [anchor for mention in mentions for anchor in _anchors(mention, lexicon)]
    return single + [
        Anchor(range(first.span.start, last.span.stop), first.table, first.names | last.names)
        for first, last in permutations(single, 2)
        if first.span.stop == last.span.start and first.table is last.table
        if first.names.keys() != last.names.keys()
    ]


def _anchors(mention: Mention, lexicon: Lexicon) -> list[Anchor]:
    if mention.form == "plural" or (mention.form == "short" and len({v.stored for v in mention.values}) > 1):
        return []
    found: dict[tuple[str, str], list[str]] = {}
    for value in mention.values:
        if mention.form == "short" and not names_a_person(value, lexicon):
            continue
        if table := lexicon.tables.get(value.table):
            columns = [*naming_columns(table), *_own_key(table, lexicon)]
            # Where the sample is partial, a first name may be someone else's too.
            if value.column in (c.name for c in columns) and (table.is_whole or mention.form == "whole"):
                found.setdefault((value.table, value.column), []).append(value.stored)
    anchors = [Anchor(mention.span, lexicon.tables[t], {c: stored}) for (t, c), stored in found.items()]
    return [anchor for anchor in anchors if not anchor.table.is_view] or anchors  # a view repeats a table


def _own_key(table: Table, lexicon: Lexicon) -> list[Column]:
    keys = [column for column in table.columns if column.is_key]
    borrowed = {own for link in lexicon.links if link.start == table.name for own, _ in link.keys}
    return keys if len(keys) == 1 and keys[0].name not in borrowed else []


def introduces(tokens: Sequence[Token], at: int, anchor: Anchor) -> bool:
    """Whether a word says what kind of thing the row is: "the city of Rio", and not "the cities of Rio"."""
    if at >= anchor.span.stop:
        return at == anchor.span.stop and not is_plural(tokens[at])
    between = {token.word for token in tokens[at + 1 : anchor.span.start]}
    return between <= _LINKING and (not is_plural(tokens[at]) or bool(between & _CALLED))


def is_plural(token: Token) -> bool:
    return len(singulars(token.word)) > 1 and not token.text.endswith(("ss", "ís", "us"))
