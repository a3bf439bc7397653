"""Say what each word of a question may mean in a database: a word of its schema, or a stored value.

Spelling is tried first, since it is free. The encoder is loaded only if spelling leaves too many words open.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ...core import QueryError, UnavailableError
from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.trace import for_caller, warn
from ..database import Database
from ..schema import Value
from .lexicon import Lexicon, Phrase, lexicon_of, similarities
from .words import (
    NAME_WORDS,
    OPERATIONS,
    Token,
    composed,
    is_in_other_language,
    is_of_people,
    name_words,
    phrase_of,
    singulars,
    tokens_of,
)

_MOST_WORDS = 60  # of a question
_LONGEST = 12  # words of a value
_MOST_SEARCHED = 12  # phrases of one question that are looked for in the database

# The numbers below were chosen by judgement, with the `tune` split of Spider in view.
# The cosine of two words gives no confidence at the first of these, and full confidence at the second.
_UNRELATED, _SAME = 0.6, 0.9
_NEAR_BEST = 0.08  # a word keeps every meaning that is this close to its best
# What a word adds to a question's fit, by the form of the value that it names, or for a table or a column.
_VALUE = {"whole": 0.9, "plural": 0.7, "short": 0.7, "translated": 0.7}
_TABLE, _COLUMN = 1.0, 0.8


class Mention(NamedTuple):
    """Words of a question that name a stored value."""

    span: range  # of the question's tokens
    values: tuple[Value, ...]
    # "Meals" is a plural of 'meal', "Ana" is short for 'Ana Souza', and "Brasil" translates 'Brazil'.
    form: Literal["whole", "plural", "short", "translated"]


class Sense(NamedTuple):
    """What one word of a question may mean."""

    at: int  # its place among the question's tokens
    token: Token
    words: dict[str, float]  # words of the schema, each with a confidence from 0 to 1
    mention: Mention | None


def senses_of(question: str, database: Database) -> list[Sense]:
    senses, lexicon = senses_by_spelling(question, database), lexicon_of(database)
    return with_meanings(senses, question, lexicon) if needs_meanings(question, senses, lexicon) else senses


def senses_by_spelling(question: str, database: Database) -> list[Sense]:
    """A sense for each distinct word that says what the question is about, without the encoder."""
    lexicon, senses = lexicon_of(database), {}
    mentions = {at: mention for mention in mentions_in(question, database) for at in mention.span}
    for at, token in enumerate(tokens_of(question)):
        words = lexicon.spelled_like(token.word)
        is_grammar = token.word in EVERY_FUNCTION_WORD or token.word.isdigit() or len(token.word) < 2
        if at in mentions or not (is_grammar or (token.word in OPERATIONS and not words)):
            senses.setdefault(token.word, Sense(at, token, dict.fromkeys(words, 1.0), mentions.get(at)))
    return list(senses.values())[:_MOST_WORDS]


def needs_meanings(question: str, senses: Sequence[Sense], lexicon: Lexicon) -> bool:
    """Whether spelling leaves so much of the question open that the encoder is worth loading."""
    is_open = (
        not (s.mention and s.mention.form != "translated") and not lexicon.spelled_like(s.token.word)
        for s in senses
    )
    return sum(is_open) > (0 if is_in_other_language(question) else len(senses) / 3)


def with_meanings(senses: list[Sense], question: str, lexicon: Lexicon) -> list[Sense]:
    """Use the encoder to link the words that spelling did not. A proper name can only be a value."""
    tokens = [sense.token for sense in senses if not sense.words and not sense.token.is_capital]
    # If a question uses some of the schema's own words, its other words probably mean something else.
    shares_language = not is_in_other_language(question) and any(sense.words for sense in senses)
    trust, found = 0.5 if shares_language else 1, {}
    for token, cosines in zip(tokens, lexicon.meaning_like(tokens, _UNRELATED), strict=True):
        floor = max(cosines.values(), default=0) - _NEAR_BEST
        found[token] = {
            form: trust * min(1, (cosine - _UNRELATED) / (_SAME - _UNRELATED))
            for word, cosine in sorted(cosines.items(), key=lambda item: item[1])
            if cosine >= floor
            for form in lexicon.spelled_like(word)
        }
    unlinked = {sense.at: sense.token for sense in senses if not (sense.words or sense.mention)}
    mentions = _translated_mentions(unlinked, lexicon)
    return [
        sense._replace(
            words=found.get(sense.token, sense.words), mention=mentions.get(sense.at, sense.mention)
        )
        for sense in senses
    ]


def fit_of(senses: Sequence[Sense], lexicon: Lexicon) -> float:
    """How much of a question the database accounts for, from 0 to 1. A value of several words counts once."""
    credits = {sense.mention or sense.at: _credit(sense, lexicon) for sense in senses}
    return sum(credits.values()) / (len(credits) or 1)


def _credit(sense: Sense, lexicon: Lexicon) -> float:
    credits = [_VALUE[sense.mention.form] if sense.mention else 0]
    for word, confidence in sense.words.items():
        is_table = any(not place.column for place in lexicon.places[word])
        credits.append(confidence * (_TABLE if is_table else _COLUMN))
    return max(credits)


def mentions_in(question: str, database: Database) -> list[Mention]:
    """The stored values that a question names, in its order. One inside a longer one is left out."""
    lexicon, tokens = lexicon_of(database), tokens_of(question)
    searched: dict[Phrase, list[Value]] = {}
    for value in _search(question, tokens, lexicon, database):
        searched.setdefault(phrase_of(value.stored), []).append(value)

    found: list[Mention] = []
    for start in range(len(tokens)):
        reached = found[-1].span.stop if found else 0
        for stop in range(min(start + _LONGEST, len(tokens)), max(start, reached), -1):
            if mention := _mention(tokens, range(start, stop), lexicon, searched):
                found.append(mention)
                break
    return found


def names_a_person(value: Value, lexicon: Lexicon) -> bool:
    """Whether a value is a person's name, which can be shortened but has no plural or translation."""
    table = lexicon.tables.get(value.table)
    return bool(table and is_of_people(table)) and not NAME_WORDS.isdisjoint(name_words(value.column))


