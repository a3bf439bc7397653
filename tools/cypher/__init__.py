"""Read-only Cypher, on Neo4j or on the embedded graph. Neither driver is imported until it is used."""

from ...core import Settings
from ..database import Database
from .bolt import BoltGraph
from .embedded import EmbeddedGraph
from .layout import graph_file
from .loading import GraphReport, load_graph

__all__ = ["GraphReport", "load_graph", "open_graph"]


def open_graph(settings: Settings) -> Database | None:
    """The server at `graph_url`, else the embedded graph if one was loaded. Opens nothing."""
    if settings.graph_url:
        return BoltGraph(settings)
    return EmbeddedGraph(settings) if graph_file(settings).is_file() else None
