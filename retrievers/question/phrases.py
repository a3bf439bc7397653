"""Find the vocabulary's phrases in a question, and tidy a question that words were cut from.

Most rules in this folder ask one of a few things: whether a listed phrase opens the question, stands just
before or after some place in it, or is anywhere in it. `Phrases` answers those, so that a rule needs no words
and seldom a regular expression of its own.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from ...core.language import VOCABULARIES, entry, listed, word_set
from ...core.language.detection import FUNCTION_WORDS, detect_language
from ...core.text.folding import fold, words
from ...core.text.terms import topic
from ...index.identity import KIND_OF

# In characters, chosen by judgement. A longer text is pasted material, whose names and figures ask nothing.
LONGEST_QUESTION = 600
END_MARKS = " ?.!¿¡"  # what to strip from both ends of a question to get its words alone

_LONGEST_PHRASE = 100  # characters
_EDGE = r"(?!(?<=\w)\w)"  # anywhere but inside a word, since \b would not match beside ">" or "+"
_PLURALS = [pair for code in VOCABULARIES for pair in entry("grammar.plurals", code).items()]
_POSSESSIVES = tuple(listed("grammar.possessive"))
# A regular expression for the plural endings that are just added to the singular.
PLURAL_ENDING = "|".join({plural: None for plural, singular in _PLURALS if not singular})


class Phrases:
    """The phrases under some keys of the vocabulary, matched as whole words in any case.

    The text may be folded or as it was written. As written, the Portuguese "é" (is) does not match "e" (and).
    In an f-string, the object gives its regular expression.
    """

    def __init__(
        self,
        *keys: str,
        language: str | None = None,
        signs: Iterable[str] = (),
        without: Collection[str] = (),
    ) -> None:
        """The phrases are those of `language`, or else of all. `signs` adds symbols such as ">"."""
        languages = [language] if language else VOCABULARIES
        items = [item for key in keys for code in languages for item in _patterns(key, code)]
        kept = [item for item in items if fold(item) not in without]
        self._pattern = f"{_EDGE}{_either([*kept, *map(re.escape, signs)])}{_EDGE}"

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


def unambiguous(question: str, *keys: str) -> Phrases:
    """The phrases under some keys, less those that mean something else in the question's language.

    The Spanish "o" (or) and "no" (not) are "the" and "in the" in Portuguese. If a question does not show its
    language, such a word is left out too.
    """
    return _unambiguous(detect_language(question), keys)


def asks(text: str, after_words: int = 0) -> bool:
    """Whether a question word opens the text, or comes after at most `after_words` other words."""
    found = unambiguous(text, "words.question").search(text)
    return found is not None and len(words(text[: found.start()])) <= after_words


def stems_of(*keys: str) -> set[str]:
    """The words under some keys, as `topic` stems them."""
    return topic(" ".join(word for key in keys for word in listed(key)))


def is_plural(word: str) -> bool:
    return any(word.endswith(plural) for plural, _ in _PLURALS)


def kind_in_plural(word: str) -> str | None:
    """The kind of document that a folded word names several of: "agreements" gives "contract"."""
    singulars = (word.removesuffix(plural) + one for plural, one in _PLURALS if word.endswith(plural))
    return next(filter(None, map(KIND_OF.get, singulars)), None)


def kind_of(word: str) -> str | None:
    """The kind of document that a folded word names, in the singular or the plural."""
    return KIND_OF.get(word) or kind_in_plural(word)


def possessive_of(text: str) -> str:
    """The ending that makes the text's last word an owner, as in "Acme's". It is empty if there is none."""
    return next(filter(text.endswith, _POSSESSIVES), "")


def without_possessive(text: str) -> str:
    return text.removesuffix(possessive_of(text))


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with spaces in place of some spans, so that offsets into it stay valid."""
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def tidied(question: str) -> str:
    """The question without the spaces, commas, empty brackets and lone "'s" that a cut left behind."""
    kept = " ".join(word for word in question.split() if word not in _POSSESSIVES)
    return re.sub(r" ?\( ?\)|,? (?=[?.,!])", "", kept).strip(" ,:")


@cache
def _unambiguous(language: str | None, keys: tuple[str, ...]) -> Phrases:
    other_senses = (
        FUNCTION_WORDS[code].difference(*(word_set(key, code) for key in keys))
        for code in ([language] if language in VOCABULARIES else VOCABULARIES)
    )
    return Phrases(*keys, without=frozenset().union(*other_senses))


def _patterns(key: str, language: str) -> list[str]:
    """A key's items, in which each <name> is replaced by the items under that name."""

    def filled(slot: re.Match[str]) -> str:
        name = slot[1] if "." in slot[1] else f"{key.rpartition('.')[0]}.{slot[1]}"
        return _either(_patterns(name, language))

    spellings = (spelling for item in listed(key, language) for spelling in (item, fold(item)))
    # The items' groups must not capture, or they would renumber those of a pattern that they are put in.
    plain = (re.sub(r"(?<!\\)\((?!\?)", "(?:", spelling) for spelling in spellings)
    return [re.sub(r"<([\w.]+)>", filled, pattern) for pattern in plain]


def _either(patterns: Iterable[str]) -> str:
    """The longest come first, so that "thank you" is tried before "thank"."""
    return f"(?:{'|'.join(sorted(dict.fromkeys(patterns), key=len, reverse=True)) or '(?!)'})"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compiling on first use keeps importing this package quick."""
    return re.compile(pattern, re.IGNORECASE)
