"""Open the server's socket, and run it."""

import asyncio
import ipaddress
import socket
from typing import Any

import uvicorn

from ...core import Settings, SettingsError
from .application import create_app

GRACE_SECONDS = 4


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


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Runs that outlast the grace are stopped, so that their clients are told and not cut off."""
        app: Any = self.config.app
        asyncio.get_running_loop().call_later(GRACE_SECONDS, app.state.runner.stop_all)
        await super().shutdown(sockets)


def serve_on(listener: socket.socket, settings: Settings) -> None:
    options = {"log_level": "warning", "server_header": False, "timeout_graceful_shutdown": 5 * GRACE_SECONDS}
    try:
        _Server(uvicorn.Config(create_app(settings), **options)).run([listener])
    except KeyboardInterrupt:
        return  # uvicorn raises it again once it has shut down
