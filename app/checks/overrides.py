"""Check the user's prompt files against the bundled ones that they replace."""

import re
from importlib.resources import files

from ... import prompts
from ...core import Settings, SettingsError
from ...core.trace import warn
from ...prompts.rendering import prompt_names, render


def check_prompts(settings: Settings) -> str:
    if (folder := settings.prompts) is None:
        return "The bundled ones are used."
    known = prompt_names()
    for name in known:
        _check_placeholders(name, settings)
    given = sorted(path.name for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    if unknown := [name for name in given if name not in known]:
        raise SettingsError(
            f"{folder} holds {', '.join(unknown)}, which no step reads. The prompts are {', '.join(known)}."
        )
    return f"Overridden in {folder}: {', '.join(given) or 'none'}."


def _check_placeholders(name: str, settings: Settings) -> None:
    """Each placeholder is filled with itself, to see which ones reach the model."""
    bundled = files(prompts).joinpath(name).read_text("utf-8")
    values = {match[1]: match[0] for match in re.finditer(r"\{(?!today)([a-z_]+)\}", bundled)}
    text = "".join(message.text for message in render(name.removesuffix(".txt"), settings, **values))
    if unused := [placeholder for placeholder in values.values() if placeholder not in text]:
        warn(f"{name} leaves out {', '.join(unused)}, so the model will not see that.")
