"""Decide whether a question asks what an example does: no condition added, dropped or reversed."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...core.language import detect_language
from ..linking.lexicon import Lexicon
from ..linking.meanings import similarities, word_similarities
from ..linking.names import FUNCTION
from ..linking.question import Token, tokens_of
from .edges import edges_from, is_actor
from .wording import PLAIN, is_form_of

# What changes a question's meaning, however alike the rest. Each phrase counts for the first that it fits.
_CONDITIONS = {
    "at least": r"at least|pelo menos|ao menos|no minimo|or more|ou mais",
    "at most": r"at most|no maximo|or less|ou menos|up to|until|ate",
    "more": r"(?:more|greater|higher|larger|bigger) than|over|above|exceed\w*|after|depois|apos|acima"
    r"|(?:mais|maior(?:es)?) (?:de|do que|que)|superior(?:es)?",
    "less": r"(?:less|fewer|lower|smaller) than|under|below|before|antes|abaixo"
    r"|(?:menos|menor(?:es)?) (?:de|do que|que)|inferior(?:es)?",
    "since": r"since|desde|a partir",
    "most": r"most|more|highest|largest|biggest|greatest|top|best|max|maximum"
    r"|mais|maior(?:es)?|melhor(?:es)?|maxim[oa]",
    "least": r"least|less|fewest|lowest|smallest|bottom|worst|min|minimum"
    r"|menos|menor(?:es)?|pior(?:es)?|minim[oa]",
    "first": r"first|earliest|oldest|primeir[oa]s?",
    "last": r"last|latest|newest|ultim[oa]s?",
    "not": r"not|no|\w+n t|never|without|except|excluding|other than|none|nao|nunca|sem|exceto|nenhuma?",
    "average": r"average|avg|mean|medi[oa]",
    "count": r"how many|number of|count|quant[oa]s|(?:numero|quantidade) de",
    "each": r"each|per|cada",
    "or": r"or|ou",
    "when": r"when|quando",
    "where": r"where|onde",
    "why": r"why|por que|porque",
    "may": r"may|should|must|allowed|(?<!^)can|pode|podem|posso|deve|devem",
    "own": r"my|mine|meus?|minhas?",
}
_AMOUNT = r"how much|quanto|total|sum|soma"
_TOWARDS = {"from": "from", "de": "from", "to": "to", "para": "to"}
_REVERSING = ("un", "in", "im", "non", "dis", "des")
_RELATED, _KNOWN, _ALIKE = 0.6, 0.85, 0.75  # cosines: of words, and last of whole questions


class Wording(NamedTuple):
    """A question or an example, with one token in the place of each parameter."""

    tokens: list[Token]
    slots: dict[str, int]  # each parameter's place


def likeness(asked: Wording, example: Wording, context: str, lexicon: Lexicon) -> float:
    """From 0, for another question, to 1. `context` is all else that the user wrote about the query."""
    (conditions, words), (own_conditions, own_words) = _parse(asked), _parse(example)
    if conditions != own_conditions or _changes_preposition(asked, example):
        return 0
    pairs = [(at, own) for at in words for own in own_words if _spelled_alike(asked, at, example, own)]
    added = [at for at in words if all(at != other for other, _ in pairs)]
    dropped = [own for own in own_words if all(own != other for _, other in pairs)]
    if not added:
        return float(not dropped and not _changes_actor(asked, example, pairs, lexicon))

    known = [token for token in tokens_of(context) if token.word not in FUNCTION]
    for token in (asked.tokens[at] for at in added):
        is_opposite = any(_are_opposites(token.word, example.tokens[own].word) for own in dropped)
        is_particular = token.is_capital or not token.word.isalpha() or (token.word,) in lexicon.values
        if is_opposite or (is_particular and not any(is_form_of(token.word, k.word) for k in known)):
            return 0

    # Each new word must stand for one that is gone, or be the user's own word for this query.
    texts = [asked.tokens[at].text.lower() for at in added]
    cosines = word_similarities(texts, [example.tokens[o].text.lower() for o in dropped], lexicon.settings)
    while cosines.size and cosines.max() >= _RELATED:
        row, column = divmod(int(cosines.argmax()), len(dropped))
        pairs.append((added[row], dropped[column]))
        cosines[row, :] = cosines[:, column] = 0
    spare = [asked.tokens[at] for at in added if all(at != other for other, _ in pairs)]
    lacking = [own for own in dropped if all(own != other for _, other in pairs)]
    if len(lacking) > len(spare) or not all(_is_known(token, known, lexicon) for token in spare):
        return 0
    if _changes_actor(asked, example, pairs, lexicon):
        return 0
    cosine = float(similarities([_text(asked)], [_text(example)], lexicon.settings)[0, 0])
    return min(cosine, 0.99) if cosine >= _ALIKE else 0


def _parse(wording: Wording) -> tuple[set[str], list[int]]:
    """A wording's conditions, and the places of its other content words."""
    words = ["_" if at in wording.slots.values() else token.word for at, token in enumerate(wording.tokens)]
    if detect_language(" ".join(token.text for token in wording.tokens)) == "pt":
        words = [
            "em" if word == "no" and words[at + 1 : at + 2] not in (["minimo"], ["maximo"]) else word
            for at, word in enumerate(words)
        ]
    text, conditions = " ".join(words), set()
    for name, pattern in (*_CONDITIONS.items(), ("", _AMOUNT)):
        text, count = re.subn(rf"\b(?:{pattern})\b", lambda match: re.sub(r"\w+", "_", match[0]), text)
        conditions |= {name} if count and name else set()
    skipped = FUNCTION | PLAIN | {"_"}
    return conditions, [at for at, word in enumerate(text.split()) if word not in skipped]


def _spelled_alike(asked: Wording, at: int, example: Wording, own: int) -> bool:
    return is_form_of(asked.tokens[at].word, example.tokens[own].word)


def _are_opposites(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    return any(long.startswith(start) and long.removeprefix(start)[:3] == short[:3] for start in _REVERSING)


def _is_known(token: Token, known: Sequence[Token], lexicon: Lexicon) -> bool:
    if any(is_form_of(token.word, other.word) for other in known):
        return True
    texts = sorted({other.text.lower() for other in known})
    return bool((word_similarities([token.text.lower()], texts, lexicon.settings) >= _KNOWN).any())


def _changes_preposition(asked: Wording, example: Wording) -> bool:
    """Flights from a city are not flights to it."""
    for name in example.slots:
        ways = {
            _TOWARDS.get(side.tokens[side.slots[name] - 1].word)
            for side in (asked, example)
            if side.slots[name]
        }
        if ways == {"from", "to"}:
            return True
    return False


def _changes_actor(
    asked: Wording, example: Wording, pairs: Sequence[tuple[int, int]], lexicon: Lexicon
) -> bool:
    """Who reports to Ana is not whom Ana reports to."""
    edges = (edge for name in lexicon.tables for edge in edges_from(name, lexicon) if edge.target == name)
    roles = {word for edge in edges for word in edge.role}
    for at, own in pairs:
        words = (asked.tokens[at].word, example.tokens[own].word)
        if any(is_form_of(word, role) for word in words for role in roles):
            for name, slot in example.slots.items():
                place = asked.slots[name]
                if is_actor(asked.tokens, range(place, place + 1), at) != is_actor(
                    example.tokens, range(slot, slot + 1), own
                ):
                    return True
    return False


def _text(wording: Wording) -> str:
    return (
        " ".join("X" if at in wording.slots.values() else t.text for at, t in enumerate(wording.tokens)) + "?"
    )
