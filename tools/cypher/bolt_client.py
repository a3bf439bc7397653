"""Run a query on a Bolt server in a transaction that always rolls back, within Lastro's own deadline.

A server may ignore the driver's timeout, and only the asynchronous driver can be cancelled in
mid-query. So that one runs here, on a thread of its own.
"""

import asyncio
import logging
import os
import re
import threading
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from neo4j import READ_ACCESS, AsyncDriver, AsyncGraphDatabase
from neo4j.exceptions import AuthError, DatabaseUnavailable, Neo4jError

from ...core import LastroError, QueryError, SettingsError, UnavailableError
from ...core.settings import export_provider_keys
from ..database import Rows

# Where a Bolt server is and who logs in, with the password kept apart.


# A password may hold `@`, `/` or `#` unescaped: all before the last `@` is the account.
_URL = re.compile(
    r"(?P<scheme>(?:bolt|neo4j)(?:\+s|\+ssc)?)://(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>(?:[\w.-]+|\[[\da-f:]+\])(?::(?P<port>\d{1,5}))?)(?:/(?P<database>[\w.-]*))?(?P<routing>\?[\w=&.-]*)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Login:
    url: str
    user: str
    database: str | None
    password: str = field(repr=False)


def read_login(url: str) -> Login:
    """What the URL leaves out comes from Neo4j's usual variables."""
    parts = _URL.fullmatch(url.strip())
    if parts is None or int(parts["port"] or 0) > 65535:
        raise SettingsError(
            "The setting `graph_url` (LASTRO_GRAPH_URL) is not a Bolt address. "
            "Write it like neo4j://localhost:7687, bolt://host or neo4j+s://host."
        )
    export_provider_keys()
    return Login(
        url=f"{parts['scheme'].lower()}://{parts['host']}{parts['routing'] or ''}",
        user=unquote(parts["user"] or "") or os.environ.get("NEO4J_USERNAME") or "neo4j",
        database=parts["database"] or os.environ.get("NEO4J_DATABASE") or None,
        password=unquote(parts["password"] or "") or os.environ.get("NEO4J_PASSWORD", ""),
    )


_CONNECT_SECONDS = 5
_LOGIN_CODES = ("Security.Unauthorized", "Security.AuthenticationRateLimit", "Security.CredentialsExpired")

# The driver logs failures that are raised here anyway, and a hint for many a sound query.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
logging.getLogger("neo4j.notifications").setLevel(logging.ERROR)


class BoltClient:
    """Its connections and its thread end when it does."""

    def __init__(self, login: Login) -> None:
        self._login, self._loop = login, asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(self._loop,), name="lastro-bolt", daemon=True).start()
        self._driver = asyncio.run_coroutine_threadsafe(_driver(login), self._loop).result()
        weakref.finalize(self, _close, self._driver, self._loop)

    def ask(self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float) -> Rows:
        """Raises TimeoutError past the deadline."""
        future = asyncio.run_coroutine_threadsafe(self._ask(query, parameters, limit, seconds), self._loop)
        try:
            outcome = future.result()
        finally:
            future.cancel()  # after Ctrl-C
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _ask(
        self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float
    ) -> Rows | Exception:
        """A failure is returned, so that it carries no chain of the driver's frames and their password."""
        has_begun = False
        try:
            session = self._driver.session(
                database=self._login.database, default_access_mode=READ_ACCESS, fetch_size=limit
            )
            async with asyncio.timeout(_CONNECT_SECONDS) as deadline, session:
                transaction = await session.begin_transaction(timeout=seconds)
                has_begun = True
                deadline.reschedule(self._loop.time() + seconds)
                result = await transaction.run(query, dict(parameters))  # pyright: ignore[reportArgumentType]
                columns, records = list(result.keys()), await result.fetch(limit)
                if len(records) == limit:
                    session.cancel()  # a polite rollback would first wait for the rest to be computed
                else:
                    await transaction.rollback()
                return columns, [list(record) for record in records]
        except Exception as error:
            return self._explained(error, has_begun)

    def _explained(self, error: Exception, has_begun: bool) -> LastroError | TimeoutError:
        url = self._login.url
        code, message = (
            (error.code or "", error.message or "") if isinstance(error, Neo4jError) else ("", str(error))
        )
        if isinstance(error, AuthError) or code.endswith(_LOGIN_CODES):
            return UnavailableError(
                f"The graph at {url} refused the login. Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if code.endswith("DatabaseNotFound") or isinstance(error, DatabaseUnavailable):
            return UnavailableError(f"The graph at {url} has no such database running. Check NEO4J_DATABASE.")
        if has_begun and (isinstance(error, TimeoutError) or "TransactionTimedOut" in code):
            return TimeoutError()
        if has_begun and (code or isinstance(error, OverflowError)):
            return QueryError(message)
        cause = message.partition("\n")[0].rstrip(".: ") or "no reply in time"
        if code and self._login.password:  # the server's own words
            cause = cause.replace(self._login.password, "***")
        return UnavailableError(
            f"The graph at {url} cannot be reached ({cause}). "
            "Start it, or check LASTRO_GRAPH_URL and NEO4J_DATABASE."
        )


async def _driver(login: Login) -> AsyncDriver:
    return AsyncGraphDatabase.driver(
        login.url,
        auth=(login.user, login.password) if login.password else None,
        connection_timeout=_CONNECT_SECONDS,
        liveness_check_timeout=0,  # a connection from before a restart is replaced, not used
        telemetry_disabled=True,
    )


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _close(driver: AsyncDriver, loop: asyncio.AbstractEventLoop) -> None:
    closing = asyncio.run_coroutine_threadsafe(driver.close(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
