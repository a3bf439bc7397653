"""Settings, errors, and the text handling that every other folder shares."""

from .errors import (
    InputError,
    LastroError,
    ModelError,
    QueryError,
    SettingsError,
    StoreError,
    UnavailableError,
)
from .settings import Settings

__all__ = [
    "InputError",
    "LastroError",
    "ModelError",
    "QueryError",
    "Settings",
    "SettingsError",
    "StoreError",
    "UnavailableError",
]
