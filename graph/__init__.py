"""The LangGraph app. `wiring.py` shows the flow."""

from .wiring import build_graph

# Its settings are read, and its index opened, at the first question.
graph = build_graph()

__all__ = ["build_graph", "graph"]
