"""Turn the limits in a question, such as "Acme's contracts above 1 million", into a filter on fields."""

from .by_model import ask_constraints
from .by_rule import read_constraints
from .conditions import Constraints, Unread
from .kinds import documents_of_kinds
from .schema import KIND_STEMS, TYPE_FIELDS, schema_of

__all__ = [
    "KIND_STEMS",
    "TYPE_FIELDS",
    "Constraints",
    "Unread",
    "ask_constraints",
    "documents_of_kinds",
    "read_constraints",
    "schema_of",
]
