"""The program that holds the embedded graph open. It is a separate process, since ladybug can hang or crash.

It reads pickled requests from standard input and writes its replies to standard output. It imports nothing of
Lastro's.
"""

import contextlib
import decimal  # noqa: F401 (ladybug imports these late, when no file can be opened any more)
import faulthandler
import os
import pickle
import re
import sys
import uuid  # noqa: F401
import warnings
from pathlib import Path
from typing import Any

# This many bytes hold the graph's pages and a query's tables. Everything else may take as many again.
_MEMORY = 1 << 30
_GRACE = 0.5  # seconds
_READING = re.compile(r"\s*(MATCH|OPTIONAL|WITH|UNWIND|RETURN|CALL \w+\()", re.IGNORECASE)


def main(path: str) -> None:
    import ladybug

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the engine prints stays out of the replies
    warnings.simplefilter("ignore")
    space = 1 << max(32, Path(path).stat().st_size.bit_length() + 1)
    database = ladybug.Database(
        path, read_only=True, buffer_pool_size=_MEMORY, max_db_size=space, max_num_threads=1
    )
    _confine()
    reply: Any = "ready"
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        faulthandler.cancel_dump_traceback_later()
        query, parameters, limit, seconds = pickle.load(sys.stdin.buffer)
        # The engine often overruns its own timeout. This one ends the process, even if Lastro itself was
        # killed.
        faulthandler.dump_traceback_later(seconds + _GRACE, exit=True)
        try:
            with ladybug.Connection(database) as connection:
                connection.set_query_timeout(max(1, int(seconds * 1000)))
                reply = _answer(connection, query, parameters, limit)
        except Exception as error:
            reply = str(error) or type(error).__name__


def _answer(connection: Any, query: str, parameters: dict[str, Any], limit: int) -> Any:
    if not _READING.match(query):
        return "The embedded graph is read-only."
    # We prepare the query because a prepared statement cannot hold a second one.
    result = connection.execute(connection.prepare(query, parameters), parameters)
    return result.get_column_names(), result.get_n(limit)


def _confine() -> None:
    """Bound this process's memory, and stop it from opening any further file or socket."""
    if sys.platform == "win32":
        return
    import resource

    if sys.platform == "linux":
        pages = int(Path("/proc/self/statm").read_text().split()[5])  # includes what the engine reserved
        most = pages * resource.getpagesize() + _MEMORY
        with contextlib.suppress(ValueError):  # a tighter limit is already in force
            resource.setrlimit(resource.RLIMIT_DATA, (most, most))
    for limit in (resource.RLIMIT_NOFILE, resource.RLIMIT_CORE):
        resource.setrlimit(limit, (0, 0))


if __name__ == "__main__":
    with contextlib.suppress(EOFError):
        main(sys.argv[1])
