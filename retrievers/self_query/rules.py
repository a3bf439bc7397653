"""Read a question's constraints with no model, from the index's own fields and values."""

import re

from ...core.terms import topic
from ...core.text import fold_in_place, words
from ...index.view import View
from .conditions import Condition, Constraints
from .ranges import Ranges
from .schema import Schema, schema_of
from .values import named_section, named_types, named_values

# What a question may say, besides its constraints, and still only ask which documents match.
_LISTING = topic(
    "list liste listar lista show mostre mostrar find encontre give all todos todas every there exist "
    "existem temos please favor only apenas somente"
)


def read_constraints(question: str, view: View) -> Constraints:
    schema, folded = schema_of(view), fold_in_place(question)
    values = [*named_section(folded, view), *named_values(question, folded, schema, view)]
    day_first = view.settings.date_order == "day_first"
    ranges = (
        Ranges(question, _blanked(folded, values), schema, day_first).conditions() if schema.fields else []
    )
    conditions = _without_overlaps([*values, *ranges])

    # A policy answers "Posso assinar contratos?". A kind constrains only beside another, or up front.
    types = [
        each
        for each in named_types(folded, schema)
        if conditions or each.operator == "$ne" or _is_scope(folded, each)
    ]
    rest = _without(question, conditions)
    if _only_lists(rest, schema, conditions):
        return Constraints(_without_overlaps([*conditions, *types]), "")
    conditions = _without_overlaps([*conditions, *types])
    # A name that the documents' own text holds helps the search, and tells a comparison's sides apart.
    text = _without(
        question, [each for each in conditions if each not in types and not _is_in_text(each, view)]
    )
    return Constraints(conditions, text if topic(text) else question)


def _is_in_text(condition: Condition, view: View) -> bool:
    if (
        condition.operator != "$eq"
        or condition.field == "header_path"
        or not isinstance(condition.values[0], str)
    ):
        return False
    own = view.narrowed({condition.field: list(condition.values)}).scope
    return bool(view.parents.holding("words", words(condition.values[0])[:1], own, 1))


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
    return is_plural and not leftover and (is_stored_kind or bool(conditions))


def _without_overlaps(conditions: list[Condition]) -> list[Condition]:
    """The first reading of some words stands. The two ends of one range share their words."""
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
    return re.sub(r" ?\( ?\)| (?=[?.,!])| ['’]s\b", "", " ".join(rest.split())).strip(" ,:")
