"""Recognise a message that is nothing but a courtesy."""

import re

from ...core.language.detection import Language
from ...core.text.folding import fold_in_place, words

_COURTESIES: dict[tuple[str, Language], str] = {
    ("thanks", "pt"): r"(muito )?obrigad[oa]( pela ajuda)?|valeu",
    ("thanks", "en"): r"(many )?thanks?( you)?( a lot| (very|so) much)?( for (the|your) help)?",
    ("farewell", "pt"): r"tchau|ate (logo|mais|amanha)",
    ("farewell", "en"): r"(good ?)?bye|see you",
    (
        "greeting",
        "pt",
    ): r"oi|ola|bom dia|boa (tarde|noite)|tudo bem|como vai|quem e voce|o que voce (faz|pode fazer)",
    (
        "greeting",
        "en",
    ): r"(hi|hello|hey)( there)?|good (morning|afternoon|evening)|(how|who) are you|what can you do",
}
_ONLY_COURTESIES = re.compile(f"(({'|'.join(_COURTESIES.values())}|ok|lastro) )+")


def small_talk(text: str) -> tuple[str, Language] | None:
    """The kind of courtesy and its language. None when the message says anything more."""
    folded = " ".join(words(text))
    if not _ONLY_COURTESIES.fullmatch(folded + " "):
        return None
    return next(
        (kind for kind, pattern in _COURTESIES.items() if re.search(rf"\b({pattern})\b", folded)), None
    )


def without_courtesies(text: str) -> str:
    """The question alone: "Bom dia!" before it costs several points with a cross-encoder."""
    courtesy, folded = f"(?:{'|'.join(_COURTESIES.values())}|por favor|please)", fold_in_place(text)
    opening = re.match(rf"(?:{courtesy}(?: lastro)?[,.!?]+\s+)*", folded)
    closing = re.search(rf"(?:(?:,|(?<=[.!?]))\s*{courtesy}[.!?]*)*$", folded)
    return (opening and closing and text[opening.end() : closing.start()]) or text
