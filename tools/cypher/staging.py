"""Gather the files' nodes and relationships into tables, checking each row."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...core import InputError
from .csv_files import CsvFile
from .layout import HIDDEN, SEPARATOR, node_table, relationship_table

Row = dict[str, Any]


@dataclass
class Staged:
    name: str
    types: dict[str, str] = field(default_factory=dict)  # only of the properties that some row has


@dataclass
class Nodes(Staged):
    rows: list[Row] = field(default_factory=list)
    ids: set[tuple[str, str]] = field(default_factory=set)  # the id's property and space, in each file

    @property
    def key(self) -> str:
        return (next(iter(self.ids))[0] if len(self.ids) == 1 else "") or HIDDEN


@dataclass
class Relationships(Staged):
    # By the tables at their ends: the start, the end, and the relationship's own properties.
    rows: dict[tuple[str, str], list[tuple[Row, Row, Row]]] = field(default_factory=lambda: defaultdict(list))


class Staging:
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
