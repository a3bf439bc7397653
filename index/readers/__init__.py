"""Find files, and read them as LangChain Documents with clean text and plain metadata."""

from ..metadata.values import AccessError
from .folders import FoundFile, Unreachable, find_files, real_path
from .formats import is_supported, read_file
from .text import normalise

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
