"""Find the headers and footers that a Word document shows."""

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml.ns import qn

from ..running import PAGE_NUMBER
from .numbering import OFF, W

_COUNTS_PAGES = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)


def headers_and_footers(document: Any) -> Iterator[Any]:
    """Each one once. A file also keeps first-page and even-page ones that were switched off."""
    current: dict[tuple[str, str], str] = {}  # A section takes over those that it does not name.
    shown: dict[str, None] = {}
    for section in document.element.body.iter(W + "sectPr"):
        for link in section.iterchildren(W + "headerReference", W + "footerReference"):
            current[link.get(W + "type", "default"), link.tag] = link.get(qn("r:id"))
        switch = section.find(W + "titlePg")
        kinds = {
            "first": switch is not None and switch.get(W + "val") not in OFF,
            "default": True,
            "even": document.settings.odd_and_even_pages_header_footer,
        }
        for tag in (W + "headerReference", W + "footerReference"):
            shown |= {current[kind, tag]: None for kind in kinds if kinds[kind] and (kind, tag) in current}
    parts = document.part.related_parts
    return (_with_page_marks(parts[link].element) for link in shown if link in parts)


def _with_page_marks(part: Any) -> Any:
    """The part, with `PAGE_NUMBER` for the result of each field that counts pages."""
    fields: list[str] = []  # the instructions of those that are open
    for element in list(
        part.iter(*(W + name for name in ("fldSimple", "fldChar", "instrText", "t", "pgNum")))
    ):
        kind = element.get(W + "fldCharType") or element.tag.removeprefix(W)
        if kind == "begin":
            fields.append("")
        elif kind == "instrText" and fields:
            fields[-1] += element.text or ""
        elif kind == "t" and any(map(_COUNTS_PAGES.match, fields)):
            element.text = ""
        elif kind == "pgNum" or _COUNTS_PAGES.match(
            fields.pop() if kind == "end" and fields else element.get(W + "instr", "")
        ):
            mark = element.makeelement(W + "t")
            mark.text = PAGE_NUMBER
            element.getparent().replace(element, mark)
    return part
