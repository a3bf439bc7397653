"""BM25 in tantivy, over parents and over chunks. It holds words and filter fields but no passages."""

import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import tantivy
from tantivy import Query

from ..core.evidence import heading_of
from ..core.language import Language
from ..core.terms import terms
from ..core.text import words
from .derived import DamageError, Derived
from .fields import fields_of
from .keywords import SCHEMA, Keywords
from .names import names_of
from .records import Section

_SEGMENT_FILES = {".del", ".fast", ".fieldnorm", ".idx", ".pos", ".store", ".term"}


class KeywordIndex(Derived):
    """Two indexes, because BM25's statistics differ: a parent says what is relevant, and a chunk where."""

    name = "tantivy"
    version = 3

    def levels(self, generation: int) -> tuple[Keywords, Keywords]:
        """The parents and the chunks."""
        parents, chunks = self._use(generation, lambda: [Keywords(i, i.searcher()) for i in self._indexes])
        return parents, chunks

    def _connect(self, create: bool) -> None:
        self._indexes = []
        for folder in (self.folder / "parents", self.folder / "chunks"):
            folder.mkdir(exist_ok=True)
            index = tantivy.Index(SCHEMA, str(folder)) if create else tantivy.Index.open(str(folder))
            index.config_reader("manual")
            self._indexes.append(index)

    def _close(self) -> None:
        self._indexes = []

    def _check(self) -> None:
        # Searches run outside the lock, where damage would be a panic or a wrong result that nothing mends.
        for path in self.folder.glob("*/*"):
            if path.suffix in _SEGMENT_FILES and not _matches_checksum(path):
                raise DamageError(f"{path.name} fails its checksum")

    def _apply(self, added: Iterable[list[Section]], dropped: Sequence[int]) -> None:
        writers = parents, chunks = [index.writer(30_000_000, 1) for index in self._indexes]
        for writer in writers if dropped else ():
            writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "document", dropped))
        for section in (section for sections in added for section in sections):
            fields = fields_of(section.doc_id, section.metadata)
            shared = {"document": section.document, "parent": section.id, "tags": list(fields.tags)}
            shared["bounds"] = fields.bounds
            heading = f"{heading_of(section.metadata)} {_file_name(section)}"
            whole = shared | {
                "words": " ".join(set(words(f"{heading}\n{section.text}"))),
                "names": list(names_of(section.doc_id, section.metadata)),
                "language": section.language,
            }
            parents.add_document(
                _entry(whole, section.pieces[0].id, [heading, section.text], section.language)
            )
            for piece in section.pieces:
                texts = [heading, piece.text, *piece.questions]
                chunks.add_document(_entry(shared, piece.id, texts, section.language))
        for index, writer in zip(self._indexes, writers, strict=True):
            writer.commit()
            writer.wait_merging_threads()
            index.reload()


def _entry(fields: dict[str, Any], chunk: int, texts: list[str], language: Language) -> tantivy.Document:
    stems = (f"{language}:{term}" for term in terms("\n".join(texts), language))
    return tantivy.Document.from_dict({**fields, "chunk": chunk, "terms": " ".join(stems)}, SCHEMA)


def _matches_checksum(path: Path) -> bool:
    """tantivy ends a file with a JSON footer, the footer's length and a magic number, and never checks it."""
    data = memoryview(path.read_bytes())
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return zlib.crc32(data[:footer]) == json.loads(bytes(data[footer:-8]))["crc"]


def _file_name(section: Section) -> str:
    """A file with no title is often named for its subject. Vectors leave this out, so a move costs none."""
    is_file = str(section.metadata.get("path", "")).replace("\\", "/").endswith(section.doc_id)
    return PurePosixPath(section.doc_id).stem if is_file and not section.metadata.get("title") else ""
