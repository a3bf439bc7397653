"""Compare an answer with gold ones, as SQuAD does, but blind to accents and in Portuguese too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.text import fold

ARTICLES = frozenset(("a", "an", "the", "o", "os", "as", "um", "uma", "uns", "umas"))
# A number stays whole, so that 5 is not found in 1.5; but 1,500.00 is 1500.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+")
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


def _pairs(text: str, golds: Sequence[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Both without their articles, unless the gold answer is nothing else, as "A" and "um" are."""
    said = _tokens(text)
    for gold in filter(None, map(_tokens, golds)):
        yield (said, gold) if ARTICLES.issuperset(gold) else (_bare(said), _bare(gold))


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(_PADDING.sub("", fold(text)))


def _bare(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in ARTICLES]
