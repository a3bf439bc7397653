"""Tell the language of a question or a passage.

The vocabularies' function words vote first, because a statistical detector is misled by short questions
that are full of names. The detector is asked only when the words leave doubt, as they do for about one real
question in six.
"""

from functools import lru_cache

from babel import Locale

from ..text.folding import words
from . import DEFAULT, VOCABULARIES, entry, word_set
from .detector import detector_of

Language = str  # a two-letter code

FUNCTION_WORDS = {
    code: word_set("words.function", code) | word_set("words.own_function", code) for code in VOCABULARIES
}
EVERY_FUNCTION_WORD = word_set("words.function")  # those that may be skipped in a text of any language

# The languages that can be told. A chat model answers in any of them, even if it has no vocabulary.
DETECTED = tuple(dict.fromkeys([*VOCABULARIES, "es", "fr", "it", "de"]))

_SAMPLE = 2000  # characters
# With these two limits, none of the benchmarks' 1,188 English and Portuguese questions is taken for another
# language. Of 61 model-written sentences in Spanish, French, Italian and German, 57 are told rightly.
_FEWEST_WORDS = 3
_LEAST_CONFIDENCE = 0.85

_SIGNS = {code: word_set("words.function", code) - word_set("words.no_sign", code) for code in VOCABULARIES}
_SURE_SIGNS = {code: _SIGNS[code] - word_set("words.shared", code) for code in VOCABULARIES}
_NO_SIGNS = word_set("words.no_sign")
_VOTING = EVERY_FUNCTION_WORD | _NO_SIGNS


def identify_language(text: str) -> Language | None:
    """The likeliest language in DETECTED, or None when the text gives no sign of one."""
    return _identify(text[:_SAMPLE])


# Dozens of rules each ask about the same question. And the keyword index asks about each section again, a few
# batches after it was chunked.
@lru_cache(maxsize=4096)
def _identify(sample: str) -> Language | None:
    found = words(sample)
    voting = list(filter(_VOTING.__contains__, found))
    voted = _vote(voting, sample)
    if voted and _count(voting, _SURE_SIGNS[voted]) / max(len(found), 1) >= 0.1:
        return voted
    if sum(map(str.isalpha, found)) >= _FEWEST_WORDS and (guess := _confident_guess(sample)):
        # A table of names has no language, whichever one its names come from.
        has_function_word = guess not in VOCABULARIES or not FUNCTION_WORDS[guess].isdisjoint(found)
        return guess if has_function_word else voted
    return voted


def detect_language(text: str) -> Language | None:
    """The language to choose rules and stems by. It is None also for a language with no vocabulary."""
    return language if (language := identify_language(text)) in VOCABULARIES else None


def own_function_words(text: str) -> frozenset[str]:
    """Those of a text's words that have no topic in its language alone, such as the Spanish "son" (are)."""
    found = word_set("words.own_function").intersection(words(text))
    return found & FUNCTION_WORDS[language] if found and (language := detect_language(text)) else frozenset()


def is_foreign(text: str) -> bool:
    """Whether a text is in any language but English, and so needs the multilingual encoders.

    Codes and lists of names are in no language.
    """
    found = list(filter(str.isalpha, words(text[:_SAMPLE])))
    if _share(found, _SURE_SIGNS[DEFAULT]) > 0.1:
        return False
    if identify_language(text) not in (DEFAULT, None):
        return True
    if _share(found, _SIGNS[DEFAULT]) > 0.1:
        return False
    # What is left may be in a language that is not detected: running prose, or another script.
    lower_case = [word for word in text[:_SAMPLE].split() if word.islower()]
    is_prose = len(lower_case) >= 20 and len(lower_case) > len(found) / 2
    return is_prose or sum(not word.isascii() for word in found) > len(found) / 2


def language_name(language: Language) -> str:
    """The language's name in English, for a prompt."""
    if language in VOCABULARIES:
        return entry("name", language)
    return Locale(DEFAULT).languages[language] if language in DETECTED else "the language of the question"


def _vote(found: list[str], text: str) -> Language | None:
    """The language with the most function words, or among equals the most accented letters."""
    accented = "" if text.isascii() else text.lower()
    as_written = () if _NO_SIGNS.isdisjoint(found) else text.split()
    # Names and borrowed phrases seldom have two of these in lower case: "Los Angeles", "a la carte".
    borrowed = {code: len(word_set("words.no_sign", code).intersection(as_written)) for code in VOCABULARIES}
    votes = {
        code: (
            _count(found, signs) + (borrowed[code] if borrowed[code] > 1 else 0),
            sum(map(accented.__contains__, entry("accents.letters", code))),
        )
        for code, signs in _SIGNS.items()
    }
    leaders = [code for code in votes if votes[code] == max(votes.values())]
    # Close relatives tie on the words that they share, and either serves. A tie with English shows nothing.
    return None if len(leaders) > 1 and DEFAULT in leaders else max(leaders, key=borrowed.__getitem__)


def _count(found: list[str], signs: frozenset[str]) -> int:
    return sum(map(signs.__contains__, found))


def _share(found: list[str], signs: frozenset[str]) -> float:
    return _count(found, signs) / max(len(found), 1)


def _confident_guess(text: str) -> Language | None:
    detector = detector_of(DETECTED)  # with none, the vote alone decides
    language, confidence = detector.classify(text) if detector else (None, 0)
    return language if confidence >= _LEAST_CONFIDENCE else None
