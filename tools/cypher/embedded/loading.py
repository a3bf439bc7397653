"""Build the embedded graph from a folder of CSV files with `neo4j-admin import` headers."""

import csv
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....core import InputError, Settings, StoreError
from ....core.settings import make_home
from ..parsing import backticked
from .csv_files import CsvFile
from .storage import HIDDEN, SEPARATOR, TYPES, graph_file, names_of, node_table, relationship_table

Row = dict[str, Any]


@dataclass(frozen=True)
class GraphReport:
    nodes: dict[str, int]  # by label; a node with two labels counts under both
    relationships: dict[str, int]  # by type
    total_nodes: int


def load_graph(folder: str | os.PathLike[str], settings: Settings) -> GraphReport:
    """Replace the embedded graph with the one in a folder of CSV files. If that fails, the old one stays."""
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


@dataclass
class Staged:
    """A table that is gathered in memory before it is written."""

    name: str
    types: dict[str, str] = field(default_factory=dict)  # of the properties that some row has


@dataclass
class Nodes(Staged):
    rows: list[Row] = field(default_factory=list)
    ids: set[tuple[str, str]] = field(default_factory=set)  # each file's id property and id space

    @property
    def key(self) -> str:
        return (next(iter(self.ids))[0] if len(self.ids) == 1 else "") or HIDDEN


@dataclass
class Relationships(Staged):
    # Rows are grouped by the tables at their ends. Each has its start, its end and its own properties.
    rows: dict[tuple[str, str], list[tuple[Row, Row, Row]]] = field(default_factory=lambda: defaultdict(list))


class Staging:
    """Gathers the files' nodes and relationships into tables, and checks each row."""

    def __init__(self, files: list[CsvFile]) -> None:
        self.nodes: dict[str, Nodes] = {}
        self.relationships: dict[str, Relationships] = {}
        self._by_id: dict[tuple[str, str], tuple[str, Row]] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        for file in sorted(files, key=lambda file: not file.columns("ID")):
            with file.naming_the_place():
                (self._add_nodes if file.columns("ID") else self._add_relationships)(file)

    def _add_nodes(self, file: CsvFile) -> None:
        [(at, key)], columns = file.columns("ID"), file.columns("LABEL")
        for cells in file.rows():
            if not cells[at]:
                raise InputError("the node has no id. Give it one.")
            if (key.space, cells[at]) in self._by_id:
                raise InputError(
                    f"another node has the id {cells[at]!r}. Remove one, or give each kind of node "
                    "its own id space, as in :ID(Person)."
                )
            written = ";".join([key.label, *(cells[column] for column, _ in columns)])
            labels = {label.strip() for label in written.replace(SEPARATOR, ";").split(";")} - {""}
            if not labels and columns:
                raise InputError("the node has no label. Fill in its :LABEL.")
            name = node_table(labels or [key.space or file.path.stem])
            table = self.nodes.get(name) or self.nodes.setdefault(name, Nodes(self._checked(name)))
            row = self._properties(file, cells, table) | {HIDDEN: len(table.rows)}
            table.rows.append(row)
            table.ids.add((key.name, key.space))
            self._by_id[key.space, cells[at]] = name, row

    def _add_relationships(self, file: CsvFile) -> None:
        ends, columns = file.columns("START_ID") + file.columns("END_ID"), file.columns("TYPE")
        for cells in file.rows():
            (start, first), (end, second) = (self._node(key.space, cells[at]) for at, key in ends)
            kind = (cells[columns[0][0]] if columns else file.path.stem).removeprefix(SEPARATOR)
            if not kind or SEPARATOR in kind:
                raise InputError("the relationship needs one :TYPE, with no colon in it.")
            name = relationship_table(kind)
            if name not in self.relationships:
                self.relationships[name] = Relationships(self._checked(name))
            table = self.relationships[name]
            table.rows[start, end].append((first, second, self._properties(file, cells, table)))

    def _node(self, space: str, key: str) -> tuple[str, Row]:
        if (node := self._by_id.get((space, key))) is None:
            where = f" in the id space {space}" if space else ""
            raise InputError(f"no node has the id {key!r}{where}. Add the node, or correct the id.")
        return node

    def _properties(self, file: CsvFile, cells: list[str], table: Staged) -> Row:
        row = {}
        for at, column in file.properties:
            if cells[at]:
                row[column.name] = column.read(cells[at])
                if column.name not in table.types:
                    table.types[self._checked(column.name, table.name)] = column.type_name
                if table.types[column.name] != column.type_name:
                    raise InputError(
                        f"{column.name} is {table.types[column.name]} in another file. Give it one type."
                    )
        return row

    def _checked(self, name: str, owner: str = "") -> str:
        if "\\" in name:
            raise InputError(f"the name {name!r} holds a backslash. Remove it.")
        if (other := self._spellings.setdefault((owner, name.lower()), name)) != name:
            raise InputError(f"{name!r} and {other!r} differ only in capitals. Spell them alike.")
        return name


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
    """Load rows through a text file, since the engine can crash when it guesses Python values' types."""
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
