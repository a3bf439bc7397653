"""A copy of the embedded graph without its secrets. No query can find what its engine does not hold."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...core import UnavailableError
from .layout import SEPARATOR, names_of
from .tokens import backticked

Call = Callable[[str, str], list[list[Any]]]  # one of the engine's procedures, on a table


def removals(tables: list[str], call: Call, is_hidden: Callable[[str], bool]) -> list[str]:
    """The statements that drop what is hidden. A node cannot lose its key, so a hidden key hides it all."""
    statements, gone = [], set()
    for table in tables:
        hidden = [row for row in call("table_info", table) if is_hidden(row[1])]
        is_node = not table.startswith(SEPARATOR)
        if is_node and (any(map(is_hidden, names_of(table))) or any(row[4] for row in hidden)):
            gone.add(table)
        else:
            statements += [f"ALTER TABLE {backticked(table)} DROP {backticked(row[1])}" for row in hidden]
    for table in (table for table in tables if gone and table.startswith(SEPARATOR)):
        pairs = [row[:2] for row in call("show_connection", table)]
        cut = [(start, end) for start, end in pairs if not gone.isdisjoint((start, end))]
        if len(cut) == len(pairs):
            statements.append(f"DROP TABLE {backticked(table)}")
        else:
            statements += [
                f"ALTER TABLE {backticked(table)} DROP FROM {backticked(start)} TO {backticked(end)}"
                for start, end in cut
            ]
    return statements + [f"DROP TABLE {backticked(table)}" for table in sorted(gone)]


def write_copy(original: Path, copy: Path, statements: list[str]) -> None:
    import ladybug

    try:
        shutil.copyfile(original, copy)
        with ladybug.Database(copy, max_db_size=1 << 36) as graph, ladybug.Connection(graph) as connection:
            for statement in (*statements, "CHECKPOINT"):
                connection.execute(statement)
    except (OSError, RuntimeError) as error:
        raise UnavailableError(
            f"The embedded graph cannot be copied without its secrets: {error}. "
            "Free some space in the temporary folder, or load the graph without them."
        ) from None
