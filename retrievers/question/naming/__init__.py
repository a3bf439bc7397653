"""Find the documents that a question names, so that the rest of the question is searched inside them.

It takes four steps, one in each module:

1. `name_words` tells which of the question's words could be part of a document's name.
2. `mentions` groups those words into mentions, such as "the contract with Acme".
3. `matching` finds the documents that each mention means.
4. `choosing` decides among the mentions, and takes the name out of the question.
"""

from .choosing import Naming, for_a_search, is_anothers, naming_in_thread, read_naming, speaks_of
from .name_words import with_capitals

__all__ = [
    "Naming",
    "for_a_search",
    "is_anothers",
    "naming_in_thread",
    "read_naming",
    "speaks_of",
    "with_capitals",
]
