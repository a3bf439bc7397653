"""Read a Word document as it stands with its tracked changes accepted."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from ...core import Settings
from ...core.language import listed
from .common.deadline import advancing
from .common.limits import check_package
from .common.markdown import (
    PAGE_NUMBER,
    Converted,
    aside,
    bold_headings,
    heading,
    one_line,
    opening_title,
    paragraph,
    titled,
    with_superscripts,
    without_page_numbers,
)
from .common.office_drawings import chart_blocks, paragraph_of
from .common.packages import transitional
from .common.tables import table
from .word_numbering import Numbering, W, value_of

_COUNTS_PAGES = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES)\b", re.IGNORECASE)


_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a copy of its sibling
_LEFT_OUT = {W + "del", W + "moveFrom", W + "pPr", W + "rPr", W + "sdtPr", _FALLBACK}
_SIGNS = {W + "tab": " ", W + "ptab": " ", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_OFF = ("0", "false", "off")
# Word names its styles in the language of its menus.
_HEADING_LEVELS = {
    f"{name}{gap}{level}": level
    for name in listed("reading.word.heading_styles")
    for gap in ("", " ")
    for level in range(1, 10)
}
_TITLE_STYLES = listed("reading.word.title_styles")
_CONTENTS_STYLES = {
    f"{name} {level}" for name in listed("reading.word.contents_styles") for level in range(10)
}


class _Bold(NamedTuple):
    """A paragraph that may be a heading typed without a style."""

    text: str


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".docx", settings)
    document = docx.Document(transitional(path) or str(path))
    reader = _Reader(document)
    found = list(filter(None, reader.blocks(document.element.body)))
    headings = bold_headings(block.text for block in found if isinstance(block, _Bold))
    blocks = [_written(block, headings) if isinstance(block, _Bold) else block for block in advancing(found)]
    opening = (opening_title(block.text) for block in found[:1] if isinstance(block, _Bold))
    running = dict.fromkeys(block for part in _headers_and_footers(document) for block in reader.plain(part))
    said = {block.lstrip("# ") for block in blocks}
    blocks[:0] = (aside(block) for block in running if block not in said)
    return Converted(blocks, titled(reader.title, *opening, document.core_properties.title))


def _written(line: _Bold, headings: dict[str, int]) -> str:
    """A bold line as a heading if it is one. It takes one of the last levels, below the styled headings."""
    if line.text not in headings:
        return paragraph(line.text)
    return heading(line.text, 6 - max(headings.values()) + headings[line.text])


class _Reader:
    """Walks a document's XML, since python-docx leaves out notes, text boxes and tracked insertions."""

    def __init__(self, document: Any) -> None:
        parts = {
            kind: parse_xml(link.target_part.blob)
            for link in document.part.rels.values()
            if (kind := link.reltype.rpartition("/")[2]) in ("numbering", "footnotes", "endnotes")
        }
        self.title: str | None = None
        self._styles = {style.get(W + "styleId"): style for style in document.styles.element}
        self._numbering = Numbering(parts.get("numbering"))
        self._notes = {
            (kind, note.get(W + "id")): note for kind in _NOTES.values() for note in parts.get(kind + "s", ())
        }
        self._notes_seen = 0
        self._is_in_body = True
        self._parts = document.part.related_parts

    def blocks(self, container: Any) -> Iterator[str | _Bold]:
        for element in _within(container, "p", "tbl"):
            asides: list[str] = []
            if element.tag == W + "p":
                yield self._paragraph(element, asides)
            else:
                yield from table(self._rows(element, asides))
            yield from asides

    def plain(self, container: Any) -> Iterator[str]:
        """The blocks of a header or a footer, where no style makes a heading or the title."""
        self._is_in_body = False
        return map(str, self.blocks(container))

    def _paragraph(self, element: Any, asides: list[str]) -> str | _Bold:
        styles = self._styles_of(element)
        names = [(value_of(style, "name") or "").lower() for style in styles]
        if names and names[0] in _CONTENTS_STYLES:
            return ""  # A table of contents only repeats the headings.
        if not (text := self._numbered_text(element, asides)):
            return ""
        if not self._is_in_body:
            return paragraph(text)
        if names and names[0] in _TITLE_STYLES:
            self.title = self.title or text
            return heading(text, 1)
        named = next(filter(None, map(_HEADING_LEVELS.get, names)), 10)  # Word's level 10 is body text.
        outline = _first([element, *styles], "pPr/outlineLvl")
        level = int(outline) + 1 if outline else named
        # Contracts often give whole clauses a heading's style, only to have them numbered.
        if level < 10 and not (text.endswith((".", ";")) and len(text.split()) > 8):
            return heading(text, level + bool(self.title))
        runs = [run for run in _within(element, "r") if (run.findtext(W + "t") or "").strip()]
        marks = [run.find(f"{W}rPr/{W}b") for run in runs]
        is_bold = marks and all(mark is not None and mark.get(W + "val") not in _OFF for mark in marks)
        return _Bold(one_line(text)) if is_bold and not text.startswith("- ") else paragraph(text)

    def _numbered_text(self, element: Any, asides: list[str]) -> str:
        text = with_superscripts(self._pieces(element, asides, self._styles_of(element))).strip()
        text = text if self._is_in_body else without_page_numbers(text)
        if not text and element.find(f"{W}pPr/{W}rPr/{W}del") is not None:
            return ""  # A deleted paragraph takes no number.
        sources = [element, *self._styles_of(element)]
        label = self._numbering.next_label(
            _first(sources, "pPr/numPr/numId"),
            _first(sources, "pPr/numPr/ilvl"),
            value_of(element, "pPr/pStyle"),
        )
        return f"{label} {text}".strip() if text or len(label) > 4 else ""

    def _pieces(
        self, element: Any, asides: list[str], styles: list[Any], is_raised: bool = False
    ) -> Iterator[tuple[str, bool]]:
        """A paragraph's texts, and whether each is raised. Its notes and text boxes go to `asides`."""
        for child in element:
            if child.tag in _LEFT_OUT:
                continue
            if child.tag.endswith("}r"):
                looks = [child, *self._styles_of(child, "rPr/rStyle"), *styles]
                if not any(_is_on(looks, name) for name in ("vanish", "strike", "dstrike")):
                    yield from self._pieces(
                        child, asides, styles, _first(looks, "rPr/vertAlign") == "superscript"
                    )
            elif child.tag.endswith("}t"):  # in an equation too
                yield child.text or "", is_raised
            elif child.tag in _SIGNS:
                yield _SIGNS[child.tag], False
            elif child.tag == W + "txbxContent":
                asides += (
                    each if isinstance(each, str) else paragraph(each.text) for each in self.blocks(child)
                )
            elif child.tag.endswith("}textpath"):  # a watermark, or WordArt
                asides.append(paragraph(child.get("string", "")))
            elif child.tag.endswith("}chart") and (part := self._drawing(child.get(qn("r:id")))) is not None:
                asides += chart_blocks(part)
            elif child.tag.endswith("}relIds") and (part := self._drawing(child.get(qn("r:dm")))) is not None:
                asides.append(paragraph_of(part))  # SmartArt
            elif (
                note := self._notes.pop((_NOTES.get(child.tag, ""), child.get(W + "id")), None)
            ) is not None:
                self._notes_seen += 1
                yield f" (*{self._notes_seen})", False
                asides.append(paragraph(f"(*{self._notes_seen}) {self._flat(note, asides)}"))
            else:
                yield from self._pieces(child, asides, styles, is_raised)

    def _drawing(self, link: str) -> Any:
        part = self._parts.get(link)
        return parse_xml(part.blob) if part and "drawingml" in part.content_type else None

    def _rows(self, element: Any, asides: list[str]) -> list[list[str]]:
        rows: list[list[str]] = []
        for line in _within(element, "tr"):
            if line.find(f"{W}trPr/{W}del") is not None:
                continue
            row = [""] * int(value_of(line, "trPr/gridBefore") or 0)
            for cell in _within(line, "tc"):
                text, merge = self._flat(cell, asides), cell.find(f"{W}tcPr/{W}vMerge")
                if merge is not None and merge.get(W + "val") != "restart" and rows:
                    text = "".join(rows[-1][len(row) : len(row) + 1])
                row += [text] * int(value_of(cell, "tcPr/gridSpan") or 1)
            rows.append(row)
        return rows

    def _flat(self, container: Any, asides: list[str]) -> str:
        """The paragraphs of a cell or a note, on one line."""
        return " ".join(self._numbered_text(element, asides) for element in _within(container, "p"))

    def _styles_of(self, element: Any, path: str = "pPr/pStyle") -> list[Any]:
        """The paragraph's or the run's style, then those that it is based on."""
        styles, name = [], value_of(element, path)
        while name and (style := self._styles.get(name)) is not None and style not in styles:
            styles.append(style)
            name = value_of(style, "basedOn")
        return styles


