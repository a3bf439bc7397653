"""Stores documents and makes them searchable. Users call `Index`, and searches go through a `View`.

An ingestion runs through the folders in this order: `syncing` works out what changed, with `readers` and
`metadata`; `building` splits it with `chunking` and embeds it; `storage` keeps it in the catalog; and the
search indexes in `engines` then catch up with the catalog.
"""

from .index import Index
from .model import Report

__all__ = ["Index", "Report"]
