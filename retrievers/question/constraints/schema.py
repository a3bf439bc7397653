"""The fields that a question can constrain."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from ....core.evidence import Passage, in_context
from ....core.settings import FieldNote
from ....core.text.folding import words
from ....core.text.terms import question_words, topic
from ....index.facets import facets_of
from ....index.filters import Scalar, magnitude
from ....index.identity import KIND_OF
from ....index.view import View

Kind = Literal["text", "number", "year", "date", "boolean"]

TYPE_FIELDS = ("document_type", "type", "tipo", "doc_type", "tipo_de_documento")
# These name or locate a document, or are Lastro's to apply.
_NOT_OFFERED = frozenset(
    (
        "title",
        "path",
        "source",
        "url",
        "doc_id",
        "access",
        "related_entities",
        "is_active",
        "header_path",
        "extracted",
    )
)
# Fields are often named in one language and asked about in the other. `fields` in lastro.toml adds more.
_SAME_FIELD = (
    "client cliente customer",
    "supplier fornecedor vendor",
    "value valor amount price preco worth",
    "year ano",
    "date data dated datado",
    "signed assinado firmado assinatura",
    "author autor",
    "version versao",
    "department departamento area",
    "expires expiry vencimento vence",
)
SAME_TYPE = (
    "contract contrato",
    "policy politica",
    "amendment aditivo",
    "report relatorio",
    "invoice fatura",
    "proposal proposta",
    "procedure procedimento",
    "manual",
    "document documento file arquivo",
)


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind
    values: Counter[Scalar]
    description: str
    cues: frozenset[str]  # stems of the words that name it


@dataclass(frozen=True)
class Schema:
    fields: dict[str, Field]
    spellings: dict[str, list[tuple[Field, str]]]  # each way to write a stored text value
    type_words: frozenset[str]  # stems of the words for a kind of document

    def of_kind(self, *kinds: Kind) -> list[Field]:
        return [field for field in self.fields.values() if field.kind in kinds]


def schema_of(view: View) -> Schema:
    return view.remembered("schema", lambda: _build(view))


def spelling(text: str) -> str:
    return " ".join(words(text))


def kind_in_plural(word: str) -> str | None:
    """The kind of document that a folded word names several of: "agreements" are contracts."""
    endings = (("s", ""), ("ies", "y"), ("oes", "ao"), ("ais", "al"))
    singulars = (word.removesuffix(plural) + one for plural, one in endings if word.endswith(plural))
    return next(filter(None, map(KIND_OF.get, singulars)), None)


def with_synonyms(stems: set[str], groups: tuple[str, ...]) -> frozenset[str]:
    return frozenset(stems.union(*(topic(group) for group in groups if topic(group) & stems)))


def _build(view: View) -> Schema:
    fields = {}
    for name, values in facets_of(view).items():
        if name not in _NOT_OFFERED:
            note = view.settings.fields.get(name, FieldNote())
            cues = with_synonyms(topic(" ".join([name, *note.aliases])), _SAME_FIELD) | topic(
                note.description
            )
            fields[name] = Field(name, _kind(values), values, note.description, cues)

    spellings: dict[str, list[tuple[Field, str]]] = {}
    for field in fields.values():
        for value in map(str, field.values if field.kind == "text" and field.name not in TYPE_FIELDS else ()):
            for form in _forms(value):
                spellings.setdefault(form, []).append((field, value))
    types = [str(value) for name in TYPE_FIELDS if name in fields for value in fields[name].values]
    return Schema(
        fields,
        spellings,
        frozenset(topic(" ".join([*SAME_TYPE, *(t.split()[0] for t in types if t.strip())]))),
    )


def _kind(values: Counter[Scalar]) -> Kind:
    if all(isinstance(value, bool) for value in values):
        return "boolean"
    if all(re.fullmatch(r"(19|20)\d\d", str(value)) for value in values):
        return "year"
    # A few stray values, such as "n/a", do not make a field text. A code such as 0078 is no number.
    scales = Counter(
        size.scale for value in values if (size := magnitude(value)) and not re.match(r"0\d", str(value))
    )
    return (
        "date"
        if scales["date"] > len(values) / 2
        else "number"
        if scales["number"] > len(values) / 2
        else "text"
    )


def _forms(value: str) -> set[str]:
    """A value whole, without a company's suffix, and by its first words, as people shorten names."""
    whole = spelling(value)
    if not whole or whole.count(" ") > 7:
        return set()
    if value.islower() and re.fullmatch(r"[a-z]{3,}[oa]", whole):  # an adjective: "ativo" is also "ativas"
        return {whole[:-1] + ending for ending in ("o", "a", "os", "as")}
    bare = re.sub(r" (s a|sa|ltda|inc|ltd|llc|corp|me|eireli)$", "", whole).split()
    starts = range(1, len(bare) + 1) if value[0].isupper() else [len(bare)]
    return {
        whole,
        *(" ".join(bare[:length]) for length in starts if topic(bare[length - 1]) or length == len(bare)),
    }


KIND_STEMS = topic(" ".join(SAME_TYPE))


LOOKED_AT = 5


def best_passages(view: View, text: str) -> list[Passage]:
    return view.evidence(view.chunks.search(dict.fromkeys(question_words(text), 1.0), view.scope, LOOKED_AT))


def text_of(passage: Passage) -> str:
    return in_context(passage["passage"], passage["metadata"])
