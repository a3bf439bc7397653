"""What a database says of its own tables, before any row is read."""

from dataclasses import dataclass, field

from ..schema import Column


@dataclass(frozen=True)
class ForeignKey:
    namespace: str
    table: str
    keys: tuple[tuple[str, str], ...]


@dataclass
class Relation:
    namespace: str
    bare_name: str
    in_default_namespace: bool = True
    comment: str = ""
    is_view: bool = False
    definition: str = ""  # a view's query, if the database tells it
    is_broken: bool = False
    all_columns: list[str] = field(default_factory=list)  # in order, with those that may not be read
    columns: list[Column] = field(default_factory=list)  # none, if the table may not be read
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    indexed: dict[str, str] = field(default_factory=dict)  # columns that lead an index, and its collation

    @property
    def hidden_columns(self) -> set[str]:
        return set(self.all_columns) - {column.name for column in self.columns}

    @property
    def name(self) -> str:
        return self.bare_name if self.in_default_namespace else self.full_name

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.bare_name}"


@dataclass
class Catalog:
    """Never holds the system's own tables, so that no query can name one."""

    relations: list[Relation]
    search_path: list[str]
    field_functions: frozenset[str] = frozenset()  # PostgreSQL calls f(x) when it reads x.f

    @property
    def visible(self) -> list[Relation]:
        return [relation for relation in self.relations if relation.columns]
