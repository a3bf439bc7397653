"""Turn a file's bytes into clean text, however an editor saved them."""

import codecs
import re
import unicodedata

from ..errors import InputError
from ..trace import warn

RESERVED = "\x02"  # never in clean text, so Lastro can mark lines of its own with it

_SAMPLE = 8192
_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = "This is binary data, not text. Save it as UTF-8 text, or give it its true extension."
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1f]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_STRAY_BYTE = re.compile(r"[\udc80-\udcff]")
# What other code pages look like as Windows-1252: symbols inside words, and long runs of accents.
_GARBLED = re.compile(r"[^\W\d][‚ƒ„†‡ˆ‰‹›Ž˜¡-©¬¯\ufffd]+[^\W\d]|[À-ÿ]{4,}")


def decode(data: bytes) -> str:
    if encoding := wide_encoding(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise InputError(f"This {encoding.upper()} text is damaged. Save it again as UTF-8.") from None
        _refuse_binary(text[:_SAMPLE])
        return clean(text)
    if data.startswith(_SIGNATURES):
        raise InputError(_NOT_TEXT)
    _refuse_binary(data[:_SAMPLE].decode("latin-1"))
    try:
        return clean(data.decode())
    except UnicodeDecodeError:
        return clean(_decode_legacy(data.removeprefix(codecs.BOM_UTF8)))


def clean(text: str) -> str:
    """Composed Unicode with plain newlines, and nothing that a database or JSON would refuse."""
    text = text.replace("\0", "").replace(RESERVED, "").replace("\ufeff", "")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii() and _SURROGATE.search(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", _COLOUR_CODE.sub("", text))


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec of data that starts like this, if it has one."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # With no mark, Latin letters give it away: every other byte is zero.
    sample = data[:_SAMPLE]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4 and min(even, odd) <= len(sample) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(sample: str) -> None:
    """A few control characters, or a padding of NULs, do not make text binary."""
    text = sample.rstrip("\0")
    controls = len(_CONTROL.findall(text))
    if (sample and not text) or controls > 2 + len(text) / 50 or text.count("\0") > 2 + len(text) / 4:
        raise InputError(_NOT_TEXT)


def _decode_legacy(data: bytes) -> str:
    # UTF-8 into which a little Windows text was pasted keeps the accents of both.
    mixed = data.decode(errors="surrogateescape")
    if len(data) - len(mixed) >= _STRAY_BYTE.subn("", mixed)[1]:
        return _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode("cp1252", "replace"), mixed)

    text = data.decode("cp1252", "replace")
    sample = text[:_SAMPLE]
    accents = len(sample) - len(sample.encode("ascii", "ignore"))
    if sum(map(len, _GARBLED.findall(sample))) <= accents / 2:
        return text

    from charset_normalizer import from_bytes  # Slow to import, and seldom needed.

    if (guess := from_bytes(data).best()) is None:
        raise InputError("This text is in an unknown encoding. Save it as UTF-8.")
    warn(f"The text's encoding was guessed to be {guess.encoding}. Save it as UTF-8 to be sure.")
    return str(guess)
