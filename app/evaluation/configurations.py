"""A configuration to compare, written as changes to another: `hyde=on,top_k=8`."""

import re
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from ...core import InputError, Settings
from ...graph.turn import STRATEGIES, TECHNIQUES
from ...index.layout import Recipe
from .collection import Collection

_SWITCH = {"on": True, "true": True, "off": False, "false": False}
_NEXT_CHANGE = re.compile(r",(?=[^,=]+=)")  # a list of embedders has commas of its own


def configured(
    spec: str, collection: Collection, settings: Settings, options: Mapping[str, Any] | None = None
) -> tuple[Settings, dict[str, Any]]:
    """The settings and the options, with the changes that `spec` names."""
    options, changes = dict(options or {}), {}
    for change in _NEXT_CHANGE.split(spec):
        name, _, value = map(str.strip, change.partition("="))
        if not name or not value:
            raise InputError(f"{spec!r} is not like hop=off or hyde=on,top_k=8.")
        if name in TECHNIQUES:
            if value.lower() not in _SWITCH:
                raise InputError(f"The technique {name} is on or off, not {value!r}.")
            options["techniques"] = {**(options.get("techniques") or {}), name: _SWITCH[value.lower()]}
        elif name == "strategy":
            if value not in STRATEGIES:
                raise InputError(f"The strategy is one of {', '.join(STRATEGIES)}, not {value!r}.")
            options["strategy"] = value
        elif name not in Settings.model_fields:
            raise InputError(f"{name!r} is neither a setting nor one of {', '.join(TECHNIQUES)}.")
        elif collection.corpus is None and name in {field.name for field in fields(Recipe)}:
            raise InputError(
                f"{name} needs another index, and a CSV scores yours as it is. "
                "Ingest into a second home with that setting, and compare home=THAT_HOME."
            )
        else:
            changes[name] = value
    # Only what was given is passed on, since an index tells a given setting from a default.
    given = {name: getattr(settings, name) for name in settings.model_fields_set}
    return Settings(**given | changes), options
