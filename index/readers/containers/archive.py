"""List the members of a zip archive."""

import stat
import struct
import zipfile
import zlib
from functools import partial
from typing import IO

import chardet

from ....core import InputError
from ..common.deadline import advancing
from ..common.markdown import Converted
from .unpacking import Packed

_ENCRYPTED, _UTF_8 = 0x1, 0x800  # flags of a member
_UNICODE_NAME = 0x7075  # the extra field in which WinZip and others repeat a name in UTF-8
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
# Windows writes names in the DOS code page of its language, and does not say which that is.
_ENCODINGS = ("utf-8", "cp850", "cp1252", "cp866", "cp932", "gb18030")


def contents(stream: IO[bytes]) -> tuple[Converted, list[Packed]]:
    archive = zipfile.ZipFile(stream)
    stated = {member: _stated_name(member) for member in advancing(archive.infolist())}
    encoding = _encoding_of(b"\n".join(_raw_name(member) for member, name in stated.items() if not name))
    names = {member: name or _raw_name(member).decode(encoding, "replace") for member, name in stated.items()}
    return Converted([], {}), [
        Packed(name, member.file_size, member.compress_size, partial(_open, archive, member))
        for member, name in names.items()
        if not name.endswith(("/", "\\"))
    ]


def _open(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & _ENCRYPTED:
        raise InputError("It is protected by a password. Pack it again without one.")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise InputError("It is a link, and links in an archive are not followed. Pack the file itself.")
    if member.compress_type not in _METHODS:
        method = zipfile.compressor_names.get(member.compress_type, member.compress_type)  # pyright: ignore
        raise InputError(f"Lastro cannot unpack its method ({method}). Unpack it, and ingest the folder.")
    return archive.open(member)  # This checks the checksum, and never gives more than the declared size.


def _raw_name(member: zipfile.ZipInfo) -> bytes:
    return member.orig_filename.encode("cp437")  # which is how zipfile decoded it


def _stated_name(member: zipfile.ZipInfo) -> str:
    """A member's name, or an empty string if the archive leaves its encoding open."""
    if member.flag_bits & _UTF_8 or member.orig_filename.isascii():
        return member.orig_filename
    extra, checksum = member.extra, struct.pack("<I", zlib.crc32(_raw_name(member)))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_NAME and extra[5:9] == checksum:
            return extra[9 : 4 + size].decode(errors="replace")
        extra = extra[4 + size :]
    return ""


def _encoding_of(names: bytes) -> str:
    """A few names are little to judge by, so an encoding that turns their accents into letters goes first."""

    def has_signs(encoding: str) -> bool:
        return not all(each.isascii() or each.isalpha() for each in names.decode(encoding, "replace"))

    guesses = chardet.detect_all(names, True, include_encodings=_ENCODINGS, compat_names=False)
    likeliest = [guess["encoding"] for guess in guesses if guess["encoding"]] or ["cp850"]
    return "utf-8" if likeliest[0] == "utf-8" else min(likeliest, key=has_signs)
