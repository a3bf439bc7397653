"""Errors, split by cause. Each message names the cause and the fix, and is fit to show as it is."""


class LastroError(Exception):
    """Any failure that Lastro can explain."""


class SettingsError(LastroError, ValueError):
    """A setting or a settings file is wrong."""


class InputError(LastroError, ValueError):
    """A question, option, filter or file cannot be used."""


class StoreError(LastroError):
    """The stored index cannot be read or written."""


class ModelError(LastroError):
    """An encoder or a chat model failed."""


class QueryError(LastroError):
    """A SQL or Cypher query was refused, is wrong, or passed its deadline."""


class UnavailableError(LastroError):
    """The SQL database or the graph cannot be reached."""


class StoppedError(LastroError):
    """The caller stopped the run. No fallback answers in its place."""
