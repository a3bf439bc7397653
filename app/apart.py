"""Settings for a corpus that is not the user's own: a benchmark's, or the sample of `lastro check`."""

from pathlib import Path

from ..core import Settings

_SERVERS = ("catalog_url", "chroma_url", "sql_url", "graph_url")
_LISTS = ("sql_tables", "sql_groups", "graph_groups", "queries")


def apart(settings: Settings, home: Path) -> Settings:
    """In a home of its own, with none of the user's servers, databases or rules."""
    detached = dict.fromkeys(_SERVERS) | dict.fromkeys(_LISTS, ()) | {"sql_columns": {}, "metadata": {}}
    return settings.model_copy(update={**detached, "extract": False, "home": home})
