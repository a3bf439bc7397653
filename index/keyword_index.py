"""BM25 in tantivy, over parents and over chunks. It holds stems and filter fields but no text."""

import json
import math
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tantivy
from tantivy import Occur, Query

from ..core.evidence import heading_of
from ..core.language import FUNCTION_WORDS
from ..core.terms import stem, terms
from .derived import DamageError, Derived
from .fields import fields_of
from .filters import EVERYTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone
from .records import Hit, Section

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("document", indexed=True)
    .add_integer_field("parent", indexed=True, fast=True)
    .add_integer_field("chunk", fast=True)  # for a parent, its first chunk
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("tags", tokenizer_name="raw", index_option="basic")
    .add_json_field("bounds", fast=True, tokenizer_name="raw", index_option="basic")
    .build()
)
_SEGMENT_FILES = {".del", ".fast", ".fieldnorm", ".idx", ".pos", ".store", ".term"}


@dataclass(frozen=True)
class Keywords:
    """One level of the index at one moment. It can be searched from any thread, with no lock."""

    index: tantivy.Index
    searcher: tantivy.Searcher

    def search(
        self, words: Mapping[str, float], where: Filter, count: int, parents: Sequence[int] | None = None
    ) -> list[Hit]:
        """The best matches for folded words, each with a weight; only under `parents`, if given."""
        query = Query.boolean_query([(Occur.Should, self._word(*item)) for item in words.items()])
        limits = [] if where == EVERYTHING else [self._compile(where)]
        if parents is not None:
            limits.append(Query.term_set_query(SCHEMA, "parent", parents))
        if limits:
            query = query.and_must_match(*(Query.const_score_query(limit, 0) for limit in limits))
        return self._hits(query, count)

    def matching(self, where: Filter, count: int | None = None) -> list[Hit]:
        """What passes a filter, in no order."""
        return self._hits(self._compile(where), count or self.searcher.num_docs)

    def frequency(self, word: str) -> int:
        """How many entries hold a folded word, in any of its forms."""
        return sum(self._forms(word).values())

    def rarity(self, frequency: int) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (max(self.searcher.num_docs - frequency, 0) + 0.5) / (frequency + 0.5))

    def _forms(self, word: str) -> dict[str, int]:
        # Each parent is stemmed in its own language, and the prefix keeps one stemmer's output from
        # meeting the other's: Portuguese would turn "rate" into "rat".
        forms = (f"{language}:{stem(word, language)}" for language in FUNCTION_WORDS)
        return {form: count for form in forms if (count := self.searcher.doc_freq("terms", form))}

    def _word(self, word: str, weight: float) -> Query:
        # A word is as rare as all its forms together, or it would seem rare in the corpus's lesser language.
        forms = self._forms(word)
        rarity = self.rarity(sum(forms.values()))
        queries = [
            Query.boost_query(
                Query.term_query(SCHEMA, "terms", form, "freq"), weight * rarity / self.rarity(count)
            )
            for form, count in forms.items()
        ]
        return queries[0] if len(queries) == 1 else Query.boolean_query([(Occur.Should, q) for q in queries])

    def _compile(self, where: Filter) -> Query:
        match where:
            case HasAny(tags):
                return Query.term_set_query(SCHEMA, "tags", tags)
            case HasNone(tags):
                return Query.all_query().and_must_not_match(Query.term_set_query(SCHEMA, "tags", tags))
            case AtLeast(key, bound):
                # Only the parser makes ranges on a JSON field. The key is a hash and the bound an integer.
                return self.index.parse_query(f"bounds.{key}:[{bound} TO *]")
            case AllOf(parts):
                return Query.all_query().and_must_match(*map(self._compile, parts))
            case AnyOf(parts):
                return Query.boolean_query([(Occur.Should, self._compile(part)) for part in parts])

    def _hits(self, query: Query, count: int) -> list[Hit]:
        found = self.searcher.search(query, max(1, min(count, self.searcher.num_docs)), count=False).hits
        addresses = [address for _, address in found]
        chunks: list[Any] = self.searcher.fast_field_values("chunk", addresses)
        parents: list[Any] = self.searcher.fast_field_values("parent", addresses)
        hits = map(Hit, chunks, parents, (score for score, _ in found))
        return sorted(hits, key=lambda hit: (-hit.score, hit.chunk))


class KeywordIndex(Derived):
    """Two indexes, because BM25's statistics differ: a parent says what is relevant, and a chunk where."""

    name = "tantivy"
    version = 1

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
            texts = [(parents, section.pieces[0].id, section.text)]
            for writer, chunk, text in texts + [(chunks, piece.id, piece.text) for piece in section.pieces]:
                stems = (
                    f"{section.language}:{term}" for term in terms(f"{heading}\n{text}", section.language)
                )
                entry = {**shared, "chunk": chunk, "terms": " ".join(stems)}
                writer.add_document(tantivy.Document.from_dict(entry, SCHEMA))
        for index, writer in zip(self._indexes, writers, strict=True):
            writer.commit()
            writer.wait_merging_threads()
            index.reload()


def _matches_checksum(path: Path) -> bool:
    """tantivy ends a file with a JSON footer, the footer's length and a magic number, and never checks it."""
    data = memoryview(path.read_bytes())
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return zlib.crc32(data[:footer]) == json.loads(bytes(data[footer:-8]))["crc"]


def _file_name(section: Section) -> str:
    """A file with no title is often named for its subject. Vectors leave this out, so a move costs none."""
    is_file = str(section.metadata.get("path", "")).replace("\\", "/").endswith(section.doc_id)
    return PurePosixPath(section.doc_id).stem if is_file and not section.metadata.get("title") else ""
