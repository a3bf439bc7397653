"""Documents in: readers, chunking, the catalog, and the vector and keyword indexes derived from it."""

from .index import Index
from .model import Report

__all__ = ["Index", "Report"]
