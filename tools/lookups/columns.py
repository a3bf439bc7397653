"""Find the columns that some words of a question ask for."""

from collections.abc import Mapping, Sequence

from ..linking.names import own_words
from ..linking.question import OPERATIONS, Token
from ..schema import Column, Table
from .wording import is_form_of

_AND = ("and", "e")
# The rest of a name says more than these: "email" asks for `email_address`, and "hired" for `hire_date`.
_GENERIC = frozenset({"date", "data", "address", "number", "numero", "year"})


def asked_columns(
    words: Mapping[int, str], table: Table, tokens: Sequence[Token]
) -> tuple[Column, ...] | None:
    """None if a word is left over, or fits several columns. "And" and commas part one from the next."""
    groups: list[list[str]] = [[]]
    for at, word in words.items():
        has_comma = at - 1 in words and tokens[at].start - tokens[at - 1].end > 1
        if word in _AND or has_comma:
            groups.append([])
        if word not in _AND:
            groups[-1].append(word)
    if words and not groups[-1]:
        return None
    found = [_column(group, table) for group in groups if group]
    return tuple(column for column in found if column) if all(found) else None


def _column(words: list[str], table: Table) -> Column | None:
    if len(words) > 1 and words[-1] == "number":  # "phone number"
        spelled_out = _fitting(words, table)
        return spelled_out or next((c for c in [_fitting(words[:-1], table)] if c and c.kind == "text"), None)
    return _fitting(words, table)


def _fitting(words: list[str], table: Table) -> Column | None:
    whole, partial = [], []
    for column in table.columns:
        own = own_words(column, table)
        if own and all(any(is_form_of(word, part) for part in own) for word in words):
            missing = [part for part in own if not any(is_form_of(word, part) for word in words)]
            head = next((part for part in reversed(own) if part not in _GENERIC), own[-1])
            if not missing:
                whole.append(column)
            elif head not in missing and set(missing) <= _GENERIC | {"unit"} and not set(words) & OPERATIONS:
                partial.append(column)
    fitting = whole or partial
    return fitting[0] if len(fitting) == 1 else None
