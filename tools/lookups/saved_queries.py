"""Read the user's saved queries: their examples, and what each parameter stands for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, Literal, NamedTuple

from ...core import SettingsError
from ...core.language.detection import detect_language
from ...core.settings import SavedQuery
from ...core.text.dates import Period, find_periods
from ...core.text.folding import fold_in_place
from ...core.text.numbers import find_figures
from ...core.text.terms import topic
from ..database import Database
from ..linking.lexicon import lexicon_of, similarities, word_similarities
from ..linking.values import mentions_in, names_a_person
from ..linking.words import Token, composed, name_words, tokens_of
from .building import Statement
from .paraphrase import Wording, likeness
from .wording import may_be_translated, with_units

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAME = r"""(?:\w+|"[^"]+"|`[^`]+`|\[[^\]]+\])"""
_COLUMN = rf"(?:(?P<alias>{_NAME})\.)?(?P<column>{_NAME})"
_SIGN = r"(?P<sign><>|!=|<=|>=|=|<|>|\b(?:in|i?like|contains|(?:starts|ends) with|between(?: \S+ and)?)\b)"
_CALL = r"(?:\w+\s*\(\s*)?"

Kind = Literal["text", "number", "day", "month", "year", "unknown"]
_KIND_BY_NAME: dict[str, Kind] = {"month": "month", "mes": "month", "year": "year", "ano": "year"}
_KIND_BY_COLUMN: dict[str, Kind] = {"text": "text", "number": "number", "date": "day"}


class Parameter(NamedTuple):
    name: str
    kind: Kind
    columns: tuple[tuple[str, str], ...] = ()  # those that it is compared with: a table and a column
    sign: str = "="
    is_text: bool = False  # a year that the query compares with text


def saved_for(database: Database) -> list[tuple[SavedQuery, str]]:
    """The saved queries in this database's language, each with its text."""
    found = []
    for saved in database.settings.queries:
        if query := saved.sql if database.source == "sql" else saved.cypher:
            _check(saved, database.parameters_in(query))
            found.append((saved, query))
    return found


def _check(saved: SavedQuery, names: set[str]) -> None:
    for question in saved.questions:
        marked, sign = PLACEHOLDER.findall(question), ":" if saved.sql else "$"
        start = f"In the saved query {saved.description!r}, the question {question!r}"
        if unknown := sorted(set(marked) - names):
            fix = f"Use {sign}{unknown[0]} in the query, or take the braces out of the question."
            raise SettingsError(f"{start} has {{{unknown[0]}}}, which the query does not take. {fix}")
        if missing := sorted(names - set(marked)):
            fix = f"Write {{{missing[0]}}} in the question where the value goes."
            raise SettingsError(f"{start} does not give the query's {sign}{missing[0]}. {fix}")
        if len(marked) > len(names):
            raise SettingsError(f"{start} marks a parameter twice. Give each value a name of its own.")


def parameter_of(name: str, query: str, database: Database) -> Parameter:
    """Tell a parameter's kind from its name, or else from the column that it is compared with."""
    mark = rf"(?<!:)[:$]{re.escape(name)}\b"
    forms = (
        rf"{_COLUMN}[\s)]*{_SIGN}[\s(]*{_CALL}(?:'%'\s*\|\|\s*)?{mark}",
        rf"\(\s*(?P<alias>\w*)\s*:\s*(?P<label>{_NAME})\s*\{{(?:[^{{}}]*,)?\s*(?P<column>{_NAME})\s*:\s*{mark}",
        rf"{mark}[\s)]*=\s*{_CALL}{_COLUMN}",
    )
    found = next(filter(None, (re.search(form, query, re.IGNORECASE) for form in forms)), None)
    parts = found.groupdict("") if found else {}
    sign = " ".join(parts.get("sign", "=").lower().split())
    if sign.startswith("between"):
        sign = "<=" if sign.endswith("and") else ">="

    kinds = _columns(parts, query, database) if parts else {}
    kind: Kind = _KIND_BY_COLUMN.get(next(iter(kinds.values()), ""), "unknown")
    words = name_words(name)
    if unit := next((word for word in words if word in _KIND_BY_NAME), None):
        as_text = rf"(?:strftime|substr|substring|to_char|left)\s*\([^()]*\)\s*[<>=]+\s*{mark}"
        is_text = kind == "text" or bool(re.search(as_text, query, re.IGNORECASE))
        return Parameter(name, _KIND_BY_NAME[unit], tuple(kinds), sign, is_text)
    is_dated = any(word in ("date", "day", "data", "dia") for word in words)
    if is_dated or (kind == "text" and sign in ("<", "<=", ">", ">=")):  # SQLite keeps dates as text
        kind = "day"
    elif kind == "unknown" and re.search(rf"(?:\blimit|\btop|[<>]=?)[\s(]*{mark}", query, re.IGNORECASE):
        kind = "number"
    return Parameter(name, kind, tuple(kinds), sign)


