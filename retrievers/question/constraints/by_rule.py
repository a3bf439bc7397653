"""Read a question's constraints with no chat model, from the fields and values that the documents have."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ....core.evidence import Passage
from ....core.language import word_set
from ....core.language.detection import EVERY_FUNCTION_WORD
from ....core.language.phrases import Phrases
from ....core.text.folding import fold_in_place, words
from ....core.text.terms import topic
from ....index.view import View
from ...coverage import Coverage
from ..wording import (
    LONGEST_QUESTION,
    blanked,
    is_plural,
    kind_in_plural,
    kind_of,
    singulars_of,
    stems_of,
    tidied,
    unambiguous,
)
from .conditions import Condition, Constraints
from .kinds import ASKING, kind_with_names, kinds_asked
from .ranges import Ranges
from .schema import KIND_STEMS, TYPE_FIELDS, Field, Schema, closest_passages, schema_of, text_of
from .unread import Leftovers
from .values import WORD, Values

# The share of a condition's words that a passage must hold to be speaking of them. Chosen by judgement.
SPOKEN_OF = 0.8

_LISTING = stems_of("limits.listing")
_IN_THE, _ARTICLES = Phrases("limits.in_the"), word_set("grammar.definite")
_CLOSING_QUESTION = re.compile(
    rf"(?<=[.!?:\n])\s*([^.!?\n](?:[^.!?\n]|\.\d){{1,{LONGEST_QUESTION // 2}}}\?)\s*$"
)


def read_constraints(question: str, view: View) -> Constraints:
    """A question's conditions, its limits that could not be read, and what is left to search for."""
    if len(question) > LONGEST_QUESTION:  # of pasted material, only a question at its end is read
        asked = _CLOSING_QUESTION.search(question[-LONGEST_QUESTION:])
        found = read_constraints(asked[1], view) if asked else Constraints([], question)
        return replace(found, text=question, kinds=())

    # Stored values come first, so that a figure inside a name is not read as an amount.
    schema, folded = schema_of(view), fold_in_place(question)
    named = Values(question, folded, schema, view)
    values, types = [*named.of_section(), *named.of_fields()], named.of_types()
    ranges = Ranges(question, _blanked(folded, values), _fields_held(schema, [*values, *types], view), view)
    conditions = _with_alternatives(_without_overlaps([*values, *ranges.conditions()]), question)
    leftovers = Leftovers(question, _blanked(folded, conditions), schema, view)
    unread = leftovers.unread(ranges)

    rest = tidied(_blanked(question, conditions))
    # A heading asks what that section says, and the user's own retrievers cannot be listed.
    is_for_the_text = view.is_empty or any(each.field == "header_path" for each in conditions)
    if listed := _only_lists(rest, conditions, schema):
        stored = {word: _types_named(word, types, named) for word in listed}
        if all(stored[word] or kind_of(word) == "document" for word in listed):
            # "The contract amendments" are amendments, but "the contract documents" are contracts.
            wanted = [word for word in listed if is_plural(word) and stored[word]] or listed
            types = [each for word in wanted for each in stored[word]]
            return Constraints(_without_overlaps([*conditions, *types]), "", unread)
        if not is_for_the_text and (kinds := kinds_asked(rest, listed)):
            return Constraints(conditions, "", unread, kinds)
    elif not is_for_the_text and (kind := kind_with_names(rest, view)):
        return Constraints(conditions, "", unread, [kind])

    types = [each for each in types if _limits_the_type(each, folded, bool(conditions))]
    everything = _without_overlaps([*conditions, *types])
    # Several values of one field stay in the text, since they tell the sides of a comparison apart.
    counts = Counter(each.field for each in values if each.operator == "$eq")
    spent = [each for each in conditions if counts[each.field] < 2 and not _is_needed(each, values, folded)]
    text = tidied(blanked(question, [_span_to_cut(each, folded) for each in spent]))
    found = Constraints(everything, text if topic(text) else question, unread)
    if everything and _is_topic(question, found, conditions or types, view):
        return Constraints([], question, unread)
    return found


def _fields_held(schema: Schema, conditions: list[Condition], view: View) -> Schema:
    """Only the numbers and dates that the named documents have: contracts may have a date but no year."""
    if not conditions:
        return schema
    named = view.narrowed(Constraints(conditions, "").filter)

    def is_held(field: Field) -> bool:
        lowest = "0001-01-01" if field.kind == "date" else -1e300
        return bool(view.parents.matching(named.narrowed({field.name: {"$gte": lowest}}).scope, 1))

    held = {field.name: field for field in schema.of_kind("year", "date", "number") if is_held(field)}
    return replace(schema, fields=held or schema.fields)


def _without_overlaps(conditions: list[Condition]) -> list[Condition]:
    """Where conditions on two fields were read from the same words, the earlier in the list is kept."""
    kept: list[Condition] = []
    for condition in conditions:
        start, end = condition.span
        others = (other.span for other in kept if other.field != condition.field)
        if not any(first < end and start < last for first, last in others):
            kept.append(condition)
    return kept


