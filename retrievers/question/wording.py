"""Small rules about a question's words that this folder shares, and tidying a question after a cut."""

import re
from collections.abc import Iterable
from functools import cache

from ...core.language import VOCABULARIES, entry, listed, word_set
from ...core.language.detection import FUNCTION_WORDS, detect_language
from ...core.language.phrases import Phrases
from ...core.text.folding import words
from ...core.text.terms import topic
from ...index.identity import KIND_OF

# In characters, chosen by judgement. A longer text is pasted material, whose names and figures ask nothing.
LONGEST_QUESTION = 600

_PLURALS = [pair for code in VOCABULARIES for pair in entry("grammar.plurals", code).items()]
_PLURAL_ENDINGS = tuple(plural for plural, _ in _PLURALS)
_POSSESSIVES = tuple(listed("grammar.possessive"))
# A regular expression for the plural endings that are just added to the singular.
PLURAL_ENDING = "|".join({plural: None for plural, singular in _PLURALS if not singular})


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
    return word.endswith(_PLURAL_ENDINGS)


def singulars_of(word: str) -> list[str]:
    """What a folded word might be the plural of, in any language."""
    return [word.removesuffix(plural) + one for plural, one in _PLURALS if word.endswith(plural)]


def plurals_of(word: str) -> list[str]:
    """What the plural of a folded word might be, in any language."""
    return [word.removesuffix(one) + plural for plural, one in _PLURALS if word.endswith(one)]


def kind_in_plural(word: str) -> str | None:
    """The kind of document that a folded word names several of: "agreements" gives "contract"."""
    return next(filter(None, map(KIND_OF.get, singulars_of(word))), None) if is_plural(word) else None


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
