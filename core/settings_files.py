"""Read .env and lastro.toml from the working directory, however an editor saved them."""

import io
import os
import tomllib
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from .decoding import decode
from .errors import InputError, SettingsError

PREFIX = "LASTRO_"


def read_toml() -> dict[str, Any]:
    try:
        return tomllib.loads(_text("lastro.toml"))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(
            f"lastro.toml is not valid TOML: {error}. Text needs quotes: 'single' ones for a Windows path."
        ) from None


def read_dotenv() -> dict[str, str]:
    return {
        name.upper().removeprefix(PREFIX).lower(): value
        for name, value in _dotenv().items()
        if name.upper().startswith(PREFIX)
    }


def export_provider_keys() -> None:
    """Put .env's other variables, such as OPENAI_API_KEY, where providers' clients look for them."""
    for name, value in _dotenv().items():
        if not name.upper().startswith(PREFIX):
            os.environ.setdefault(name, value)


def _dotenv() -> dict[str, str]:
    return {name: value for name, value in dotenv_values(stream=io.StringIO(_text(".env"))).items() if value}


def _text(name: str) -> str:
    path = Path(name)
    try:
        return decode(path.read_bytes()) if path.is_file() else ""
    except (OSError, InputError) as error:
        raise SettingsError(f"Cannot read {name}: {error}") from None