def _with_alternatives(conditions: list[Condition], question: str) -> list[Condition]:
    ordered, or_words = sorted(conditions, key=lambda each: each.span), unambiguous(question, "words.or")
    return ordered[:1] + [
        replace(after, is_alternative=question[before.span[1] : after.span[0]].strip(" ,") in or_words)
        for before, after in pairwise(ordered)
    ]


def _limits_the_type(named: Condition, folded: str, has_other_conditions: bool) -> bool:
    """Whether a word such as "contracts" keeps the search to documents of that type.

    "The contract" does not, since its amendment may hold the answer. Nor does "May I sign contracts?", which
    a policy answers. It takes a plural that has another condition, opens the question, or says where to look.
    """
    start, end = named.span
    if not is_plural(folded[start:end]):
        return False
    is_opening = topic(folded[:start]) <= _LISTING
    return has_other_conditions or named.operator == "$ne" or is_opening or bool(_IN_THE.after(folded, start))


def _only_lists(rest: str, conditions: list[Condition], schema: Schema) -> list[str]:
    """The words for documents in a question that, without its conditions, asks for nothing in their text."""
    said = words(rest)
    if not any(kind_in_plural(word) or topic(word) & schema.type_words for word in filter(is_plural, said)):
        return []
    if unambiguous(rest, "words.negation").search(rest):
        return []  # a negation that no condition took up would be lost
    kinds = [word for word in said if kind_of(word) or topic(word) & schema.type_words]
    # "The value of the contracts" asks for values, but "contracts with a value above" only names a field.
    opening = topic(" ".join(said[: said.index(kinds[0])]))
    cues = [schema.fields[each.field].cues for each in conditions if each.field in schema.fields]
    others = topic(rest).difference(topic(" ".join(kinds)), *cues)
    return kinds if opening | others <= ASKING else []


def _types_named(word: str, types: list[Condition], named: Values) -> list[Condition]:
    """The stored types that a word names. A plural may have a stem of its own, as "policies" does."""
    if found := [each for each in types if word in words(named.folded[slice(*each.span)])]:
        return found
    singulars = " ".join(filter(kind_of, singulars_of(word)))
    in_singular = Values(singulars, singulars, named.schema, named.view).of_types()
    return [replace(each, span=(0, 0)) for each in in_singular]


def _is_needed(condition: Condition, values: list[Condition], folded: str) -> bool:
    """Whether a value is the subject of a verb, so that the question needs it: "How much does Acme pay?"."""
    start, end = condition.span
    is_value = any(each.span == condition.span for each in values) and condition.field != "header_path"
    said = [word for word in words(folded[start:end]) if word not in _ARTICLES]
    is_bare = bool(said) and said[0] not in EVERY_FUNCTION_WORD and condition.operator == "$eq"
    has_next_word = folded[end : end + 1] == " " and folded[end + 1 : end + 2].isalnum()
    return is_value and is_bare and has_next_word and not _precedes_a_kind(condition, folded)


def _span_to_cut(condition: Condition, folded: str) -> tuple[int, int]:
    """In "the fee in the Acme contract", the words before the name belong to "contract", so they stay."""
    start, end = condition.span
    if condition.operator == "$eq" and _precedes_a_kind(condition, folded):
        said = WORD.finditer(folded, start, end)
        start = next((word.start() for word in said if word[0] not in EVERY_FUNCTION_WORD), start)
    return start, end


def _precedes_a_kind(condition: Condition, folded: str) -> bool:
    return bool(topic(" ".join(folded[condition.span[1] :].split()[:1])) & KIND_STEMS)


def _is_topic(question: str, found: Constraints, conditions: Sequence[Condition], view: View) -> bool:
    """Whether the conditions' words are only a topic: "the hotel limit in Recife" wants no Recife documents.

    They are if the filter would hide a passage that has these very words, and that has more of the rest of
    the question than any passage that the filter lets through.
    """
    if any(each.operator == "$ne" or each.field == "header_path" for each in conditions):
        return False
    said = " ".join(question[slice(*each.span)] for each in conditions)
    names = [word.strip("?.,") for word in said.split() if word[0].isupper() and topic(word)]
    spoken_of, rest = Coverage(view, said), Coverage(view, found.text)
    inside = closest_passages(view.narrowed(found.filter), found.text)
    most_inside = max((len(rest.found_in(text_of(each))) for each in inside), default=0)
    names_a_type = schema_of(view).type_words & topic(question)

    def is_better(passage: Passage) -> bool:
        # "Acme's contract" never means another client's contract that mentions Acme.
        own_fields = passage["metadata"].keys() - set(TYPE_FIELDS)
        if names_a_type and any(each.field in own_fields for each in conditions):
            return False
        text = text_of(passage)
        has_names = all(name in text for name in names)
        has_words = spoken_of.share(spoken_of.found_in(text)) > SPOKEN_OF
        return has_names and has_words and len(rest.found_in(text)) > most_inside

    return any(map(is_better, closest_passages(view, question)))


def _blanked(text: str, conditions: list[Condition]) -> str:
    return blanked(text, [condition.span for condition in conditions])
