"""Compare what was given with what is stored. This reads files and changes nothing."""

import json
import os
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from langchain_core.documents import Document

from ..core import InputError, Settings
from ..core.language import is_foreign
from ..core.trace import Trace, tracing, warn
from .catalog import Catalog
from .readers import FoundFile, Unreachable, find_files, is_supported, normalise, read_file
from .records import Record, digest_of

READER_VERSION = 1  # raise it when a reader gives other text or fields, so that files are read again


@dataclass
class Report:
    """What an ingestion did. The first four count documents."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    dropped: int = 0
    embedded: int = 0  # texts sent to an embedder
    skipped: dict[str, str] = field(default_factory=dict)  # each path's reason
    unreadable: list[str] = field(default_factory=list)  # the skipped paths that should have been read
    warnings: list[str] = field(default_factory=list)


class Plan:
    """Documents to store wait in `spool`, so memory stays flat and a file that fails halfway changes nothing."""

    def __init__(self, catalog: Catalog, settings: Settings, spool: IO[bytes]) -> None:
        self.report = Report()
        self.characters = self.foreign_characters = 0  # of the documents to store
        self.files: dict[str, dict[str, Any]] = {}  # rows to write once their documents are stored
        self.gone: list[str] = []  # locations of files that no longer exist
        self.dropped: list[int] = []
        self._settings, self._spool = settings, spool
        self._known_files = catalog.files()
        self._stored: dict[str, dict[str, Any]] = defaultdict(dict)
        for row in catalog.stored():
            self._stored[row.location][row.key] = row

    def pending(self) -> Iterator[tuple[Record, int | None]]:
        """Each document to store, and the id of the one that it replaces."""
        self._spool.seek(0)
        for _ in range(self.report.added + self.report.changed):
            yield pickle.load(self._spool)

    def add_paths(self, paths: Iterable[Path]) -> Iterator[None]:
        """Compare files and folders, yielding after each file so that the caller can show progress."""
        seen: set[str] = set()
        folders = []
        # Outer folders first: they name the files that an inner one would reach again.
        for path in sorted({Path(os.path.realpath(p)) if p.is_dir() else p.absolute() for p in paths}):
            root = path if path.is_dir() else path.parent
            folders += [path] if path == root else []
            for found in find_files(path, ignore=self._settings.home):
                if isinstance(found, Unreachable):
                    self._skip(found.path, found.reason)
                elif str(found.real_path) not in seen:
                    seen.add(str(found.real_path))
                    self._add_file(found, root, asked_for=found.path == path)
                yield
        for location, row in self._known_files.items():
            if location not in seen and _is_gone(Path(row.root, row.name), location, folders):
                self.gone.append(location)
                self._drop_unseen(location, set())

    def add_documents(self, documents: Iterable[Document], *, by_source: bool) -> None:
        """With `by_source`, these are all the documents of each `source` that they name, as a loader's are."""
        keys: dict[str, Counter[str]] = defaultdict(Counter)
        for given in documents:
            document = normalise(given, self._settings)
            metadata = document.metadata
            content = digest_of(json.dumps([document.page_content, metadata], sort_keys=True))
            name = str(metadata.get("source") or content[:12])
            if not (document.page_content or metadata.get("title")):
                self.report.skipped[metadata.get("doc_id", name)] = "The document has no text."
                continue
            if "doc_id" in metadata:
                version = [metadata.get(part) for part in ("doc_id", "version", "valid_from")]
                location = f"document:{json.dumps(version, ensure_ascii=False)}"
            elif by_source and metadata.get("source"):
                location = f"source:{name}"
            elif (location := f"content:{content}") in keys:
                continue  # the very same document twice
            self._compare(location, name, document, keys[location], self.report)
        for location, seen in keys.items():
            self._drop_unseen(location, _numbered(seen))

    def _add_file(self, found: FoundFile, root: Path, asked_for: bool) -> None:
        location, stat = str(found.real_path), found.stat
        if not _is_utf8(f"{location}{found.path}"):
            return self._skip(found.path, "Its name is not valid UTF-8. Rename it.")
        if not asked_for and not is_supported(found.path):
            return self._skip(found.path, "Lastro does not read this kind of file.", unreadable=False)
        name, known = found.path.relative_to(root).as_posix(), self._known_files.get(location)
        if (
            known
            and known.name.count("/") >= name.count("/")
            and _leads_to(Path(known.root, known.name), location)
        ):
            root, name = Path(known.root), known.name
        versions = (READER_VERSION, self._settings.date_order)
        stamp = repr((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, *versions))
        if known and (known.stamp, known.name, known.root) == (stamp, name, str(root)):
            self.report.unchanged += len(self._stored[location])
        elif self._read(found.path, location, name):
            self.files[location] = {"location": location, "root": str(root), "name": name, "stamp": stamp}
        return None

    def _read(self, path: Path, location: str, name: str) -> bool:
        before = (self._spool.tell(), self.characters, self.foreign_characters)
        keys: Counter[str] = Counter()
        counts = Report()
        try:
            with tracing(Trace()) as doubts:
                for document in read_file(path, self._settings):
                    document.metadata.setdefault("path", location)
                    self._compare(location, name, document, keys, counts)
        except InputError as error:
            position, self.characters, self.foreign_characters = before
            self._spool.seek(position)
            self._skip(path, f"{error} The stored version stays." if self._stored[location] else str(error))
            return False
        for doubt in doubts.warnings:
            warn(f"{path}: {doubt}")
        if not keys:
            self._skip(path, "The file has no text.", unreadable=False)
        self.report.added += counts.added
        self.report.changed += counts.changed
        self.report.unchanged += counts.unchanged
        self._drop_unseen(location, _numbered(keys))
        return True

    def _compare(
        self, location: str, name: str, document: Document, keys: Counter[str], counts: Report
    ) -> None:
        text, metadata = document.page_content, document.metadata
        given_id = metadata.get("doc_id", "")
        key = f"{given_id}#{keys[given_id]}"
        keys[given_id] += 1
        digest = digest_of(json.dumps([given_id or name, text, metadata], sort_keys=True))
        stored = self._stored[location].get(key)
        if stored and stored.digest == digest:
            counts.unchanged += 1
            return
        counts.changed += stored is not None
        counts.added += stored is None
        record = Record(
            location, key, digest, given_id or name, bool(given_id), is_foreign(text), metadata, text
        )
        pickle.dump((record, stored.id if stored else None), self._spool)
        self.characters += len(text)
        self.foreign_characters += len(text) * record.foreign

    def _drop_unseen(self, location: str, keys: set[str]) -> None:
        self.dropped += [row.id for key, row in self._stored[location].items() if key not in keys]
        self.report.dropped = len(self.dropped)

    def _skip(self, path: Path, reason: str, *, unreadable: bool = True) -> None:
        shown = str(path).encode(errors="replace").decode()
        self.report.skipped[shown] = reason
        if unreadable:
            self.report.unreadable.append(shown)


def _numbered(keys: Counter[str]) -> set[str]:
    return {f"{key}#{number}" for key, count in keys.items() for number in range(count)}


def _is_gone(path: Path, location: str, folders: list[Path]) -> bool:
    """Whether a stored file belongs to one of the synced folders and is surely no longer there."""
    if not any(path.is_relative_to(folder) or Path(location).is_relative_to(folder) for folder in folders):
        return False
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return not any(parent.is_symlink() and not parent.exists() for parent in path.parents)
    except OSError:
        return False
    return path.is_dir() or os.path.realpath(path) != location


def _leads_to(path: Path, location: str) -> bool:
    return str(path) == location or os.path.realpath(path) == location


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
