"""Read RTF: headings, lists, tables, notes, text boxes and equations, without hidden or deleted text."""

import codecs
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from lxml.etree import Element, SubElement
from striprtf.striprtf import charset_map, destinations, specialchars

from ...core import InputError, Settings
from ...core.language import listed
from ...core.trace import warn
from .common import office_text
from .common.deadline import advancing
from .common.markdown import (
    PAGE_NUMBER,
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
from .common.nested_tables import Cell, table_of_blocks
from .common.office_text import GAP, MATH, TICKED, UNTICKED, Piece, equation, in_font, joined, tick
from .rich_text_syntax import Group, Word, parse
from .word_fields import fill_fields
from .word_numbering import W

_UNSEEN = ("v", "deleted", "mvf", "strike", "striked")
_SIGNS = specialchars | {"_": "-", "-": "", "column": "\n"}
_RUNNING = tuple(kind + side for kind in ("header", "footer") for side in ("", "l", "r", "f"))
_CODE_PAGES = {"mac": "mac_roman", "pc": "cp437", "pca": "cp850"}
_NOT_XML = re.compile(r"[\0-\x1f\ud800-\udfff\ufffe\uffff]")
_SYMBOLS = 2  # the character set of a font of symbols
_NO_CHOICE = 25  # the result of a form's field that still has its default


class _Font(NamedTuple):
    name: str
    encoding: str


@dataclass(frozen=True)
class _Look:
    """The formatting in force. The end of a group restores what it was before."""

    font: int
    height: int = 0
    is_bold: bool = False
    is_label: bool = False  # of a list's item
    unseen: frozenset[str] = frozenset()
    level: int = 0  # of the heading, from 1
    depth: int = 0  # how many tables the paragraph is in


class _Slot(NamedTuple):
    """The definition of a cell."""

    right: int
    merge: str


@dataclass
class _Table:
    rows: list[list[tuple[Cell, _Slot]]] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)  # of the row being read
    blocks: list[str] = field(default_factory=list)  # of the cell being read


def convert(path: Path, settings: Settings) -> Converted:
    data = path.read_bytes()
    if not is_rich_text(data):
        raise InputError(
            "This is not an RTF file. Give it its true extension, or open it and save it as .docx."
        )
    root = parse(data[data.index(b"{") :])
    document = _Document(root)
    body = _Story(document, root, document.plain)
    levels = bold_headings(body.bold)
    blocks = [
        heading(block, 6 - max(levels.values()) + levels[block]) if block in levels else block
        for block in advancing(body.blocks)
    ]
    running = dict.fromkeys(map(without_page_numbers, document.running))
    blocks[:0] = (aside(block) for block in running if block not in body.blocks)
    opening = (opening_title(block) for block in body.blocks[:1] if block in body.bold)
    titles = (document.text_of(title, document.plain) for title in root.find("title"))
    return Converted(blocks, titled(*opening, *titles, opening_heading(body.blocks)))


def is_rich_text(start: bytes) -> bool:
    return start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(rb"{\rtf")


class _Document:
    """What the body, the notes and the text boxes of a file share."""

    def __init__(self, root: Group) -> None:
        words = root.words
        usual = next((codec for word, codec in _CODE_PAGES.items() if word in words), "cp1252")
        self._encoding = _codec(f"cp{words['ansicpg']}" if "ansicpg" in words else "", usual)
        self.plain = _Look(words.get("deff", 0))
        self.fonts: dict[int, _Font] = defaultdict(lambda: _Font("", self._encoding))
        for fonts in root.find("fonttbl"):
            self._add_fonts(fonts)
        styles = (each for sheet in root.find("stylesheet") for each in sheet if isinstance(each, Group))
        self.levels = {each.words["s"]: _style_level(each) for each in styles if "s" in each.words}
        self.running: list[str] = []  # the lines of headers and footers
        self.notes = 0

    def text_of(self, group: Group, look: _Look) -> str:
        return " ".join(_Story(self, group, replace(look, level=0, depth=0)).blocks)

    def _add_fonts(self, group: Group) -> None:
        """Each font has a group of its own, or they follow one another in the table."""
        words: dict[str, int] = {}
        for item in advancing(group):
            if isinstance(item, Group):
                self._add_fonts(item)
            elif isinstance(item, Word):
                words[item.name] = item.value
            elif "f" in words and (name := item.decode("latin-1").strip("; ")):
                charset = words.get("fcharset", 1)
                encoding = _codec(charset_map.get(charset, ""), self._encoding)
                if charset == _SYMBOLS or in_font("m", name) != "m":
                    encoding = "latin-1"  # Each byte is the number of a glyph.
                elif self._encoding == "utf-8":
                    encoding = self._encoding
                self.fonts[words["f"]], words = _Font(name, encoding), {}


