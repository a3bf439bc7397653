"""Find files, and read them as LangChain Documents with clean text and plain metadata."""

from .access import AccessError
from .documents import normalise
from .folders import FoundFile, Unreachable, find_files, real_path
from .formats import is_supported, read_file

__all__ = [
    "AccessError",
    "FoundFile",
    "Unreachable",
    "find_files",
    "is_supported",
    "normalise",
    "read_file",
    "real_path",
]
