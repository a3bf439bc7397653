"""The words and stored values of one schema, indexed once."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...core import ModelError, Settings
from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.text.folding import words
from ...core.trace import told, warn
from ...models.encoders.defaults import MULTILINGUAL_EMBEDDER
from ...models.encoders.embeddings import LocalEmbeddings
from ..database import Database
from ..schema import Schema, Value
from .words import Token, name_words, naming_columns, own_words, roots, tokens_of

# Compare words across languages, with the multilingual encoder.


_REMEMBERED = 20_000
_vectors: dict[str, np.ndarray] = {}
_lock = threading.Lock()


def similarities(texts: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """A row of cosines for each of `texts`. They are all 0 if the encoder cannot be loaded."""
    if texts and others:
        try:
            vectors = _encode([*texts, *others], settings)
            return vectors[: len(texts)] @ vectors[len(texts) :].T
        except ModelError as error:
            if not settings.fallbacks:
                raise
            warn(f"The question was matched to the schema by its spelling alone. {told(error)}")
    return np.zeros((len(texts), len(others)))


def word_similarities(words: Sequence[str], others: Sequence[str], settings: Settings) -> np.ndarray:
    """The encoder reads a word alone poorly, so each is also compared as a noun in a short phrase."""
    own, other = ([f"list of {word.removesuffix('s')}s" for word in side] for side in (words, others))
    return np.maximum(similarities(words, others, settings), similarities(own, other, settings))


def _encode(texts: list[str], settings: Settings) -> np.ndarray:
    with _lock:
        if len(_vectors) > _REMEMBERED:
            _vectors.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in _vectors]:
            found = LocalEmbeddings(MULTILINGUAL_EMBEDDER, settings).embed_documents(new)
            _vectors.update(zip(new, np.array(found, np.float32), strict=True))
        return np.array([_vectors[text] for text in texts])


ARTICLES = frozenset({"the", "a", "an", "o", "os", "as"})
_MOST_ENCODED = 3000  # words of the schema; those of tables come first
_MOST_CATEGORIES = 500
_CATEGORY = re.compile(r"[^\W\d_]{3,20}")
_COLUMN, _COMMENT = 0.5, 0.3  # what a word is worth there, where a table's whole name is worth 1

Phrase = tuple[str, ...]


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
        self._known = {word for name in names for word in name_words(name)} - EVERY_FUNCTION_WORD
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
        self.searched: dict[Phrase, list[Value]] = {}  # what the database said of recent phrases
        self._index_values()

    @cached_property
    def categories(self) -> dict[str, list[Value]]:
        """Short values by their lower case, from the columns that have the fewest."""
        columns = [(t, c) for t in self.schema.tables for c in t.columns if c.kind == "text"]
        found: dict[str, list[Value]] = {}
        for table, column in sorted(columns, key=lambda pair: len(pair[1].values)):
            short = [text for text in column.values if _CATEGORY.fullmatch(text)]
            if len(found) + len(short) <= _MOST_CATEGORIES:
                for stored in short:
                    value = Value(table=table.name, column=column.name, stored=stored)
                    found.setdefault(stored.lower(), []).append(value)
        return found

    def words_of(self, name: str) -> list[str]:
        """The words of a name that carry its meaning."""
        found = name_words(name.rpartition(".")[2], self._known)
        return [word for word in found if word not in EVERY_FUNCTION_WORD and not word.isdigit()]

    def spelled_like(self, word: str) -> set[str]:
        """The schema's words that are forms of this one."""
        forms = {root for part in (word, *name_words(word, self._known)) for root in roots(part)}
        return {found for root in forms for found in self._by_root.get(root, ())}

    def meaning_like(self, tokens: Sequence[Token], floor: float) -> list[dict[str, float]]:
        """For each token, the schema's words that are at least this close in meaning. Loads the encoder."""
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
                    value, phrase = Value(table=table.name, column=column.name, stored=stored), key(stored)
                    self.values.setdefault(phrase, []).append(value)
                    if len(phrase) > 1 and phrase[0] in ARTICLES:
                        self.values.setdefault(phrase[1:], []).append(value)
                    elif column.name in naming and 1 < len(phrase) < 5:
                        for word in {*phrase[:1], *phrase[-1:]}:
                            self.short_names.setdefault(word, []).append(value)


def key(text: str) -> Phrase:
    """What is left of a stored value without its case, accents and punctuation."""
    return tuple(token.word for token in tokens_of(text))


_lexicons: WeakKeyDictionary[Database, Lexicon] = WeakKeyDictionary()


def lexicon_of(database: Database) -> Lexicon:
    """Kept for as long as the database's schema is."""
    schema = database.schema()
    with _lock:
        lexicon = _lexicons.get(database)
        if lexicon is None or lexicon.schema is not schema:
            lexicon = _lexicons[database] = Lexicon(schema, database.settings)
        return lexicon