class _Story:
    """Reads one flow of text into `blocks`: the body, a note, a header or a text box."""

    def __init__(self, document: _Document, group: Group, look: _Look, *, is_running: bool = False) -> None:
        self._document, self._is_running = document, is_running
        self._tables = [_Table()]  # The first stands for the page, and the others are open, outermost first.
        self._slots: dict[bool, list[_Slot]] = defaultdict(list)  # for outer rows, and for nested ones
        self._merge, self._defines_nested = "", False
        self._pieces: list[Piece] = []
        self._is_bold = True
        self._asides: list[str] = []
        self._math: Any = None  # the part of an equation being read, in the form that Word's XML has
        self.bold: set[str] = set()
        self._end_paragraph(self._read(group, look), 0)
        self.blocks = self._tables[0].blocks

    def _read(self, group: Group, look: _Look) -> _Look:
        for item in advancing(group):
            if isinstance(item, Group):
                self._group(item, look)
            elif isinstance(item, Word):
                look = self._formatted(item, look) or self._act(item, look)
            else:
                self._write(item.decode(self._document.fonts[look.font].encoding, "replace"), look)
        return look

    def _formatted(self, word: Word, look: _Look) -> _Look | None:
        """The look after a word, if the word is about formatting."""
        match word:
            case "plain", _:
                return replace(
                    self._document.plain, is_label=look.is_label, level=look.level, depth=look.depth
                )
            case "pard", _:
                return replace(look, level=0, depth=0)
            case "f", number:
                return replace(look, font=number)
            case "b", is_on:
                return replace(look, is_bold=bool(is_on))
            case (("super" | "up"), amount):
                return replace(look, height=int(amount > 0))
            case (("sub" | "dn"), amount):
                return replace(look, height=-int(amount > 0))
            case "nosupersub", _:
                return replace(look, height=0)
            case name, is_on if name in _UNSEEN:
                return replace(look, unseen=look.unseen | {name} if is_on else look.unseen - {name})
            case "outlinelevel", number:
                return replace(look, level=_level(number))
            case "s", number:
                return replace(look, level=self._document.levels.get(number, 0))
            case "intbl", _:
                return replace(look, depth=max(look.depth, 1))
            case "itap", depth:
                return replace(look, depth=min(max(depth, 0), 50))
            case _:
                return None

    def _act(self, word: Word, look: _Look) -> _Look:
        match word.name:
            case "u":
                self._write(chr(word.value % 0x10000), look)
            case "par" | "sect" | "page" | "\n" | "\r":
                is_in_row = len(self._tables) > 1 and bool(self._tables[1].cells)
                self._end_paragraph(look, max(look.depth, is_in_row))
            case "cell" | "nestcell":
                self._end_paragraph(look, 1 if word.name == "cell" else max(2, look.depth))
                self._tables[-1].cells.append(self._tables[-1].blocks)
                self._tables[-1].blocks = []
            case "row" | "nestrow":
                self._go_to(1 if word.name == "row" else max(2, len(self._tables) - 1))
                self._end_row(self._slots[word.name == "nestrow"])
            case "trowd":
                self._slots[self._defines_nested] = []
            case "clmrg" | "clvmrg":
                self._merge = word.name
            case "cellx":
                self._slots[self._defines_nested].append(_Slot(word.value, self._merge))
                self._merge = ""
            case "chpgn" if self._is_running:
                self._add(PAGE_NUMBER, look)
            case name if name in _SIGNS:
                self._add(_SIGNS[name], look)
        return look

    def _group(self, group: Group, look: _Look) -> None:
        match group.name:
            case "field":
                self._field(group, look)
            case "listtext" | "pntext":
                label = self._document.text_of(group, replace(look, is_label=True))
                self._add(
                    f"{label if any(map(str.isalnum, label)) else tick(label, None) or '-'} ",
                    replace(look, height=0),
                )
            case "footnote" if not look.unseen:
                self._document.notes += 1
                mark = f"(*{self._document.notes})"
                self._add(f" {mark}", replace(look, height=0))
                self._asides.append(f"{mark} {self._document.text_of(group, self._document.plain)}")
            case "shp" | "shpgrp" | "do" | "shppict" | "pict" if not look.unseen:
                self._drawing(group, look)
            case "object" if not look.unseen:
                warn(office_text.EMBEDDED_OBJECTS)
            case "nesttableprops":
                self._defines_nested = True
                self._read(group, look)
                self._defines_nested = False
            case "upr":  # It holds the same text twice, and `ud` is the one in Unicode.
                for unicode in group.find("ud"):
                    self._read(unicode, look)
            case name if name in _RUNNING:
                story = _Story(self._document, group, self._document.plain, is_running=True)
                self._document.running += story.blocks
            case name if name == "mmath" or (
                self._math is not None and name[:1] == "m" and name in destinations and name != "mmathPict"
            ):
                self._equation(group, look)
            case name if name not in destinations and group[:1] != [Word("*")]:
                self._read(group, look)

    def _field(self, group: Group, look: _Look) -> None:
        instruction = "".join(
            self._document.text_of(each, self._document.plain) for each in group.find("fldinst")
        )
        results = list(group.find("fldrslt"))
        form = next(group.find("formfield"), Group())
        words = {
            name: value
            for each in (form, *form)
            if isinstance(each, Group)
            for name, value in each.words.items()
        }
        choice = words.get("ffres", _NO_CHOICE)
        choice = words.get("ffdefres", 0) if choice == _NO_CHOICE else choice
        match instruction.upper().split()[:1]:
            case ["FORMCHECKBOX"]:
                self._add(TICKED if choice else UNTICKED, look)
            case ["FORMDROPDOWN"]:
                for entry in list(form.find("ffl"))[choice : choice + 1]:
                    self._read(entry, look)
            case ["TOC"]:
                pass
            case _ if text := self._shown(instruction, results):
                self._add(text, look)
            case _:
                for result in results:
                    self._read(result, look)

    def _shown(self, instruction: str, results: list[Group]) -> str:
        """What a field shows in place of its result, such as a symbol. Word's fields are the same ones."""
        simple = Element(W + "fldSimple", {W + "instr": _NOT_XML.sub("", instruction)})
        if any(map(_has_text, results)):
            SubElement(simple, W + "t")
        return fill_fields(simple, marks_pages=self._is_running).findtext(W + "shown", "")

    def _drawing(self, group: Group, look: _Look) -> None:
        """A text box follows its paragraph. In a table, a picture's description stands for it."""
        for box in group.find("shptxt", "dptxbxtext"):
            self._asides += _Story(self._document, box, self._document.plain).blocks
        for setting in group.find("sp") if look.depth else ():
            if any(name.text.strip() == "wzDescription" for name in setting.find("sn")):
                texts = (self._document.text_of(value, self._document.plain) for value in setting.find("sv"))
                self._add(GAP + office_text.description(*texts) + GAP, look)

    def _equation(self, group: Group, look: _Look) -> None:
        outer, part = self._math, Element(MATH + group.name[1:])
        self._math = part
        self._read(group, look)
        self._math = outer
        if outer is None:
            self._add(equation(part), look)
            return
        outer.append(part)
        if outer.tag.endswith("Pr"):  # The text of a setting is its value.
            part.set(MATH + "val", "".join(part.itertext()).strip())
            part[:] = []

    def _write(self, text: str, look: _Look) -> None:
        font = self._document.fonts[look.font].name
        if look.is_label and "\ue000" <= text < "\uf900":  # a bullet, whose font may be any
            self._add(tick(text, font), look)
        elif not look.unseen:
            if "\ufffd" in text:
                warn(
                    "Some characters are not in their font's code page, and became \ufffd. Save it as .docx."
                )
            self._add(in_font(text, font), look)

    def _add(self, text: str, look: _Look) -> None:
        if look.unseen:
            return
        if self._math is not None:
            SubElement(self._math, MATH + "t").text = _NOT_XML.sub("", text)
        else:
            self._pieces.append(Piece(text, look.height))
            self._is_bold &= look.is_bold or not text.strip()

    def _end_paragraph(self, look: _Look, depth: int) -> None:
        self._go_to(depth)
        # A whole paragraph that is raised has only been moved.
        is_level = len({piece.height for piece in self._pieces if piece.text.strip()}) == 1
        text = joined(Piece(piece.text) if is_level else piece for piece in self._pieces)
        block = heading(text, look.level) if look.level and not depth else paragraph(text)
        if block and self._is_bold and not depth and block == one_line(text):
            self.bold.add(block)
        self._tables[-1].blocks += filter(None, [block])
        if not depth:  # The notes of a table follow it.
            self._tables[0].blocks += self._asides
            self._asides = []
        self._pieces, self._is_bold = [], True

    def _go_to(self, depth: int) -> None:
        """Open or close tables until this many are open."""
        while len(self._tables) <= depth:
            self._tables.append(_Table())
        while len(self._tables) > depth + 1:
            self._end_row([])
            blocks = table_of_blocks(_grid(self._tables.pop().rows))
            self._tables[-1].blocks += filter(None, blocks)

    def _end_row(self, slots: list[_Slot]) -> None:
        table = self._tables[-1]
        if cells := table.cells + [table.blocks] * bool(table.blocks):
            while 0 < len(slots) < len(cells) and not cells[-1]:  # LibreOffice writes too many.
                cells.pop()
            spare = [_Slot(0, "")] * (len(cells) - len(slots))
            table.rows.append(list(zip(cells, [*slots[: len(cells)], *spare], strict=True)))
        table.cells, table.blocks = [], []


