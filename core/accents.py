"""Put back the accents that someone did not type. To an encoder, "refeicao" is not "refeição"."""

import re

from .language import detect_language
from .text import fold

_WORD = re.compile(r"[^\W\d_]{3,}")
_ENDINGS = {"cao": "ção", "coes": "ções", "ao": "ão", "oes": "ões"}
_ENDING = re.compile(f"(?<=.)({'|'.join(_ENDINGS)})$")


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
        better = accented.get(word) or _ENDING.sub(lambda ending: _ENDINGS[ending[0]], word)
        if better == word:
            return match[0]
        return better.capitalize() if match[0].istitle() else better

    return _WORD.sub(respell, question)
