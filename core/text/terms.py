"""Search terms: folded, stemmed words."""

import re
import threading
from functools import lru_cache

import Stemmer

from ..language.detection import EVERY_FUNCTION_WORD, FUNCTION_WORDS, Language, detect_language
from .folding import fold, words

_STEMMERS = {"en": Stemmer.Stemmer("english"), "pt": Stemmer.Stemmer("portuguese")}
_stemming = threading.Lock()  # a stemmer keeps state while it works

# Snowball gives "refeição" and "refeições" different stems, so irregular plurals become singular first.
_PLURALS = {"oes": "ao", "aes": "ao", "ais": "al", "veis": "vel", "eis": "el", "ois": "ol", "ns": "m"}
# Its rules also expect accents, which folding removed and which people do not always type.
_ACCENTS = {
    "cao": "ção",
    "encia": "ência",
    "encias": "ências",
    "ancia": "ância",
    "ancias": "ância",
    "avel": "ável",
    "ivel": "ível",
}
_ENDINGS = [(re.compile(rf"(?<=..)({'|'.join(table)})$"), table) for table in (_PLURALS, _ACCENTS)]
_ACRONYM = re.compile(r"\b[A-Z]{2,3}\b")
_LONGEST_WORD = 60


def content_words(text: str, language: Language) -> list[str]:
    """The folded words that carry the topic. "IT" is a department, where "it" is nothing."""
    skipped = FUNCTION_WORDS[language]
    acronyms = [] if text.isupper() else [word.lower() for word in _ACRONYM.findall(text)]
    return [word for word in words(text) if word not in skipped] + [
        word for word in acronyms if word in skipped
    ]


def terms(text: str, language: Language) -> list[str]:
    return [stem(word, language) for word in content_words(text, language)]


@lru_cache(maxsize=200_000)
def stem(word: str, language: Language) -> str:
    """The stem of a folded word."""
    word = word[:_LONGEST_WORD]
    if not word.isalpha():
        return word
    if language == "pt":
        for pattern, table in _ENDINGS:
            if match := pattern.search(word):
                word = word[: match.start()] + table[match[1]]
    with _stemming:
        return _STEMMERS[language].stemWord(word)


def question_words(question: str) -> list[str]:
    """A question's distinct content words. With its language in doubt, no function word counts."""
    language = detect_language(question)
    portuguese, english = content_words(question, language or "pt"), content_words(question, language or "en")
    return [word for word in dict.fromkeys(portuguese) if word in english]


def topic(text: str) -> set[str]:
    """Rough stems of the content words, for comparing texts too short to show their language."""
    return {stem(stem(word, "pt"), "en") for word in words(text) if word not in EVERY_FUNCTION_WORD}


# Put back the accents that someone did not type. To an encoder, "refeicao" is not "refeição".


_WORD = re.compile(r"[^\W\d_]{3,}")
_ACCENTED_ENDINGS = {"cao": "ção", "coes": "ções", "ao": "ão", "oes": "ões"}
_ENDING = re.compile(f"(?<=.)({'|'.join(_ACCENTED_ENDINGS)})$")


def with_accents(question: str, reference: str) -> str:
    """Each word as `reference` spells it, or failing that as Portuguese usually does."""
    if not question.isascii() or reference.isascii() or detect_language(question) == "en":
        return question
    written = set(_WORD.findall(reference.lower()))
    accented = {fold(word): word for word in sorted(written)}

    def respell(match: re.Match[str]) -> str:
        word = match[0].lower()
        if word in written:
            return match[0]
        better = accented.get(word) or _ENDING.sub(lambda ending: _ACCENTED_ENDINGS[ending[0]], word)
        if better == word:
            return match[0]
        return better.capitalize() if match[0].istitle() else better

    return _WORD.sub(respell, question)
