"""The keys and addresses of chat models and embedders.

A key goes only to the server that it is for, and never into an error message.
"""

import os
import re
from typing import Any

from pydantic import SecretStr

from ..core import SettingsError

_ADDRESS = re.compile(r"https?://[^/\s]", re.IGNORECASE)
_OPENAI = re.compile(r"https://(\w+\.)?api\.openai\.com(:443)?(/|\Z)", re.IGNORECASE)
_KEY_SHAPES = re.compile(r"\bsk-[\w*.-]+|(?<=Bearer )\S+|(?<=://)[^/\s]+(?=@)|(?<=key=)[^&\s]+")
_ACCOUNT_HEADERS = {
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


def openai_options(address: str | None, key: SecretStr | None, setting: str) -> dict[str, Any]:
    """A client's options for OpenAI, or for the compatible server at `address` with its `key`.

    `setting` is the variable that holds the address, for error messages.
    """
    if address and not _ADDRESS.match(address):
        raise SettingsError(f"{setting} must be a whole address, such as http://localhost:11434/v1.")
    if address and (key or not _OPENAI.match(address)):
        own = own_key(key)
        return {"base_url": address, "api_key": own, "default_headers": _blanked_headers(own)}
    if not (openai_key := variable("OPENAI_API_KEY")):
        raise SettingsError(
            f"Set OPENAI_API_KEY in the environment or .env, or {setting} for your own server."
        )
    return {"api_key": SecretStr(openai_key)} | ({"base_url": address} if address else {})


def azure_options(address: str | None = None, key: SecretStr | None = None) -> dict[str, Any]:
    """A client's options for AZURE_OPENAI_ENDPOINT, or for the embedders' own `address` with its `key`."""
    usual = _endpoint(variable("AZURE_OPENAI_ENDPOINT"))
    if not _ADDRESS.match(endpoint := _endpoint(address or usual)):
        raise SettingsError("Set AZURE_OPENAI_ENDPOINT to https://<resource>.openai.azure.com.")
    options = {"azure_endpoint": endpoint, "default_headers": _blanked_account()}
    if address and key:
        return options | {"api_key": own_key(key), "azure_ad_token": None}
    if endpoint != usual:
        raise SettingsError(
            "Azure's key goes only to AZURE_OPENAI_ENDPOINT. "
            "Set LASTRO_EMBEDDER_API_KEY to the key of LASTRO_EMBEDDER_BASE_URL."
        )
    # With neither, the client would fall back on OPENAI_API_KEY, and send that key to Azure.
    if not (azure_key := variable("AZURE_OPENAI_API_KEY")) and not variable("AZURE_OPENAI_AD_TOKEN"):
        raise SettingsError("Set AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN in the environment or .env.")
    return options | {
        "api_key": SecretStr(azure_key) if azure_key else None
    }  # the client reads a token itself


def own_key(key: SecretStr | None) -> SecretStr:
    """The key of a user's own server. It is never empty, or a client would send its provider's key there."""
    return SecretStr((key.get_secret_value().strip() if key else "") or "not-needed")


def redact(text: str, holder: object = None) -> str:
    """Hide the keys of `holder` (a model or the settings) and the environment, and their lookalikes."""
    fields = getattr(holder, "__dict__", {}).values()
    secrets = [value.get_secret_value() for value in fields if isinstance(value, SecretStr)]
    secrets += [
        value for name, value in os.environ.items() if name.endswith(("KEY", "TOKEN", "SECRET", "PASSWORD"))
    ]
    for secret in sorted(map(str.strip, secrets), key=len, reverse=True):
        # A placeholder such as "x" would garble the text and protects nothing.
        if len(secret) >= 6:
            text = text.replace(secret, "***")
    return _KEY_SHAPES.sub("***", text)


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _endpoint(address: str) -> str:
    """Drop the path that Azure's portal shows with some addresses, since the client adds it itself."""
    return re.sub(r"(?<!/)/openai(/.*)?$", "", address).rstrip("/")


def _blanked_account() -> dict[str, str]:
    """Empty the account headers, which OpenAI's client fills from the environment for any server."""
    return {header: "" for name, header in _ACCOUNT_HEADERS.items() if variable(name)}


def _blanked_headers(key: SecretStr) -> dict[str, str]:
    """Also empty the custom headers that the user set for OpenAI, since they may hold its key."""
    names = re.findall(r"^\s*([\w-]+)\s*:", variable("OPENAI_CUSTOM_HEADERS"), re.MULTILINE)
    return _blanked_account() | {
        name: f"Bearer {key.get_secret_value()}" if name.lower() == "authorization" else "" for name in names
    }
