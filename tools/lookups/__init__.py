"""Turn a question into a query with no chat model: a saved query, or a look-up built from the schema."""

import re
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ...core import QueryError, UnavailableError
from ...core.language.detection import detect_language
from ...core.trace import told, warn
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from ..linking.senses import senses_of
from ..linking.words import tokens_of
from .building import Statement, build_statement
from .reading import read_question
from .saved_queries import examples, saved_statement

# Read a completed follow-up: "Who wrote it (Top Gun)?" asks who wrote Top Gun.


_COMPLETED = re.compile(r"([^()]+) \(([^()]+)\)\?")
# "They" is left out, since it points at the last answer's rows.
_PRONOUN = re.compile(
    r"\b(?:(?P<owner>its|his|her(?= (?!to\b|by\b)\w))|(?P<of>del[ea])"
    r"|(?P<within>nel[ea])|it|s?he|him|her|el[ea])\b",
    re.IGNORECASE,
)


def with_name_in_place(question: str) -> str:
    """Its place says who acts on whom."""
    if not (match := _COMPLETED.fullmatch(question)) or len(found := list(_PRONOUN.finditer(match[1]))) != 1:
        return question
    (text, name), pronoun = match.groups(), found[0]
    forms = {"owner": f"{name}'s", "of": f"de {name}", "within": f"em {name}"}
    return f"{text[: pronoun.start()]}{forms.get(pronoun.lastgroup or '', name)}{text[pronoun.end() :]}?"


# Find the statement for a question. One turn asks several times: to route, to plan and to run.


_REMEMBERED = 256
_SECONDS = 30  # no longer, since "last month" and the rows of a name can change under one schema
_found: WeakKeyDictionary[Lexicon, dict[str, tuple[float, Statement | None]]] = WeakKeyDictionary()


def statement_for(question: str, database: Database) -> Statement | None:
    """None unless every part of the question is accounted for, in one way only."""
    found, now = _found.setdefault(lexicon_of(database), {}), time.monotonic()
    if (known := found.get(question)) and now - known[0] < _SECONDS:
        return known[1]
    text = with_name_in_place(question)
    statement = saved_statement(text, database)
    if not statement and (reading := read_question(text, database)):
        try:
            statement = build_statement(reading, database, detect_language(question))
        except (QueryError, UnavailableError) as error:
            warn(f"A look-up on {database.name} could not be checked. {told(error)}")
            return None
    if len(found) >= _REMEMBERED:
        found.clear()
    found[question] = now, statement
    return statement


# After "albums by Queen", "how many albums?" does not ask for the size of the table.


_WHOLE = frozenset(
    """there exist we all altogether listed database existe existem ha temos todos todas
    todo""".split()  # noqa: SIM905
)


def loses_scope(question: str, beside: str, databases: Sequence[Database]) -> bool:
    """Whether a look-up would count every row, though the turn or part beside it speaks of only some."""
    return (
        any(_is_short_count(question, each) for each in databases)
        and any(_narrows(beside, each) for each in databases)
        and not any(_is_count(beside, each) for each in databases)
    )


def _is_short_count(text: str, database: Database) -> bool:
    """Whether it would count a whole table without saying so, as "are there" does."""
    return _is_count(text, database) and _WHOLE.isdisjoint(token.word for token in tokens_of(text))


def _narrows(text: str, database: Database) -> bool:
    """Whether it may name a row or a condition that a count beside it keeps."""
    return any(
        sense.mention or sense.token.is_capital or max(sense.words.values(), default=0) > 0.5
        for sense in senses_of(text, database)
    )


def _is_count(text: str, database: Database) -> bool:
    statement = statement_for(text, database)
    return bool(statement and statement.is_count)


__all__ = ["Statement", "examples", "loses_scope", "statement_for"]
