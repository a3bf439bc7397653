"""How a property graph lies in ladybug, where a node is in one table and all tables share one namespace.

Each set of labels has a table, such as `Manager:Person`, and each type of relationship has one, such
as `:REPORTS_TO`.
"""

from collections.abc import Iterable
from pathlib import Path

from ...core import Settings

SEPARATOR = ":"
HIDDEN = "_lastro"  # the key of nodes that have none, and the start of the variables that Lastro adds
# Neo4j's types, and ladybug's.
TYPES = {
    "STRING": "STRING",
    "INTEGER": "INT64",
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOL",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
}
TYPES |= {f"LIST<{name}>": f"{stored}[]" for name, stored in TYPES.items()}


def graph_file(settings: Settings) -> Path:
    return settings.home / "graph.ladybug"


def node_table(labels: Iterable[str]) -> str:
    return SEPARATOR.join(sorted(labels))


def relationship_table(name: str) -> str:
    return SEPARATOR + name


def names_of(table: str) -> list[str]:
    """A table's labels, or its one type."""
    return table.removeprefix(SEPARATOR).split(SEPARATOR)
