"""The databases that the settings attach."""

import threading

from ..core import Settings, SettingsError
from ..core.evidence import DatabaseSource
from .database import Database

SOURCES: tuple[DatabaseSource, ...] = ("sql", "graph")
_MISSING = {
    "sql": "No SQL database is attached. Set LASTRO_SQL_URL, as in sqlite:///company.db.",
    "graph": "No graph is attached. Set LASTRO_GRAPH_URL, or run `lastro load-graph FOLDER`.",
}


class Databases:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._opened: dict[DatabaseSource, Database | None] = {}

    def get(self, source: DatabaseSource) -> Database | None:
        with self._lock:
            if self._opened.get(source) is None:  # asked again each time: a graph may be loaded later
                self._opened[source] = self._open(source)
            return self._opened[source]

    def require(self, source: DatabaseSource) -> Database:
        if (database := self.get(source)) is None:
            raise SettingsError(_MISSING[source])
        return database

    def _open(self, source: DatabaseSource) -> Database | None:
        """Their parsers and drivers are slow to import, and many users attach neither."""
        if source == "graph":
            from .cypher import open_graph

            return open_graph(self._settings)
        if not self._settings.sql_url:
            return None
        from .sql.database import SQLDatabase

        return SQLDatabase(self._settings)
