"""The rules by path that hold in a catalog: the settings' own, and those that it was given before.

It remembers them, so that an ingestion run where lastro.toml is not seen makes nothing public.
"""

import os
from pathlib import Path
from typing import Any

from sqlalchemy import select

from ...core import Settings
from ...core.plain import plain
from ...core.settings_files import read_toml
from ...core.trace import warn
from ..readers.path_rules import Rule
from ..storage.database import Database
from ..storage.tables import rule_sets

_FROM_SETTINGS = "settings"  # an argument or a variable, where any other origin is a lastro.toml


class RuleBook:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._home, self._database = settings.home, database
        rows = database.rows(select(rule_sets).order_by(rule_sets.c.position)) if database.exists() else []
        self._before = {row.origin: {"folder": row.folder, "rules": row.rules} for row in rows}
        own = _own_rules(settings)
        # Each origin replaces only what it gave itself.
        others = {origin: entry for origin, entry in self._before.items() if origin not in own}
        self._now = {origin: entry for origin, entry in (others | own).items() if entry["rules"]}
        self.rules = [
            Rule(pattern, fields, self._absolute(entry["folder"]), origin != _FROM_SETTINGS, settings)
            for origin, entry in self._now.items()
            for pattern, fields in entry["rules"]
        ]
        for origin in others:
            source, none = "an earlier run's settings", "with LASTRO_METADATA={}"
            if origin != _FROM_SETTINGS:
                source = self._absolute(origin)
                none = f"from {source.parent}, beside a lastro.toml that has no rules"
            warn(
                f"The rules by path from {source} are not among this run's settings, and were applied as "
                f"this index remembers them. To change them, ingest with those settings. To drop them, and "
                f"any `access` that they set, ingest {none}."
            )

    def save(self) -> None:
        """The caller holds the writer's lock."""
        if self._now != self._before:
            with self._database.transaction() as connection:
                connection.execute(rule_sets.delete())
                for position, (origin, entry) in enumerate(self._now.items()):
                    connection.execute(rule_sets.insert(), {"position": position, "origin": origin, **entry})

    def _absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self._home / path))


def _own_rules(settings: Settings) -> dict[str, Any]:
    """By origin. Empty when the settings say nothing of rules, which is not the same as having none."""
    here = Path.cwd()
    # Relative where it can be, so that a project may move with its home. A shared catalog has many homes.
    is_portable = settings.home.is_relative_to(here) and not settings.catalog_url
    folder = Path(os.path.relpath(here, settings.home)) if is_portable else here
    rules = [[pattern, plain(fields)] for pattern, fields in settings.metadata.items()]
    entry = {"folder": str(folder), "rules": rules}
    if Path("lastro.toml").is_file() and read_toml().get("metadata", {}) == settings.metadata:
        return {str(folder / "lastro.toml"): entry}
    return {_FROM_SETTINGS: entry} if "metadata" in settings.model_fields_set else {}
