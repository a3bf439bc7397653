"""Find the stored values that a question names: a client, a kind of document, a section."""

import re

from ....core.evidence import HEADING_SEPARATOR
from ....core.text.folding import words
from ....core.text.terms import topic
from ....index.filters import all_of, parse_filters
from ....index.identity import CODE
from ....index.view import View
from .conditions import Condition
from .schema import SAME_TYPE, TYPE_FIELDS, Field, Schema, spelling, with_synonyms

_LINKING = r"(?:(?:d[oae]s?|com|para|pel[oa]|n[oa]s?|em|of|with|for|from|by|in|at|the|[oa]s?) )"
_NEGATION = re.compile(
    r"\b(?:exceto|except|excluding|excluindo|menos|fora|sem|other than|but not|nem|nor|"
    rf"nao(?: s(?:ao|ejam?|endo))?|not|(?:aren|isn)['’]t) {_LINKING}*(?:\w+ )??$"
)
_AND_ALSO = re.compile(rf"(?:,|,? (?:e|ou|nem|and|or|nor)) {_LINKING}*")
_SECTION = re.compile(
    r"\b(?:(?:apenas|somente|so|only|just) (?:n[oa]s?|em|in|from|under)(?: the)?(?: secao| section)?"
    r"|(?:n[oa]|in(?: the)?|under) (?:secao|capitulo|section|chapter)) "
)


def named_values(question: str, folded: str, schema: Schema, view: View) -> list[Condition]:
    tokens, found, taken = list(re.finditer(r"\w+", folded)), [], 0
    for place, first in enumerate(tokens):
        for last in reversed(tokens[place : place + 8]) if first.start() >= taken else ():
            if condition := _value_at(question, folded, first.start(), last.end(), schema, view):
                found.append(condition)
                taken = last.end()
                break
    return with_negations(found, folded)


def _value_at(
    question: str, folded: str, start: int, end: int, schema: Schema, view: View
) -> Condition | None:
    key = spelling(folded[start:end])
    stored = [
        pair
        for pair in schema.spellings.get(key, ())
        if _is_meant(question, folded, start, end, pair, schema, view)
    ]
    if not stored:
        return None
    near = topic(" ".join(words(folded[:start])[-3:]))
    stored = [pair for pair in stored if spelling(pair[1]) == key] or stored
    stored = [pair for pair in stored if pair[0].cues & near] or stored
    # One name in two fields, or the start of many values, is too unsure to filter by.
    if len({field.name for field, _ in stored}) > 1 or len(stored) > 3:
        return None
    return Condition(stored[0][0].name, "$eq", tuple(value for _, value in stored), (start, end))


def named_types(folded: str, schema: Schema) -> list[Condition]:
    """Kinds of document, in the singular or the plural."""
    if not (field := next((schema.fields[name] for name in TYPE_FIELDS if name in schema.fields), None)):
        return []
    found = []
    for match in re.finditer(r"\w+", folded):
        named = with_synonyms(topic(match[0]), SAME_TYPE)
        phrase = named | topic(" ".join(words(folded[match.start() :])[:4]))
        if types := tuple(
            each for each in field.values if named & topic(str(each)) and topic(str(each)) <= phrase
        ):
            found.append(Condition(field.name, "$eq", types, match.span()))
    return with_negations(found, folded)


def named_section(folded: str, view: View) -> list[Condition]:
    """A heading, as in "apenas no Apêndice". It stands for all that is under it."""
    if not (opening := _SECTION.search(folded)):
        return []
    tokens = list(re.finditer(r"\w+", folded[opening.end() :]))[:8]
    hits = view.parents.search({token[0]: 1.0 for token in tokens[:2]}, view.scope, 200)
    paths = (str(found["metadata"].get("header_path", "")) for found in view.evidence(hits))
    headings = {heading for path in paths for heading in path.split(HEADING_SEPARATOR)}
    for token in reversed(tokens):
        key = spelling(folded[opening.end() : opening.end() + token.end()])
        # "Apêndice" also names "Apêndice A", and "Prazo" names "4.2 Prazo".
        named = [
            heading
            for heading in headings
            if re.fullmatch(rf"(\d+ )*{re.escape(key)}( .*)?", spelling(heading))
        ]
        if named and topic(key):
            return [
                Condition(
                    "header_path", "$eq", tuple(sorted(named)), (opening.start(), opening.end() + token.end())
                )
            ]
    # A part of a document that is not there must match nothing, where "apenas em Recife" is no section.
    if tokens and re.fullmatch(r"anexo|apendice|annex|appendix", tokens[0][0]):
        return [
            Condition(
                "header_path", "$eq", (tokens[0][0],), (opening.start(), opening.end() + tokens[0].end())
            )
        ]
    return []


def with_negations(conditions: list[Condition], folded: str) -> list[Condition]:
    """Apply "exceto" and "not", also to the rest of a list, and widen each span to the words that link it."""
    result: list[Condition] = []
    for condition in conditions:
        start, end = condition.span
        previous = result[-1] if result and result[-1].field == condition.field else None
        if previous and _AND_ALSO.fullmatch(folded, previous.span[1], start):
            operator, start = previous.operator, previous.span[1]
        elif (negation := _NEGATION.search(folded, 0, start)) and not topic(negation[0]) - _NEGATING:
            operator, start = "$ne", negation.start()
        else:
            lead = re.search(rf"\b{_LINKING}*$", folded[:start])
            operator, start = "$eq", lead.start() if lead else start
        result.append(Condition(condition.field, operator, condition.values, (start, end)))
    return result


def _is_meant(
    question: str, folded: str, start: int, end: int, stored: tuple[Field, str], schema: Schema, view: View
) -> bool:
    """Whether these words are the value, and not the everyday ones: "da Vale", but not "quanto vale"."""
    (field, value), written, before = stored, question[start:end], words(folded[:start])
    last_word = topic(" ".join(word for word in before[-3:] if topic(word)).rpartition(" ")[2])
    if re.match(r"-\w", folded[end:]) or re.search(r"\w-$", folded[:start]) or CODE.fullmatch(value):
        return False  # part of a longer word; or a document's number, which other documents cite too
    if field.cues & last_word:
        return True
    if len(written) <= 2 or not topic(written):
        return written == value and written.isupper() and not question.isupper()
    is_whole = spelling(written) == spelling(value)
    if " " in spelling(written) and value[0].isupper():
        return True
    if written[0].isupper() and value[0].isupper() and not question.isupper():
        if re.match(r" [A-ZÀ-Ý][a-zà-ÿ]", question[end:]):
            return False  # the start of some other name
        if before and not re.search(r"[.?!] $", question[:start]):
            return True
    # In lower case it takes more: a kind of document beside it, or no document using the word otherwise.
    next_word = topic(" ".join(words(folded[end:])[:1]))
    if schema.type_words & (last_word | next_word):
        return True
    elsewhere = all_of([view.scope, parse_filters({field.name: {"$ne": value}})])
    is_linked = re.search(r"\b(?:d[oa]|com [oa]|of|with|for|from) $", folded[:start])
    return bool(is_whole and is_linked and value[0].isupper()) and not view.parents.holding(
        "words", words(written), elsewhere, 1
    )


_NEGATING = topic(
    "exceto except excluding excluindo menos fora other nem nor sejam seja sendo aren isn t cliente client"
)
