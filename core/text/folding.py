"""Fold text so that case, accents and Unicode forms make no difference."""

import re
import unicodedata

_MARKS = re.compile("[\u0300-\u036f\u00ad\u200b]")  # accents, soft hyphens and zero-width spaces
# Scripts written without spaces count a character as a word. C++ and C# are not the letter C.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+(?:(?:\+\+|#)(?!\w))?")
_SHARP = re.compile(r"#(?<=\w#)")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_WIDE_SIGN = re.compile(r"[^\0-\x7f](?<!\w)")  # beyond ASCII, and no part of a word
_ONLY_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # "5ª" and "nº" lose the ordinal sign, as people do when they type them.
    bare = text.replace("ª", "").replace("º", "")
    return _MARKS.sub("", unicodedata.normalize("NFKD", bare)).casefold()


def words(text: str) -> list[str]:
    """The folded words of a text."""
    folded = fold(text)
    if "++" in folded or ("#" in folded and _SHARP.search(folded)):
        return _WORD.findall(folded)
    if not folded.isascii():
        if _UNSPACED.search(folded):
            return _WORD.findall(folded)
        folded = _WIDE_SIGN.sub(" ", folded)
    # Splitting gives the same words several times as fast, where the pattern has nothing subtle to decide.
    return folded.encode().translate(_ONLY_WORDS).decode().split()


def fold_in_place(text: str) -> str:
    """Fold one character into one, so that an offset in the result is also an offset in `text`."""
    if text.isascii():
        return text.lower()
    return "".join((fold(character) or character)[0] for character in text)
