"""Find the vocabulary's phrases in a text.

Most rules ask one of a few things: whether a listed phrase opens a text, stands just before or after some
place in it, or is anywhere in it. `Phrases` answers those, so that a rule needs no words and seldom a regular
expression of its own.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property

from ..text.folding import fold
from . import SLOT, VOCABULARIES, broken, key_in_slot, listed

END_MARKS = " ?.!¿¡"  # what to strip from both ends of a question to get its words alone

_LONGEST_PHRASE = 100  # characters
_EDGE = r"(?!(?<=\w)\w)"  # anywhere but inside a word, since \b would not match beside ">" or "+"
_GROUP = re.compile(r"(?<!\\)\((?!\?)")
_SYNTAX = frozenset("()[]{}*+?\\")  # an item with none of these cannot be a broken pattern


class Phrases:
    """The phrases under some keys of the vocabulary, matched as whole words in any case.

    The text may be folded or as it was written. As written, the Portuguese "é" (is) does not match "e" (and).
    In an f-string, the object gives its regular expression, which takes the flags of the pattern around it.
    Nothing is built or compiled until it is used, which keeps importing Lastro quick.
    """

    def __init__(
        self,
        *keys: str,
        language: str | None = None,
        signs: Iterable[str] = (),
        without: Collection[str] = (),
        needs_accents: bool = False,
    ) -> None:
        """The phrases are those of `language`, or else of all. `signs` adds symbols such as ">"."""
        self._keys, self._languages = keys, [language] if language else VOCABULARIES
        self._signs, self._without, self._needs_accents = tuple(signs), without, needs_accents

    @cached_property
    def unbounded(self) -> str:
        """The regular expression for a phrase that may touch other letters or digits, as in "1st" or "v2"."""
        items = [
            item
            for key in self._keys
            for code in self._languages
            for item in _patterns(key, code, self._needs_accents)
            if fold(item) not in self._without
        ]
        return _either([*items, *map(re.escape, self._signs)])

    @cached_property
    def _pattern(self) -> str:
        return f"{_EDGE}{self.unbounded}{_EDGE}"

    def __str__(self) -> str:
        return f"(?:{self._pattern})"

    def __contains__(self, text: str) -> bool:
        return bool(_compiled(self._pattern).fullmatch(text))

    def search(self, text: str) -> re.Match[str] | None:
        return _compiled(self._pattern).search(text)

    def find_all(self, text: str) -> Iterator[re.Match[str]]:
        return _compiled(self._pattern).finditer(text)

    def removed_from(self, text: str) -> str:
        return _compiled(self._pattern).sub(" ", text)

    def opening(self, text: str) -> re.Match[str] | None:
        return self.after(text, len(text) - len(text.lstrip(END_MARKS)))

    def after(self, text: str, position: int) -> re.Match[str] | None:
        """The phrase that starts at a position, or one space after it."""
        return _compiled(self._pattern).match(text, position + text.startswith(" ", position))

    def before(self, text: str, position: int) -> re.Match[str] | None:
        """The longest phrase that ends at a position, or one space before it."""
        earliest = max(0, position - _LONGEST_PHRASE)
        return _compiled(rf"{self._pattern}(?= ?\Z)").search(text, earliest, position)

    def start_before(self, text: str, position: int) -> int:
        """Where the phrase before a position starts, or the position itself if there is none."""
        found = self.before(text, position)
        return found.start() if found else position

    def start_of_run(self, text: str, position: int) -> int:
        """Like `start_before`, for any number of phrases in a row."""
        while (start := self.start_before(text, position)) < position:
            position = start
        return position


@cache
def _patterns(key: str, language: str, needs_accents: bool) -> list[str]:
    """A key's items with and without their accents, in which each <name> is replaced by its own items."""

    def filled(slot: re.Match[str]) -> str:
        return _either(_patterns(key_in_slot(slot[1], key, language), language, needs_accents))

    patterns = []
    for item in listed(key, language):
        try:
            if not _SYNTAX.isdisjoint(item):
                re.compile(item)
        except re.error as error:
            raise broken(key, language, f"{error} of {item}") from error
        spellings = filter(None, [item] if needs_accents else [item, _without_accents(item)])
        # The items' groups must not capture, or they would renumber those of a pattern that they are put in.
        patterns += [SLOT.sub(filled, _GROUP.sub("(?:", spelling)) for spelling in spellings]
    return patterns


def _without_accents(pattern: str) -> str:
    # Folding the whole pattern would also turn \W into \w.
    return "".join(character if character.isascii() else fold(character) for character in pattern)


def _either(patterns: Iterable[str]) -> str:
    """The longest come first, so that "thank you" is tried before "thank"."""
    return f"(?:{'|'.join(sorted(dict.fromkeys(patterns), key=len, reverse=True)) or '(?!)'})"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)
