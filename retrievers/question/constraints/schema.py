"""What the documents offer to a question's constraints: their fields, stored values and closest passages."""

import re
import threading
from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse
from typing import Literal
from weakref import WeakKeyDictionary

from ....core.evidence import Passage, in_context
from ....core.language import DEFAULT, VOCABULARIES, entry, listed
from ....core.settings import FieldNote
from ....core.text.folding import words
from ....core.text.terms import question_words, topic
from ....index.facets import facets_of
from ....index.filters import Scalar, magnitude
from ....index.identity import COMPANY_FORMS
from ....index.store import Store
from ....index.view import View
from ..wording import stems_of

Kind = Literal["text", "number", "year", "date", "boolean"]

TYPE_FIELDS = tuple(listed("limits.type_fields"))
LONGEST_VALUE = 8  # words; a question is not expected to spell out a longer value
SAMPLED = 1000  # values of a field that are read to tell its kind
CLOSEST = 5  # passages that are read to tell a constraint from a topic; chosen by judgement

# Each set holds the stems of words that mean the same, in all languages.
_FIELD_SYNONYMS = [stems_of(f"limits.fields.{name}") for name in entry("limits.fields", DEFAULT)]
TYPE_SYNONYMS = [stems_of(f"limits.types.{name}") for name in entry("limits.types", DEFAULT)]
KIND_STEMS = frozenset().union(*TYPE_SYNONYMS)  # of the common words for a type of document

# These fields name or locate a document, or Lastro applies them itself, so no question filters by them.
_NOT_OFFERED = {"title", "path", "source", "url", "doc_id", "header_path", "related_entities"}
_NOT_OFFERED |= {"access", "is_active", "extracted"}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    values: Counter[Scalar]
    description: str
    cues: frozenset[str]  # the stems of the words by which a question may refer to it

    @property
    def is_spelt_out(self) -> bool:
        """Whether a question names its values as they are written. Types of document have synonyms."""
        return self.kind == "text" and self.name not in TYPE_FIELDS


class _Spellings:
    """The text values that any caller has met, with their fields, under each way to write them.

    A field may have a value for each document, so this is not made again for each caller or ingestion.
    """

    def __init__(self) -> None:
        self.values: dict[str, list[tuple[str, Scalar]]] = {}
        self._met: dict[str, set[Scalar]] = {}
        self._adding = threading.Lock()

    def add(self, field: Field) -> None:
        with self._adding:
            met = self._met.setdefault(field.name, set())
            for value in list(filterfalse(met.__contains__, field.values)):
                for form in _forms(str(value)):
                    self.values.setdefault(form, []).append((field.name, value))
                met.add(value)


_SPELLINGS: WeakKeyDictionary[Store, _Spellings] = WeakKeyDictionary()


@dataclass(frozen=True)
class Schema:
    fields: dict[str, Field]
    _spellings: _Spellings
    type_words: frozenset[str]  # KIND_STEMS, and the stems of the types that these documents have

    def of_kind(self, *kinds: Kind) -> list[Field]:
        return [field for field in self.fields.values() if field.kind in kinds]

    def values_spelt(self, form: str) -> list[tuple[Field, str]]:
        """The text values of this caller's documents that may be written in this way."""
        met = ((self.fields.get(name), value) for name, value in self._spellings.values.get(form, ()))
        return [(own, str(value)) for own, value in met if own and own.is_spelt_out and value in own.values]


def schema_of(view: View) -> Schema:
    """The fields and values of the documents that this caller may see."""
    return view.remembered("schema", lambda: _build(view))


def closest_passages(view: View, text: str) -> list[Passage]:
    """The best few passages by keywords alone, which is quick and needs no encoder."""
    return view.evidence(view.chunks.search(dict.fromkeys(question_words(text), 1.0), view.scope, CLOSEST))


def text_of(passage: Passage) -> str:
    return in_context(passage["passage"], passage["metadata"])


def spelling(text: str) -> str:
    """The form in which a value is looked up: its folded words, without punctuation."""
    return " ".join(words(text))


def with_synonyms(stems: set[str], synonyms: list[set[str]]) -> frozenset[str]:
    return frozenset(stems.union(*(group for group in synonyms if group & stems)))


def _build(view: View) -> Schema:
    fields, facets = {}, facets_of(view)
    for name in facets:
        if name not in _NOT_OFFERED:
            values, note = facets[name], view.settings.fields.get(name, FieldNote())
            names = with_synonyms(topic(" ".join([name, *note.aliases])), _FIELD_SYNONYMS)
            cues = names | topic(note.description)
            fields[name] = Field(name, _kind(values), values, note.description, cues)

    spellings, type_words = _SPELLINGS.setdefault(view.store, _Spellings()), set(KIND_STEMS)
    for field in fields.values():
        if field.is_spelt_out:
            spellings.add(field)
        for value in field.values if field.name in TYPE_FIELDS else ():
            type_words |= topic("".join(str(value).split()[:1]))
    return Schema(fields, spellings, frozenset(type_words))


def _kind(every: Counter[Scalar]) -> Kind:
    values = list(every)[:: 1 + len(every) // SAMPLED]
    if all(isinstance(value, bool) for value in values):
        return "boolean"
    if all(len(text) == 4 and text.isdecimal() and text[:2] in ("19", "20") for text in map(str, values)):
        return "year"
    # A code such as 0078 is not a number. A few stray values, such as "n/a", do not make a field text.
    sizes = (magnitude(value) for value in values if not re.match(r"0\d", str(value)))
    scales = Counter(size.scale for size in sizes if size)
    if scales["date"] > len(values) / 2:
        return "date"
    return "number" if scales["number"] > len(values) / 2 else "text"


def _forms(value: str) -> set[str]:
    """The ways in which a question may write a value."""
    parts, whole = words(value), spelling(value)
    if not 0 < len(parts) <= LONGEST_VALUE:
        return set()
    if value[0].isupper():  # people shorten a name to its first words
        return {
            whole,
            *(" ".join(parts[:length]) for length in range(1, len(parts)) if topic(parts[length - 1])),
        }
    if len(parts) > 1:
        return {whole, " ".join(parts[:-1])} if parts[-1] in COMPANY_FORMS else {whole}
    # One word in lower case may be an adjective, which agrees with its noun: "ativo" is also "ativas".
    return {whole} | {
        whole.removesuffix(ending) + other
        for endings in (listed("grammar.adjective_endings", code) for code in VOCABULARIES)
        for ending in endings
        if whole.endswith(ending) and len(whole) - len(ending) >= 3
        for other in endings
    }
