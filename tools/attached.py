"""The databases that the settings attach."""

import threading
from collections.abc import Sequence

from ..core import InputError, Settings, SettingsError
from ..core.evidence import DatabaseSource
from ..core.text.decoding import clean
from .database import Database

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

    def may_read(self, source: DatabaseSource, groups: Sequence[str]) -> bool:
        allowed = {clean(group).strip() for group in self.groups_of(source)}
        return not allowed or not allowed.isdisjoint(clean(group).strip() for group in groups)

    def groups_of(self, source: DatabaseSource) -> Sequence[str]:
        return self._settings.sql_groups if source == "sql" else self._settings.graph_groups

    def require(self, source: DatabaseSource, groups: Sequence[str]) -> Database:
        if not self.may_read(source, groups):
            raise InputError(
                f"Only the groups in LASTRO_{source.upper()}_GROUPS may read this. "
                "Ask as one, with --group NAME."
            )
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
