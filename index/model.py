"""The values that the index stores and reports: documents, their sections and chunks, and reports."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

# In choosing the encoders' language, a document counts for at most this many characters, or one large sheet
# would outweigh all the prose. It was chosen by judgement.
MOST_WEIGHT = 200_000
COLBERT, PAGES = "colbert", "pages"  # one of these and a colon start the stored name of a late encoder
VALIDITY_FIELDS = frozenset({"version", "valid_from", "valid_to", "is_active"})


@dataclass(frozen=True)
class Record:
    """A document as the catalog stores it."""

    location: str  # its file's real path, or what a LangChain Document is recognised by
    key: str  # tells apart the documents of one location
    digest: str  # of its doc_id, text, tables and given metadata, to notice a change
    doc_id: str
    named: bool  # whether its metadata gave the doc_id
    foreign: bool  # whether it is in a language other than English
    metadata: dict[str, Any]
    text: str
    tables: Sequence["TableData"] = ()  # only when storing: `Catalog.whole` loads them
    pictures: Sequence["Picture"] = ()  # likewise


class Picture(NamedTuple):
    """A page or a slide, as it was drawn for the page encoder."""

    unit: str  # "page" or "slide"
    number: int
    digest: str  # of its pixels
    data: bytes  # WebP

    @property
    def place(self) -> dict[str, Any]:
        return {self.unit: self.number}


@dataclass
class Chunk:
    """The unit that is embedded and found."""

    text: str
    has_vector: bool = True  # most rows of a long table have none, and are found by their keywords alone
    digests: list[str] = field(
        default_factory=list
    )  # of the embedded texts, and the picture, by which it is found
    # When storing: its rows of the table `additions`.
    generated: list[str | None] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # when loaded: the questions generated for it
    id: int = 0


@dataclass
class Section:
    """A part of a document under one heading. It is also called the parent of its chunks."""

    doc_id: str
    metadata: dict[str, Any]
    headings: Sequence[str]
    language: str
    text: str
    chunks: list[Chunk]
    place: dict[str, Any] = field(default_factory=dict)  # its page, slide or sheet; `metadata` has it too
    document: int = 0
    id: int = 0

    @property
    def is_bare_rows(self) -> bool:
        """Whether it holds only rows that are not worth a vector. Those are in no language of their own."""
        return not any(chunk.has_vector for chunk in self.chunks)


VectorKind = Literal["passage", "written", "mean", "picture"]


class Wanted(NamedTuple):
    """A vector that a document needs: of a chunk, a text that the chat model wrote, a mean, or a page."""

    kind: VectorKind
    digest: str
    source: str | list[str] | None  # the text, or the digests to take the mean of. A picture is stored apart


class Chunked(NamedTuple):
    """A document as one layout stores it."""

    sections: list[Section]
    unembedded: list[Wanted]


@dataclass(frozen=True)
class Embedder:
    """An embedding model as the catalog knows it. `probe` is its vector of a fixed sentence."""

    id: int
    name: str
    probe: np.ndarray = field(compare=False, repr=False)
    extra: bool = field(default=False, compare=False)  # True unless it is its layout's main one

    @property
    def is_late(self) -> bool:
        """Whether it gives a vector for each token or patch, to be scored by MaxSim."""
        return self.name.startswith((f"{COLBERT}:", f"{PAGES}:"))


class Hit(NamedTuple):
    """A chunk that a search index found, by its id and its section's."""

    chunk: int
    parent: int
    score: float


