"""Find the documents that a question names, so that the rest of it is asked inside them."""

from .choosing import Naming, for_a_search, is_anothers, naming_in_thread, read_naming
from .units import with_capitals

__all__ = ["Naming", "for_a_search", "is_anothers", "naming_in_thread", "read_naming", "with_capitals"]
