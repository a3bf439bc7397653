"""One description for both kinds of database: a label is a table, and a relationship is a link."""

from typing import Literal

from pydantic import BaseModel


class Column(BaseModel, frozen=True):
    """A column, or a property of a node or relationship."""

    name: str
    type: str  # as the database names it
    kind: Literal["text", "number", "date", "boolean", "other"]
    comment: str = ""
    is_key: bool = False  # the primary key, or part of it
    # Of text: the sample's distinct short values, commonest first. Of other kinds: a few, as examples.
    values: tuple[str, ...] = ()


class Table(BaseModel, frozen=True):
    """A table, a view, or the nodes with one label."""

    name: str  # unique and unquoted: `Order Details`, or `sales.orders` outside the default namespace
    quoted: str  # as a query writes it
    columns: tuple[Column, ...]
    comment: str = ""
    is_view: bool = False
    is_whole: bool = True  # the sample held every row


class Link(BaseModel, frozen=True):
    """A foreign key, or a type of relationship between two labels. Its ends are tables' names."""

    start: str
    end: str
    name: str = ""  # the relationship's type
    keys: tuple[tuple[str, str], ...] = ()  # a foreign key's columns: in `start`, and in `end`
    columns: tuple[Column, ...] = ()  # the relationship's properties


class Schema(BaseModel, frozen=True):
    """Holds only what the allow-lists let through."""

    tables: tuple[Table, ...]
    links: tuple[Link, ...] = ()
    # Of a graph server, whose queries must be kept from them.
    hidden_labels: tuple[str, ...] = ()
    may_hide_properties: bool = False


class Value(BaseModel, frozen=True):
    """Text that is stored in a column."""

    table: str
    column: str
    stored: str
