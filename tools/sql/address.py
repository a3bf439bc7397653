"""From a URL to the kind of server that it names. No message repeats the URL, which may hold a password."""

from contextlib import suppress

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from ...core.errors import SettingsError
from .server import Server
from .sqlite import SQLite

_EXAMPLES = "such as sqlite:///shop.db or postgresql://reader:password@host/shop"


def server_at(address: str | None) -> Server:
    if not address:
        raise SettingsError(f"No SQL database is set. Set LASTRO_SQL_URL to a URL {_EXAMPLES}.")
    url = None
    with suppress(ArgumentError, ValueError):
        url = make_url(address.strip())
    if url is None:
        raise SettingsError(f"LASTRO_SQL_URL must be a URL {_EXAMPLES}.")
    if url.get_backend_name() == "sqlite":
        return SQLite(url)
    if url.password and address.split(":", 2)[2].count("@") > 1:  # part of it would pass for the host
        raise SettingsError("In LASTRO_SQL_URL, write each @ of the password or the options as %40.")
    if url.get_backend_name() in ("postgresql", "postgres"):
        from .postgres import Postgres

        return Postgres(url)
    return Server(url)
