"""Read the names of tables and columns as words."""

import re
from collections.abc import Container

from ...core.language import EVERY_FUNCTION_WORD, FUNCTION_WORDS
from ...core.terms import stem
from ...core.text import words
from ..schema import Column, Table

NAME_WORDS = frozenset({"name", "nome", "surname", "sobrenome", "fname", "lname"})
TITLE_WORDS = frozenset({"title", "titulo"})
_KINDS_OF_NAME = frozenset({"first", "last", "full", "company", "display", "primeiro", "completo"})
_CASE_CHANGE = re.compile(r"(?<=[a-zà-ÿ])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLURALS = (
    ("ies", "y"),
    ("oes", "ao"),
    ("aes", "ao"),
    ("ais", "al"),
    ("eis", "el"),
    ("ns", "m"),
    ("es", ""),
    ("s", ""),
)
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman"}


def name_words(name: str, known: Container[str] = ()) -> list[str]:
    """The folded words of `UnitPrice` or `unit_price`; of `unitprice` too, if both words are `known`."""
    return [part for word in words(_CASE_CHANGE.sub(" ", name)) for part in _unglued(word, known)]


def _unglued(word: str, known: Container[str]) -> tuple[str, ...]:
    halves = ((word[:cut], word[cut:]) for cut in range(3, len(word) - 1))
    return next((pair for pair in halves if all(half in known for half in pair)), (word,))


def singulars(word: str) -> set[str]:
    """A word, and what it could be the plural of in either language."""
    cut = {word.removesuffix(end) + single for end, single in _PLURALS if word.endswith(end)}
    return {word, _IRREGULAR.get(word, word)} | {form for form in cut if len(form) > 2 or form == "id"}


def roots(word: str) -> set[str]:
    """Two words that share one of these are forms of one word, as "directed" and "directors" are."""
    doers = {word[:-2] + "or", word[:-2] + "er"} if word.endswith("ed") and len(word) > 4 else set()
    return singulars(word) | doers | {f"{language}:{stem(word, language)}" for language in FUNCTION_WORDS}


def own_words(column: Column, table: Table) -> list[str]:
    """A column's words without those that repeat its table's: `ProductName` is a product's name."""
    repeated = {form for word in name_words(table.name) for form in singulars(word)}
    found = [word for word in name_words(column.name) if word not in EVERY_FUNCTION_WORD]
    return [word for word in found if repeated.isdisjoint(singulars(word))] or found


def naming_columns(table: Table) -> list[Column]:
    """The columns whose text a person would call a row by."""
    texts = {c.name: set(own_words(c, table)) for c in table.columns if c.kind == "text"}
    for marks in (NAME_WORDS, TITLE_WORDS, set(name_words(table.name))):
        if names := [name for name, own in texts.items() if own & marks and own <= marks | _KINDS_OF_NAME]:
            return [column for column in table.columns if column.name in names]
    return []