def _columns(parts: dict[str, str], query: str, database: Database) -> dict[tuple[str, str], str]:
    """The kinds of the columns that the query may mean, from among its own tables."""
    bare = re.sub(r"""["`\[\]]""", "", query)
    alias, label, column = (
        parts.get(part, "").strip('"`[]').lower() for part in ("alias", "label", "column")
    )
    used, aliased = {}, {}
    for table in database.schema().tables:
        name = re.escape(table.name)
        kinds = {(table.name, c.name): c.kind for c in table.columns if c.name.lower() == column}
        if re.search(rf"(?<!\w){name}(?!\w)", bare, re.IGNORECASE):
            used |= kinds
        declared = rf"\b{name}\s+(?:as\s+)?{re.escape(alias)}\b|\(\s*{re.escape(alias)}\s*:\s*{name}\b"
        if table.name.lower() in (alias, label) or (alias and re.search(declared, bare, re.IGNORECASE)):
            aliased |= kinds
    return aliased or used


# Find in a question the values that a saved query's parameters could take.


_MOST_TRANSLATED = 300  # values of one column
_SAME, _VALUE_MARGIN = 0.9, 0.05  # cosines


class Filler(NamedTuple):
    span: range  # of the question's tokens
    value: Any
    units: frozenset[str] = frozenset()


def fillers_for(parameter: Parameter, question: str, database: Database) -> list[Filler]:
    text, tokens = composed(question), tokens_of(question)
    if parameter.kind in ("day", "month", "year"):
        periods = find_periods(fold_in_place(text), database.settings.date_order == "day_first")
        dated = (Filler(_span(tokens, p.start, p.end), _date(parameter, p)) for p in periods)
        return [filler for filler in dated if filler.value is not None]
    numbers = [] if parameter.kind == "text" else list(_numbers(text, tokens))
    if parameter.kind == "number":
        return numbers
    found = list(_stored(parameter, question, database)) or list(_quoted(text, tokens))
    found = found or numbers or list(_translated(parameter, tokens, database))
    return [f._replace(value=[f.value]) for f in found] if parameter.sign == "in" else found


def _span(tokens: Sequence[Token], start: int, end: int) -> range:
    inside = [at for at, token in enumerate(tokens) if token.start < end and token.end > start]
    return range(inside[0], inside[-1] + 1) if inside else range(0)


def _date(parameter: Parameter, period: Period) -> str | int | None:
    first, last = period.first, period.last
    if parameter.kind == "year":
        return None if not period.is_year else str(first.year) if parameter.is_text else first.year
    if parameter.kind == "month":
        return first.isoformat()[:7] if first != last and not period.is_year else None
    # "Since March" starts on its first day, and "after March" beyond its last.
    day = first if first == last else {">=": first, "<": first, "<=": last, ">": last}.get(parameter.sign)
    return day.isoformat() if day else None


def _numbers(text: str, tokens: Sequence[Token]) -> Iterator[Filler]:
    decimal_mark = "," if detect_language(text) == "pt" else "."
    for figure in find_figures(text):
        if not figure.is_article:
            # "1.500" is read as the question's language writes it.
            value = (min if decimal_mark in text[figure.start : figure.end] else max)(figure.values)
            value *= -1 if re.search(r"(?:^|\s)-$", text[: figure.start]) else 1
            digits = re.compile(r"\d").search(text, figure.start, figure.end)
            start, end, units = with_units(text, digits.start() if digits else figure.start, figure.end)
            span = _span(tokens, start, end)
            yield Filler(span, int(value) if value == int(value) else float(value), units)


def _stored(parameter: Parameter, question: str, database: Database) -> Iterator[Filler]:
    for mention in mentions_in(question, database):
        stored = {
            value.stored
            for value in mention.values
            if not parameter.columns or (value.table, value.column) in parameter.columns
            if mention.form != "short" or names_a_person(value, lexicon_of(database))
        }
        if len(stored) == 1:
            yield Filler(mention.span, stored.pop())


def _quoted(text: str, tokens: Sequence[Token]) -> Iterator[Filler]:
    """Text in quotes is taken as it is, stored or not."""
    for match in re.finditer(r"""(?<!\w)["“']([^"“”']+)["”'](?!\w)""", text):
        if span := _span(tokens, *match.span()):
            yield Filler(span, match[1])


def _translated(parameter: Parameter, tokens: Sequence[Token], database: Database) -> Iterator[Filler]:
    """A category in the other language: "refeições" for 'meal'. A name is never translated."""
    tables = lexicon_of(database).tables
    columns = (c for table, name in parameter.columns for c in tables[table].columns if c.name == name)
    values = sorted({value for column in columns for value in column.values})
    places = [at for at, token in enumerate(tokens) if may_be_translated(token)]
    if places and 0 < len(values) <= _MOST_TRANSLATED:
        asked = [tokens[at].text.lower() for at in places]
        cosines = word_similarities(asked, [value.lower() for value in values], database.settings)
        for at, row in zip(places, cosines, strict=True):
            if row.max() >= _SAME and (row > row.max() - _VALUE_MARGIN).sum() == 1:
                yield Filler(range(at, at + 1), values[row.argmax()])


