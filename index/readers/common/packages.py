"""Open an Office file, which is a zip archive of XML parts, in the form that the libraries expect."""

import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from .deadline import advancing

_STRICT = re.compile(rb"""(?<==["'])http://purl\.oclc\.org/ooxml/(\w+)/([\w/]+)""")


def transitional(path: Path) -> BytesIO | None:
    """A copy of a Strict Open XML file in the usual, transitional form. None if the file is not Strict.

    For reading, the two forms differ only in the names of their namespaces. Call `check_package` first.
    """
    with ZipFile(path) as source:
        if not _STRICT.search(source.read("_rels/.rels")):
            return None
        with ZipFile(stream := BytesIO(), "w") as copy:
            for name in advancing(dict.fromkeys(source.namelist())):
                copy.writestr(name, _STRICT.sub(_transitional_name, source.read(name)))
    return stream


def _transitional_name(strict: re.Match[bytes]) -> bytes:
    name = strict[2].replace(b"Properties", b"-properties")
    return b"http://schemas.openxmlformats.org/%b/2006/%b" % (strict[1], name)
