"""Decide whether a question asks what an example does: no condition added, dropped or reversed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.language.detection import EVERY_FUNCTION_WORD, detect_language
from ..linking.lexicon import Lexicon, similarities, word_similarities
from ..linking.words import Token, tokens_of
from .edges import edges_from, is_actor
from .wording import conditions_in, is_form_of

_TOWARDS = {"from": "from", "de": "from", "to": "to", "para": "to"}
_REVERSING = ("un", "in", "im", "non", "dis", "des")
# Cosines. Opposites in one language, as "buy" and "sell", are closer than some translations are.
_TRANSLATION, _SYNONYM = 0.72, 0.85
_REWORDED, _ALIKE = 0.88, 0.75  # of whole questions: with a word loosely replaced, and without


class Wording(NamedTuple):
    """A question or an example, with one token in the place of each parameter."""

    tokens: list[Token]
    slots: dict[str, int]  # each parameter's place


def likeness(asked: Wording, example: Wording, context: str, lexicon: Lexicon) -> float:
    """From 0, for another question, to 1. `context` is all else that the user wrote about the query."""
    (conditions, words), (own_conditions, own_words) = (
        conditions_in(w.tokens, w.slots.values()) for w in (asked, example)
    )
    if conditions != own_conditions or _changes_preposition(asked, example):
        return 0
    pairs = [(at, own) for at in words for own in own_words if _spelled_alike(asked, at, example, own)]
    added = [at for at in words if all(at != other for other, _ in pairs)]
    dropped = [own for own in own_words if all(own != other for _, other in pairs)]
    if not added:
        return float(not dropped and not _changes_actor(asked, example, pairs, lexicon))

    known = [token for token in tokens_of(context) if token.word not in EVERY_FUNCTION_WORD]
    for token in (asked.tokens[at] for at in added):
        is_opposite = any(_are_opposites(token.word, example.tokens[own].word) for own in dropped)
        is_particular = token.is_capital or not token.word.isalpha() or (token.word,) in lexicon.values
        if is_opposite or (is_particular and not any(is_form_of(token.word, k.word) for k in known)):
            return 0

    # Each new word must stand for one that is gone, or be the user's own word for this query.
    replacements = list(_replacements(asked, added, example, dropped, lexicon))
    replaced = {at: own for at, own, _ in replacements}
    spare = [asked.tokens[at] for at in added if at not in replaced]
    if len(dropped) > len(added) or not all(_is_known(token, known, lexicon) for token in spare):
        return 0
    if _changes_actor(asked, example, [*pairs, *replaced.items()], lexicon):
        return 0
    cosine = float(similarities([_text(asked)], [_text(example)], lexicon.settings)[0, 0])
    is_loose = any(closeness < _REWORDED for *_, closeness in replacements)
    return min(cosine, 0.99) if cosine >= (_REWORDED if is_loose else _ALIKE) else 0


def _replacements(
    asked: Wording, added: list[int], example: Wording, dropped: list[int], lexicon: Lexicon
) -> Iterator[tuple[int, int, float]]:
    """Pair new words with missing ones, one to one and the closest first."""
    new, old = (
        [side.tokens[at].text.lower() for at in places]
        for side, places in ((asked, added), (example, dropped))
    )
    cosines = word_similarities(new, old, lexicon.settings)
    floor = _SYNONYM if detect_language(_text(asked)) == detect_language(_text(example)) else _TRANSLATION
    while cosines.size and cosines.max() >= floor:
        row, column = divmod(int(cosines.argmax()), len(old))
        # The encoder finds "pagas" near "unpaid".
        if cosines.max() >= _SYNONYM or new[row].startswith(_REVERSING) == old[column].startswith(_REVERSING):
            yield added[row], dropped[column], float(cosines.max())
        cosines[row, :] = cosines[:, column] = 0


def _spelled_alike(asked: Wording, at: int, example: Wording, own: int) -> bool:
    return is_form_of(asked.tokens[at].word, example.tokens[own].word)


def _are_opposites(word: str, other: str) -> bool:
    short, long = sorted((word, other), key=len)
    return any(long.startswith(start) and long.removeprefix(start)[:3] == short[:3] for start in _REVERSING)


def _is_known(token: Token, known: Sequence[Token], lexicon: Lexicon) -> bool:
    if any(is_form_of(token.word, other.word) for other in known):
        return True
    texts = sorted({other.text.lower() for other in known})
    return bool((word_similarities([token.text.lower()], texts, lexicon.settings) >= _SYNONYM).any())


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
