"""Run a query on a Bolt server in a transaction that always rolls back, within Lastro's own deadline.

A server may ignore the driver's timeout, and only the asynchronous driver can be cancelled in the middle of a
query. So we use that driver, on a thread of its own.
"""

import asyncio
import logging
import threading
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from neo4j import READ_ACCESS, AsyncDriver, AsyncGraphDatabase
from neo4j.exceptions import AuthError, DatabaseUnavailable, Neo4jError
from neo4j.graph import Node, Path, Relationship

from ....core import LastroError, QueryError, UnavailableError
from ...database import Rows
from ..database import node_json, path_json, relationship_json

if TYPE_CHECKING:
    from .graph import Login

_CONNECT_SECONDS = 5
_LOGIN_CODES = ("Security.Unauthorized", "Security.AuthenticationRateLimit", "Security.CredentialsExpired")

# The driver logs failures that we raise anyway, and prints hints about queries that are fine.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
logging.getLogger("neo4j.notifications").setLevel(logging.ERROR)


class BoltClient:
    """Holds the driver and its thread. Both are closed when this object is garbage collected."""

    def __init__(self, login: "Login") -> None:
        self._login, self._loop = login, asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(self._loop,), name="lastro-bolt", daemon=True).start()
        self._driver = asyncio.run_coroutine_threadsafe(_driver(login), self._loop).result()
        weakref.finalize(self, _close, self._driver, self._loop)

    def ask(self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float) -> Rows:
        """Return at most `limit` rows, or raise TimeoutError at the deadline."""
        future = asyncio.run_coroutine_threadsafe(self._ask(query, parameters, limit, seconds), self._loop)
        try:
            outcome = future.result()
        finally:
            future.cancel()  # stops the query after Ctrl-C
        if isinstance(outcome, Exception):
            raise outcome
        return outcome[0], _as_json(outcome[1])

    async def _ask(
        self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float
    ) -> Rows | Exception:
        """A failure is returned and not raised, since the driver's stack frames hold the password."""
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
                    session.cancel()  # a rollback would wait for the remaining rows to be computed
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
        if code and self._login.password:  # the server's message may quote it
            cause = cause.replace(self._login.password, "***")
        return UnavailableError(
            f"The graph at {url} cannot be reached ({cause}). "
            "Start it, or check LASTRO_GRAPH_URL and NEO4J_DATABASE."
        )


def _as_json(value: Any) -> Any:
    if isinstance(value, Node):
        return node_json(value.labels, dict(value))
    if isinstance(value, Relationship):
        return relationship_json(value.type, dict(value))
    if isinstance(value, Path):
        steps = list(value.relationships)
        forwards = [step.start_node == node for step, node in zip(steps, value.nodes, strict=False)]
        return path_json(_as_json(list(value.nodes)), _as_json(steps), forwards)
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    return [_as_json(item) for item in value] if isinstance(value, list) else value


async def _driver(login: "Login") -> AsyncDriver:
    return AsyncGraphDatabase.driver(
        login.url,
        auth=(login.user, login.password) if login.password else None,
        connection_timeout=_CONNECT_SECONDS,
        liveness_check_timeout=0,  # replaces a connection that a server's restart has broken
        telemetry_disabled=True,
    )


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    loop.run_forever()
    loop.close()


def _close(driver: AsyncDriver, loop: asyncio.AbstractEventLoop) -> None:
    closing = asyncio.run_coroutine_threadsafe(driver.close(), loop)
    closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
