"""Read a question's constraints with no model, from the index's own fields and values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ....core.evidence import Passage
from ....core.language.detection import EVERY_FUNCTION_WORD
from ....core.text.folding import fold_in_place, words
from ....core.text.terms import topic
from ....index.view import View
from ...coverage import Coverage
from .conditions import Condition, Constraints
from .ranges import Ranges
from .schema import SAME_TYPE, TYPE_FIELDS, Field, Schema, best_passages, schema_of, text_of
from .unread import Leftovers
from .values import named_section, named_types, named_values

# What a question may say, besides its constraints, and still only ask which documents match.
_LISTING = topic(
    "list liste listar lista show mostre mostrar find encontre give all todos todas every there exist "
    "existem temos please favor only apenas somente "
    "indexed indexados stored armazenados available disponiveis"
)
_KINDS = topic(" ".join(SAME_TYPE))
LONGEST = 600  # characters; a longer text is pasted material, whose names and figures constrain nothing


def read_constraints(question: str, view: View) -> Constraints:
    if len(question) > LONGEST:
        # Only a question at its end is read.
        asked = re.search(
            rf"(?<=[.!?:\n])\s*([^.!?\n](?:[^.!?\n]|\.\d){{1,{LONGEST // 2}}}\?)\s*$", question[-LONGEST:]
        )
        return (
            replace(read_constraints(asked[1], view), text=question) if asked else Constraints([], question)
        )
    schema, folded = schema_of(view), fold_in_place(question)
    values = [*named_section(folded, view), *named_values(question, folded, schema, view)]
    kinds = named_types(folded, schema)
    ranges = Ranges(question, _blanked(folded, values), _held(schema, [*values, *kinds], view), view)
    conditions = _with_alternatives(_without_overlaps([*values, *ranges.conditions()]), folded)

    unread = Leftovers(question, _blanked(folded, conditions), schema, view).unread(
        [*ranges.on_periods, *ranges.on_figures]
    )

    # "The contract" is one document, whose amendment may hold the answer; and a policy answers "Posso
    # assinar contratos?". So a kind constrains only in the plural, and beside another condition or up front.
    kinds = [each for each in kinds if folded[each.span[1] - 1] == "s"]
    kinds = [each for each in kinds if conditions or each.operator == "$ne" or _is_scope(folded, each)]
    everything = _without_overlaps([*conditions, *kinds])
    if _only_lists(_without(question, conditions), schema, conditions):
        return Constraints(everything, "", unread)

    # Several names stay in the text, since they tell a comparison's sides apart.
    named = Counter(each.field for each in values if each.operator == "$eq")
    spent = [each for each in conditions if named[each.field] < 2 and not _is_subject(each, values, folded)]
    text = _without(question, [_as_modifier(each, folded) for each in spent])
    found = Constraints(everything, text if topic(text) else question, unread)
    if everything and is_topic(question, found, conditions or kinds, view):
        return Constraints([], question, unread)
    return found


def _is_subject(condition: Condition, values: list[Condition], folded: str) -> bool:
    """ "How much does Acme pay?" is no question without its name."""
    start, end = condition.span
    said = [word for word in words(folded[start:end]) if word not in ("the", "o", "a", "os", "as")]
    is_bare = bool(said) and said[0] not in EVERY_FUNCTION_WORD and condition.operator == "$eq"
    is_value = any(each.span == condition.span for each in values) and condition.field != "header_path"
    return (
        is_value
        and is_bare
        and bool(re.match(r" \w", folded[end:]))
        and not topic(folded[end:].split()[0]) & _KINDS
    )


def _as_modifier(condition: Condition, folded: str) -> Condition:
    """In "the fee in the Acme contract", the words before the name belong to "contract", and stay."""
    start, end = condition.span
    if condition.operator != "$eq" or not topic(" ".join(folded[end:].split()[:1])) & _KINDS:
        return condition
    said = re.finditer(r"\w+", folded[start:end])
    first = next((word.start() for word in said if word[0] not in EVERY_FUNCTION_WORD), 0)
    return replace(condition, span=(start + first, end))


def _held(schema: Schema, conditions: list[Condition], view: View) -> Schema:
    """The fields that the named documents have: contracts may have a date where only policies have a year."""
    if not conditions:
        return schema
    named = view.narrowed(Constraints(conditions, "").filter)

    def is_held(field: Field) -> bool:
        lowest = "0001-01-01" if field.kind == "date" else -1e300
        return bool(view.parents.matching(named.narrowed({field.name: {"$gte": lowest}}).scope, 1))

    held = {field.name: field for field in schema.of_kind("year", "date", "number") if is_held(field)}
    return replace(schema, fields=held or schema.fields)


def _with_alternatives(conditions: list[Condition], folded: str) -> list[Condition]:
    ordered = sorted(conditions, key=lambda condition: condition.span)
    return ordered[:1] + [
        replace(after, is_alternative=folded[before.span[1] : after.span[0]].strip(" ,") in ("ou", "or"))
        for before, after in pairwise(ordered)
    ]


def _is_scope(folded: str, kind: Condition) -> bool:
    opening = folded[: kind.span[0]]
    return not topic(opening) - _LISTING or bool(re.match(r"(n[oa]s|in the) ", folded[kind.span[0] :]))


def _only_lists(rest: str, schema: Schema, conditions: list[Condition]) -> bool:
    """Whether the question names documents in the plural, and asks nothing of their text."""
    kinds = [word for word in words(rest) if topic(word) & schema.type_words]
    cues = [schema.fields[each.field].cues for each in conditions if each.field in schema.fields]
    # "Qual o valor dos contratos" asks for values, but "contratos com valor acima de" names a field.
    opening = topic(" ".join(words(rest)[: words(rest).index(kinds[0])])) if kinds else set()
    leftover = (topic(rest) - _LISTING - schema.type_words).difference(*cues) | (opening - _LISTING)
    is_plural = any(word.endswith("s") for word in kinds)
    is_stored_kind = bool(named_types(fold_in_place(rest), schema)) or bool(
        topic(rest) & topic("document documento file arquivo")
    )
    is_negated = not {"nao", "not"}.isdisjoint(words(rest))  # in some way that no condition took up
    return is_plural and not (leftover or is_negated) and (is_stored_kind or bool(conditions))


def _without_overlaps(conditions: list[Condition]) -> list[Condition]:
    """The first reading of some words stands."""
    kept: list[Condition] = []
    for condition in conditions:
        clashes = (
            other.field != condition.field
            and other.span[0] < condition.span[1]
            and condition.span[0] < other.span[1]
            for other in kept
        )
        if not any(clashes):
            kept.append(condition)
    return kept


def _blanked(text: str, conditions: list[Condition]) -> str:
    removed = {place for condition in conditions for place in range(*condition.span)}
    return "".join(" " if place in removed else character for place, character in enumerate(text))


def _without(question: str, conditions: list[Condition]) -> str:
    rest = _blanked(question, conditions)
    return re.sub(r" ?\( ?\)|,? (?=[?.,!])| ['’]s\b", "", " ".join(rest.split())).strip(" ,:")


def is_topic(question: str, found: Constraints, conditions: Sequence[Condition], view: View) -> bool:
    """Whether a passage that the filter would hide has these very words, and more of the question."""
    if any(each.operator == "$ne" or each.field == "header_path" for each in conditions):
        return False
    said = " ".join(question[slice(*each.span)] for each in conditions)
    names = [word.strip("?.,") for word in said.split() if word[0].isupper() and topic(word)]
    spoken_of, rest = Coverage(view, said), Coverage(view, found.text)
    inside = best_passages(view.narrowed(found.filter), found.text)
    most_inside = max((len(rest.found_in(text_of(each))) for each in inside), default=0)

    def hides_it(passage: Passage) -> bool:
        text = text_of(passage)
        # "O contrato da Vale" is never another client's contract that mentions Vale.
        is_rival = schema_of(view).type_words & topic(question) and any(
            each.field in passage["metadata"] and each.field not in TYPE_FIELDS for each in conditions
        )
        speaks_of_them = (
            all(name in text for name in names) and spoken_of.share(spoken_of.found_in(text)) > 0.8
        )
        return speaks_of_them and not is_rival and len(rest.found_in(text)) > most_inside

    return any(map(hides_it, best_passages(view, question)))
