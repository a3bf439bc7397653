"""The plan of one ingestion: how the documents that were given differ from those that are stored."""

import json
import os
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from langchain_core.documents import Document

from ...core import InputError
from ...core.language.detection import is_foreign
from ..model import MOST_WEIGHT, Record, Report, SkippedFile, TableData, digest_of
from ..readers.common.worker import Pictured, Spreadsheet
from ..storage.catalog import Catalog
from ..tables.prose import prose_tables

# Reasons that the report gives for dropping a document.
REMOVED = "It was removed on request."
_GONE = "Its file is gone."

WITHDRAWN = "Who may read it is in doubt, so it is out until that is fixed."

_MARK = "\x1f"  # stands on both sides of a member's name at the start of a key


def member_in(key: str) -> str:
    """Where in its container the document with this key lies. It is empty for any other document."""
    return key[1:].partition(_MARK)[0] if key.startswith(_MARK) else ""


def as_text(path: object) -> str:
    """A path that can be shown and stored, even if its name is not valid UTF-8."""
    return str(path).encode(errors="replace").decode()


class Held(NamedTuple):
    """What may be remembered of a document that was held back, since the report's reason names another."""

    reason: str
    groups: list[str]  # those that may read its original, if that is known


class Plan:
    """Collects the documents to add, replace and drop. Filling it in does not change the catalog.

    Every document has a *location*, which is its file's real path or, for a LangChain Document, its id or
    source. A location is always given whole, so a document that is stored there and is not given again is
    dropped.

    The documents to store wait in the temporary file `spool`, so that memory does not grow with the corpus.
    """

    def __init__(self, catalog: Catalog, spool: IO[bytes], date_order: str) -> None:
        self.catalog, self.report = catalog, Report()
        self.has_catalog = catalog.database.exists()  # a dry run does not create one
        self.characters = self.weight = self.foreign_weight = 0  # of the documents to store
        # Rows of the table `files`, which are written once their documents are stored.
        self.files: list[dict[str, Any]] = []
        self.gone: list[str] = []  # locations of files that no longer exist
        self.dropped: set[int] = set()
        self.kept: set[int] = set()  # the documents that were given again, unchanged
        self.unread: set[str] = set()  # locations of files that have not changed
        self.skipped: list[SkippedFile] = []  # entries for the table `skipped`
        self.cleared: set[int] = set()  # the ids of the entries that leave it
        self.held: dict[str, Held] = {}  # by the path in the report
        # By location: an unusual reason for a change, to show in the report.
        self.reasons: dict[str, str] = {}
        # Extraction sets this, to add its fields to each pending document without changing the digest.
        self.amend: Callable[[Record], Record] = lambda record: record
        self.stored: dict[str, dict[str, Any]] = defaultdict(dict)  # by location, then by key
        for row in catalog.stored() if self.has_catalog else ():
            self.stored[row.location][row.key] = row
        self._spool, self._date_order = spool, date_order
        self._given: dict[str, Counter[str]] = {}  # how often each doc_id came, by location
        self._retracted: set[tuple[str, str, str]] = set()  # documents in the spool that are not to be stored

    def add(self, location: str, name: str, document: Document, member: str = "") -> None:
        """Take one more document of a location. `name` is its doc_id unless its metadata has one.

        `member` is where it lies in the file, if that is a container.
        """
        text, metadata = document.page_content, document.metadata
        given_id, given = metadata.get("doc_id", ""), self.begin(location)
        series = f"{_MARK}{member}{_MARK}{given_id}" if member else given_id
        key, doc_id = f"{series}#{given[series]}", given_id or (f"{name}/{member}" if member else name)
        given[series] += 1
        tables = self._tables(document)
        pictures = document.pictures if isinstance(document, Pictured) else []
        contents = [doc_id, text, metadata, *(each.table.digest for each in tables)]
        contents += ((each.number, each.digest) for each in pictures)
        digest = digest_of(json.dumps(contents, sort_keys=True))
        if stored := self.stored[location].get(key):
            self.dropped.discard(stored.id)
            if stored.digest == digest:
                self.kept.add(stored.id)
                self.report.unchanged += 1
                return
            self.report.changed += 1
        else:
            self.report.added += 1
        record = Record(
            location, key, digest, doc_id, bool(given_id), is_foreign(text), metadata, text, tables, pictures
        )
        self._queue(record, stored.id if stored else None)

    def skip(self, path: object, reason: str, *, unreadable: bool = True) -> None:
        """Report a source that was left out. `unreadable` means that it should have been read."""
        shown = as_text(path)
        if unreadable and shown not in self.report.skipped:
            self.report.unreadable.append(shown)
        self.report.skipped[shown] = reason

    def keep(self, location: str) -> None:
        """Keep the documents of a file that has not changed, without reading it."""
        self.unread.add(location)
        self.kept |= self.ids_at(location)
        self.report.unchanged += len(self.stored[location])

    def store_again(self, record: Record, number: int) -> None:
        """Store an unchanged document again, so that `amend` is applied to it."""
        self.report.unchanged -= number in self.kept
        self.kept.discard(number)
        self.report.changed += 1
        self._spool.seek(0, os.SEEK_END)
        self._queue(self.catalog.whole(record, number), number)

    def replace(self, location: str, name: str, documents: Iterable[tuple[str, Document]]) -> None:
        """Take all the documents of a location, each after its `member`.

        If reading fails halfway, the plan is left as it was.
        """
        report, position = self.report, self._spool.tell()
        counts = report.added, report.changed, report.unchanged
        sizes = self.characters, self.weight, self.foreign_weight
        self.begin(location)
        try:
            for member, document in documents:
                self.add(location, name, document, member)
        except InputError:
            report.added, report.changed, report.unchanged = counts
            self.characters, self.weight, self.foreign_weight = sizes
            self._spool.seek(position)
            self._spool.truncate()
            self.dropped -= self.ids_at(location)
            self.kept -= self.ids_at(location)
            del self._given[location]
            raise

    def forget(self, location: str, reason: str = _GONE) -> None:
        """Drop a stored file and its documents."""
        self.gone.append(location)
        self.reasons[location] = reason
        self.begin(location)

    def spare(self, location: str) -> None:
        """Undo `forget` for a file that was found missing."""
        if self.reasons.get(location) == _GONE:
            self.gone.remove(location)
            self.dropped -= self.ids_at(location)
            del self._given[location], self.reasons[location]

    def retract(self, keys: Collection[tuple[str, str]]) -> None:
        """Take back the pending documents that have these locations and keys."""
        for record, replaced in self.pending() if keys else ():
            if (record.location, record.key) in keys:
                self._retracted.add((record.location, record.key, record.digest))
                self._count(record, -1)
                self.report.added -= replaced is None
                self.report.changed -= replaced is not None

    def drop(self, number: int, location: str, reason: str) -> None:
        """Drop a stored document, even if it was given again."""
        self.report.unchanged -= number in self.kept
        self.kept.discard(number)
        self.dropped.add(number)
        self.reasons[location] = reason

    def rows(self) -> Iterator[Any]:
        """Every stored document, without its text."""
        return (row for rows in self.stored.values() for row in rows.values())

    def leaving(self) -> set[int]:
        """The stored documents that are dropped or replaced."""
        pending = self.pending() if self.report.changed else ()
        return self.dropped | {replaced for _, replaced in pending if replaced is not None}

    def has_begun(self, location: str) -> bool:
        """Whether this location was given, even if it had no text."""
        return location in self._given

    def holds(self, location: str) -> bool:
        """Whether any document was given for this location."""
        return bool(self._given.get(location))

    def has_public(self, location: str) -> bool:
        """Whether any document stored at this location is open to everyone."""
        return any(not row.restricted for row in self.stored[location].values())

    def members_at(self, location: str) -> dict[int, str]:
        """The name of each member that is stored for a container, by its document's id."""
        return {row.id: member for key, row in self.stored[location].items() if (member := member_in(key))}

    def ids_at(self, location: str) -> set[int]:
        """The ids of the documents stored at this location."""
        return {row.id for row in self.stored[location].values()}

    def pending(self) -> Iterator[tuple[Record, int | None]]:
        """Each document to store, and the id of the one that it replaces."""
        self._spool.seek(0)
        for _ in range(self.report.added + self.report.changed + len(self._retracted)):
            record, replaced = pickle.load(self._spool)
            if (record.location, record.key, record.digest) not in self._retracted:
                yield self.amend(record), replaced

    def known_files(self) -> dict[str, Any]:
        return self.catalog.files() if self.has_catalog else {}

    def descriptions(self) -> Sequence[Any]:
        return self.catalog.descriptions() if self.has_catalog else []

    def begin(self, location: str) -> Counter[str]:
        """Mark what is stored at a location as dropped. `add` then spares each document that comes again."""
        if location not in self._given:
            self._given[location] = Counter()
            self.dropped |= self.ids_at(location)
        return self._given[location]

    def _tables(self, document: Document) -> list[TableData]:
        if isinstance(document, Spreadsheet):
            return document.tables
        # A loader gives each page apart, so a table on one may be only a part.
        return [] if "page" in document.metadata else prose_tables(document.page_content, self._date_order)

    def _count(self, record: Record, sign: int) -> None:
        weight = sign * min(len(record.text), MOST_WEIGHT)
        self.characters += sign * len(record.text)
        self.weight += weight
        self.foreign_weight += weight * record.foreign

    def _queue(self, record: Record, replaced: int | None) -> None:
        pickle.dump((record, replaced), self._spool)
        self._count(record, 1)
