"""Write small OpenDocument files, and damage office files, for the readers' tests."""

import io
import random
import re
import shutil
import subprocess
import zipfile
from os import environ

import pytest

_OASIS = {name: name for name in ("office", "style", "text", "table", "presentation", "form", "chart")}
_OASIS |= {"draw": "drawing", "number": "datastyle", "svg": "svg-compatible", "fo": "xsl-fo-compatible"}
_NAMESPACES = 'xmlns:xlink="http://www.w3.org/1999/xlink" ' + " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for prefix, name in _OASIS.items()
)

needs_libreoffice = pytest.mark.skipif(
    not shutil.which("soffice") and not environ.get("CI"), reason="LibreOffice is not installed"
)


def part(body, styles=""):
    return (
        f"<office:document-content {_NAMESPACES}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body>{body}</office:body></office:document-content>"
    )


def open_document(kind, body, styles="", parts=None):
    """A file of this kind: text, spreadsheet or presentation."""
    content = part(f"<office:{kind}>{body}</office:{kind}>", styles)
    return zipped(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content} | (parts or {})
    )


def style(name, properties, family="text"):
    return (
        f'<style:style style:name="{name}" style:family="{family}">'
        f"<style:{family}-properties {properties}/></style:style>"
    )


def zipped(parts):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def saved_by_libreoffice(content, name, ending, folder):
    (source := folder / name).write_bytes(content)
    profile = f"-env:UserInstallation={(folder.parent / 'libreoffice').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", ending, "--outdir", folder, source]
    subprocess.run(command, check=True, capture_output=True)
    return source.with_suffix(f".{ending}").read_bytes()


def damaged(content, seed):
    """The file with some bytes changed or, in an archive, some values or elements of one part."""
    chance = random.Random(seed)
    if not content.startswith(b"PK"):
        data = bytearray(content)
        for _ in range(chance.randint(1, 8)):
            data[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        return bytes(data)
    parts = unzipped(content)
    name = chance.choice([name for name in parts if re.search(r"content|styles|sheet\d|drawing\d", name)])
    for _ in range(chance.randint(1, 4)):
        found = list(re.finditer(rb'(?<==")(?!urn|http)[^"]*|<[^<>]*/>|(?<=>)[^<>]+', parts[name]))
        start, end = chance.choice(found).span() if found else (0, 0)
        value = chance.choice([b"", b"0", b"-1", b"2", b"999999999999", b"1e999", b"nan", b"x", b"."])
        parts[name] = parts[name][:start] + value + parts[name][end:]
    return zipped(parts)