@dataclass(frozen=True, eq=False)
class Ranking(Sequence[Hit]):
    """Hits as columns, best first. A search weighs hundreds, and makes objects of the few that it reads."""

    chunks: np.ndarray
    parents: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, hits: Sequence[Hit]) -> "Ranking":
        if isinstance(hits, Ranking):
            return hits
        return cls.of_columns(*zip(*hits, strict=True)) if hits else cls.of_columns((), (), ())

    @classmethod
    def of_columns(cls, chunks: Sequence[int], parents: Sequence[int], scores: Sequence[float]) -> "Ranking":
        return cls(np.array(chunks, np.int64), np.array(parents, np.int64), np.array(scores, float))

    def best_first(self) -> "Ranking":
        """Among equal scores, the chunk that was stored first comes first."""
        return self.only(np.lexsort((self.chunks, -self.scores)))

    def only(self, places: np.ndarray | slice) -> "Ranking":
        return Ranking(self.chunks[places], self.parents[places], self.scores[places])

    def __len__(self) -> int:
        return len(self.chunks)

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit, self.chunks.tolist(), self.parents.tolist(), self.scores.tolist())

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return list(self.only(place))
        return Hit(self.chunks.item(place), self.parents.item(place), self.scores.item(place))


def digest_of(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


@dataclass(frozen=True, order=True)
class Change:
    """One document that an ingestion adds, changes or drops."""

    kind: Literal["added", "changed", "dropped"]
    path: str  # its file or its `source`; empty if it has neither
    doc_id: str
    reason: str


@dataclass
class Report:
    """What an ingestion did or, in a dry run, would do. The first four fields count documents."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    dropped: int = 0
    embedded: int = 0  # texts and pictures sent to an encoder
    generated: int = 0  # summaries, and chunks' sets of questions, that the chat model wrote
    extracted: int = 0  # documents that the chat model read for their fields
    restricted: int = 0  # documents with `access`, in the whole index
    groups: dict[str, int] = field(default_factory=dict)  # how many of those each group may read
    changes: list[Change] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each path's reason
    unreadable: list[str] = field(default_factory=list)  # the skipped paths that should have been read
    warnings: list[str] = field(default_factory=list)
    dry_run: bool = False


class SkippedFile(NamedTuple):
    """A file that ingestion left out, or a member of one, as the catalog remembers it."""

    location: str  # the file's real path
    path: str  # as it was found, followed by the member's name
    name: str  # as a doc_id would be
    reason: str  # it names no folder of the server, and no other document
    unreadable: bool  # whether it should have been read
    access: list[str] | None  # at most these groups could have read it. None means that no limit is known
    is_certain: bool  # whether nothing can limit it further


@dataclass(frozen=True)
class TableColumn:
    name: str  # its header, made unique in its table
    kind: Literal["text", "number", "date", "boolean"]
    unit: str = ""  # a currency as the cells write it, or "%" for a percentage, which is stored in points
    values: tuple[str, ...] = ()  # distinct and commonest first. Other kinds than text keep a few examples
    is_whole: bool = True  # `values` holds every short text of the column
    doubt: str = ""  # why adding it up may mislead, as an English sentence; empty if there is no such reason


@dataclass(frozen=True)
class Table:
    """A table of a document, with typed columns, so that it can be queried."""

    digest: str  # of its columns and rows
    sheet: str  # empty unless the file is a workbook
    title: str  # the title or heading above it, if any
    is_spreadsheet: bool  # its file is a workbook or a CSV, and not prose with a table in it
    columns: tuple[TableColumn, ...]
    row_count: int
    totals_left_out: int  # how many rows of subtotals and totals are not among its rows
    scale: str = ""  # the line above it that says "in thousands" or the like. Its figures are as written


class TableData(NamedTuple):
    table: Table
    data: bytes  # a serialised SQLite database with one table, named `rows`


def table_from(fields: dict[str, Any]) -> Table:
    """A table from the JSON of its `asdict`."""
    columns = (TableColumn(**each | {"values": tuple(each["values"])}) for each in fields["columns"])
    return replace(Table(**fields), columns=tuple(columns))


class StoredTable(NamedTuple):
    id: int
    document: int
    doc_id: str
    metadata: dict[str, Any]  # its document's
    table: Table
    document_digest: str
