"""Read an EPUB book: a zip archive of web pages, and a list that gives their order."""

import posixpath
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from lxml.etree import XMLParser, fromstring

from ...core import InputError, Settings
from ...core.trace import warn
from .common.deadline import advancing
from .common.limits import check_unpacked_size
from .common.markdown import Converted, titled
from .web import decode_html, html_blocks

_CONTAINER, _ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
_NOT_A_BOOK = "This is not an EPUB book, or it is cut off. Copy it again, or give it its true extension."


def convert(path: Path, settings: Settings) -> Converted:
    if not zipfile.is_zipfile(path):
        raise InputError(_NOT_A_BOOK)
    with zipfile.ZipFile(path) as book:
        check_unpacked_size(sum(member.file_size for member in book.infolist()), settings)
        names = set(book.namelist())
        if _CONTAINER not in names or (root := _xml(book, _CONTAINER).find(".//{*}rootfile")) is None:
            raise InputError(_NOT_A_BOOK)
        package = _xml(book, place := root.get("full-path", ""))
        chapters = _chapters(package, place)
        locks = _xml(book, _ENCRYPTION).iter("{*}CipherReference") if _ENCRYPTION in names else ()
        if {unquote(lock.get("URI", "")) for lock in locks}.intersection(
            chapters
        ):  # Fonts may be locked too.
            raise InputError("The book is protected by DRM. Get a copy without it.")
        blocks = []
        for name in advancing(chapters):
            if name in names:
                blocks += _chapter(book, name)
            else:
                warn(f"The book's part {name!r} is missing. Copy or download the book again.")
    return Converted(blocks, titled(*(title.text for title in package.iterfind(".//{*}title"))))


def _chapters(package: Any, place: str) -> list[str]:
    """The names of the pages in reading order, each once."""
    items = {item.get("id"): item for item in package.iter("{*}item")}
    names = []
    for entry in advancing(package.iter("{*}itemref")):
        item = items.get(entry.get("idref"))
        if item is None or "html" not in item.get("media-type", "html").lower():
            warn("A part of the book is not text, or is not in its list of files, and was left out.")
        else:
            names.append(_beside(place, unquote(item.get("href", "").partition("#")[0])))
    return list(dict.fromkeys(names))


def _chapter(book: zipfile.ZipFile, name: str) -> list[str]:
    data = book.read(name)
    return html_blocks(decode_html(data), lambda sheet: book.read(_beside(name, sheet))) if data else []


def _beside(name: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), link))


def _xml(book: zipfile.ZipFile, name: str) -> Any:
    return fromstring(book.read(name).lstrip(), XMLParser(resolve_entities=False))
