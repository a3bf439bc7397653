"""How much of a question a database's schema and values account for."""

from collections.abc import Sequence

from .lexicon import Lexicon
from .senses import Sense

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
