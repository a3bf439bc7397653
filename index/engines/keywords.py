"""Keyword search: BM25 in tantivy, over sections (called parents here) and over chunks.

`Keywords` searches one of those two levels, and `KeywordIndex` fills both from the catalog. They hold words,
names and filter fields, but not the passages' text.
"""

import dataclasses
import json
import math
import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, compress, pairwise, product
from operator import itemgetter
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np
import tantivy
from tantivy import Occur, Query

from ...core import StoreError
from ...core.bounded import BoundedDict
from ...core.evidence import heading_of
from ...core.language import version_of
from ...core.language.detection import FUNCTION_WORDS, Language, identify_language
from ...core.text.folding import words
from ...core.text.labels import labels_of
from ...core.text.terms import stem, terms
from ..building.layout import Layout
from ..filters import (
    EVERYTHING,
    AllOf,
    AnyOf,
    AtLeast,
    Filter,
    HasAny,
    HasNone,
    Within,
    Without,
    all_of,
    fields_of,
)
from ..identity import is_a_deal, names_of
from ..model import Hit, Ranking, Section
from ..storage.catalog import Catalog, Snapshot
from ..storage.tables import WORDS
from .derived import DamageError, Derived
from .seal import checksum_of, is_trusted

Plain = Literal["words", "names", "openings", "called", "language"]  # the fields that only parents have

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("document", indexed=True, fast=True)
    .add_integer_field("parent", indexed=True, fast=True)
    .add_integer_field("chunk", fast=True)  # for a parent, its first chunk
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("words", tokenizer_name="whitespace", index_option="basic")  # a parent's words, unstemmed
    .add_text_field("names", tokenizer_name="raw", index_option="basic")  # its document's `names_of`
    .add_text_field("openings", tokenizer_name="raw", index_option="basic")  # those names' first two words
    # Its document's identity, on the first parent only.
    .add_text_field("called", tokenizer_name="raw", index_option="basic")
    .add_text_field("language", tokenizer_name="raw", index_option="basic")
    .add_text_field("tags", tokenizer_name="raw", index_option="basic")
    .add_json_field("bounds", fast=True, tokenizer_name="raw", index_option="basic")
    .build()
)

PATIENCE = 5  # seconds for which a replica's questions wait for its index to be built
MANY = 200  # up to so many documents are cheap to name in a query, and so many results are cheap to read
MOST_BRANCHES = 6  # running a query so many times costs no more than reading a set of common tags
MOST_COUNTS = 64  # for so many filters, the count of what passes is kept until the index changes
MOST_WORDS = 2000  # likewise for words' forms, which each step of a question looks up

_SEGMENT_FILES = ("fast", "fieldnorm", "idx", "pos", "store", "term")
_NO_VECTOR = "no vector"  # the tag of a chunk that only keywords can find
_LEVELS = ("parents", "chunks")
# The parts of the vocabularies that decide a section's language, its stems and its document's names. When
# one is edited or a language is added, the index's version changes, and it is rebuilt from the catalog.
_WORDS_STORED = (
    "locale",
    "words",
    "grammar",
    "stemming",
    "accents",
    "parts",
    "heading_ranks",
    "reading",
    "field_values",
    "identity",
)