def _grid(rows: list[list[tuple[Cell, _Slot]]]) -> list[list[Cell]]:
    """The cells in the columns of the fullest row. In a shorter row, a cell covers those that it reaches."""
    edges = [slot.right for _, slot in max(rows, key=len, default=[])]
    middles = [(left + right) / 2 for left, right in zip([0, *edges], edges, strict=False)]
    grid: list[list[Cell]] = []
    for row in advancing(rows):
        line: list[Cell] = []
        for at, (cell, slot) in enumerate(row):
            if not cell and slot.merge == "clmrg" and line:
                cell = line[-1]
            elif not cell and slot.merge == "clvmrg" and grid and len(line) < len(grid[-1]):
                cell = grid[-1][len(line)]
            line.append(cell)
            while len(line) + len(row) - at - 1 < len(edges) and middles[len(line)] < slot.right:
                line.append(cell)
        grid.append(line)
    return grid


def _has_text(group: Group) -> bool:
    return bool(group.text.strip()) or any(_has_text(each) for each in group if isinstance(each, Group))


def _style_level(style: Group) -> int:
    name = style.text.strip("; ").lower()
    kind, _, number = name.partition(" ")
    if kind in listed("reading.word.heading_styles") and number in list("123456789"):
        return int(number)
    return _level(style.words.get("outlinelevel", -1)) or int(name in listed("reading.word.title_styles"))


def _level(outline_level: int) -> int:
    return outline_level + 1 if 0 <= outline_level < 9 else 0


def _codec(name: str, otherwise: str) -> str:
    with suppress(LookupError):
        return codecs.lookup(name).name
    return otherwise
