"""Settings, errors, and the text handling that every other folder shares."""

from .errors import InputError, LastroError, ModelError, SettingsError, StoreError
from .settings import Settings

__all__ = ["InputError", "LastroError", "ModelError", "Settings", "SettingsError", "StoreError"]