@dataclasses.dataclass(frozen=True)
class Keywords:
    """One level of the index, as of one snapshot. Any thread can search it without a lock."""

    index: tantivy.Index
    searcher: tantivy.Searcher
    deleted: float = math.inf  # at most so many deleted entries still count in the words' frequencies
    _counts: dict[Filter, int] = dataclasses.field(default_factory=lambda: BoundedDict(MOST_COUNTS))
    _known_forms: dict[str, dict[str, int]] = dataclasses.field(
        default_factory=lambda: BoundedDict(MOST_WORDS)
    )

    @classmethod
    @cache
    def empty(cls) -> "Keywords":
        index = tantivy.Index(SCHEMA)
        return cls(index, index.searcher())

    def __len__(self) -> int:
        return self.searcher.num_docs

    def search(
        self, words: Mapping[str, float], where: Filter, count: int, parents: Sequence[int] | None = None
    ) -> Ranking:
        """The best matches for folded words, each with a weight; only under `parents`, if given."""
        query = _any_of([self._word(*item) for item in words.items()])
        if parents is not None:
            query = query.and_must_match(_unscored(Query.term_set_query(SCHEMA, "parent", parents)))
        return self._ranked(query, where, count)

    def has(self, word: str, where: Filter) -> bool:
        """Whether an entry that passes a filter holds a folded word, in any of its forms."""
        return any(self._has_term("terms", form, count, where) for form, count in self._forms(word).items())

    def matching(self, where: Filter, count: int | None = None) -> list[Hit]:
        """The entries that pass a filter, in no useful order."""
        return self._hits(Query.all_query(), where, count or len(self))

    def count_matching(self, where: Filter) -> int:
        if (count := self._counts.get(where)) is None:
            rest, left_out = _apart(where)
            if left_out and (at_most := self.count_matching(rest)) <= len(left_out):
                count = len(self._rows(Query.all_query(), where, at_most))
            else:
                count = self._count(self._compile(where))
            self._counts[where] = count
        return count

    def count_holding(self, word: str, where: Filter) -> float:
        """How many of the entries that pass a filter hold a folded word.

        If many do, and the filter leaves out many versions, those are taken to hold it as often as the rest.
        """
        query, (rest, left_out) = self._word(word, 1), _apart(where)
        count = self._count(self._limited(query, rest))
        if not left_out or not count:
            return count
        if count <= MANY:
            return len(self._rows(query, where, count))
        return count * self.count_matching(where) / self.count_matching(rest)

    def passing(self, where: Filter, parents: Sequence[int]) -> set[int]:
        """Those of these parents that pass a filter."""
        query = Query.term_set_query(SCHEMA, "parent", parents)
        return {parent for _, parent in self._rows(query, where, len(self), "parent")}

    def parents_passing(self, where: Filter) -> np.ndarray:
        """The parent of each entry that passes a filter."""
        found = self.searcher.search(self._compile(where), max(1, len(self)), count=False).hits
        addresses = [address for _, address in found]
        return np.array(self.searcher.fast_field_values("parent", addresses), np.int64)

    @property
    def with_vectors(self) -> Filter:
        """The filter that leaves out the chunks with no vector. Only this index can apply it."""
        return HasNone((_NO_VECTOR,)) if self.searcher.doc_freq("tags", _NO_VECTOR) else EVERYTHING

    def without_vectors(self, hits: Sequence[Hit]) -> set[int]:
        """The chunks with no vector in these hits' sections."""
        if self.with_vectors == EVERYTHING:
            return set()
        return {chunk for _, chunk in self._rows(_under(hits), HasAny((_NO_VECTOR,)), len(self), "chunk")}

    def documents_of(self, hits: Sequence[Hit]) -> dict[int, int]:
        """The document of each hit's section."""
        rows = self._rows(query := _under(hits), EVERYTHING, self._count(query), "parent", "document")
        return {parent: document for _, parent, document in rows}

    def of_document(self, document: int, where: Filter, parents: Sequence[int] = ()) -> list[Hit]:
        """A document's entries that pass a filter; only those under `parents`, if any are given."""
        query = Query.term_query(SCHEMA, "document", document)
        if parents:
            query = query.and_must_match(Query.term_set_query(SCHEMA, "parent", list(parents)))
        return self._hits(_unscored(query), where, len(self))

    def first_of_each_document(self, where: Filter) -> list[Hit]:
        rows = self._rows(Query.all_query(), where, len(self), "chunk", "parent", "document")
        first: dict[int, Hit] = {}
        for _, chunk, parent, document in sorted(rows, key=itemgetter(1)):
            first.setdefault(document, Hit(chunk, parent, 0.0))
        return list(first.values())

    def holding(self, field: Plain, values: Sequence[str], where: Filter, count: int) -> list[Hit]:
        """The parents that hold all of these values."""
        return self._hits(_unscored(_with_all(field, values)), where, count)

    def documents_holding(self, field: Plain, values: Sequence[str], where: Filter, count: int) -> set[int]:
        """The documents of up to `count` parents that hold all of these values."""
        return {document for _, document in self._rows(_with_all(field, values), where, count, "document")}

    def documents_with(self, word: str, *, as_start: bool) -> set[int]:
        """The documents that hold a folded word, or one that starts with it. This checks no access."""
        query = (
            Query.fuzzy_term_query(SCHEMA, "words", word, distance=0, prefix=True)
            if as_start
            else Query.term_query(SCHEMA, "words", word, "basic")
        )
        return {document for _, document in self._rows(query, EVERYTHING, self._count(query), "document")}

    def count(self, field: Plain, value: str) -> int:
        """How many parents hold a value. It counts those that the caller may not see, so never show it."""
        return self.searcher.doc_freq(field, value)

    def held(self, field: Plain, values: Iterable[str]) -> set[str]:
        """Those of these values that some parent holds. This checks no access."""
        return set(filter(partial(self.searcher.doc_freq, field), values))

    def has_value(self, field: Plain, value: str, where: Filter) -> bool:
        return self._has_term(field, value, self.count(field, value), where)

    def has_near(self, field: Plain, value: str) -> bool:
        """Whether a parent holds this value, or one that is a slip away. This checks no access."""
        return bool(self._rows(Query.fuzzy_term_query(SCHEMA, field, value, distance=1), EVERYTHING, 1))

    def frequency(self, word: str) -> int:
        """How many entries hold a folded word, in any of its forms."""
        return sum(self._forms(word).values())

    def rarity(self, frequency: int) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (max(len(self) - frequency, 0) + 0.5) / (frequency + 0.5))

    def _has_term(self, field: str, term: str, frequency: int, where: Filter) -> bool:
        if frequency > self.deleted and where == EVERYTHING:
            return True
        return frequency > 0 and bool(self._rows(Query.term_query(SCHEMA, field, term, "freq"), where, 1))

    def _forms(self, word: str) -> dict[str, int]:
        """A word's stem in each language, with how many entries have it."""
        # Each parent is stemmed in its own language, and the prefix keeps the stemmers' outputs apart.
        # Without it, the Portuguese stem of "rate" would match the English "rat".
        if (counts := self._known_forms.get(word)) is None:
            forms = (f"{language}:{stem(word, language)}" for language in FUNCTION_WORDS)
            counts = {form: count for form in forms if (count := self.searcher.doc_freq("terms", form))}
            self._known_forms[word] = counts
        return counts

    def _word(self, word: str, weight: float) -> Query:
        # A word's rarity is that of all its forms together, or it would seem rare in the corpus's less common
        # language.
        forms = self._forms(word)
        rarity = self.rarity(sum(forms.values()))
        queries = [
            Query.boost_query(
                Query.term_query(SCHEMA, "terms", form, "freq"), weight * rarity / self.rarity(count)
            )
            for form, count in forms.items()
        ]
        return queries[0] if len(queries) == 1 else _any_of(queries)

    def _compile(self, where: Filter) -> Query:
        match where:
            case HasAny([tag]):  # a set is read whole, but a lone term lets a search skip through it
                return _unscored(Query.term_query(SCHEMA, "tags", tag, "basic"))
            case HasAny(tags):
                return Query.term_set_query(SCHEMA, "tags", tags)
            case HasNone(tags):
                return Query.all_query().and_must_not_match(Query.term_set_query(SCHEMA, "tags", tags))
            case AtLeast(key, bound):
                # Only the query parser can make a range on a JSON field. This is safe to parse, since the key
                # is a hash and the bound an integer.
                return self.index.parse_query(f"bounds.{key}:[{bound} TO *]")
            case Without(documents):
                return Query.all_query().and_must_not_match(
                    Query.term_set_query(SCHEMA, "document", list(documents))
                )
            case Within(documents):
                return Query.term_set_query(SCHEMA, "document", documents)
            case AllOf(parts):
                return Query.all_query().and_must_match(*map(self._compile, parts))
            case AnyOf(parts):
                return _any_of([self._compile(part) for part in parts])

    def _limited(self, query: Query, where: Filter) -> Query:
        if not (parts := [part for part in _parts_of(where) if not self._passes_all(part)]):
            return query
        choices = [part.tags for part in parts if isinstance(part, HasAny)]
        rest = [part for part in parts if not isinstance(part, HasAny)]
        # Reading a set of tags takes as long for a rare word as for a common one. So if there are few ways to
        # have the tags, as for a caller in a group or two, the query skips through the entries of each way.
        if 1 < math.prod(map(len, choices)) <= MOST_BRANCHES and all(isinstance(p, Without) for p in rest):
            ways = ([self._compile(HasAny((tag,))) for tag in tags] for tags in product(*choices))
            query, parts = Query.disjunction_max_query([query.and_must_match(*way) for way in ways]), rest
        return query.and_must_match(_unscored(self._compile(all_of(parts)))) if parts else query

    def _passes_all(self, where: Filter) -> bool:
        """Whether every entry has one of a filter's tags, as with the access of a caller in every group.

        A searcher's entries never change, so such a filter need not be read again for each query.
        """
        if not isinstance(where, HasAny):
            return False
        at_most = sum(self.searcher.doc_freq("tags", tag) for tag in where.tags)  # with deleted entries
        return at_most >= len(self) and self.count_matching(where) == len(self)

    def _hits(self, query: Query, where: Filter, count: int) -> list[Hit]:
        return list(self._ranked(query, where, count))

    def _ranked(self, query: Query, where: Filter, count: int) -> Ranking:
        scores, chunks, parents = self._columns(query, where, count, "chunk", "parent")
        return Ranking.of_columns(chunks, parents, scores).best_first()

    def _rows(self, query: Query, where: Filter, count: int, *fields: str) -> list[tuple[Any, ...]]:
        """For each of the best `count` matches that pass a filter, its score and then these fields."""
        return list(zip(*self._columns(query, where, count, *fields), strict=True))

    def _columns(self, query: Query, where: Filter, count: int, *fields: str) -> list[list[Any]]:
        """The same as `_rows`, with a list for the scores and one for each field."""
        rest, left_out = _apart(where)
        if left_out:
            *columns, documents = self._columns(query, rest, depth := 2 * count + MANY, *fields, "document")
            stays = [document not in left_out for document in documents]
            if sum(stays) >= count or len(documents) < depth:
                return [list(compress(column, stays))[:count] for column in columns]
        limit = max(1, min(count, len(self)))
        found = self.searcher.search(self._limited(query, where), limit, count=False).hits
        scores, addresses = [score for score, _ in found], [address for _, address in found]
        return [scores, *(self.searcher.fast_field_values(field, addresses) for field in fields)]

    def _count(self, query: Query) -> int:
        result: Any = self.searcher.search(query, 1, count=True)
        return result.count


