"""Refuse a file that is not what its name says, or that unpacks to too much, before a library opens it."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

from ....core import InputError, Settings
from .deadline import advancing

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PACKAGES = {"word/": ".docx", "xl/": ".xlsx", "ppt/": ".pptx"}
_STREAM = re.compile(rb">>\s*stream\r?\n")
_HTML_TAGS = (b"<!doctype html", b"<html", b"<table", b"<meta")
_STEP = 1 << 14  # bytes of a PDF's stream that are unpacked between two checks of the size


def check_package(path: Path, suffix: str, settings: Settings, unpacked: int = 0) -> int:
    """Check an Office file, which is a zip archive. `suffix` is the ending of the format expected.

    Returns the bytes that it unpacks to, plus those already `unpacked` from the file that it is a part of.
    """
    with path.open("rb") as stream:
        start = stream.read(1024)
    if start.startswith(_OLD_OFFICE):
        if _ENCRYPTED in path.read_bytes():
            raise InputError("The file is protected by a password. Save a copy without it.")
        raise InputError(f"This is in the old Office format. Open it, and save it as {suffix}.")
    if not start.startswith(b"PK"):
        raise InputError(_mislabelled(start, suffix))
    with zipfile.ZipFile(path) as archive:  # zipfile never unpacks more than these declared sizes.
        members = archive.infolist()
    unpacked += sum(member.file_size for member in members)
    check_unpacked_size(unpacked, settings)
    found = {end for folder, end in _PACKAGES.items() if any(m.filename.startswith(folder) for m in members)}
    if not found:
        raise InputError(f"This is not an Office file. Open it, and save it as {suffix}.")
    if suffix not in found:
        raise InputError(f"This is a {min(found)} file under another name. Rename it to end in {min(found)}.")
    return unpacked


def check_pdf(data: bytes, settings: Settings) -> None:
    """Check that a PDF is whole, and add up what its streams unpack to."""
    if b"%PDF-" not in data[:1024]:
        raise InputError(_mislabelled(data[:1024], ".pdf"))
    if data.rfind(b"%%EOF") < max(0, data.rfind(b"endobj")):
        raise InputError("The PDF is cut off. Copy or download it again.")
    size = 0
    for stream in advancing(_STREAM.finditer(data)):
        if re.search(rb"/Subtype\s*/Image", data[data.rfind(b"obj", 0, stream.start()) : stream.start()]):
            continue  # Pictures are unpacked only for OCR, a page at a time.
        unpacker, position = zlib.decompressobj(), stream.end()
        while not unpacker.eof and position < len(data):
            try:
                size += len(unpacker.decompress(data[position : position + _STEP]))
            except zlib.error:
                break  # For a stream packed in another way, the worker's cap on memory is the limit.
            position += _STEP
            check_unpacked_size(size, settings)


def check_gzip(path: Path, settings: Settings) -> None:
    """Unpack the whole file and keep nothing, so that a bad one is refused before any of it is used."""
    try:
        with gzip.open(path) as stream:
            while stream.read(1 << 20):
                check_unpacked_size(stream.tell(), settings)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("The file is cut off, damaged or not gzip. Copy or pack it again.") from None


def check_unpacked_size(size: int, settings: Settings) -> None:
    if size > settings.max_unpacked_megabytes * 1e6:
        raise InputError(
            f"The file unpacks to over the limit of {settings.max_unpacked_megabytes:g} MB. "
            "Split it, or raise LASTRO_MAX_UNPACKED_MEGABYTES."
        )


def _mislabelled(start: bytes, suffix: str) -> str:
    if not start:
        return "The file is empty. Copy or download it again."
    if b"%PDF-" in start:
        return "This is a PDF under another name. Rename it to end in .pdf."
    if any(tag in start.replace(b"\0", b"").lower() for tag in _HTML_TAGS):
        return "This is a web page under another name. Rename it to end in .html."
    return f"This is not a {suffix} file. Open it, and save it as {suffix}."
