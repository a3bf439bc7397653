"""Recognise greetings, thanks and farewells, whether they are a whole message or surround a question."""

import re

from ...core.language import DEFAULT, VOCABULARIES
from ...core.language.detection import Language
from ...core.language.phrases import Phrases
from ...core.text.folding import words

_KINDS = ("thanks", "farewell", "greeting")  # of a message with several, the first here is answered
_COURTESIES = {
    (kind, language): Phrases(f"small_talk.{kind}", language=language)
    for kind in _KINDS
    for language in sorted(VOCABULARIES, key=lambda code: code == DEFAULT)  # "Hey, tudo bem?" is Portuguese
}
_POLITE_WORDS = Phrases(*(f"small_talk.{key}" for key in (*_KINDS, "padding", "please")))


def small_talk(text: str) -> tuple[str, Language] | None:
    """The kind of courtesy that a message is, and its language. None if the message says anything more."""
    if not _is_only_polite(text):
        return None
    folded = " ".join(words(text))
    return next((kind for kind, phrases in _COURTESIES.items() if phrases.search(folded)), None)


def without_courtesies(text: str) -> str:
    """The question alone. A "Good morning!" before it lowers the reranker's scores by several points."""
    clauses = re.split(r"(?<=[,.!?])(?=\s)", text)
    kept = [place for place, clause in enumerate(clauses) if not _is_only_polite(clause)]
    return "".join(clauses[kept[0] : kept[-1] + 1]).strip().removesuffix(",") if kept else text


def _is_only_polite(text: str) -> bool:
    folded = " ".join(words(text))
    return bool(folded) and set(_POLITE_WORDS.removed_from(folded).split()) <= {"lastro"}