def _apart(where: Filter) -> tuple[Filter, frozenset[int]]:
    """A filter without its longest list of documents to leave out, and that list, if it is a long one.

    tantivy looks up each id for each query, so it is quicker to drop those documents from its results.
    """
    parts = list(_parts_of(where))
    long = [part for part in parts if isinstance(part, Without) and len(part.documents) > MANY]
    if not long:
        return where, frozenset()
    longest = max(long, key=lambda part: len(part.documents))
    return all_of(part for part in parts if part is not longest), longest.documents


def _parts_of(where: Filter) -> Iterator[Filter]:
    """The filters that must all pass."""
    if isinstance(where, AllOf):
        for part in where.parts:
            yield from _parts_of(part)
    else:
        yield where


def _unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0)


def _with_all(field: Plain, values: Sequence[str]) -> Query:
    return Query.all_query().and_must_match(
        *(Query.term_query(SCHEMA, field, each, "basic") for each in values)
    )


def _under(hits: Sequence[Hit]) -> Query:
    return Query.term_set_query(SCHEMA, "parent", list({hit.parent for hit in hits}))


def _any_of(queries: Sequence[Query]) -> Query:
    # An empty boolean query also matches nothing, but `and_must_match` would drop it, and so match the rest.
    return (
        Query.boolean_query([(Occur.Should, query) for query in queries]) if queries else Query.empty_query()
    )


