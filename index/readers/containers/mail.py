"""Read an e-mail message: its text, its sender, date and subject as fields, and its attachments."""

import base64
import codecs
import email
import mimetypes
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email import errors
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from lxml import html
from PIL import Image

from ....core import InputError
from ....core.text.decoding import decode
from ....core.trace import warn
from ..common.deadline import advancing
from ..common.markdown import Converted, heading, one_line, paragraph
from ..formats import is_supported
from ..web import decode_html, html_blocks
from . import outlook
from .unpacking import Packed

# A picture under this width or height in pixels, chosen by judgement, is taken for a logo, a banner or an
# icon. One that was pasted into the text must be larger to count than one that was attached.
_SMALLEST_PASTED, _SMALLEST_ATTACHED = (400, 200), (300, 100)
_LONGEST_STEM = 60  # characters of an attachment's name; a disk takes 255 bytes

_SHOWN = ("From", "To", "Cc", "Date")
_ADDRESS = re.compile(r"""(?<![^\s<>,;:"'(])[^\s<>,;:"'(@][^\s<>,;:"(@]*+@[^\s<>,;:"'()]+""")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_SEALED = ("application/pkcs7-mime", "application/x-pkcs7-mime", "multipart/encrypted")
_BAD_BASE64 = (errors.InvalidBase64LengthDefect, errors.InvalidBase64CharactersDefect)
_FREE_TEXT = HeaderRegistry(default_class=UnstructuredHeader, use_default_map=False)


class _Lenient(Compat32):
    """Leaves headers unparsed, since Python's strict parsers fail on much that mail programs write."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value if value.isascii() else _text(value.encode(errors="surrogateescape"), "utf-8")


def contents(stream: IO[bytes]) -> tuple[Converted, list[Packed]]:
    data = stream.read().removeprefix(codecs.BOM_UTF8).lstrip()
    if data.startswith(outlook.SIGNATURE):
        data = outlook.as_mime(data)
    message = email.message_from_bytes(data, policy=_Lenient(max_line_length=None))
    headers = {name: _plain(", ".join(message.get_all(name, []))) for name in (*_SHOWN, "Subject")}
    if not (any(headers.values()) or "Content-Type" in message):
        raise InputError("This is not an e-mail message. Save it again from the mail program.")
    if message.get_content_type() in _SEALED:
        raise InputError("The message is encrypted or sealed with a signature. Save its text as a new file.")

    fields = _fields(headers)
    headers["Date"] = fields.get("date", headers["Date"])
    lines = (f"{name}: {headers[name]}" for name in _SHOWN if headers[name])
    blocks, attached, shown = [heading(headers["Subject"], 1), paragraph("\n".join(lines))], [], {}
    parts, cut = list(_parts(message)), _cut_part(message)
    for part in advancing(parts):
        if not _is_body(part):
            attached.append(part)
        elif part.get_content_subtype() == "html":
            source = _html_of(part)
            blocks += html_blocks(source)
            shown |= _pictures_in(source)
        else:
            blocks += _plain_blocks(part)
    if cut is not None and _is_body(cut):
        warn("The message is cut off, so the end of its text may be missing. Save it again.")
    if any(part.get_content_type().endswith("ms-tnef") for part in attached):
        warn("Outlook wrapped the attachments in winmail.dat, which is not read. Save the message as .msg.")
    members = (_packed(part, shown, is_cut=part is cut) for part in advancing(attached))
    return Converted(blocks, fields), list(filter(None, members))


def _fields(headers: Mapping[str, str]) -> dict[str, Any]:
    name, bracket, address = headers["From"].rpartition("<")  # A name may hold another address.
    fields = {
        "title": headers["Subject"],
        "subject": headers["Subject"],
        "sender": next(iter(_ADDRESS.findall(address)), "").lower() or headers["From"],
        "sender_name": bracket and name.strip("\"' "),
        "recipients": list(dict.fromkeys(_ADDRESS.findall(f"{headers['To']} {headers['Cc']}".lower()))),
    }
    try:  # The day is the sender's own, as the message states it.
        fields["date"] = headers["Date"] and parsedate_to_datetime(headers["Date"]).date().isoformat()
    except (ValueError, OverflowError):
        warn("The message's date cannot be read, so it has no `date` field.")
    return {name: value for name, value in fields.items() if value}


def _plain(header: str) -> str:
    """A header on one line, with its encoded words decoded."""
    return one_line(str(_FREE_TEXT("header", one_line(header))))


def _parts(part: Message) -> Iterator[Message]:
    """The pieces of the text and the attachments, in order. A text that comes in several forms comes once."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield from [] if part.get_content_type() in _SIGNATURES else [part]
        return
    groups = [list(_parts(child)) for child in _children(part)]
    if part.get_content_subtype() == "alternative":
        richest = max(reversed(groups), key=_richness, default=[])
        groups = [[each for each in group if group is richest or each.get_filename()] for group in groups]
    for group in groups:
        yield from group


def _richness(group: list[Message]) -> tuple[bool, bool]:
    """HTML keeps tables and struck text apart, so it wins over plain text unless it is blank."""
    pages = (each for each in group if _is_body(each) and each.get_content_subtype() == "html")
    is_plain = any(_is_body(each) and each.get_content_subtype() != "html" for each in group)
    return any(any(html_blocks(_html_of(page))) for page in pages), is_plain


def _children(part: Message) -> list[Message]:
    return [child for child in part.get_payload() if isinstance(child, Message)]


