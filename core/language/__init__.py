"""The words and messages of each language. Each TOML file in this folder is one language.

Rules name no words themselves. They ask for an entry by its key, such as "comparisons.above", and get its
words in every language at once, since people mix languages and a short question does not show its own.
"""

import tomllib
from collections import defaultdict
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from ..text.folding import fold

DEFAULT = "en"  # for a question that shows no language, or one that has no file


def _read_vocabularies() -> dict[str, dict[str, Any]]:
    texts: dict[str, str] = defaultdict(str)
    for path in sorted(Path(__file__).parent.glob("*.toml"), key=lambda path: path.stem):
        texts[path.name.partition(".")[0]] += path.read_text("utf-8") + "\n"
    return {vocabulary["code"]: vocabulary for vocabulary in map(tomllib.loads, texts.values())}


VOCABULARIES = _read_vocabularies()  # by language code


def entry(key: str, language: str) -> Any:
    """One language's value for a dotted key, as it is written in the file."""
    return reduce(getitem, key.split("."), VOCABULARIES[language])


def listed(key: str, language: str | None = None) -> list[str]:
    """The words under a key, as they are written: those of one language, or else of all.

    An entry is a list of words and phrases, or one string of words with spaces between them.
    """
    values = (entry(key, code) for code in ([language] if language else VOCABULARIES))
    return [word for value in values for word in (value.split() if isinstance(value, str) else value)]


@cache
def word_set(key: str, language: str | None = None) -> frozenset[str]:
    """The words under a key, in lower case and without accents, to look a folded word up in."""
    return frozenset(map(fold, listed(key, language)))


def any_of(key: str, **slots: str) -> str:
    """A regular expression for any of the words under a key, to be matched against folded text.

    An item may be a regular expression itself, for endings and optional words. Where word order differs
    between languages, it says with `<name>` where the pattern given as `name` goes.
    """
    pattern = "|".join(dict.fromkeys(map(_without_accents, listed(key)))) or "(?!)"
    for name, slot in slots.items():
        pattern = pattern.replace(f"<{name}>", slot)
    return f"(?:{pattern})"


def any_written(key: str) -> str:
    """Like `any_of`, for text that is not folded: it matches each word with its accents or without them.

    Compile it with `re.IGNORECASE`.
    """
    spellings = (spelling for word in listed(key) for spelling in (word, _without_accents(word)))
    return f"(?:{'|'.join(dict.fromkeys(filter(None, spellings))) or '(?!)'})"


def _without_accents(pattern: str) -> str:
    # Folding the whole pattern would also turn \W into \w.
    return "".join(character if character.isascii() else fold(character) for character in pattern)


def message(name: str, language: str, /, **values: object) -> str:
    """What Lastro says in its own words."""
    return entry(f"messages.{name}", language if language in VOCABULARIES else DEFAULT).format(**values)
