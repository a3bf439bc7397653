"""The keys and addresses of OpenAI and Azure, for chat models and embedders alike."""

import os
import re

from ..core import SettingsError

_ADDRESS = re.compile(r"https?://[^/\s]", re.IGNORECASE)


def openai_key(base_url: str | None, setting: str) -> str:
    """`setting` names the variable that `base_url` comes from."""
    if base_url and not _ADDRESS.match(base_url):
        raise SettingsError(f"{setting} must be a whole address, such as http://localhost:11434/v1.")
    if not (key := variable("OPENAI_API_KEY")) and not base_url:
        raise SettingsError(
            f"Set OPENAI_API_KEY in the environment or .env, or {setting} for your own server."
        )
    return key or "not-needed"  # the client insists on a key, even for a server that wants none


def azure_endpoint(given: str | None = None) -> str:
    if not _ADDRESS.match(endpoint := given or variable("AZURE_OPENAI_ENDPOINT")):
        raise SettingsError("Set AZURE_OPENAI_ENDPOINT to https://<resource>.openai.azure.com.")
    # The portal also shows addresses with a path, which the client adds for itself.
    return re.sub(r"(?<!/)/openai(/.*)?$", "", endpoint)


def azure_key() -> str | None:
    """None when there is a token instead, which the client reads for itself."""
    # With neither, the client would fall back on OPENAI_API_KEY, and send that key to Azure.
    if not (key := variable("AZURE_OPENAI_API_KEY")) and not variable("AZURE_OPENAI_AD_TOKEN"):
        raise SettingsError("Set AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN in the environment or .env.")
    return key or None


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()
