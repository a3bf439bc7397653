"""Find the saved query or the look-up that answers a question, if one does."""

import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ...core import QueryError, UnavailableError
from ...core.bounded import BoundedDict
from ...core.language import DEFAULT, VOCABULARIES, entry, listed, word_set
from ...core.language.detection import detect_language
from ...core.trace import for_caller, warn
from ..database import Database
from ..linking.lexicon import Lexicon, lexicon_of
from ..linking.senses import senses_of
from ..linking.words import composed, phrase_of, tokens_of
from .reading import read_question
from .relationships import BY, PREPOSITIONS
from .saved_queries import saved_statement
from .totals import read_total, write_total
from .writing import Statement, write_statement

# One turn asks for a question's statement several times: to route, to plan and to run. So we remember it, but
# only briefly, since "last month" and the rows that have a name can change while the schema does not.
_REMEMBERED, _SECONDS = 256, 30
_found: WeakKeyDictionary[Lexicon, dict[str, tuple[float, Statement | None]]] = WeakKeyDictionary()

_PRONOUNS = frozenset(listed("lookups.pronouns"))
_PRONOUN_PHRASES = {
    pronoun: phrase
    for language in VOCABULARIES
    for pronoun, phrase in entry("lookups.pronoun_phrases", language).items()
}


def statement_for(question: str, database: Database) -> Statement | None:
    """The query for a question, or None unless all of the question is understood, in exactly one way."""
    found, now = _found.setdefault(lexicon_of(database), BoundedDict(_REMEMBERED)), time.monotonic()
    if (known := found.get(question)) and now - known[0] < _SECONDS:
        return known[1]
    text = _with_name_in_place(question)
    statement = saved_statement(text, database)
    try:
        statement = statement or _read(text, database)
    except (QueryError, UnavailableError) as error:
        warn(f"A look-up on {database.name} could not be checked. {for_caller(error)}")
        return None
    found[question] = now, statement
    return statement


def _read(question: str, database: Database) -> Statement | None:
    """A total goes before a look-up, which would list the rows that the question asks to add up."""
    plan = read_total(question, database) if database.source != "graph" else None
    if (not (plan and (not plan.is_list))) and (reading := read_question(question, database)):
        return write_statement(reading, database, detect_language(question) or DEFAULT)
    return write_total(plan, database, question) if plan else None


def _with_name_in_place(question: str) -> str:
    """Turn a completed follow-up, "Who wrote it (Top Gun)?", into "Who wrote Top Gun?".

    The name's place says who acts on whom. Plural pronouns are left alone: they mean the last answer's rows.
    """
    text, _, name = composed(question).removesuffix(")?").partition(" (")
    tokens = tokens_of(text)
    found = [at for at, token in enumerate(tokens) if token.text.lower() in {*_PRONOUNS, *_PRONOUN_PHRASES}]
    if not name or not question.endswith(")?") or {"(", ")"} & set(text + name) or len(found) != 1:
        return question
    pronoun, following = tokens[found[0]], tokens[found[0] + 1 :]
    # "Her" is a possessive in "her phone", and not in "who reports to her".
    is_before_noun = following and following[0].word not in PREPOSITIONS | BY
    if is_before_noun or pronoun.text.lower() not in _PRONOUNS:
        name = _PRONOUN_PHRASES.get(pronoun.text.lower(), "{name}").format(name=name)
    return f"{text[: pronoun.start]}{name}{text[pronoun.end :]}?"


def loses_scope(question: str, beside: str, databases: Sequence[Database]) -> bool:
    """Whether a look-up would count every row, though the turn or part beside it speaks of only some.

    After "albums by Queen", "how many albums?" does not ask for the size of the table. "How many albums are
    there?" does.
    """
    return (
        any(_is_count(question, each) for each in databases)
        and word_set("lookups.whole_table").isdisjoint(phrase_of(question))
        and any(_narrows(beside, each) for each in databases)
        and not any(_is_count(beside, each) for each in databases)
    )


def _narrows(text: str, database: Database) -> bool:
    """Whether a text may name a row or a condition that would also apply to a count beside it."""
    return any(
        sense.mention or sense.token.is_capital or max(sense.words.values(), default=0) > 0.5
        for sense in senses_of(text, database)
    )


def _is_count(text: str, database: Database) -> bool:
    statement = statement_for(text, database)
    return bool(statement and statement.is_count)
