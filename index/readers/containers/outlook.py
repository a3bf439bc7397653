"""Rewrite a message that Outlook saved as .msg in the standard form, which `mail.py` reads.

Such a file is a tree of streams, one for each property of the message, its recipients and its attachments.
Microsoft describes it in [MS-OXMSG], and the HTML that Outlook wraps in RTF in [MS-OXRTFEX].
"""

import codecs
import email
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.message import MIMEMessage
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import format_datetime, parseaddr
from enum import IntEnum
from io import BytesIO
from itertools import groupby
from operator import itemgetter

from compressed_rtf import decompress
from olefile import OleFileIO

from ....core import InputError
from ....core.text.decoding import decode
from ....core.trace import warn
from ..common.deadline import advancing
from ..common.markdown import one_line

SIGNATURE = b"\xd0\xcf\x11\xe0"

_PROPERTIES = "__properties_version1.0"
_EMBEDDED = "__substg1.0_3701000D"
_CODE_PAGES = {20127: "cp1252", 20866: "koi8-r", 50220: "iso2022-jp", 51932: "euc-jp", 54936: "gb18030"}
_RTF_TOKEN = re.compile(
    rb"\\([a-zA-Z]+)(-?\d{1,9})? ?|((?:\\'[0-9a-fA-F]{2})+)|\\(.)|([{}])|([^\\{}\r\n]+)", re.S
)
_RTF_SIGNS = {
    **{b"par": "\n", b"line": "\n", b"tab": "\t", b"emdash": "—", b"endash": "–", b"bullet": "•"},
    **{b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”", b"~": "\xa0", b"_": "-"},
}
_RTF_FONT = re.compile(rb"\{\\f(\d+)[^;{}]{0,80}?\\fcharset(\d{1,3})")
# The code page of each character set that a font may have.
_CHARACTER_SETS = {
    **{0: 1252, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254},
    **{163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250},
}


@dataclass
class _Group:
    """What holds between a pair of braces in RTF."""

    codec: str
    is_skipped: bool = False
    is_rtf_only: bool = False
    stand_ins: int = 1  # how many bytes follow a Unicode character, for programs that cannot show it


class _Tag(IntEnum):
    CLASS = 0x001A
    SUBJECT = 0x0037
    SENT = 0x0039
    HEADERS = 0x007D
    RECIPIENT_KIND = 0x0C15
    SENDER_NAME = 0x0C1A
    SENDER_ADDRESS = 0x0C1F
    RECEIVED = 0x0E06
    TEXT = 0x1000
    RTF = 0x1009
    HTML = 0x1013
    NAME = 0x3001
    ADDRESS = 0x3003
    DATA = 0x3701
    SHORT_FILE_NAME = 0x3704
    FILE_NAME = 0x3707
    MEDIA_TYPE = 0x370E
    CONTENT_ID = 0x3712
    INTERNET_ADDRESS = 0x39FE
    HTML_CODE_PAGE = 0x3FDE
    CODE_PAGE = 0x3FFD
    SENDER_INTERNET_ADDRESS = 0x5D01


class _Item:
    """A message, recipient or attachment. `start` is where the values begin in its table of properties."""

    def __init__(self, file: OleFileIO, node: object, path: str, start: int, codec: str = "") -> None:
        self.file, self.path = file, path
        self.nodes = {kid.name: kid for kid in node.kids}  # pyright: ignore[reportAttributeAccessIssue]
        table = self._stream(_PROPERTIES)[start:]
        self.numbers = {
            tag: value & 0xFFFFFFFF if kind == 3 else value
            for kind, tag, value in struct.iter_unpack("<HH4xQ", table[: len(table) // 16 * 16])
        }
        self.codec = _codec(self.numbers.get(_Tag.CODE_PAGE)) or codec

    def child(self, name: str, start: int = 8) -> "_Item":
        return _Item(self.file, self.nodes[name], f"{self.path}{name}/", start, self.codec)

    def children(self, prefix: str) -> Iterator["_Item"]:
        return (self.child(name) for name in advancing(sorted(self.nodes)) if name.startswith(prefix))

    def data(self, tag: _Tag, kind: str = "0102") -> bytes:
        return self._stream(f"__substg1.0_{tag:04X}{kind}")

    def text(self, *tags: _Tag) -> str:
        """The first of these properties that has any text."""
        for tag in tags:
            if wide := self.data(tag, "001F").decode("utf-16-le", "replace").rstrip("\0"):
                return wide
            if narrow := self.data(tag, "001E").rstrip(b"\0"):
                return narrow.decode(self.codec, "replace") if self.codec else decode(narrow)
        return ""

    def _stream(self, name: str) -> bytes:
        if name not in self.nodes:
            return b""
        with self.file.openstream(self.path + name) as stream:
            data = stream.read()
        if len(data) != self.nodes[name].size:
            raise InputError("The message is damaged or cut off. Save it again from Outlook.")
        return data


def as_mime(data: bytes) -> bytes:
    with OleFileIO(BytesIO(data)) as file:
        if not file.exists(_PROPERTIES):
            raise InputError("This is not an Outlook message. Give it its true ending.")
        return _message(_Item(file, file.root, "", 32)).as_bytes()


def _message(item: _Item) -> Message:
    attachments, kind = list(item.children("__attach")), item.text(_Tag.CLASS).lower()
    if (
        ".smime" in kind and attachments
    ):  # The one attachment is the whole of the signed or encrypted message.
        signed = email.message_from_bytes(attachments[0].data(_Tag.DATA))
        message = (
            MIMEMultipart(_subparts=[signed]) if signed.is_multipart() else MIMEApplication(b"", "pkcs7-mime")
        )
    else:
        message = MIMEMultipart(_subparts=[*_bodies(item), *map(_attachment, attachments)])
    for name, value in _headers(item).items():
        if value := one_line(value):
            message[name] = Header(value, "utf-8").encode()
    return message


def _headers(item: _Item) -> dict[str, str]:
    """A message that came over the internet keeps its own headers, which have the sender's time zone."""
    kept = email.message_from_string(re.sub(r"\AMicrosoft Mail.*\n", "", item.text(_Tag.HEADERS)))
    recipients: dict[int, list[str]] = {1: [], 2: []}  # To and Cc; blind copies are left out
    for each in item.children("__recip"):
        address = _address(each.text(_Tag.NAME), each.text(_Tag.INTERNET_ADDRESS, _Tag.ADDRESS))
        recipients.get(each.numbers.get(_Tag.RECIPIENT_KIND, 1) & 0xF, []).append(address)
    address = item.text(_Tag.SENDER_INTERNET_ADDRESS, _Tag.SENDER_ADDRESS)
    if "@" not in address:
        address = parseaddr(str(kept.get("From", "")))[1]
    sent = str(kept.get("Date", ""))
    if not sent and (ticks := item.numbers.get(_Tag.SENT) or item.numbers.get(_Tag.RECEIVED)):
        with suppress(OverflowError):
            sent = format_datetime(datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10))
    return {
        "From": _address(item.text(_Tag.SENDER_NAME), address),
        "To": ", ".join(recipients[1]),
        "Cc": ", ".join(recipients[2]),
        "Date": sent,
        "Subject": item.text(_Tag.SUBJECT),
    }


def _address(name: str, address: str) -> str:
    """Exchange's internal addresses, which have no @, mean nothing to a reader."""
    return f"{name} <{address}>" if "@" in address else name


def _bodies(item: _Item) -> list[Message]:
    text, rtf, page = item.text(_Tag.TEXT), b"", MIMEText(item.text(_Tag.HTML), "html", "utf-8")
    if data := item.data(_Tag.HTML):
        page = MIMEApplication(data)
        page.set_type("text/html")
        page.set_param("charset", _codec(item.numbers.get(_Tag.HTML_CODE_PAGE)))
    elif packed := item.data(_Tag.RTF):
        try:
            rtf = decompress(packed)
        except Exception:  # The library raises nothing narrower.
            warn("The message's formatted text is damaged, so only its plain text was read.")
        if b"\\fromhtml" in rtf[:200]:
            page, rtf = MIMEText(_unwrapped(rtf), "html", "utf-8"), b""
    body = MIMEMultipart("alternative", _subparts=[MIMEText(text, "plain", "utf-8"), page])
    return [body, _file("message.rtf", rtf)] if rtf and not text.strip() else [body]


def _unwrapped(rtf: bytes) -> str:
    """The HTML inside RTF. Outlook often saves no other, and its plain text loses the rows of tables."""
    runs = groupby(_pieces(rtf), key=itemgetter(0))  # A character's bytes may lie in two pieces.
    return "".join(b"".join(data for _, data in run).decode(codec, "replace") for codec, run in runs)


def _pieces(rtf: bytes) -> Iterator[tuple[str, bytes]]:
    """Each piece of that HTML, after its encoding, which goes with its font."""
    declared = re.search(rb"\\ansicpg(\d{1,5})", rtf[:200])
    usual = _codec(int(declared[1]) if declared else None) or "cp1252"
    fonts = {font: _codec(_CHARACTER_SETS.get(int(number))) for font, number in _RTF_FONT.findall(rtf)}
    group, outer, to_drop = _Group(usual), [], 0
    for token in advancing(_RTF_TOKEN.finditer(rtf)):
        word, number, escaped, sign, brace, plain = token.groups()
        piece = None
        if brace == b"{":
            outer.append(replace(group))
        elif brace:
            group, to_drop = outer.pop() if outer else group, 0
        elif sign == b"*" or word in (b"fonttbl", b"colortbl", b"stylesheet", b"pict", b"pntext"):
            group.is_skipped = True
        elif word == b"htmltag":
            group = _Group(usual, stand_ins=group.stand_ins)
        elif word == b"htmlrtf":
            group.is_rtf_only = number != b"0"
        elif word == b"f":
            group.codec = fonts.get(number) or usual
        elif word == b"uc":
            group.stand_ins = abs(int(number or 0))
        elif word == b"u":
            piece, to_drop = ("utf-16-be", (int(number or 0) % 0x10000).to_bytes(2)), group.stand_ins
        elif raw := plain or (escaped and bytes.fromhex(escaped.replace(b"\\'", b"").decode())):
            piece, to_drop = (group.codec, raw[to_drop:]), max(0, to_drop - len(raw))
        elif sign in (b"{", b"}", b"\\"):
            piece = group.codec, sign
        else:
            piece = "utf-8", _RTF_SIGNS.get(word or sign, "").encode()
        if piece and piece[1] and not (group.is_skipped or group.is_rtf_only):
            yield piece


def _attachment(item: _Item) -> Message:
    name = item.text(_Tag.FILE_NAME, _Tag.SHORT_FILE_NAME, _Tag.NAME)
    try:
        if _EMBEDDED in item.nodes and _PROPERTIES in (inner := item.child(_EMBEDDED, 24)).nodes:
            return MIMEMessage(_message(inner))
        part = _file(name, item.data(_Tag.DATA))
    except (InputError, OSError):
        return _file(name, b"")
    if re.fullmatch(r"(?:application|image|text)/[\w.+-]+", kind := item.text(_Tag.MEDIA_TYPE), re.ASCII):
        part.set_type(kind)
    if (content_id := one_line(item.text(_Tag.CONTENT_ID))).isascii():
        part["Content-ID"] = content_id
    return part


def _file(name: str, data: bytes) -> Message:
    part = MIMEApplication(data)
    part.add_header("Content-Disposition", "attachment", filename=("utf-8", "", one_line(name)))
    return part


def _codec(page: int | None) -> str:
    """Python's name for a code page of Windows, or an empty string if it has none."""
    with suppress(LookupError):
        iso = f"iso8859-{page - 28590}" if page and 28590 < page < 28606 else ""
        return codecs.lookup(_CODE_PAGES.get(page or 0) or iso or f"cp{page}").name
    return ""
