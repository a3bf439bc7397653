"""After "albums by Queen", "how many albums?" does not ask for the size of the table."""

from collections.abc import Sequence

from ..database import Database
from ..linking.question import tokens_of
from ..linking.senses import senses_of
from .finding import statement_for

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
