"""Turn a file's bytes into clean text, however an editor saved them."""

import codecs
import re
import unicodedata

from ..errors import InputError
from ..trace import warn

RESERVED = "\x02"  # clean text never holds it, so Lastro can mark lines of its own with it
SAMPLE_BYTES = 8_000_000  # how much of a file decides its encoding

_USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_GUESSED = ("cp1251", "cp932", "gb18030")
# Other code pages are left out, since they win over Portuguese text too often. Even these three win over a
# few Portuguese words now and then, but with a confidence near 0. A short table in Chinese has as low a one.
# It differs in that it gives whole words of another script, where an accent gives a letter inside a word.
_LEAST_CONFIDENCE = 0.1
_OTHER_SCRIPT = re.compile(r"\b[^\W\d_A-Za-z]{2,}+(?![A-Za-z])")
_KANA = re.compile("[ぁ-ー]{3}")  # chardet rules Shift JIS out when a text is mostly katakana.
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def decode(data: bytes) -> str:
    """The clean text of a whole file. Raises InputError if it is not text."""
    data = data.removeprefix(codecs.BOM_UTF8)
    encoding = encoding_of(data)
    try:
        return clean(data.decode(encoding))
    except UnicodeDecodeError:
        raise InputError(f"This {encoding.upper()} text is damaged. Save it again as UTF-8.") from None


def encoding_of(data: bytes) -> str:
    """The codec for a file. Of a longer one than SAMPLE_BYTES, give at least one byte more than that."""
    import chardet  # imported here, since a command may read no file

    found = chardet.detect(
        data, max_bytes=SAMPLE_BYTES, include_encodings=_USUAL + _GUESSED, compat_names=False
    )
    encoding = found["encoding"]
    if encoding is None:
        raise InputError(
            "This is binary data, not text. Save it as UTF-8 text, or give it its true extension."
        )
    if encoding in ("cp1252", *_GUESSED) and found["confidence"] < _LEAST_CONFIDENCE:
        if _KANA.search(data[:SAMPLE_BYTES].decode("cp932", "replace")):
            encoding = "cp932"
        elif not _OTHER_SCRIPT.search(data[:SAMPLE_BYTES].decode(encoding, "replace")):
            encoding = "cp1252"
    if encoding in _GUESSED:
        warn(f"The text's encoding was guessed to be {encoding}. Save it as UTF-8 to be sure.")
    return "utf-8" if encoding == "ascii" else encoding  # accents may come after the sample


def clean(text: str) -> str:
    """Composed Unicode with plain newlines, and nothing that a database or JSON would refuse."""
    text = text.replace("\0", "").replace(RESERVED, "").replace("\ufeff", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():  # this joins pairs of surrogates, and replaces those that are alone
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text))
