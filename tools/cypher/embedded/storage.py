"""How a property graph is stored in ladybug, and how a copy without its secrets is made.

In ladybug a node is in exactly one table, and all tables share one namespace. So each set of labels has a
table, such as `Manager:Person`, and each type of relationship has one, such as `:REPORTS_TO`.
"""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ....core import Settings, UnavailableError
from ..parsing import backticked

SEPARATOR = ":"
# This is the key of nodes that have none, and the prefix of the variables that Lastro adds to a query.
HIDDEN = "_lastro"
# Each of Neo4j's types, with ladybug's name for it.
TYPES = {
    "STRING": "STRING",
    "INTEGER": "INT64",
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOL",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
}
TYPES |= {f"LIST<{name}>": f"{stored}[]" for name, stored in TYPES.items()}

Call = Callable[[str, str], list[list[Any]]]  # calls one of the engine's procedures on a table


def graph_file(settings: Settings) -> Path:
    return settings.home / "graph.ladybug"


def node_table(labels: Iterable[str]) -> str:
    return SEPARATOR.join(sorted(labels))


def relationship_table(name: str) -> str:
    return SEPARATOR + name


def names_of(table: str) -> list[str]:
    """The labels that a table's nodes have, or the type of its relationships."""
    return table.removeprefix(SEPARATOR).split(SEPARATOR)


def removals(tables: list[str], call: Call, is_hidden: Callable[[str], bool]) -> list[str]:
    """The statements that drop every hidden label and property.

    A node cannot lose its key, so a table whose key is hidden is dropped whole.
    """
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
    """Copy the graph and apply the removals. No query can then find a secret, since none is there."""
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
