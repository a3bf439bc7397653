"""Query the graph that `load_graph` stored, through worker processes that each run `engine.py`."""

import contextlib
import json
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ....core import QueryError, Settings, UnavailableError
from ...database import Rows, too_slow
from ...schema import Link, Schema, Table
from ..checks import is_hidden
from ..database import Graph, node_json, path_json, relationship_json, sampled_column
from ..parsing import Query, backticked
from .storage import HIDDEN, SEPARATOR, TYPES, graph_file, names_of, removals, write_copy
from .translation import DIALECT, column_names, translate

_AT_ONCE = 4  # the most queries that run at a time, each in a process
_INTERNAL = {"_ID", "_LABEL", "_SRC", "_DST", HIDDEN}
_TYPE_NAMES = {stored: name for name, stored in TYPES.items()}
_EVERY_ROW = 1_000_000
_SCHEMA_SECONDS = 15  # reading the schema gets this long, even if `query_timeout` is shorter


@dataclass(frozen=True)
class _Opened:
    """One revision of the graph's file, with the processes that read it."""

    revision: str
    workers: "Workers"
    tables: list[str]


class EmbeddedGraph(Graph):
    name = "the embedded graph"
    dialect = DIALECT

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._path, self._lock = graph_file(settings), threading.Lock()
        self._opened: _Opened | None = None

    def identity(self) -> str:
        return f"{self._path} {self.settings.graph_unhidden}"

    def revision(self) -> str:
        with contextlib.suppress(OSError):  # a missing file is reported when it is opened
            file = self._path.stat()
            return f"{file.st_ino} {file.st_mtime_ns} {file.st_size}"
        return "missing"

    def read_schema(self) -> Schema:
        opened = self._open()
        labels: dict[str, list[str]] = {}
        links: dict[tuple[str, str, str], Link] = {}
        for table in opened.tables:
            if table.startswith(SEPARATOR):
                links |= {(link.name, link.start, link.end): link for link in self._links(opened, table)}
                continue
            for label in names_of(table):
                labels.setdefault(label, []).append(table)
        tables = [self._table(opened, label, labels[label]) for label in sorted(labels)]
        return Schema(tables=tuple(tables), links=tuple(links[key] for key in sorted(links)))

    def _table(self, opened: _Opened, label: str, tables: list[str]) -> Table:
        most = self.settings.sample_rows
        sample = self._sample(opened, f"(x:{':'.join(map(backticked, tables))})", most + 1)
        described = {row[1]: row for table in tables for row in self._call(opened, "table_info", table)}
        columns = [
            sampled_column(name, _TYPE_NAMES[stored], sample[:most], is_key)
            for _, name, stored, _, is_key in described.values()
            if name != HIDDEN
        ]
        return Table(
            name=label, quoted=self.quote(label), columns=tuple(columns), is_whole=len(sample) <= most
        )

    def _links(self, opened: _Opened, table: str) -> list[Link]:
        described = self._call(opened, "table_info", table)
        sample = (
            self._sample(opened, f"()-[x:{backticked(table)}]->()", self.settings.sample_rows)
            if described
            else []
        )
        columns = tuple(
            sampled_column(name, _TYPE_NAMES[stored], sample) for _, name, stored, *_ in described
        )
        return [
            Link(start=start, end=end, name=names_of(table)[0], columns=columns)
            for starts, ends, *_ in self._call(opened, "show_connection", table)
            for start in names_of(starts)
            for end in names_of(ends)
        ]

    def _sample(self, opened: _Opened, pattern: str, size: int) -> list[dict[str, Any]]:
        return [
            row[0] for row in self._own_rows(opened.workers, f"MATCH {pattern} RETURN x LIMIT {size}", size)
        ]

    def _call(self, opened: _Opened, procedure: str, table: str) -> list[list[Any]]:
        query = f"CALL {procedure}({json.dumps(table, ensure_ascii=False)}) RETURN *"
        return self._own_rows(opened.workers, query, _EVERY_ROW)

    def _own_rows(self, workers: "Workers", query: str, limit: int) -> list[list[Any]]:
        try:
            return workers.ask(query, {}, limit, max(self.settings.query_timeout, _SCHEMA_SECONDS))[1]
        except TimeoutError:
            raise too_slow(self.settings.query_timeout) from None

    def _open(self) -> _Opened:
        with self._lock:
            opened, revision = self._opened, self.revision()
            if opened is None or opened.revision != revision:
                self._opened = opened = self._without_secrets(self._open_file(self._path, revision))
            return opened

    def _open_file(self, path: Path, revision: str) -> _Opened:
        workers = Workers(path)
        rows = self._own_rows(workers, "CALL show_tables() RETURN name", _EVERY_ROW)
        return _Opened(revision, workers, [name for (name,) in rows])

    def _without_secrets(self, whole: _Opened) -> _Opened:
        """If the graph holds secrets, open a temporary copy from which they were removed."""
        hidden = partial(is_hidden, settings=self.settings)
        if not (statements := removals(whole.tables, partial(self._call, whole), hidden)):
            return whole
        folder = tempfile.TemporaryDirectory(prefix="lastro-graph-", ignore_cleanup_errors=True)
        write_copy(self._path, copy := Path(folder.name, "graph"), statements)
        opened = self._open_file(copy, whole.revision)
        weakref.finalize(opened, folder.cleanup)
        return opened

    def _execute(self, query: Query, parameters: Mapping[str, Any], limit: int) -> Rows:
        if any(token.mark == "CALL" for token in query):
            raise QueryError("CALL is not supported on the embedded graph. Use MATCH ... RETURN.")
        opened, written = self._open(), column_names(query)
        text, values = translate(query, parameters, opened.tables, limit)
        try:
            columns, rows = opened.workers.ask(text, values, limit, self.settings.query_timeout)
        except TimeoutError:
            raise too_slow(self.settings.query_timeout) from None
        shown = [at for at, name in enumerate(columns) if not name.startswith(HIDDEN)]
        return written or [columns[at] for at in shown], [[_as_json(row[at]) for at in shown] for row in rows]

    def _matches(self, pattern: str) -> bool:
        return False  # the schema comes from the file's own list of tables, so it lacks nothing

    def _is_indexed(self, label: str, name: str) -> bool:
        return False


