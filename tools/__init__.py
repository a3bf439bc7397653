"""Read-only access to a SQL database and to a graph, as LangChain tools."""

from .cypher import load_graph
from .langchain import CypherTool, SQLTool

__all__ = ["CypherTool", "SQLTool", "load_graph"]
