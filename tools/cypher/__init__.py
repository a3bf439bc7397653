"""Read-only Cypher, on a Bolt server such as Neo4j or on the embedded graph.

The modules here check a query. The two folders run it, and import their drivers only on first use.
"""

from .database import open_graph
from .embedded.loading import GraphReport, load_graph

__all__ = ["GraphReport", "load_graph", "open_graph"]
