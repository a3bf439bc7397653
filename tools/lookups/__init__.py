"""Turn a question into a query with no chat model: a saved query, or a look-up built from the schema."""

from ..database import Database
from .building import build_statement
from .matching import examples, saved_statement
from .reading import read_question
from .statement import Statement

__all__ = ["Statement", "examples", "statement_for"]


def statement_for(question: str, database: Database) -> Statement | None:
    """None unless every part of the question is accounted for, in one way only."""
    if saved := saved_statement(question, database):
        return saved
    reading = read_question(question, database)
    return build_statement(reading, database) if reading else None
