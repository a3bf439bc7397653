"""Build the embedded graph from a folder of CSV files with `neo4j-admin import` headers."""

import csv
import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core import InputError, Settings, StoreError
from ...core.home import make_home
from .csv_files import CsvFile
from .layout import HIDDEN, TYPES, graph_file, names_of
from .staging import Staging
from .tokens import backticked


@dataclass(frozen=True)
class GraphReport:
    nodes: dict[str, int]  # by label: a node with two counts under both
    relationships: dict[str, int]  # by type
    total_nodes: int


def load_graph(folder: str | os.PathLike[str], settings: Settings) -> GraphReport:
    """Replace the embedded graph. On any failure the old one stays."""
    staging = Staging(_files(Path(folder).expanduser()))
    if not staging.nodes:
        raise InputError(
            f"There are no nodes in {folder}. Add a .csv file with a header such as name:ID,:LABEL."
        )
    try:
        make_home(settings.home)
        with tempfile.TemporaryDirectory(prefix=".graph-", dir=settings.home) as scratch:
            draft = Path(scratch) / "graph"
            _write(staging, draft)
            draft.replace(graph_file(settings))
    except (OSError, RuntimeError) as error:
        raise StoreError(f"The graph could not be written under {settings.home}: {error}") from None

    nodes: Counter[str] = Counter()
    for table in staging.nodes.values():
        nodes.update(dict.fromkeys(names_of(table.name), len(table.rows)))
    types = {
        names_of(name)[0]: sum(map(len, table.rows.values())) for name, table in staging.relationships.items()
    }
    total = sum(len(table.rows) for table in staging.nodes.values())
    return GraphReport(dict(sorted(nodes.items())), dict(sorted(types.items())), total)


def _files(folder: Path) -> list[CsvFile]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the graph's CSV files.")
    paths = {
        path.relative_to(folder): path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".csv", ".tsv")
    }
    return [
        CsvFile(path, name.as_posix())
        for name, path in sorted(paths.items())
        if not path.is_dir() and not any(part.startswith((".", "~$")) for part in name.parts)
    ]


def _write(staging: Staging, path: Path) -> None:
    import ladybug

    rows_file = path.with_name("rows.csv")
    with ladybug.Database(path, max_db_size=1 << 36) as database, ladybug.Connection(database) as connection:
        keys: dict[str, tuple[str, str]] = {}
        for name, nodes in staging.nodes.items():
            types = nodes.types | ({HIDDEN: "INTEGER"} if nodes.key == HIDDEN else {})
            keys[name] = nodes.key, types[nodes.key]
            parts = [*_declared(types), f"PRIMARY KEY ({backticked(nodes.key)})"]
            connection.execute(f"CREATE NODE TABLE {backticked(name)} ({', '.join(parts)})")
            _copy(
                connection, rows_file, name, [*types.values()], [[*map(row.get, types)] for row in nodes.rows]
            )

        for name, table in staging.relationships.items():
            pairs = [f"FROM {backticked(start)} TO {backticked(end)}" for start, end in table.rows]
            connection.execute(
                f"CREATE REL TABLE {backticked(name)} ({', '.join(pairs + _declared(table.types))})"
            )
            for (start, end), rows in table.rows.items():
                (first, first_type), (second, second_type) = keys[start], keys[end]
                values = [
                    [source[first], target[second], *map(own.get, table.types)]
                    for source, target, own in rows
                ]
                types = [first_type, second_type, *table.types.values()]
                _copy(connection, rows_file, name, types, values, f"(from={start!r}, to={end!r})")
        connection.execute("CHECKPOINT")


def _declared(types: dict[str, str]) -> list[str]:
    return [f"{backticked(name)} {TYPES[kind]}" for name, kind in types.items()]


def _copy(
    connection: Any, file: Path, table: str, types: Sequence[str], rows: list[list[Any]], options: str = ""
) -> None:
    """Through a file, as text: the engine can crash when it guesses the types of Python's values."""
    with file.open("w", encoding="utf-8", newline="") as output:
        csv.writer(output, lineterminator="\n").writerows(
            [";".join(map(str, value)) or ";" if isinstance(value, list) else value for value in row]
            for row in rows
        )
    columns = ", ".join(f"c{at} STRING" for at in range(len(types)))
    casts = ", ".join(
        f"CAST(string_split(c{at}, ';') AS {stored})" if stored.endswith("[]") else f"CAST(c{at} AS {stored})"
        for at, stored in enumerate(TYPES[kind] for kind in types)
    )
    source = f"{file.as_posix()!r} (header=false, auto_detect=false, parallel=false)"
    loading = f"LOAD WITH HEADERS ({columns}) FROM {source} RETURN {casts}"
    connection.execute(f"COPY {backticked(table)} FROM ({loading}) {options}")
