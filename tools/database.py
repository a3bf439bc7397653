"""The one interface to a SQL database, Neo4j and the embedded graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from ..core import QueryError, Settings
from ..core.evidence import DatabaseSource
from .schema import Schema, Value
from .schema_cache import SchemaCache

Rows = tuple[list[str], list[list[Any]]]  # the columns' names, and the rows


class Result(TypedDict):
    query: str  # as it ran
    columns: list[str]
    rows: list[list[Any]]  # plain JSON
    truncated: bool


class Database(ABC):
    """Opens nothing until it is used, and serves many threads."""

    source: DatabaseSource
    name: str  # fit to show: no user, password or folder
    dialect: str  # what a chat model must know to write its queries, and their parameters

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._cache = SchemaCache(settings)

    def schema(self) -> Schema:
        """The same object for as long as it is fresh, so that what is derived from it can be kept too."""
        return self._cache.get(self.identity(), self.revision(), self.read_schema)

    @abstractmethod
    def run(self, query: str, parameters: Mapping[str, Any] | None = None) -> Result:
        """Guard a query and run it, within the deadline and the row cap.

        Parameters are plain JSON, lists included: `IN :names` in SQL, `IN $names` in Cypher.
        Raises QueryError for a query that is refused, wrong or slow, and UnavailableError.
        """

    @abstractmethod
    def parameters_in(self, query: str) -> set[str]:
        """The names of the parameters that a query takes."""

    @abstractmethod
    def quote(self, name: str) -> str:
        """The name of a column, property or relationship type, as a query writes it."""

    @abstractmethod
    def find_values(self, phrases: Sequence[str]) -> list[Value]:
        """Look for text in the tables that the sample did not hold whole, without scanning them."""

    @abstractmethod
    def read_schema(self) -> Schema:
        """Read the schema and sample its values, within bounds."""

    @abstractmethod
    def identity(self) -> str:
        """All that decides what `read_schema` may see: the address, the account and the allow-lists."""

    def revision(self) -> str:
        """Something that changes with the data, where that is free to know."""
        return ""


def too_slow(seconds: float) -> QueryError:
    return QueryError(
        f"The query was stopped at its deadline of {seconds:g} s. Narrow it, or raise LASTRO_QUERY_TIMEOUT."
    )
