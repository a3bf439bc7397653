"""Turn text into search terms, which are its folded and stemmed words, and put accents back on a question."""

import re
import threading
from itertools import filterfalse

import Stemmer

from ..bounded import BoundedDict
from ..language import DEFAULT, VOCABULARIES, entry
from ..language.detection import (
    EVERY_FUNCTION_WORD,
    FUNCTION_WORDS,
    Language,
    detect_language,
    own_function_words,
)
from .folding import fold, words

# The stemmers that `topic` applies in turn. English has the fewest endings, so it comes last.
FOR_ANY_TEXT = sorted(
    (code for code in VOCABULARIES if entry("stemming.in_any_text", code)), key=lambda code: code == DEFAULT
)
_ACRONYM = re.compile(r"[A-Z](?<!\w.)[A-Z]{1,2}\b")  # opening with a letter, and not with \b, is quicker
_WORD = re.compile(r"[^\W\d_]{3,}")
_LONGEST_WORD = 60
_MOST_STEMS = 100_000  # that are remembered for each language


class _Stems(BoundedDict[str, str]):
    """One language's stems, by folded word. Ingestion looks up millions, and `lru_cache` is half as fast."""

    def __init__(self, language: Language) -> None:
        super().__init__(_MOST_STEMS)
        self._rules = entry("stemming", language)
        self._stemmer = Stemmer.Stemmer(self._rules["algorithm"], 0)  # with no cache of its own
        self._stemming = threading.Lock()  # a stemmer keeps state while it works

    def __missing__(self, word: str) -> str:
        found = self[word] = self._stem(word[:_LONGEST_WORD])
        return found

    def _stem(self, word: str) -> str:
        if not word.isalpha():
            return word
        # Snowball gives "refeição" and "refeições" different stems, so such plurals become singular first.
        word = _with_ending(word, self._rules["plurals"], shortest_root=2)
        # Its rules also expect accents, which folding removed and which people do not always type.
        word = _with_ending(word, self._rules["accented_endings"], shortest_root=2)
        with self._stemming:
            return self._stemmer.stemWord(word)


_STEMS = {code: _Stems(code) for code in VOCABULARIES}


def terms(text: str, language: Language) -> list[str]:
    return list(map(_STEMS[language].__getitem__, content_words(text, language)))


def content_words(text: str, language: Language | None) -> list[str]:
    """The folded words that carry the topic. With no language, every language's function words go.

    An acronym stays even if it is spelt like a function word, since "IT" is a department.
    """
    skipped = FUNCTION_WORDS[language] if language else EVERY_FUNCTION_WORD
    acronyms = [] if text.isupper() else [word.lower() for word in _ACRONYM.findall(text)]
    return [*filterfalse(skipped.__contains__, words(text)), *filter(skipped.__contains__, acronyms)]


def question_words(question: str) -> list[str]:
    """A question's distinct content words, in order."""
    return list(dict.fromkeys(content_words(question, detect_language(question))))


def topic(text: str) -> set[str]:
    """Rough stems of the content words, for comparing texts that are too short to show their language."""
    stems = {word for word in words(text) if word not in EVERY_FUNCTION_WORD} - own_function_words(text)
    for language in FOR_ANY_TEXT:
        stems = {stem(word, language) for word in stems}
    return stems


def stem(word: str, language: Language) -> str:
    """The stem of a folded word."""
    return _STEMS[language][word]


def with_accents(question: str, reference: str) -> str:
    """Restore the accents of a question that was typed with none. To an encoder, "acao" is not "ação".

    Each word is spelt as in `reference`, or failing that with its language's usual ending.
    """
    if not question.isascii() or reference.isascii():
        return question
    language = detect_language(question)
    if language and not entry("accents.letters", language):
        return question
    endings: dict[str, str] = {}
    for code in [language] if language else FOR_ANY_TEXT:
        endings |= entry("accents.endings", code)
    written = set(_WORD.findall(reference.lower()))
    accented = {fold(word): word for word in sorted(written)}

    def respell(match: re.Match[str]) -> str:
        word = match[0].lower()
        if word in written:
            return match[0]
        better = accented.get(word) or _with_ending(word, endings, shortest_root=1)
        if better == word:
            return match[0]
        return better.capitalize() if match[0].istitle() else better

    return _WORD.sub(respell, question)


def _with_ending(word: str, replacements: dict[str, str], shortest_root: int) -> str:
    """Replace the longest ending of `word` that is among the replacements."""
    for cut in range(shortest_root, len(word)) if replacements else ():
        if word[cut:] in replacements:
            return word[:cut] + replacements[word[cut:]]
    return word
