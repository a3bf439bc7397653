"""The rules by path that hold in a home: the settings' own, and those that it was given before.

A home remembers them, so that an ingestion run where lastro.toml is not seen makes nothing public.
"""

import json
import os
from pathlib import Path
from typing import Any

from ..core import Settings, StoreError
from ..core.plain import plain
from ..core.settings_files import read_toml
from ..core.trace import warn
from .readers.path_rules import Rule

_FROM_SETTINGS = "settings"  # an argument or a variable, where any other origin is a lastro.toml


class RuleBook:
    def __init__(self, settings: Settings) -> None:
        self._home, self._path = settings.home, settings.home / "rules.json"
        self._before = self._read()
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
            source = "an earlier run's settings" if origin == _FROM_SETTINGS else self._absolute(origin)
            warn(
                f"The rules by path from {source} are not among this run's settings, and were applied as "
                f"this index remembers them. To change them, ingest with those settings. To drop them, and "
                f"any `access` that they set, delete {self._path} and ingest again."
            )

    def save(self) -> None:
        """The caller holds the writer's lock."""
        if self._now != self._before:
            with (draft := self._path.with_suffix(".tmp")).open("w", encoding="ascii") as stream:
                json.dump(self._now, stream, indent=2)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self._path)

    def _read(self) -> dict[str, Any]:
        try:
            return {
                origin: {"folder": entry["folder"], "rules": entry["rules"]}
                for origin, entry in json.loads(self._path.read_bytes()).items()
            }
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise StoreError(
                f"Cannot read {self._path}: {error}. Delete it, and ingest from the folder of lastro.toml."
            ) from None

    def _absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self._home / path))


def _own_rules(settings: Settings) -> dict[str, Any]:
    """By origin. Empty when the settings say nothing of rules, which is not the same as having none."""
    here = Path.cwd()
    # Relative where it can be, so that a project may move with its home.
    folder = Path(os.path.relpath(here, settings.home)) if settings.home.is_relative_to(here) else here
    rules = [[pattern, plain(fields)] for pattern, fields in settings.metadata.items()]
    entry = {"folder": str(folder), "rules": rules}
    if Path("lastro.toml").is_file() and read_toml().get("metadata", {}) == settings.metadata:
        return {str(folder / "lastro.toml"): entry}
    return {_FROM_SETTINGS: entry} if "metadata" in settings.model_fields_set else {}