def _cut_part(part: Message) -> Message | None:
    """The last part of a message whose closing line never came."""
    if not any(isinstance(defect, errors.CloseBoundaryNotFoundDefect) for defect in part.defects):
        return None
    last = _children(part)[-1]
    return _cut_part(last) if last.get_content_maintype() == "multipart" else last


def _is_body(part: Message) -> bool:
    """A part that claims to hold others and has lost their boundaries is read as text too."""
    is_text = part.get_content_type() in ("text/plain", "text/html")
    is_attached = part.get_content_disposition() == "attachment" or part.get_filename()
    return (is_text and not is_attached) or part.get_content_maintype() == "multipart"


def _bytes(part: Message) -> bytes:
    if part.is_multipart():  # an attached message, which the parser has taken apart
        is_encoded = part.get("Content-Transfer-Encoding", "").strip().lower() == "base64"
        with suppress(ValueError):
            data = b"\n".join(child.as_bytes() for child in _children(part))
            return base64.b64decode(data + b"==") if is_encoded else data
        return b""
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _declared(data: bytes, charset: str | None) -> str | None:
    """The text in its declared charset, if that fits. Valid UTF-8 overrides a stale declaration."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(charset or "").name
        is_utf8 = not data.isascii() and data.decode(errors="ignore").encode() == data
        return data.decode("utf-8" if is_utf8 else {"iso8859-1": "cp1252"}.get(codec, codec))
    return None


def _text(data: bytes, charset: str | None, undeclared: Callable[[bytes], str] = decode) -> str:
    """A piece that cannot be decoded costs only itself, and not the message with its attachments."""
    try:
        return _declared(data, charset) or (undeclared(data) if data.strip() else "")
    except InputError:
        warn("A part of the message's text or headers is damaged, and was left out. Save the message again.")
        return ""


def _html_of(part: Message) -> str:
    return _text(_bytes(part), part.get_content_charset(), decode_html)


def _plain_blocks(part: Message) -> list[str]:
    text = _text(_bytes(part), part.get_content_charset()).replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":  # A space before a line's end joins it to the next.
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!\n--) \n(?:>+ ?| )?(?=.)", joint, text)
    return [paragraph(block) for block in advancing(re.split(r"\n[^\S\n]*+\n", text))]


def _pictures_in(source: str) -> dict[str, list[str]]:
    """The width and height at which a page shows each picture, by its Content-ID. Either may be empty."""
    page = html.document_fromstring(f"{source}<p></p>".encode(errors="replace"))
    return {
        picture.get("src", "").removeprefix("cid:"): [picture.get("width", ""), picture.get("height", "")]
        for picture in page.iter("img")
    }


def _packed(part: Message, shown: Mapping[str, list[str]], *, is_cut: bool) -> Packed | None:
    """An attachment, unless it is only decoration."""
    data, stated = _bytes(part), shown.get(part.get("Content-ID", "").strip("<> "))
    is_pasted = stated is not None or part.get_content_disposition() != "attachment"
    size = _picture_size(data, stated or ["", ""])
    least = _SMALLEST_PASTED if is_pasted else _SMALLEST_ATTACHED
    if size and (size[0] < least[0] or size[1] < least[1]):
        return None
    name = _name_of(part)
    if name.lower().endswith((".txt", ".csv", ".tsv", ".md")):  # The file will not say what the message says.
        data = (
            text.encode(errors="replace") if (text := _declared(data, part.get_content_charset())) else data
        )
    is_damaged = is_cut or any(isinstance(defect, _BAD_BASE64) for defect in part.defects)
    opener = partial(_open, data, is_damaged=is_damaged)
    return Packed(name, len(data), len(data), opener, is_optional=bool(size) and is_pasted)


def _open(data: bytes, *, is_damaged: bool) -> IO[bytes]:
    if is_damaged:
        raise InputError("The attachment is damaged or cut off. Save the message again.")
    if not data:
        raise InputError(
            "The message has no copy of it: it is a link, or is empty or damaged. Ingest the file itself."
        )
    return BytesIO(data)


def _picture_size(data: bytes, stated: list[str]) -> list[int]:
    """A picture's width and height as the reader of the message sees it. Other files have none."""
    with suppress(Exception), Image.open(BytesIO(data), formats=["PNG", "JPEG", "GIF", "BMP", "WEBP"]) as one:
        return [int(said) if said.isdecimal() else own for said, own in zip(stated, one.size, strict=True)]
    return []


def _name_of(part: Message) -> str:
    """A name with no folders, whose ending picks the right reader."""
    name, ending = _plain(part.get_filename("")), mimetypes.guess_extension(part.get_content_type()) or ""
    if part.get_content_type() in ("message/rfc822", "message/global"):
        subjects = (child.get("Subject", "") for child in _children(part))
        name, ending = (name or _plain(" ".join(subjects)) or "attachment").removesuffix(".eml") + ".eml", ""
    path = Path(re.sub(r"[/\\]", "_", name).lstrip(". ") or "attachment")
    # Mail programs call any file that they do not know plain text, so a name's own ending is trusted.
    is_bare = not re.fullmatch(r"\.[a-zA-Z][a-zA-Z\d]{0,7}", path.suffix)
    if is_bare and is_supported(Path(f"_{ending}")):
        path = Path(path.name + ending)
    if len(path.name.encode()) > 4 * _LONGEST_STEM:
        return path.stem[: _LONGEST_STEM - 10] + path.suffix[:10]
    return path.name
