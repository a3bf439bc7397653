"""The one interface to a SQL database, Neo4j and the embedded graph."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from ..core import QueryError, Settings
from ..core.evidence import DatabaseSource
from .schema import Schema, SchemaCache, Value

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


# Rows as text.


LONGEST_CELL = 500


def markdown_table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    lines = [columns, ["---"] * len(columns), *rows]
    return "\n".join(
        "| " + " | ".join(cell(value).replace("|", "\\|") for value in line) + " |" for line in lines
    )


def cell(value: Any, longest: int = LONGEST_CELL) -> str:
    """One line. The result itself keeps the whole value."""
    if not isinstance(value, str):
        value = "NULL" if value is None else json.dumps(value, ensure_ascii=False)
    text = " ".join(value.split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


# Take a query out of what people and chat models put around it.


_LABEL = re.compile(r"\A\**(?:(?:sql|cypher)(?: ?query)?|query|consulta)\**\s*:\**\s*", re.IGNORECASE)
_START = r"(?:select|with|match|optional|unwind|return)\b"
_LANGUAGE = rf"(?:(?!{_START})[\w+-]*[ \t]*\r?\n|(?:sql|cypher)[ \t])?"
# A fence opens the text or a line, so that backticks inside a query's own strings stay.
_FENCE = re.compile(rf"(?:^[ \t]*|:[ \t]+)```{_LANGUAGE}(.*?)(?:```[ \t\r]*$|\Z)", re.I | re.M | re.S)
_QUERY = re.compile(rf"{_START}(?![^\n]*:\s*```)", re.IGNORECASE)


def unwrapped(text: str) -> str:
    """The query without its code fence, its label (`SQLQuery:`, `Cypher:`) and its last semicolons."""
    text = _LABEL.sub("", text.lstrip("\ufeff").strip())
    if not _QUERY.match(text) and (fenced := _FENCE.search(text)):
        text = _LABEL.sub("", fenced[1].strip())
    return text.rstrip("; \t\r\n")
