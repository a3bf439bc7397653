"""Read a Word document as it stands with its tracked changes accepted."""

import email
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from ...core import Settings
from ...core.language import listed
from ...core.text.decoding import decode
from ...core.trace import warn
from . import rich_text
from .common.deadline import advancing
from .common.figures import POINT, Figure, Pictures, figure, with_captions
from .common.limits import check_package
from .common.markdown import (
    Converted,
    aside,
    bold_headings,
    heading,
    one_line,
    opening_heading,
    opening_title,
    paragraph,
    titled,
    without_page_numbers,
)
from .common.office_drawings import chart_blocks, paragraph_of, picture_lines
from .common.office_text import (
    EMBEDDED_OBJECTS,
    GAP,
    MATH,
    OFF,
    Piece,
    cell_text,
    description,
    equation,
    in_font,
    is_icon,
    joined,
    symbol,
)
from .common.packages import text_parts
from .common.tables import table
from .web import decode_html, html_blocks
from .word_fields import control_text, fill_fields
from .word_numbering import Numbering, W, value_of

_PARTS = ("styles", "numbering", "settings", "footnotes", "endnotes", "header", "footer")
_PARTS += ("chart", "diagramData", "aFChunk", "control", "activeXControlBinary")
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a copy of its sibling
_LEFT_OUT = {W + "del", W + "moveFrom", W + "pPr", W + "rPr", W + "sdtPr", W + "rt", _FALLBACK}
_BLOCKS = ("p", "tbl", "altChunk")
_SIGNS = {W + "tab": " ", W + "ptab": " ", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_HEIGHTS = {"superscript": 1, "subscript": -1}
_WIDEST_SPAN = 63  # the most columns that Word allows
_DEEPEST = 5  # documents inside documents; chosen by judgement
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


@dataclass
class _Allowance:
    """What a file has used of its limits, with the documents that are embedded in it."""

    settings: Settings
    pictures: Pictures
    unpacked: int = 0
    depth: int = 0


def convert(path: Path, settings: Settings) -> Converted:
    return _convert(path, _Allowance(settings, Pictures(settings)))


def _convert(path: Path, allowance: _Allowance) -> Converted:
    allowance.unpacked = check_package(path, ".docx", allowance.settings, allowance.unpacked)
    document = docx.Document(text_parts(path, _PARTS))
    reader = _Reader(document, path, allowance)
    found = [
        block
        for block in reader.blocks(fill_fields(document.element.body))
        if block or isinstance(block, Figure)
    ]
    headings = bold_headings(block.text for block in found if isinstance(block, _Bold))
    blocks = with_captions(
        _written(block, headings) if isinstance(block, _Bold) else block for block in found
    )
    opening = (opening_title(block.text) for block in [*filter(None, found)][:1] if isinstance(block, _Bold))
    fields = titled(reader.title, *opening, document.core_properties.title, opening_heading(blocks))
    running = dict.fromkeys(block for part in _headers_and_footers(document) for block in reader.plain(part))
    said = {block.lstrip("# ") for block in blocks}
    blocks[:0] = (aside(block) for block in running if block not in said)
    return Converted(blocks, fields)


def _written(line: _Bold, headings: dict[str, int]) -> str:
    """A bold line as a heading if it is one. It takes one of the last levels, below the styled headings."""
    if line.text not in headings:
        return paragraph(line.text)
    return heading(line.text, 6 - max(headings.values()) + headings[line.text])


class _Reader:
    """Walks a document's XML, since python-docx leaves out notes, text boxes and tracked insertions."""

    def __init__(self, document: Any, path: Path, allowance: _Allowance) -> None:
        parts = {
            kind: fill_fields(parse_xml(link.target_part.blob))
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
        self._links, self._path, self._allowance = document.part.rels, path, allowance

    def blocks(self, container: Any) -> Iterator[str | _Bold]:
        for element in _within(container, *_BLOCKS):
            asides: list[str] = []
            if element.tag == W + "p":
                yield self._paragraph(element, asides)
            elif element.tag == W + "altChunk":
                yield from self._embedded(element)
            elif _is_frame(element):
                yield from (block for cell in _cells(element) for block in self.blocks(cell))
            else:
                yield from table(self._rows(element, asides))
            yield from asides

    def plain(self, part: Any) -> Iterator[str]:
        """The blocks of a header or a footer, where no style makes a heading or the title."""
        self._is_in_body, self._parts = False, part.related_parts
        return map(str, self.blocks(fill_fields(part.element, marks_pages=True)))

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
        is_bold = marks and all(mark is not None and mark.get(W + "val") not in OFF for mark in marks)
        return _Bold(one_line(text)) if is_bold and not text.startswith("- ") else paragraph(text)

    def _numbered_text(self, element: Any, asides: list[str]) -> str:
        text = joined(self._pieces(element, asides, self._styles_of(element))).strip()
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

    def _pieces(self, element: Any, asides: list[str], looks: list[Any], height: int = 0) -> Iterator[Piece]:
        """A paragraph's texts, in the font that `looks` set. Its notes and text boxes go to `asides`."""
        for child in element:
            if child.tag in _LEFT_OUT or not isinstance(child.tag, str):
                continue
            if child.tag in (MATH + "oMath", MATH + "oMathPara"):
                yield Piece(equation(child))
            elif child.tag == W + "r":
                own = [child, *self._styles_of(child, "rPr/rStyle"), *looks]
                if not any(_is_on(own, name) for name in ("vanish", "strike", "dstrike")):
                    shift = _HEIGHTS.get(_first(own, "rPr/vertAlign") or "") or _shift(child)
                    yield from self._pieces(child, asides, own, shift)
            elif child.tag.endswith("}t"):
                yield Piece(in_font(child.text or "", _font(looks)), height)
            elif child.tag == W + "shown":
                yield Piece(child.text, height)
            elif child.tag.endswith(("}sym", "}symEx")):
                yield Piece(symbol(child), height)
            elif child.tag in _SIGNS:
                yield Piece(_SIGNS[child.tag], height if child.tag == W + "noBreakHyphen" else 0)
            elif child.tag.endswith(("}docPr", "}imagedata")):
                yield Piece(GAP + (word := _picture(child)) + GAP)
                asides += self._figure(child, is_described=bool(word))
            elif child.tag == W + "control":
                yield Piece(GAP + control_text(self._parts.get(child.get(qn("r:id")))) + GAP)
            elif child.tag.endswith("}OLEObject"):
                warn(EMBEDDED_OBJECTS)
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
                yield Piece(f" (*{self._notes_seen})")
                asides.append(paragraph(f"(*{self._notes_seen}) {self._flat(note, asides)}"))
            else:
                yield from self._pieces(child, asides, looks, height)

    def _figure(self, element: Any, *, is_described: bool) -> Iterator[Figure]:
        """A picture in the body, with its words and its alternative text. A header's is a letterhead."""
        frame = element.getparent()
        is_picture = next(frame.iter("{*}pic", "{*}imagedata"), None) is not None
        if is_picture and frame.getroottree().getroot().tag == W + "document" and not is_icon(_size(frame)):
            lines = picture_lines(frame, _size(frame), self._links, self._path, self._allowance.pictures)
            yield figure(lines, "" if is_described else _description(element))

    def _drawing(self, link: str) -> Any:
        part = self._parts.get(link)
        return parse_xml(part.blob) if part and "drawingml" in part.content_type else None

    def _embedded(self, element: Any) -> list[str]:
        """The blocks of a web page, a text or a document, which Word merges in when it opens the file."""
        if (part := self._parts.pop(element.get(qn("r:id")), None)) is None:
            return []
        if (is_rich := rich_text.is_rich_text(part.blob)) or part.blob.startswith(b"PK"):
            self._allowance.depth += 1
            if self._allowance.depth > _DEEPEST:
                raise RecursionError
            with TemporaryDirectory() as folder:
                (path := Path(folder, "part")).write_bytes(part.blob)
                found = (
                    rich_text.convert(path, self._allowance.settings)
                    if is_rich
                    else _convert(path, self._allowance)
                )
            self._allowance.depth -= 1
            return found.blocks
        if part.content_type in ("message/rfc822", "multipart/related"):  # a web page with its pictures
            pages = email.message_from_bytes(part.blob.lstrip()).walk()
            if page := next((each for each in pages if each.get_content_type() == "text/html"), None):
                return html_blocks(decode_html(page.get_payload(decode=True)))  # pyright: ignore[reportArgumentType]
        elif "html" in part.content_type:
            return html_blocks(decode_html(part.blob))
        elif part.content_type == "text/plain":
            return [paragraph(line) for line in decode(part.blob).splitlines()]
        warn(f"An embedded part ({part.content_type}) was left out. Open the file in Word, and save it.")
        return []

    def _rows(self, element: Any, asides: list[str]) -> list[list[str]]:
        rows: list[list[str]] = []
        for line in _lines(element):
            row = [""] * _span(line, "trPr/gridBefore", 0)
            for cell in _within(line, "tc"):
                inner: list[str] = []
                text, merge = self._flat(cell, inner), cell.find(f"{W}tcPr/{W}vMerge")
                above = slice(len(row), len(row) + 1)
                if merge is not None and merge.get(W + "val") != "restart" and rows:
                    text = "".join(rows[-1][above])
                if any(map(_is_table, inner)):  # It follows the outer table, under its cell's names.
                    names = dict.fromkeys([*row[:1], *(rows[0][above] if rows else ()), text])
                    asides.append(paragraph(" – ".join(filter(None, map(str.strip, names)))))
                asides += inner
                row += [text] * _span(cell, "tcPr/gridSpan", 1)
            rows.append(row)
        return rows

    def _flat(self, container: Any, asides: list[str]) -> str:
        """The text of a cell or a note, on one line. The tables in it go to `asides`."""
        lines = []
        for element in _within(container, *_BLOCKS):
            if element.tag == W + "p":
                lines.append(self._numbered_text(element, asides))
                continue
            inner: list[str] = []
            blocks = (
                table(self._rows(element, inner)) if element.tag == W + "tbl" else self._embedded(element)
            )
            (asides if any(map(_is_table, blocks)) else lines).extend(blocks)
            asides += inner
        return cell_text(lines)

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
            "first": switch is not None and switch.get(W + "val") not in OFF,
            "default": True,
            "even": document.settings.odd_and_even_pages_header_footer,
        }
        for tag in (W + "headerReference", W + "footerReference"):
            shown |= {current[kind, tag]: None for kind in kinds if kinds[kind] and (kind, tag) in current}
    parts = document.part.related_parts
    return (parts[link] for link in shown if link in parts)


def _is_frame(element: Any) -> bool:
    """Whether a table is only for layout: it is one cell, or one row or column that holds a table."""
    widths = [
        sum(any(True for _ in cell.iter(W + "t", W + "altChunk")) for cell in _within(line, "tc"))
        for line in _lines(element)
    ]
    holds_blocks = any(True for _ in element.iterdescendants(W + "tbl", W + "altChunk"))
    is_strip = max(widths, default=0) == 1 or sum(map(bool, widths)) == 1
    return (holds_blocks and is_strip) or len(_cells(element)) == 1


def _is_table(block: str) -> bool:
    return "\n| --- |" in block


def _lines(element: Any) -> Iterator[Any]:
    """A table's rows, without the deleted ones."""
    return (line for line in _within(element, "tr") if line.find(f"{W}trPr/{W}del") is None)


def _cells(element: Any) -> list[Any]:
    return [cell for line in _lines(element) for cell in _within(line, "tc")]


def _span(element: Any, path: str, least: int) -> int:
    return min(max(int(value_of(element, path) or 0), least), _WIDEST_SPAN)


def _font(looks: list[Any]) -> str | None:
    for fonts in (fonts for element in looks for fonts in element.iterfind(f"{W}rPr/{W}rFonts")):
        if name := fonts.get(W + "asciiTheme") or fonts.get(W + "ascii") or fonts.get(W + "hAnsi"):
            return name
    return None


def _shift(run: Any) -> int:
    """1 or -1 if a run that touches the text before it was moved up or down, by two points or more."""

    def points(element: Any) -> float:
        value = value_of(element, "rPr/position") or "0"
        return float(value.removesuffix("pt")) if value.endswith("pt") else float(value) / 2

    if not points(run) or (before := next(run.itersiblings(W + "r", preceding=True), None)) is None:
        return 0
    if before.findtext(W + "t", "").endswith(" "):
        return 0
    shift = points(run) - points(run.getparent().find(W + "r"))
    return (shift >= 2) - (shift <= -2)


def _picture(element: Any) -> str:
    """The alternative text of a picture that stands for a word: a small one, or one in a table."""
    frame = element.getparent()
    sizes = _size(frame)
    is_in_table = next(frame.iterancestors(W + "tc"), None) is not None
    if not (is_in_table or is_icon(sizes)) or frame.find(f".//{W}txbxContent") is not None:
        return ""
    text = _description(element)
    if is_in_table and is_icon(sizes) and not text and frame.getroottree().getroot().tag == W + "document":
        warn("Small pictures in a table, which may be ticks, were left out. Give them alternative text.")
    return text


def _size(frame: Any) -> list[int]:
    if (extent := frame.find("{*}extent")) is not None:
        return [int(extent.get(side, 0)) for side in ("cx", "cy")]
    # An older picture has its size in points.
    return [
        POINT * int(size) for size in re.findall(r"(?:width|height):(\d+)[.\d]*pt", frame.get("style", ""))
    ]


def _description(element: Any) -> str:
    return description(element.get("descr"), element.get("title"), element.getparent().get("alt"))


def _within(container: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through content controls and tracked insertions."""
    for child in advancing(container):
        if str(child.tag).removeprefix(W) in names:
            yield child
        elif child.tag not in _LEFT_OUT:
            yield from _within(child, *names)


def _is_on(elements: list[Any], name: str) -> bool:
    """Whether a property is on. Of a run and its styles, the first that mentions it decides."""
    marks = (element.find(f"{W}rPr/{W}{name}") for element in elements)
    return next((mark.get(W + "val") not in OFF for mark in marks if mark is not None), False)


def _first(elements: list[Any], path: str) -> str | None:
    return next(filter(None, (value_of(element, path) for element in elements)), None)
