"""Find the stored values that a question names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ...core import QueryError, UnavailableError
from ...core.language.detection import EVERY_FUNCTION_WORD
from ...core.trace import told, warn
from ..database import Database
from ..schema import Value
from .lexicon import Lexicon, Phrase, key, lexicon_of, similarities
from .words import NAME_WORDS, OPERATIONS, Token, composed, is_of_people, name_words, singulars, tokens_of

_LONGEST = 12  # words of a value
_MOST_SEARCHED = 12  # phrases of one question
_REMEMBERED = 256
_TRANSLATION = 0.9  # a cosine


class Mention(NamedTuple):
    span: range  # of the question's tokens
    values: tuple[Value, ...]
    form: Literal["whole", "plural", "short", "translated"]  # "meals", "Ana" for 'Ana Souza', "Brasil"


def mentions_in(question: str, database: Database) -> list[Mention]:
    """In the question's order. A mention that lies within a longer one is left out."""
    lexicon, tokens = lexicon_of(database), tokens_of(question)
    searched: dict[Phrase, list[Value]] = {}
    for value in _search(question, tokens, lexicon, database):
        searched.setdefault(key(value.stored), []).append(value)

    found: list[Mention] = []
    for start in range(len(tokens)):
        reached = found[-1].span.stop if found else 0
        for stop in range(min(start + _LONGEST, len(tokens)), max(start, reached), -1):
            if mention := _mention(tokens, range(start, stop), lexicon, searched):
                found.append(mention)
                break
    return found


def translated_mentions(places: Mapping[int, Token], lexicon: Lexicon) -> dict[int, Mention]:
    """The categories that these words name in the other language. Loads the encoder."""
    texts = [token.text.lower() for token in places.values()]
    cosines = similarities(texts, list(lexicon.categories), lexicon.settings)
    categories = list(lexicon.categories.values())
    return {
        at: Mention(range(at, at + 1), tuple(categories[row.argmax()]), "translated")
        for at, row in zip(places, cosines, strict=True)
        if row.max(initial=0) >= _TRANSLATION
        if not all(names_a_person(value, lexicon) for value in categories[row.argmax()])
    }


def names_a_person(value: Value, lexicon: Lexicon) -> bool:
    """Such a name has no plural or translation, and only such a name can be cut to its first or last word."""
    table = lexicon.tables.get(value.table)
    return bool(table and is_of_people(table)) and not NAME_WORDS.isdisjoint(name_words(value.column))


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
        # Beside another capital it is part of someone else's name.
        beside = tokens[max(span.start - 1, 0) : span.stop + 1]
        if sum(token.is_capital for token in beside) == 1:
            return Mention(span, tuple(values), "short")
    return None


def _search(question: str, tokens: list[Token], lexicon: Lexicon, database: Database) -> list[Value]:
    """Ask the database for what its sample may lack."""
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
            warn(f"Only the sampled values of {database.name} were matched to the question. {told(error)}")
            return []
        if len(lexicon.searched) >= _REMEMBERED:
            lexicon.searched.clear()
        lexicon.searched[phrases] = values
    return values


def _candidates(tokens: list[Token], lexicon: Lexicon) -> Iterator[Sequence[Token]]:
    """Runs of words that neither begin nor end with a word of the grammar or of the schema."""
    free = [
        token.is_capital
        or not (
            token.word in EVERY_FUNCTION_WORD or token.word in OPERATIONS or lexicon.spelled_like(token.word)
        )
        for token in tokens
    ]
    for length in range(5, 0, -1):
        for start in range(len(tokens) - length + 1):
            if free[start] and free[start + length - 1]:
                yield tokens[start : start + length]
