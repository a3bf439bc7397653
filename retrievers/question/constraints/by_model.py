"""Have a chat model read a question's constraints, and check each one against the documents' fields."""

import difflib
import re
from dataclasses import replace
from decimal import Decimal

from pydantic import BaseModel

from ....core.text.dates import find_periods
from ....core.text.folding import fold, fold_in_place
from ....core.text.numbers import find_figures
from ....core.text.terms import topic
from ....core.trace import warn
from ....index.filters import Scalar, magnitude
from ....index.view import View
from ....models.assistant import Assistant
from ....models.fitting import elastic
from ..naming import read_naming
from ..numbered_parts import find_part
from ..wording import kind_of
from .by_rule import read_constraints
from .conditions import Condition, Constraints, Unread
from .ranges import plain_number
from .schema import (
    Field,
    Schema,
    closest_passages,
    schema_of,
    spelling,
    text_of,
)
from .values import section_named

SHOWN_FIELDS, SHOWN_VALUES = 40, 25  # in the prompt, to keep it short
_OPERATORS = ("eq", "ne", "gt", "gte", "lt", "lte")


class ProposedCondition(BaseModel):
    field: str
    operator: str  # not a Literal, so that a wrong one drops its condition and not the whole reply
    values: list[str | float | bool]


class SelfQuery(BaseModel):
    conditions: list[ProposedCondition]
    search_text: str


class _Unusable(Exception):
    """A proposed condition cannot be applied. The message says why."""


class _Topic(_Unusable):
    """A proposed condition is more likely the question's topic, so dropping it loses no limit."""


def ask_constraints(question: str, view: View, assistant: Assistant) -> Constraints:
    """The model's usable conditions. The rules make up for a limit that it missed or got wrong."""
    by_rule = read_constraints(question, view)
    if by_rule.kinds:  # the rules have read all of it, and the model has no field to say the kind with
        return by_rule
    schema = schema_of(view)
    lines = [_describe(field, question) for field in list(schema.fields.values())[:SHOWN_FIELDS]]
    lines.append("- header_path (text): the heading of a section, when the question keeps to one")
    fields = elastic("\n".join(lines), start=0.9)
    reply = assistant.structured("self_query", SelfQuery, question=question, fields=fields)
    if not reply.conditions and (by_rule.sets_a_limit or not reply.search_text.strip()):
        # Otherwise "List the contracts" would list every document.
        return replace(by_rule, unread=[each for each in by_rule.unread if not each.is_in_text])

    conditions: list[Condition] = []
    unread: list[Unread] = []
    is_whole = True
    for proposed in reply.conditions:
        try:
            conditions += _checked(proposed, question, schema, view)
        except _Unusable as problem:
            is_whole = False
            warn(f"A condition on `{proposed.field}` was dropped from the question's filter: {problem}.")
            if own := [each for each in by_rule.conditions if each.field == proposed.field]:
                conditions += own
            elif not (isinstance(problem, _Topic) or _is_no_limit(proposed, question, schema, view)):
                values = ", ".join(map(_written, proposed.values))
                unread.append(Unread(f"{proposed.field} {proposed.operator} {values}"))
    fields = [schema.fields[each.field] for each in conditions if each.field in schema.fields]
    if all(field.kind == "text" for field in fields):  # the model set no limit on a number or a date
        conditions += [each for each in by_rule.conditions if each.is_range]
        unread = [each for each in by_rule.unread if not each.is_in_text] or unread
    # The words of a dropped condition are searched for instead.
    return Constraints(conditions, reply.search_text.strip() if is_whole else question, unread)


def _is_no_limit(proposed: ProposedCondition, question: str, schema: Schema, view: View) -> bool:
    """Whether a condition on a field that does not exist is just a topic or a document's name."""
    if proposed.field in schema.fields:
        return False
    said = " ".join(map(_written, proposed.values))
    figures = {value for figure in find_figures(said) for value in figure.values}
    if any(figures.intersection(figure.values) for figure in find_figures(question)):
        return True  # the rules have seen this figure, and say whether it limits the documents
    if _operator(proposed) == "ne":
        return False
    if kind_of(fold(said)) or (proposed.field == "header_path" and find_part(question)):
        return True
    naming = read_naming(question, view)
    texts = [naming["name"] if naming else "", *map(text_of, closest_passages(view, question))]
    return any(topic(said) <= topic(text) for text in texts)