def _translated_mentions(places: Mapping[int, Token], lexicon: Lexicon) -> dict[int, Mention]:
    """The categories that these words name in another language."""
    texts = [token.text.lower() for token in places.values()]
    cosines = similarities(texts, list(lexicon.categories), lexicon.settings)
    categories = list(lexicon.categories.values())
    return {
        at: Mention(range(at, at + 1), tuple(categories[row.argmax()]), "translated")
        for at, row in zip(places, cosines, strict=True)
        if row.max(initial=0) >= _SAME
        if not all(names_a_person(value, lexicon) for value in categories[row.argmax()])
    }


def _mention(
    tokens: list[Token], span: range, lexicon: Lexicon, searched: dict[Phrase, list[Value]]
) -> Mention | None:
    part = tokens[span.start : span.stop]
    phrase = tuple(token.word for token in part)
    values = [*lexicon.values.get(phrase, ()), *searched.get(phrase, ())]
    if len(phrase) == 1 and phrase[0].isdigit():
        return None
    if all(word in EVERY_FUNCTION_WORD or word in OPERATIONS or len(word) < 2 for word in phrase):
        # "are" is not the country code 'ARE', though "The Who" is a band.
        typed = [token.text for token in part]
        values = [v for v in values if part[-1].is_capital and [t.text for t in tokens_of(v.stored)] == typed]
        return Mention(span, tuple(dict.fromkeys(values)), "whole") if values else None
    if values:
        return Mention(span, tuple(dict.fromkeys(values)), "whole")
    for form in sorted(singulars(phrase[-1])):
        stored = lexicon.values.get((*phrase[:-1], form), ())
        if values := [value for value in stored if not names_a_person(value, lexicon)]:
            return Mention(span, tuple(values), "plural")
    if len(part) == 1 and part[0].is_capital and (values := lexicon.short_names.get(phrase[0])):
        # Beside another capitalised word, it is part of someone else's name.
        beside = tokens[max(span.start - 1, 0) : span.stop + 1]
        if sum(token.is_capital for token in beside) == 1:
            return Mention(span, tuple(values), "short")
    return None


def _search(question: str, tokens: list[Token], lexicon: Lexicon, database: Database) -> list[Value]:
    """Look in the database itself for values that its sample may lack."""
    if all(table.is_whole for table in lexicon.schema.tables):
        return []
    text = composed(question)
    spans = sorted(
        _candidates(tokens, lexicon), key=lambda part: -sum(t.is_capital for t in part) / len(part)
    )
    phrases = tuple(dict.fromkeys(text[part[0].start : part[-1].end] for part in spans))[:_MOST_SEARCHED]
    if (values := lexicon.searched.get(phrases)) is None:
        try:
            values = database.find_values(phrases) if phrases else []
        except (QueryError, UnavailableError) as error:
            warn(f"Only sampled values of {database.name} were matched to the question. {for_caller(error)}")
            return []
        lexicon.searched[phrases] = values
    return values


def _candidates(tokens: list[Token], lexicon: Lexicon) -> Iterator[Sequence[Token]]:
    """The runs of words that could be a value: neither end is a function word or a word of the schema."""
    grammar = EVERY_FUNCTION_WORD | OPERATIONS
    free = [t.is_capital or not (t.word in grammar or lexicon.spelled_like(t.word)) for t in tokens]
    for length in range(5, 0, -1):
        for start in range(len(tokens) - length + 1):
            if free[start] and free[start + length - 1]:
                yield tokens[start : start + length]
