"""Read-only access to a SQL database and to a graph, as LangChain tools."""

__all__: list[str] = []
