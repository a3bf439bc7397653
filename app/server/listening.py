"""Open the server's socket, and run it."""

import ipaddress
import socket

import uvicorn

from ...core import Settings, SettingsError
from .application import create_app


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, _, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not (settings.api_keys or ipaddress.ip_address(address[0]).is_loopback):
            raise SettingsError(
                f"On {host!r}, anyone on the network could read your documents. "
                "Add API keys (`api_keys` in lastro.toml, or LASTRO_API_KEYS), or leave out --host."
            )
        return socket.create_server(address, family=family, backlog=512)
    except (OSError, UnicodeError) as error:
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --host or --port."
        ) from None


def serve_on(listener: socket.socket, settings: Settings) -> None:
    config = uvicorn.Config(
        create_app(settings), log_level="warning", server_header=False, timeout_graceful_shutdown=10
    )
    try:
        uvicorn.Server(config).run([listener])
    except KeyboardInterrupt:
        return  # uvicorn raises it again once it has shut down
