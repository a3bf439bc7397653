"""Turn a question into a query with no chat model: a saved query, or a look-up built from the schema."""

from .counts import loses_scope
from .finding import statement_for
from .matching import examples
from .statement import Statement

__all__ = ["Statement", "examples", "loses_scope", "statement_for"]
