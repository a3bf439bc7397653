"""Find the rules that set `access` in a lastro.toml above a file, which the settings may not have read."""

import os
import tomllib
from pathlib import Path

from ...core import InputError, Settings, SettingsError
from ...core.decoding import decode
from .access import mentions_access
from .path_rules import Rule


class NearbyRules:
    """It looks in each folder once."""

    def __init__(self) -> None:
        self._found: dict[Path, list[tuple[Path, Rule]]] = {}

    def over(self, folder: Path, settings: Settings) -> list[tuple[Path, Rule]]:
        """The rules in a folder and in those above it, each with its file."""
        if folder not in self._found:
            above = self.over(folder.parent, settings) if folder != folder.parent else []
            path = folder / "lastro.toml"
            rules = self._read(path, settings) if os.path.isfile(path) else []  # noqa: PTH113 (Path's may raise)
            self._found[folder] = [*above, *((path, rule) for rule in rules)]
        return self._found[folder]

    def _read(self, path: Path, settings: Settings) -> list[Rule]:
        try:
            if not mentions_access(content := path.read_bytes(), anywhere=True):
                return []
            rules = tomllib.loads(decode(content)).get("metadata", {})
            if not isinstance(rules, dict) or not all(isinstance(each, dict) for each in rules.values()):
                raise InputError('Write each rule as [metadata."hr/**"], with its fields under it.')
            return [
                Rule(pattern, fields, path.parent, True, settings)
                for pattern, fields in rules.items()
                if mentions_access(f"{pattern} {fields}", anywhere=True)
            ]
        except (OSError, tomllib.TOMLDecodeError, InputError, SettingsError) as error:
            raise SettingsError(
                f"{path} may restrict the files under it and cannot be used, so nothing was changed. "
                f"Fix it or remove it. {error}"
            ) from None
