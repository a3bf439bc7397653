"""The one refusal that syncing treats apart from the others."""

from ...core import InputError


class AccessError(InputError):
    """A document tries to restrict who reads it, and its `access` cannot be trusted."""
