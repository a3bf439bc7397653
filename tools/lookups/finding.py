"""Find the statement for a question. One turn asks several times: to route, to plan and to run."""

import time
from weakref import WeakKeyDictionary

from ...core import QueryError, UnavailableError
from ...core.language import detect_language
from ...core.trace import told, warn
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from .building import build_statement
from .matching import saved_statement
from .pronouns import with_name_in_place
from .reading import read_question
from .statement import Statement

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
