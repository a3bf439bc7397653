"""Todo."""

import json
import os
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import IO, Any

from langchain_core.documents import Document

from ...core import InputError
from ...core.language.detection import is_foreign
from ..model import Record, Report, digest_of
from ..storage.catalog import Catalog

_GONE = "Its file is gone."

WITHDRAWN = "Who may read it is in doubt, so it is out until that is fixed."


class Plan:
    """A location, such as a file, is given whole: what is stored there and not given again is dropped.

    Documents to store wait in `spool`, so that memory stays flat.
    """

    def __init__(self, catalog: Catalog, spool: IO[bytes]) -> None:
        self.catalog, self.report = catalog, Report()
        self.has_catalog = catalog.database.exists()  # a dry run makes none
        self.characters = self.foreign_characters = 0  # of the documents to store
        self.files: list[dict[str, Any]] = []  # rows to write once their documents are stored
        self.gone: list[str] = []  # locations of files that no longer exist
        self.dropped: set[int] = set()
        self.kept: set[int] = set()  # the documents that were given again as they are
        self.reasons: dict[str, str] = {}  # by location, where documents come or go for an unusual cause
        self.amend: Callable[[Record], Record] = lambda record: record  # it leaves the digest as it is
        self.stored: dict[str, dict[str, Any]] = defaultdict(dict)  # by location, then by key
        for row in catalog.stored() if self.has_catalog else ():
            self.stored[row.location][row.key] = row
        self._spool = spool
        self._given: dict[str, Counter[str]] = {}  # how often each doc_id came, by location
        self._retracted: set[tuple[str, str, str]] = set()  # documents in the spool that are not to be stored

    def add(self, location: str, name: str, document: Document) -> None:
        """One more document of a location. `name` is its doc_id unless its metadata has one."""
        text, metadata = document.page_content, document.metadata
        given_id, given = metadata.get("doc_id", ""), self.begin(location)
        key, doc_id = f"{given_id}#{given[given_id]}", given_id or name
        given[given_id] += 1
        digest = digest_of(json.dumps([doc_id, text, metadata], sort_keys=True))
        if stored := self.stored[location].get(key):
            self.dropped.discard(stored.id)
            if stored.digest == digest:
                self.kept.add(stored.id)
                self.report.unchanged += 1
                return
            self.report.changed += 1
        else:
            self.report.added += 1
        record = Record(location, key, digest, doc_id, bool(given_id), is_foreign(text), metadata, text)
        self._queue(record, stored.id if stored else None)

    def skip(self, path: object, reason: str, *, unreadable: bool = True) -> None:
        shown = str(path).encode(errors="replace").decode()
        if unreadable and shown not in self.report.skipped:
            self.report.unreadable.append(shown)
        self.report.skipped[shown] = reason

    def keep(self, location: str) -> None:
        """A file is as it was."""
        self.kept.update(row.id for row in self.stored[location].values())
        self.report.unchanged += len(self.stored[location])

    def store_again(self, record: Record, number: int) -> None:
        """A stored document is to be amended."""
        self.report.unchanged -= number in self.kept
        self.kept.discard(number)
        self.report.changed += 1
        self._spool.seek(0, os.SEEK_END)
        self._queue(record, number)

    def replace(self, location: str, name: str, documents: Iterable[Document]) -> None:
        """All the documents of a location. If reading them fails halfway, the plan is as it was."""
        report, position = self.report, self._spool.tell()
        counts = report.added, report.changed, report.unchanged
        sizes = self.characters, self.foreign_characters
        self.begin(location)
        try:
            for document in documents:
                self.add(location, name, document)
        except InputError:
            report.added, report.changed, report.unchanged = counts
            self.characters, self.foreign_characters = sizes
            self._spool.seek(position)
            self._spool.truncate()
            ids = {row.id for row in self.stored[location].values()}
            self.dropped -= ids
            self.kept -= ids
            del self._given[location]
            raise

    def forget(self, location: str, reason: str = _GONE) -> None:
        """A stored file is no longer there."""
        self.gone.append(location)
        self.reasons[location] = reason
        self.begin(location)

    def spare(self, location: str) -> None:
        """A file that was forgotten keeps its documents after all."""
        if self.reasons.get(location) == _GONE:
            self.gone.remove(location)
            self.dropped -= {row.id for row in self.stored[location].values()}
            del self._given[location], self.reasons[location]

    def retract(self, keys: Collection[tuple[str, str]]) -> None:
        """The documents with these locations and keys are not to be stored after all."""
        taken = [
            (record.location, record.key, record.digest, len(record.text), record.foreign, replaced)
            for record, replaced in (self.pending() if keys else ())
            if (record.location, record.key) in keys
        ]
        for location, key, digest, characters, foreign, replaced in taken:
            self._retracted.add((location, key, digest))
            self.characters -= characters
            self.foreign_characters -= characters * foreign
            self.report.added -= replaced is None
            self.report.changed -= replaced is not None

    def drop(self, number: int, location: str, reason: str) -> None:
        """A stored document must go, even if it was given again."""
        self.report.unchanged -= number in self.kept
        self.kept.discard(number)
        self.dropped.add(number)
        self.reasons[location] = reason

    def rows(self) -> Iterator[Any]:
        """Every stored document, without its text."""
        return (row for rows in self.stored.values() for row in rows.values())

    def leaving(self) -> set[int]:
        """The stored documents that are dropped or replaced."""
        return self.dropped | {replaced for _, replaced in self.pending() if replaced is not None}

    def has_begun(self, location: str) -> bool:
        """Whether this location was given, even with no text."""
        return location in self._given

    def holds(self, location: str) -> bool:
        """Whether any document was given for this location."""
        return bool(self._given.get(location))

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
        """Drop what is stored at a location, unless it is given again."""
        if location not in self._given:
            self._given[location] = Counter()
            self.dropped |= {row.id for row in self.stored[location].values()}
        return self._given[location]

    def _queue(self, record: Record, replaced: int | None) -> None:
        pickle.dump((record, replaced), self._spool)
        self.characters += len(record.text)
        self.foreign_characters += len(record.text) * record.foreign
