"""Search one tantivy index. `keyword_index.py` fills it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import tantivy
from tantivy import Occur, Query

from ...core.language import FUNCTION_WORDS
from ...core.terms import stem
from ..filters import EVERYTHING, AllOf, AnyOf, AtLeast, Filter, HasAny, HasNone, Within, Without
from ..records import Hit

Plain = Literal["words", "names", "openings", "called", "language"]  # the fields that only parents have

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("document", indexed=True, fast=True)
    .add_integer_field("parent", indexed=True, fast=True)
    .add_integer_field("chunk", fast=True)  # for a parent, its first chunk
    .add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
    .add_text_field("words", tokenizer_name="whitespace", index_option="basic")  # a parent's, unstemmed
    .add_text_field("names", tokenizer_name="raw", index_option="basic")  # of a parent's document
    .add_text_field("openings", tokenizer_name="raw", index_option="basic")  # those names' first two words
    .add_text_field("called", tokenizer_name="raw", index_option="basic")  # on a document's first parent
    .add_text_field("language", tokenizer_name="raw", index_option="basic")
    .add_text_field("tags", tokenizer_name="raw", index_option="basic")
    .add_json_field("bounds", fast=True, tokenizer_name="raw", index_option="basic")
    .build()
)


@dataclass(frozen=True)
class Keywords:
    """One level of the index at one moment. It can be searched from any thread, with no lock."""

    index: tantivy.Index
    searcher: tantivy.Searcher

    def __len__(self) -> int:
        return self.searcher.num_docs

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
        return self._hits(self._compile(where), count or len(self))

    def count_matching(self, where: Filter) -> int:
        result: Any = self.searcher.search(self._compile(where), 1, count=True)
        return result.count

    def count_holding(self, word: str, where: Filter) -> int:
        """How many of the entries that pass a filter hold a folded word."""
        both = Query.boolean_query([(Occur.Must, self._word(word, 1)), (Occur.Must, self._compile(where))])
        result: Any = self.searcher.search(both, 1, count=True)
        return result.count

    def passing(self, where: Filter, parents: Sequence[int]) -> set[int]:
        """Those of these parents that pass a filter."""
        query = Query.term_set_query(SCHEMA, "parent", parents).and_must_match(self._compile(where))
        found = self.searcher.search(query, max(1, len(self)), count=False).hits
        numbers: list[Any] = self.searcher.fast_field_values("parent", [address for _, address in found])
        return set(numbers)

    def of_document(self, document: int, where: Filter, parents: Sequence[int] = ()) -> list[Hit]:
        query = self._compile(where).and_must_match(Query.term_query(SCHEMA, "document", document))
        if parents:
            query = query.and_must_match(Query.term_set_query(SCHEMA, "parent", list(parents)))
        return self._hits(Query.const_score_query(query, 0), len(self))

    def first_of_each_document(self, where: Filter) -> list[Hit]:
        found = self.searcher.search(self._compile(where), max(1, len(self)), count=False).hits
        addresses = [address for _, address in found]
        columns: list[Any] = [
            self.searcher.fast_field_values(name, addresses) for name in ("chunk", "parent", "document")
        ]
        first: dict[int, Hit] = {}
        for chunk, parent, document in sorted(zip(*columns, strict=True)):
            first.setdefault(document, Hit(chunk, parent, 0.0))
        return list(first.values())

    def holding(self, field: Plain, values: Sequence[str], where: Filter, count: int) -> list[Hit]:
        """The parents that hold all of these values."""
        queries = (Query.term_query(SCHEMA, field, value, "basic") for value in values)
        return self._hits(Query.const_score_query(self._compile(where).and_must_match(*queries), 0), count)

    def documents_holding(self, field: Plain, values: Sequence[str], where: Filter, count: int) -> set[int]:
        """The documents of up to `count` parents that hold all of these values."""
        queries = (Query.term_query(SCHEMA, field, value, "basic") for value in values)
        found = self.searcher.search(self._compile(where).and_must_match(*queries), count, count=False).hits
        numbers: list[Any] = self.searcher.fast_field_values("document", [address for _, address in found])
        return set(numbers)

    def count(self, field: Plain, value: str) -> int:
        """How many parents hold a value. It counts those that the caller may not see, so never show it."""
        return self.searcher.doc_freq(field, value)

    def frequency(self, word: str) -> int:
        """How many entries hold a folded word, in any of its forms."""
        return sum(self._forms(word).values())

    def rarity(self, frequency: int) -> float:
        """BM25's inverse document frequency."""
        return math.log(1 + (max(len(self) - frequency, 0) + 0.5) / (frequency + 0.5))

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
            case Without(documents):
                return Query.all_query().and_must_not_match(
                    Query.term_set_query(SCHEMA, "document", documents)
                )
            case Within(documents):
                return Query.term_set_query(SCHEMA, "document", documents)
            case AllOf(parts):
                return Query.all_query().and_must_match(*map(self._compile, parts))
            case AnyOf(parts):
                return Query.boolean_query([(Occur.Should, self._compile(part)) for part in parts])

    def _hits(self, query: Query, count: int) -> list[Hit]:
        found = self.searcher.search(query, max(1, min(count, len(self))), count=False).hits
        addresses = [address for _, address in found]
        chunks: list[Any] = self.searcher.fast_field_values("chunk", addresses)
        parents: list[Any] = self.searcher.fast_field_values("parent", addresses)
        hits = map(Hit, chunks, parents, (score for score, _ in found))
        return sorted(hits, key=lambda hit: (-hit.score, hit.chunk))
