"""Index the words and sampled values of one schema, to find them by spelling or by meaning."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core import ModelError, Settings
from ...core.bounded import BoundedDict
from ...core.language import word_set
from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.text.folding import words
from ...core.trace import for_caller, warn
from ...models.encoders.defaults import MULTILINGUAL_EMBEDDER
from ...models.encoders.embeddings import LocalEmbeddings
from ..database import Database
from ..schema import Schema, Value
from .words import Token, name_words, naming_columns, own_words, phrase_of, roots

# What a word is worth in a column's name and in a comment, where a table's name is worth 1. By judgement.
_COLUMN, _COMMENT = 0.5, 0.3
# These bound the encoder's work on a large schema. The words of tables' names are encoded first.
_MOST_ENCODED, _MOST_CATEGORIES = 3000, 500
_MOST_SEARCHES = 256
_MOST_VECTORS = 20_000

Phrase = tuple[str, ...]

_lexicons: WeakKeyDictionary[Database, "Lexicon"] = WeakKeyDictionary()
_vectors: dict[str, np.ndarray] = {}
_lock = threading.Lock()


def lexicon_of(database: Database) -> "Lexicon":
    """The lexicon of a database's schema, which is built again only when the schema changes."""
    schema = database.schema()
    with _lock:
        lexicon = _lexicons.get(database)
        if lexicon is None or lexicon.schema is not schema:
            lexicon = _lexicons[database] = Lexicon(schema, database.settings)
        return lexicon


class Place(NamedTuple):
    """Where the schema uses a word."""

    table: str
    column: str  # empty for the table's own name, its comment, or a relationship
    weight: float


class Lexicon:
    def __init__(self, schema: Schema, settings: Settings) -> None:
        self.schema, self.settings = schema, settings
        self.tables = {table.name: table for table in schema.tables}
        names = [item.name for table in schema.tables for item in (table, *table.columns)]
        self.known = {word for name in names for word in name_words(name)} - EVERY_FUNCTION_WORD
        self.table_words = {name: name_words(name.rpartition(".")[2], self.known) for name in self.tables}
        self.places: dict[str, list[Place]] = {}
        self._index_names()
        self._by_root: dict[str, set[str]] = defaultdict(set)
        for word in self.places:
            for root in roots(word):
                self._by_root[root].add(word)

        self.neighbours: dict[str, list[str]] = {name: [] for name in self.tables}
        self.links = [link for link in schema.links if {link.start, link.end} <= self.tables.keys()]
        for link in self.links:
            self.neighbours[link.start].append(link.end)
            self.neighbours[link.end].append(link.start)

        self.values: dict[Phrase, list[Value]] = {}
        self.short_names: dict[str, list[Value]] = {}  # "Ana" and "Souza" for 'Ana Souza'
        self.searched = BoundedDict[Phrase, list[Value]](_MOST_SEARCHES)  # what the database itself found
        self._index_values()
        self.scopes: list[Any] = []  # what `lookups.totals` has worked out about each table

    @cached_property
    def categories(self) -> dict[str, list[Value]]:
        """Values of one word, such as 'meal', by their lower case. Columns with few values come first."""
        columns = [(t, c) for t in self.schema.tables for c in t.columns if c.kind == "text"]
        found: dict[str, list[Value]] = {}
        for table, column in sorted(columns, key=lambda pair: len(pair[1].values)):
            short = [text for text in column.values if text.isalpha() and 3 <= len(text) <= 20]
            if len(found) + len(short) <= _MOST_CATEGORIES:
                for stored in short:
                    value = Value(table=table.name, column=column.name, stored=stored)
                    found.setdefault(stored.lower(), []).append(value)
        return found

    def key_columns(self, table: str) -> set[str]:
        """The columns of a table that belong to its foreign keys."""
        return {own for link in self.links if link.start == table for own, _ in link.keys}

    def words_of(self, name: str) -> list[str]:
        """The words of a name that carry its meaning."""
        found = name_words(name.rpartition(".")[2], self.known)
        return [word for word in found if word not in EVERY_FUNCTION_WORD and not word.isdigit()]

    def spelled_like(self, word: str) -> set[str]:
        """The schema's words that are forms of this one."""
        forms = {root for part in (word, *name_words(word, self.known)) for root in roots(part)}
        return {found for root in forms for found in self._by_root.get(root, ())}

    def meaning_like(self, tokens: Sequence[Token], floor: float) -> list[dict[str, float]]:
        """For each token, the schema's words whose cosine with it is at least `floor`."""
        vocabulary = [word for word in self.places if len(word) > 2][:_MOST_ENCODED]
        cosines = word_similarities([token.text.lower() for token in tokens], vocabulary, self.settings)
        return [{vocabulary[at]: float(row[at]) for at in (row >= floor).nonzero()[0]} for row in cosines]

    def _index_names(self) -> None:
        for table in self.schema.tables:
            self._add(table.name, table.name, "", 1)
        for link in self.schema.links:
            for end in (link.start, link.end):
                self._add(link.name, end, "", 1)
                for column in link.columns:
                    self._add(column.name, end, "", _COLUMN)
        for table in self.schema.tables:
            for column in table.columns:
                self._add(" ".join(own_words(column, table)), table.name, column.name, _COLUMN)
        for table in self.schema.tables:
            for column, comment in [("", table.comment), *((c.name, c.comment) for c in table.columns)]:
                for word in dict.fromkeys(words(comment[:300])):
                    self._add(word, table.name, column, _COMMENT)

    def _add(self, name: str, table: str, column: str, weight: float) -> None:
        found = self.words_of(name)
        for word in found:
            self.places.setdefault(word, []).append(Place(table, column, weight / len(found) ** 0.5))

    def _index_values(self) -> None:
        for table in self.schema.tables:
            naming = {column.name for column in naming_columns(table)}
            for column in (column for column in table.columns if column.kind == "text"):
                for stored in column.values:
                    value = Value(table=table.name, column=column.name, stored=stored)
                    phrase = phrase_of(stored)
                    self.values.setdefault(phrase, []).append(value)
                    if len(phrase) > 1 and phrase[0] in word_set("grammar.articles"):
                        self.values.setdefault(phrase[1:], []).append(value)
                    elif column.name in naming and 1 < len(phrase) < 5:
                        for word in {*phrase[:1], *phrase[-1:]}:
                            self.short_names.setdefault(word, []).append(value)


def similarities(texts: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """The multilingual encoder's cosines, a row for each of `texts`. All are 0 if it cannot be loaded."""
    if texts and others:
        try:
            vectors = _encode([*texts, *others], settings)
            return vectors[: len(texts)] @ vectors[len(texts) :].T
        except ModelError as error:
            if not settings.fallbacks:
                raise
            warn(f"The question was matched to the schema by its spelling alone. {for_caller(error)}")
    return np.zeros((len(texts), len(others)))


def word_similarities(words: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """Cosines of single words. The encoder reads one poorly, so each is also compared inside a phrase."""
    # The phrase is only an input to the encoder, which reads any language's word inside it.
    own, other = ([f"list of {word.removesuffix('s')}s" for word in side] for side in (words, others))
    return np.maximum(similarities(words, others, settings), similarities(own, other, settings))


def _encode(texts: list[str], settings: Settings) -> np.ndarray:
    with _lock:
        if len(_vectors) > _MOST_VECTORS:
            _vectors.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in _vectors]:
            found = LocalEmbeddings(MULTILINGUAL_EMBEDDER, settings).embed_documents(new)
            _vectors.update(zip(new, np.array(found, np.float32), strict=True))
        return np.array([_vectors[text] for text in texts])