def _as_json(value: Any) -> Any:
    """Turn ladybug's nodes, relationships and paths into the shapes that both kinds of graph return."""
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "_RELS" in value:
        nodes, steps = value["_NODES"], value["_RELS"]
        if len(nodes) <= len(steps):  # the variable of `[r*1..3]`
            return _as_json(steps)
        forwards = [step["_SRC"] == node["_ID"] for step, node in zip(steps, nodes, strict=False)]
        return path_json(_as_json(nodes), _as_json(steps), forwards)
    if list(value) == [HIDDEN]:  # how translation.py writes properties(x)
        owner = _as_json(value[HIDDEN])
        return owner and owner.get("properties", owner)
    if "_LABEL" not in value:
        return {key: _as_json(item) for key, item in value.items() if key != HIDDEN}
    if value["_LABEL"] is None:
        return None
    names = names_of(value["_LABEL"])
    properties = {key: item for key, item in value.items() if key not in _INTERNAL and item is not None}
    return relationship_json(names[0], properties) if "_SRC" in value else node_json(names, properties)


class Workers:
    """The processes that hold one file open between queries. They end when this object is collected."""

    def __init__(self, path: Path) -> None:
        self._path, self._turns = path, threading.Semaphore(_AT_ONCE)
        self._idle: list[subprocess.Popen[bytes]] = []
        weakref.finalize(self, _stop_all, self._idle)

    def ask(self, query: str, parameters: Mapping[str, Any], limit: int, seconds: float) -> Rows:
        """Return at most `limit` rows, or raise TimeoutError at the deadline."""
        with self._turns:
            worker = self._take()
            started = time.monotonic()
            reply = _exchange(worker, (query, dict(parameters), limit, seconds))
            if isinstance(reply, tuple):
                self._idle.append(worker)
                return reply
            if reply is None or "alloc" in reply or "memory" in reply.lower():
                _stop(worker)
            else:
                self._idle.append(worker)
        if reply == "Interrupted." or time.monotonic() - started >= seconds:
            raise TimeoutError
        if reply is None or reply in ("std::bad_alloc", "MemoryError"):
            raise QueryError(
                "The query ran out of memory or crashed the embedded graph's engine. Simplify it."
            )
        raise QueryError(reply.strip())

    def _take(self) -> subprocess.Popen[bytes]:
        with contextlib.suppress(IndexError):
            while (worker := self._idle.pop()).poll() is not None:
                _stop(worker)
            return worker
        command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py")), str(self._path)]
        pipe = subprocess.PIPE
        worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        if _exchange(worker) is None:
            _stop(worker)
            raise UnavailableError(
                "The embedded graph cannot be opened: its file is missing, damaged or of another version. "
                "Run `lastro load-graph` again."
            )
        return worker


def _exchange(worker: subprocess.Popen[bytes], request: Any = None) -> Any:
    """Send a request, if there is one, and return the worker's next reply, or None if it died."""
    assert worker.stdin and worker.stdout
    try:
        if request is not None:
            worker.stdin.write(pickle.dumps(request))
            worker.stdin.flush()
        return pickle.load(worker.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None
    except BaseException:  # Ctrl-C
        _stop(worker)
        raise


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


def _stop_all(workers: list[subprocess.Popen[bytes]]) -> None:
    for worker in workers:
        _stop(worker)
