"""Match a question with the saved queries."""

from collections.abc import Iterator, Mapping
from itertools import islice, product
from typing import Any

from ...core.settings import SavedQuery
from ...core.terms import topic
from ..database import Database
from ..linking.lexicon import lexicon_of
from ..linking.meanings import similarities
from ..linking.question import Token, tokens_of
from .filling import Filler, fillers_for
from .paraphrase import Wording, likeness
from .saved import PLACEHOLDER, parameter_of, saved_for
from .statement import Statement
from .units import with_units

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