def _headers_and_footers(document: Any) -> Iterator[Any]:
    """Those that the document shows, each once. A file also keeps some that were switched off."""
    current: dict[tuple[str, str], str] = {}  # A section inherits those that it does not set.
    shown: dict[str, None] = {}
    for section in document.element.body.iter(W + "sectPr"):
        for link in section.iterchildren(W + "headerReference", W + "footerReference"):
            current[link.get(W + "type", "default"), link.tag] = link.get(qn("r:id"))
        switch = section.find(W + "titlePg")
        kinds = {
            "first": switch is not None and switch.get(W + "val") not in _OFF,
            "default": True,
            "even": document.settings.odd_and_even_pages_header_footer,
        }
        for tag in (W + "headerReference", W + "footerReference"):
            shown |= {current[kind, tag]: None for kind in kinds if kinds[kind] and (kind, tag) in current}
    parts = document.part.related_parts
    return (_with_page_marks(parts[link].element) for link in shown if link in parts)


def _with_page_marks(part: Any) -> Any:
    """The part, with `PAGE_NUMBER` for the result of each field that counts pages."""
    fields: list[str] = []  # the instructions of the fields that are open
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


def _within(container: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through content controls and tracked insertions."""
    for child in advancing(container):
        if child.tag.removeprefix(W) in names:
            yield child
        elif child.tag not in _LEFT_OUT:
            yield from _within(child, *names)


def _is_on(elements: list[Any], name: str) -> bool:
    """Whether a property is on. Of a run and its styles, the first that mentions it decides."""
    marks = (element.find(f"{W}rPr/{W}{name}") for element in elements)
    return next((mark.get(W + "val") not in _OFF for mark in marks if mark is not None), False)


def _first(elements: list[Any], path: str) -> str | None:
    return next(filter(None, (value_of(element, path) for element in elements)), None)
