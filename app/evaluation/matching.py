"""Compare an answer with gold ones, as SQuAD does, but blind to accents and in Portuguese too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.text import fold, words

ARTICLES = frozenset(("a", "an", "the", "o", "os", "as", "um", "uma", "uns", "umas"))
PHRASE_WORDS = 8  # in a row, which two texts seldom share by chance
# A number stays whole, so that 5 is not found in 1.5; but 1,500.00 is 1500, and 1,5 is 1.5.
_NUMBER = re.compile(r"\b(\d+(?:[.,]\d+)+)", re.ASCII)
_PADDING = re.compile(r"(?<=\d)[.,](?:(?=\d{3}\b)|00?\b(?![.,]\d))")


def exact_match(answer: str, golds: Sequence[str]) -> bool:
    return any(said == gold for said, gold in _pairs(answer, golds))


def f1(answer: str, golds: Sequence[str]) -> float:
    return max(
        (
            2 * (Counter(said) & Counter(gold)).total() / (len(said) + len(gold))
            for said, gold in _pairs(answer, golds)
        ),
        default=0.0,
    )


def contains(text: str, golds: Sequence[str]) -> bool:
    """Whether a gold answer's words stand in the text, whole and in order."""
    return any(f" {' '.join(gold)} " in f" {' '.join(said)} " for said, gold in _pairs(text, golds))


def shares_phrase(text: str, gold: str) -> bool:
    """Whether the text holds a stretch of `gold`, or all of a short one. A chunk may end in the middle."""
    wanted = phrases_of(gold)
    return not wanted.isdisjoint(stretches(words(text), max(map(len, wanted), default=1)))


def phrases_of(gold: str) -> set[tuple[str, ...]]:
    said = words(gold)
    return set(stretches(said, min(len(said), PHRASE_WORDS)))


def stretches(said: Sequence[str], size: int) -> Iterator[tuple[str, ...]]:
    """Every `size` words in a row."""
    return zip(*(said[start:] for start in range(size)), strict=False)


def _pairs(text: str, golds: Sequence[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Both without their articles, unless the gold answer is nothing else, as "A" and "um" are."""
    said = _tokens(text)
    for gold in filter(None, map(_tokens, golds)):
        yield (said, gold) if ARTICLES.issuperset(gold) else (_bare(said), _bare(gold))


def _tokens(text: str) -> list[str]:
    parts = _NUMBER.split(_PADDING.sub("", fold(text)))  # every other one is a number
    each = ([part.replace(",", ".")] if place % 2 else words(part) for place, part in enumerate(parts))
    return [token for tokens in each for token in tokens]


def _bare(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in ARTICLES]
