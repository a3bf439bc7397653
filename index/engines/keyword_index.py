"""BM25 in tantivy, over parents and over chunks. It holds words and filter fields but no passages."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import tantivy
from tantivy import Query

from ...core import StoreError
from ...core.evidence import heading_of
from ...core.labels import labels_of
from ...core.language import Language, other_language
from ...core.terms import terms
from ...core.text import words
from ..fields import fields_of
from ..identity import is_a_deal
from ..names import names_of
from ..records import Section
from ..storage.catalog import Moment
from .derived import DamageError, Derived
from .keywords import SCHEMA, Keywords
from .seal import checksum_of, is_trusted

_SEGMENT_FILES = ("fast", "fieldnorm", "idx", "pos", "store", "term")
_LEVELS = ("parents", "chunks")


class KeywordIndex(Derived):
    """Two indexes, because BM25's statistics differ: a parent says what is relevant, and a chunk where."""

    name = "tantivy"
    version = 7
    _last: tuple[Moment, Keywords, Keywords] | None = None

    def levels(self, moment: Moment) -> tuple[Keywords, Keywords]:
        """The parents and the chunks. While the catalog stands still, they need no look at the folder."""
        if (last := self._last) is None or last[0] != moment:
            parents, chunks = self._use(
                moment.generation, lambda: [Keywords(index, index.searcher()) for index in self._indexes]
            )
            last = (moment, parents, chunks)
            self._last = last if self._is_on_disk else None  # a copy in memory warns at each use
        return last[1:]

    def _connect(self, folder: Path | None, create: bool) -> None:
        self._indexes, self._is_on_disk = [], folder is not None
        for level in _LEVELS:
            if folder is None:
                index = tantivy.Index(SCHEMA)
            elif create:
                (folder / level).mkdir()
                index = tantivy.Index(SCHEMA, str(folder / level))
            else:
                index = tantivy.Index.open(str(folder / level))
            index.config_reader("manual")
            self._indexes.append(index)

    def _close(self) -> None:
        self._indexes, self._last = [], None

    def _check(self, thorough: bool) -> None:
        # Searches run outside the lock, where damage would be a panic or a wrong result that nothing mends.
        sealed, files = self._seal.read(), list(self._files())
        for path in files:
            if (thorough or not is_trusted(path, sealed.get(path))) and not _matches_checksum(path):
                raise DamageError(f"{path.name} fails its checksum")
        self._seal.renew(files)

    def _files(self) -> Iterator[Path]:
        """Those of the last commit. A write that was killed leaves others, half written."""
        for level in _LEVELS:
            for segment in json.loads((self.folder / level / "meta.json").read_bytes())["segments"]:
                deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
                for ending in (*_SEGMENT_FILES, *deletes):
                    yield self.folder / level / f"{segment['segment_id'].replace('-', '')}.{ending}"

    def _apply(self, added: Iterable[Section], dropped: Sequence[int], replay: bool) -> None:
        writers = [index.writer(30_000_000, 1) for index in self._indexes]
        try:
            self._write(writers, added, dropped, replay)
        except StoreError:  # the catalog went away, and whoever keeps the error would keep the writers' locks
            for writer in writers:
                writer.wait_merging_threads()
            raise
        for index, writer in zip(self._indexes, writers, strict=True):
            writer.commit()
            writer.wait_merging_threads()
            index.reload()
        if self._is_on_disk:
            self._seal.renew(self._files())

    def _write(
        self, writers: list[Any], added: Iterable[Section], dropped: Sequence[int], replay: bool
    ) -> None:
        parents, chunks = writers
        for writer in writers:
            if replay:
                writer.garbage_collect_files()
            if dropped:
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "document", dropped))
        previous = None
        for section, following in pairwise(chain(added, [None])):
            assert section
            for writer in writers if replay else ():
                writer.delete_documents_by_term("parent", section.id)
            fields = fields_of(section.doc_id, section.metadata)
            shared = {"document": section.document, "parent": section.id, "tags": list(fields.tags)}
            shared["bounds"] = fields.bounds
            heading = f"{heading_of(section.metadata)} {_file_name(section)}"
            names = names_of(section.doc_id, section.metadata)
            whole = shared | {
                "words": " ".join(set(words(f"{heading}\n{section.text}"))),
                "names": list(names),
                "openings": [" ".join(name.split()[:2]) for name in names],
                "called": self._called(section, following) if section.document != previous else [],
                "language": other_language(section.text) or section.language,
            }
            previous = section.document
            parents.add_document(
                _entry(whole, section.pieces[0].id, [heading, section.text], section.language)
            )
            for piece in section.pieces:
                texts = [heading, piece.text, *piece.questions]
                chunks.add_document(_entry(shared, piece.id, texts, section.language))

    def _called(self, first: Section, following: Section | None) -> list[str]:
        """The keys that lead to a document: of its names, and of its kinds."""
        is_alone = following is None or following.document != first.document
        has_parts = any(label and label.number for label in labels_of(first.text.splitlines()[1:]))
        if is_alone and not (has_parts or is_a_deal(first.doc_id, first.metadata, first.text)):
            return []  # a lone passage has no inside to ask in, and any search finds it by its names
        identities = self.catalog.identities([first.document]).values()
        return [key for each in identities for key in (*each.claims, *map("kind:{}".format, each.kinds))]


def _entry(fields: dict[str, Any], chunk: int, texts: list[str], language: Language) -> tantivy.Document:
    stems = (f"{language}:{term}" for term in terms("\n".join(texts), language))
    return tantivy.Document.from_dict({**fields, "chunk": chunk, "terms": " ".join(stems)}, SCHEMA)


def _matches_checksum(path: Path) -> bool:
    """tantivy ends a file with a JSON footer, the footer's length and a magic number, and never checks it."""
    with path.open("rb") as stream:
        end = stream.seek(-8, os.SEEK_END)
        length = int.from_bytes(stream.read(4), "little")
        footer = stream.seek(end - length)
        return checksum_of(path, footer) == json.loads(stream.read(length))["crc"]


def _file_name(section: Section) -> str:
    """A file with no title is often named for its subject. Vectors leave this out, so a move costs none."""
    is_file = str(section.metadata.get("path", "")).replace("\\", "/").endswith(section.doc_id)
    return PurePosixPath(section.doc_id).stem if is_file and not section.metadata.get("title") else ""
