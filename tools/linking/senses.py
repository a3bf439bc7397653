"""Say what each word of a question may mean in a schema."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.language.detection import EVERY_FUNCTION_WORD, detect_language
from ..database import Database
from .lexicon import Lexicon, lexicon_of
from .values import Mention, mentions_in, translated_mentions
from .words import OPERATIONS, Token, tokens_of

_MOST_WORDS = 60
_UNRELATED, _SAME = 0.6, 0.9  # cosines between single words
_NEAR_BEST = 0.08


class Sense(NamedTuple):
    at: int  # among the question's tokens
    token: Token
    words: dict[str, float]  # the schema's, each with a confidence from 0 to 1
    mention: Mention | None

    @property
    def is_linked(self) -> bool:
        return bool(self.words or self.mention)


def senses_by_spelling(question: str, database: Database) -> list[Sense]:
    """One for each distinct word that says what the question is about."""
    lexicon, senses = lexicon_of(database), {}
    mentions = {at: mention for mention in mentions_in(question, database) for at in mention.span}
    for at, token in enumerate(tokens_of(question)):
        words = lexicon.spelled_like(token.word)
        is_grammar = token.word in EVERY_FUNCTION_WORD or token.word.isdigit() or len(token.word) < 2
        if at in mentions or not (is_grammar or (token.word in OPERATIONS and not words)):
            senses.setdefault(token.word, Sense(at, token, dict.fromkeys(words, 1.0), mentions.get(at)))
    return list(senses.values())[:_MOST_WORDS]


def with_meanings(senses: list[Sense], question: str, lexicon: Lexicon) -> list[Sense]:
    """Let the encoder place the words that spelling did not. A proper name can only be a value."""
    tokens = [sense.token for sense in senses if not sense.words and not sense.token.is_capital]
    # A question that uses the schema's own words would have used them for these too, if it meant them.
    shares_language = detect_language(question) != "pt" and any(sense.words for sense in senses)
    trust, found = 0.5 if shares_language else 1, {}
    for token, cosines in zip(tokens, lexicon.meaning_like(tokens, _UNRELATED), strict=True):
        floor = max(cosines.values(), default=0) - _NEAR_BEST
        found[token] = {
            form: trust * min(1, (cosine - _UNRELATED) / (_SAME - _UNRELATED))
            for word, cosine in sorted(cosines.items(), key=lambda item: item[1])
            if cosine >= floor
            for form in lexicon.spelled_like(word)
        }
    mentions = translated_mentions(
        {sense.at: sense.token for sense in senses if not sense.is_linked}, lexicon
    )
    return [
        sense._replace(
            words=found.get(sense.token, sense.words), mention=mentions.get(sense.at, sense.mention)
        )
        for sense in senses
    ]


def needs_meanings(question: str, senses: Sequence[Sense], lexicon: Lexicon) -> bool:
    """Whether spelling leaves too much of the question open."""
    is_open = (
        not (s.mention and s.mention.form != "translated") and not lexicon.spelled_like(s.token.word)
        for s in senses
    )
    return sum(is_open) > (0 if detect_language(question) == "pt" else len(senses) / 3)


def senses_of(question: str, database: Database) -> list[Sense]:
    senses, lexicon = senses_by_spelling(question, database), lexicon_of(database)
    return with_meanings(senses, question, lexicon) if needs_meanings(question, senses, lexicon) else senses


# How much of a question a database's schema and values account for.


_VALUE = {"whole": 0.9, "plural": 0.7, "short": 0.7, "translated": 0.7}
_TABLE, _COLUMN = 1.0, 0.8


def fit_of(senses: Sequence[Sense], lexicon: Lexicon) -> float:
    """From 0 to 1. A value counts once, however many words it has."""
    credits = {sense.mention or sense.at: _credit(sense, lexicon) for sense in senses}
    return sum(credits.values()) / (len(credits) or 1)


def _credit(sense: Sense, lexicon: Lexicon) -> float:
    credits = [_VALUE[sense.mention.form] if sense.mention else 0]
    for word, confidence in sense.words.items():
        is_table = any(not place.column for place in lexicon.places[word])
        credits.append(confidence * (_TABLE if is_table else _COLUMN))
    return max(credits)