# Match a question with the saved queries.


_MOST_WORDS, _MOST_FILLINGS, _EXAMPLES = 60, 24, 3
_MARGIN, _RELATED = 0.02, 0.3  # cosines


def saved_statement(question: str, database: Database) -> Statement | None:
    """The saved query that the question asks for, filled in. None if two fit about as well."""
    scored = [
        pair for saved, query in saved_for(database) for pair in _fits(question, saved, query, database)
    ]
    if not scored:
        return None
    score, best = max(scored, key=lambda pair: pair[0])
    margin = 0 if score == 1 else _MARGIN
    return best if all(other == best or rival < score - margin for rival, other in scored) else None


def examples(question: str, database: Database) -> str:
    """The nearest saved queries, for a chat model to write its own by."""
    found = saved_for(database)
    if len(found) > _EXAMPLES:
        texts = [" ".join((saved.description, *saved.questions)) for saved, _ in found]
        cosines, asked = similarities([question], texts, database.settings)[0], topic(question)
        scores = [
            cosine + len(asked & topic(text)) / (len(asked) or 1)
            for cosine, text in zip(cosines, texts, strict=True)
        ]
        ranked = sorted(range(len(found)), key=lambda at: -scores[at])
        found = [found[at] for at in ranked[:_EXAMPLES] if scores[at] >= _RELATED]
    return "\n\n".join(
        f"Question: {saved.questions[0]}\nReturns: {saved.description}\nQuery: {query.strip()}"
        for saved, query in found
    )


def _fits(
    question: str, saved: SavedQuery, query: str, database: Database
) -> Iterator[tuple[float, Statement]]:
    tokens = tokens_of(question)
    if not 0 < len(tokens) <= _MOST_WORDS:
        return
    parameters = {
        name: parameter_of(name, query, database) for name in PLACEHOLDER.findall(saved.questions[0])
    }
    options = [
        [
            filler
            for filler in fillers_for(parameter, question, database)
            if filler.units <= _units(name, saved)
        ]
        for name, parameter in parameters.items()
    ]
    context = PLACEHOLDER.sub(r"\1", " ".join((saved.description, *saved.questions)))
    for choice in islice(product(*options), _MOST_FILLINGS):
        fillers = dict(zip(parameters, choice, strict=True))
        places = [at for filler in choice for at in filler.span]
        if len(places) > len(set(places)):
            continue
        asked, values = _with_slots(tokens, fillers), {name: filler.value for name, filler in fillers.items()}
        for example in map(_example, saved.questions):
            # Of two parameters that take the same kind of value, the example's order says which is which.
            alike = [
                (a, b) for a, b in product(parameters, repeat=2) if parameters[a][1:3] == parameters[b][1:3]
            ]
            if any(
                (asked.slots[a] < asked.slots[b]) != (example.slots[a] < example.slots[b]) for a, b in alike
            ):
                continue
            if score := likeness(asked, example, context, lexicon_of(database)):
                yield score, Statement(query, values, _description(saved, values), is_saved=True)


def _units(name: str, saved: SavedQuery) -> set[str]:
    """Those that the examples write beside this parameter."""
    marks = (
        (text, mark) for text in saved.questions for mark in PLACEHOLDER.finditer(text) if mark[1] == name
    )
    return {unit for text, mark in marks for unit in with_units(text, *mark.span()).units}


def _description(saved: SavedQuery, values: Mapping[str, Any]) -> str:
    filled = (f"{name}: {value[0] if isinstance(value, list) else value}" for name, value in values.items())
    return f"{saved.description.rstrip('.')} ({', '.join(filled)})" if values else saved.description


def _example(text: str) -> Wording:
    for mark in reversed(list(PLACEHOLDER.finditer(text))):  # a unit is part of its value
        start, end, _ = with_units(text, *mark.span())
        text = text[:start] + mark[0] + text[end:]
    tokens: list[Token] = []
    slots = {}
    for number, part in enumerate(PLACEHOLDER.split(text)):
        if number % 2:
            slots[part] = len(tokens)
            tokens.append(Token("x", "X", 0, 0, True))
        else:
            tokens += tokens_of(part)
    return Wording(tokens, slots)


def _with_slots(tokens: list[Token], fillers: Mapping[str, Filler]) -> Wording:
    gone = {at for filler in fillers.values() for at in filler.span[1:]}
    kept = [at for at in range(len(tokens)) if at not in gone]
    return Wording(
        [tokens[at] for at in kept], {name: kept.index(f.span.start) for name, f in fillers.items()}
    )