class KeywordIndex(Derived):
    """Keeps an index of parents and one of chunks, since BM25's statistics differ between them.

    A parent's score says what is relevant, and a chunk's says where in the parent that is.
    """

    name, part = "tantivy", WORDS
    version = 9 + version_of(*_WORDS_STORED)
    _last: tuple[Snapshot, Keywords, Keywords] | None = None

    def __init__(self, folder: Path, catalog: Catalog, layout: Layout) -> None:
        super().__init__(folder, catalog, layout)
        self._opening, self._opening_since = threading.Lock(), math.inf

    def levels(self, snapshot: Snapshot, *, patient: bool = True) -> tuple[Keywords, Keywords] | None:
        """The parents and the chunks. The folder is not checked again until the snapshot changes.

        Unless `patient`, it gives None once another thread has been updating the folder for PATIENCE.
        """
        if (last := self._last) is not None and last[0] == snapshot:
            return last[1:]
        left = min(PATIENCE, max(0, self._opening_since + PATIENCE - time.monotonic()))
        if not self._opening.acquire(timeout=-1 if patient else left):
            return None
        try:
            self._opening_since = time.monotonic()
            parents, chunks = self._use(
                snapshot.generation, lambda: list(map(self._level, _LEVELS, self._indexes))
            )
            # A copy in memory must warn at each use.
            self._last = (snapshot, parents, chunks) if self._is_on_disk else None
            return parents, chunks
        finally:
            self._opening_since = math.inf
            self._opening.release()

    def _level(self, name: str, index: tantivy.Index) -> Keywords:
        if not self._is_on_disk:
            return Keywords(index, index.searcher())
        deletes = filter(None, (segment["deletes"] for segment in self._segments(name)))
        return Keywords(index, index.searcher(), sum(each["num_deleted_docs"] for each in deletes))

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
        # Searches run outside the lock, where damage would cause a panic or a wrong result and never be
        # repaired. So the files are checked here.
        sealed, files = self._seal.read(), list(self._files())
        for path in files:
            if (thorough or not is_trusted(path, sealed.get(path))) and not _matches_checksum(path):
                raise DamageError(f"{path.name} fails its checksum")
        self._seal.renew(files)

    def _files(self) -> Iterator[Path]:
        """The files of the last commit. A killed write leaves others, half written, which do not count."""
        for level in _LEVELS:
            for segment in self._segments(level):
                deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
                for ending in (*_SEGMENT_FILES, *deletes):
                    yield self.folder / level / f"{segment['segment_id'].replace('-', '')}.{ending}"

    def _segments(self, level: str) -> list[dict[str, Any]]:
        return json.loads((self.folder / level / "meta.json").read_bytes())["segments"]

    def _apply(self, added: Iterable[Section], dropped: Sequence[int], replay: bool) -> None:
        writers = [index.writer(30_000_000, 1) for index in self._indexes]
        try:
            self._write(writers, added, dropped, replay)
        except StoreError:  # the catalog failed; free the writers' locks, which the traceback would keep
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
            # The catalog's language dates from ingestion, when the section's own may have had no vocabulary.
            language = None if section.is_bare_rows else identify_language(section.text) or section.language
            stemmed_in = language if language and language in FUNCTION_WORDS else section.language
            whole = shared | {
                "words": " ".join(set(words(f"{heading}\n{section.text}"))),
                "names": list(names),
                "openings": [" ".join(name.split()[:2]) for name in names],
                "called": self._called(section, following) if section.document != previous else [],
                "language": language or [],
            }
            previous = section.document
            parents.add_document(_entry(whole, section.chunks[0].id, [heading, section.text], stemmed_in))
            for chunk in section.chunks:
                texts = [heading, chunk.text, *chunk.questions]
                own = shared if chunk.has_vector else shared | {"tags": [*fields.tags, _NO_VECTOR]}
                chunks.add_document(_entry(own, chunk.id, texts, stemmed_in))

    def _called(self, first: Section, following: Section | None) -> list[str]:
        """The keys by which a question can name a document: those of its names, and of its kinds."""
        is_alone = following is None or following.document != first.document
        has_parts = any(label and label.number for label in labels_of(first.text.splitlines()[1:]))
        if is_alone and not (has_parts or is_a_deal(first.doc_id, first.metadata, first.text)):
            return []  # a question cannot be narrowed to part of one passage, and any search finds it
        identities = self.catalog.identities([first.document]).values()
        return [key for each in identities for key in (*each.claims, *map("kind:{}".format, each.kinds))]


def _entry(fields: dict[str, Any], chunk: int, texts: list[str], language: Language) -> tantivy.Document:
    stems = f" {language}:".join(["", *terms("\n".join(texts), language)])
    return tantivy.Document.from_dict({**fields, "chunk": chunk, "terms": stems}, SCHEMA)


def _matches_checksum(path: Path) -> bool:
    """Check the CRC that tantivy writes and never checks. A file ends: JSON footer, its length, magic."""
    with path.open("rb") as stream:
        end = stream.seek(-8, os.SEEK_END)
        length = int.from_bytes(stream.read(4), "little")
        footer = stream.seek(end - length)
        return checksum_of(path, footer) == json.loads(stream.read(length))["crc"]


def _file_name(section: Section) -> str:
    """The file's name, if it has no title. Only keywords use it, so that a move embeds nothing again."""
    is_file = str(section.metadata.get("path", "")).replace("\\", "/").endswith(section.doc_id)
    return PurePosixPath(section.doc_id).stem if is_file and not section.metadata.get("title") else ""
