"""Read a Word document as it stands with its tracked changes accepted."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from ...core import Settings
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
from .common.tables import table

# Work out the numbers that Word shows before clauses and list items, and does not store.


W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
OFF = ("0", "false", "off")

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10}
_ROMAN |= {"ix": 9, "v": 5, "iv": 4, "i": 1}


def value_of(element: Any, path: str) -> str | None:
    found = None if element is None else element.find("/".join(W + name for name in path.split("/")))
    return None if found is None else found.get(W + "val")


class Numbering:
    def __init__(self, definitions: Any) -> None:
        def by(name: str, key: str) -> dict[str, Any]:
            return {} if definitions is None else {e.get(W + key): e for e in definitions.findall(W + name)}

        self._lists, self._schemes = by("num", "numId"), by("abstractNum", "abstractNumId")
        self._counts: dict[Any, dict[int, int]] = defaultdict(dict)  # Lists of one scheme count together.
        self._begun: set[tuple[str | None, int]] = set()

    def next_label(self, list_id: str | None, given_depth: str | None, style: str | None) -> str:
        instance = self._lists.get(list_id or "")
        scheme = self._scheme_of(instance)
        if instance is None or scheme is None:
            return ""
        levels = {int(e.get(W + "ilvl")): e for owner in (scheme, instance) for e in owner.iter(W + "lvl")}
        styled = (depth for depth, level in levels.items() if style and value_of(level, "pStyle") == style)
        depth = int(given_depth) if given_depth else next(styled, 0)
        if (level := levels.get(depth)) is None:
            return ""
        if value_of(level, "numFmt") == "bullet":
            return "-"

        counts = self._counts[scheme]
        restart = value_of(instance.find(f"{W}lvlOverride[@{W}ilvl='{depth}']"), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else int(value_of(level, "start") or 0)
        self._begun.add((list_id, depth))
        for deeper in [each for each in counts if each > depth]:
            if value_of(levels.get(deeper), "lvlRestart") != "0":
                del counts[deeper]

        def number(placeholder: re.Match[str]) -> str:
            own = levels.get(at := int(placeholder[1]) - 1)
            form = "decimal" if level.find(W + "isLgl") is not None else value_of(own, "numFmt") or ""
            return _written(counts.setdefault(at, int(value_of(own, "start") or 1)), form)

        label = re.sub(r"%(\d)", number, value_of(level, "lvlText") or "")
        # Word spells an ordinal in its own language, so only the sign can be told, from the label's noun.
        if (value_of(level, "numFmt") or "").startswith("ordinal"):
            label = re.sub(
                r"(?i)((?:cláusula|seção) \d+)|((?:art\.?|artigo|§|parágrafo) \d+)", _ordinal, label
            )
        return label

    def _scheme_of(self, instance: Any) -> Any:
        scheme = self._schemes.get(value_of(instance, "abstractNumId") or "")
        if link := value_of(scheme, "numStyleLink"):
            return next(
                (each for each in self._schemes.values() if value_of(each, "styleLink") == link), None
            )
        return scheme


def _ordinal(label: re.Match[str]) -> str:
    return label[0] + ("ª" if label[1] else "º")


def _written(number: int, form: str) -> str:
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif form.endswith("Roman"):
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    else:
        text = {"none": "", "decimalZero": f"{number:02}"}.get(form, str(number))
    return text.upper() if form.startswith("upper") else text


# Find the headers and footers that a Word document shows.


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


_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # repeats its sibling
_LEFT_OUT = {W + "del", W + "moveFrom", W + "pPr", W + "rPr", W + "sdtPr", _FALLBACK}
_SIGNS = {W + "tab": " ", W + "ptab": " ", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_HEADING_STYLE = re.compile(r"(?:heading|t[íi]?tulo|cabeçalho) ?([1-9])")
_TITLE_STYLES = ("title", "título", "titulo")


class _Bold(NamedTuple):
    """A paragraph that may be a heading typed without a style."""

    text: str


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".docx", settings)
    document = docx.Document(str(path))
    reader = _Reader(document)
    found = list(filter(None, reader.blocks(document.element.body)))
    headings = bold_headings(block.text for block in found if isinstance(block, _Bold))
    above = 6 - max(headings.values(), default=0)  # they rank below every heading that has a style
    blocks = [
        each
        if isinstance(each, str)
        else heading(each.text, above + headings[each.text])
        if each.text in headings
        else paragraph(each.text)
        for each in advancing(found)
    ]
    opening = (opening_title(block.text) for block in found[:1] if isinstance(block, _Bold))
    running = dict.fromkeys(block for part in headers_and_footers(document) for block in reader.plain(part))
    said = {block.lstrip("# ") for block in blocks}
    blocks[:0] = (aside(block) for block in running if block not in said)
    return Converted(blocks, titled(reader.title, *opening, document.core_properties.title))


class _Reader:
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
        """The blocks of a header or a footer. Whatever its style, none is a heading or the title."""
        self._is_in_body = False
        return map(str, self.blocks(container))

    def _paragraph(self, element: Any, asides: list[str]) -> str | _Bold:
        styles = self._styles_of(element)
        names = [(value_of(style, "name") or "").lower() for style in styles]
        if names and re.fullmatch(r"(?:toc|sumário) \d", names[0]):
            return ""  # A table of contents only repeats the headings.
        if not (text := self._numbered_text(element, asides)):
            return ""
        if not self._is_in_body:
            return paragraph(text)
        if names and names[0] in _TITLE_STYLES:
            self.title = self.title or text
            return heading(text, 1)
        named = next(filter(None, map(_HEADING_STYLE.fullmatch, names)), None)
        outline = _first([element, *styles], "pPr/outlineLvl")
        level = int(outline) + 1 if outline else int(named[1]) if named else 10
        # Contracts often give whole clauses a heading's style, for its numbering.
        if level < 10 and not (text.endswith((".", ";")) and len(text.split()) > 8):
            return heading(text, level + bool(self.title))
        runs = [run for run in _within(element, "r") if (run.findtext(W + "t") or "").strip()]
        marks = [run.find(f"{W}rPr/{W}b") for run in runs]
        is_bold = marks and all(mark is not None and mark.get(W + "val") not in OFF for mark in marks)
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
        return " ".join(self._numbered_text(element, asides) for element in _within(container, "p"))

    def _styles_of(self, element: Any, path: str = "pPr/pStyle") -> list[Any]:
        """The paragraph's or the run's style, then those that it is based on."""
        styles, name = [], value_of(element, path)
        while name and (style := self._styles.get(name)) is not None and style not in styles:
            styles.append(style)
            name = value_of(style, "basedOn")
        return styles


def _within(container: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through content controls and tracked insertions."""
    for child in advancing(container):
        if child.tag.removeprefix(W) in names:
            yield child
        elif child.tag not in _LEFT_OUT:
            yield from _within(child, *names)


def _is_on(elements: list[Any], name: str) -> bool:
    """The first of a run and its styles that mentions a property decides it."""
    marks = (element.find(f"{W}rPr/{W}{name}") for element in elements)
    return next((mark.get(W + "val") not in OFF for mark in marks if mark is not None), False)


def _first(elements: list[Any], path: str) -> str | None:
    return next(filter(None, (value_of(element, path) for element in elements)), None)