def _operator(proposed: ProposedCondition) -> str:
    operator = proposed.operator.strip().lstrip("$").lower()
    return {"in": "eq", "nin": "ne"}.get(operator, operator)


def _written(value: Scalar) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _describe(field: Field, question: str) -> str:
    """A field's line in the prompt. Values that share a word with the question come first."""
    if field.kind in ("number", "date"):
        ordered = sorted((size, str(value)) for value in field.values if (size := magnitude(value)))
        values = f"from {ordered[0][1]} to {ordered[-1][1]}"
    else:
        asked = topic(question)
        likeliest = sorted(
            field.values, key=lambda value: (not topic(str(value)) & asked, -field.values[value])
        )
        values = "; ".join(" ".join(str(value).split())[:60] for value in likeliest[:SHOWN_VALUES])
        values += "; and more" * (len(likeliest) > SHOWN_VALUES)
    return f"- {field.name} ({', '.join(filter(None, (field.kind, field.description)))}): {values}"


def _checked(proposed: ProposedCondition, question: str, schema: Schema, view: View) -> list[Condition]:
    """The condition with its values as they are stored. It raises `_Unusable` if it cannot be applied."""
    operator = _operator(proposed)
    if operator not in _OPERATORS or not proposed.values:
        raise _Unusable(f"{proposed.operator!r} with {len(proposed.values)} values is no condition")
    if proposed.field == "header_path" and operator in ("eq", "ne"):
        named = [found for value in proposed.values if (found := section_named(fold(str(value)), view))]
        if not named:
            raise _Unusable("no section has that heading")
        return [Condition("header_path", f"${operator}", found.values) for found in named]
    if (field := schema.fields.get(proposed.field)) is None:
        raise _Unusable("no document has that field")
    if field.kind in ("text", "boolean") and operator not in ("eq", "ne"):
        raise _Unusable("it holds no numbers or dates")

    if field.kind == "date":
        return [_on_date(field, operator, value) for value in proposed.values]
    values = [_typed(field, value, question, schema) for value in proposed.values]
    is_unknown_year = field.kind == "year" and set(map(str, values)).isdisjoint(map(str, field.values))
    if operator == "eq" and is_unknown_year and not topic(question) & (schema.type_words | field.cues):
        raise _Topic("no document is of that year, which is more likely the question's topic")
    return [Condition(field.name, f"${operator}", tuple(values))]


def _on_date(field: Field, operator: str, given: Scalar) -> Condition:
    """A year or a month stands for all its days."""
    text = re.sub(r"^(\d{4})-(\d\d)$", r"\2/\1", str(given).strip().removesuffix(".0")[:10])
    if not (period := next(find_periods(fold_in_place(text), day_first=True), None)):
        raise _Unusable(f"{given!r} is not a date")
    first, last = str(period.first), str(period.last)
    if operator in ("eq", "ne"):
        return Condition(field.name, "within" if operator == "eq" else "outside", (first, last))
    return Condition(field.name, f"${operator}", (first if operator in ("gte", "lt") else last,))


def _typed(field: Field, given: Scalar, question: str, schema: Schema) -> Scalar:
    """The value as it is stored, in the field's type."""
    text = _written(given)
    if field.kind in ("number", "year"):
        is_plain = re.fullmatch(r"-?\d{1,40}(\.\d+)?", text)
        numbers = [Decimal(text)] if is_plain else [figure.values[0] for figure in find_figures(text)]
        if len(numbers) != 1:
            raise _Unusable(f"{text!r} is not a number")
        return plain_number(numbers[0])

    stored = {spelling(str(value)): value for value in field.values}
    short_forms = [value for owner, value in schema.values_spelt(spelling(text)) if owner is field]
    close = [
        stored[key]
        for key in difflib.get_close_matches(spelling(text), stored, n=1, cutoff=0.9)
        if not any(map(str.isdigit, key))  # a code that is one digit off is another code
    ]
    if text in field.values:
        return text
    if (found := stored.get(spelling(text), next(iter(short_forms + close), None))) is not None:
        return found
    if spelling(text) and f" {spelling(text)} " in f" {spelling(question)} ":
        return text  # the user wrote this value, so the answer should say that nothing matches it
    raise _Unusable(f"no document has the value {text!r}")
