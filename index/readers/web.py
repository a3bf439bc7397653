"""Read a web page's own content, without the site around it.

Struck-out text is left out, since that is how statutes mark what was revoked.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lxml import html
from lxml.html import HtmlElement

from ...core import Settings
from ...core.language.phrases import Phrases
from ...core.text.decoding import clean, decode
from .common.deadline import advancing
from .common.markdown import Converted, heading, one_line, opening_heading, paragraph, titled
from .common.mathml import formula
from .common.nested_tables import Cell, table_of_blocks
from .common.office_text import GAP, TICKED, UNTICKED, Piece, description, in_font, joined
from .web_styles import Loader, height_of, styles_of

_CHARSET = re.compile(rb"""<(?:meta[^>]*?charset|\?xml[^>]*?encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_NOT_CONTENT = (
    "//script|//style|//noscript|//template|//svg|//iframe|//nav|//button|//select|//dialog|//title"
    "|//*[@hidden or @aria-hidden='true' or contains(translate(@style, ' ', ''), 'display:none')]"
)
_AROUND_CONTENT = (
    "//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search' or @role='dialog']"
    "|//*[self::footer or self::aside or self::header[not(.//h1)]]"
    "[not(ancestor::main or ancestor::article or ancestor::section)]"
)
_SITE_PART = re.compile(f"(?<![a-z]){Phrases('reading.site_parts').unbounded}(?![a-z])")
_NOTICE = re.compile(r"cookies?[-_]?(?:banner|notice|consent|bar)")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p"),
    *("pre", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_MATH = "//*[name() = 'math' or substring-after(name(), ':') = 'math']"
_BOXES = "//input[@type]|//*[@aria-checked]"
_TYPED = ("text", "number", "date", "time", "email", "tel")  # the fields whose value is what a form says
# A picture or an icon stands for a word in a cell, an item or a sentence. Elsewhere it only illustrates.
_ICONS = (
    "//*[self::img or self::svg or @role='img' or ((self::i or self::span) and not(* or normalize-space()))]"
    "[ancestor::td or ancestor::th or ancestor::li or ancestor::dd or ancestor::p[normalize-space()]]"
    "[not(@width > 72 and @height > 72)]"
)
_HEIGHTS = {"sup": 1, "sub": -1}
_CONTROL = re.compile(r"[\x01-\x08\x0b-\x1f\ufffe\uffff]")  # lxml reads these, but refuses to move them
_HEIGHT, _FONT = "lastro-height", "face"  # the attributes that hold what the styles say
_LAYOUT = ".//h1|.//h2|self::*[not(.//tr) or (@role='presentation' and .//table)]"
_BREAK = "\u2028"  # stands for <br>, since a newline in the source is only a space
_WIDEST_SPAN = 100  # columns; a larger `colspan` would only fill memory


def convert(path: Path, settings: Settings) -> Converted:
    def load(name: str) -> bytes:
        return sheet.read_bytes() if (sheet := path.parent / name).is_file() else b""

    page = _parsed(decode_html(path.read_bytes()))
    title = page.findtext(".//title")
    site_parts = filter(_is_site_part, advancing(page.iter("div", "ul", "td", "header")))
    _prepare(page, load, [*page.xpath(_AROUND_CONTENT), *site_parts])
    roots = page.xpath("(//main|//*[@role='main'])[normalize-space()][not(ancestor::main)]") or [page]
    blocks = [block for root in roots for block in _blocks(root)]
    return Converted(blocks, titled(title, opening_heading(blocks)))


def html_blocks(source: str, load: Loader | None = None) -> list[str]:
    """The blocks of HTML that stands inside another file. With no site around it, its footers are kept."""
    page = _parsed(source)
    _prepare(page, load, [])
    return list(filter(None, _blocks(page)))


def decode_html(data: bytes) -> str:
    """The page's text, in the charset that it declares. Valid UTF-8 overrides a stale declaration."""
    declared = _CHARSET.search(data[:4096])
    if declared and data.decode(errors="ignore").encode() != data:
        with suppress(LookupError, UnicodeError):  # A wrong declaration leaves the encoding to be detected.
            codec = codecs.lookup(declared[1].decode()).name
            if not codec.startswith("utf"):
                return data.decode("cp1252" if codec == "iso8859-1" else codec)
    return decode(data)


def _parsed(source: str) -> HtmlElement:
    # lxml drops what follows a closing tag that came too early, and browsers show it.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", clean(source))
    # In XHTML, <title/> is empty. An HTML parser would take all the rest of the page for its text.
    source = re.sub(r"(?i)<(?:title|script|style|textarea|iframe)\b[^<>]*/>", "", source)
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = html.document_fromstring(f"{source}<p></p>".encode(), parser)
    if any("depth" in error.message for error in parser.error_log):
        raise RecursionError
    for text in advancing(page.xpath("//text()")):
        if _CONTROL.search(text):
            setattr(text.getparent(), "tail" if text.is_tail else "text", _CONTROL.sub(" ", text))
    return page


def _is_site_part(element: HtmlElement) -> bool:
    """Whether an element is a cookie notice, or is named like a menu and is mostly links."""
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    if not (_SITE_PART.search(names) or element.tag == "header") or element.find(".//h1") is not None:
        return bool(_NOTICE.search(names))
    linked = sum(len(one_line(link.text_content())) for link in element.iter("a"))
    return linked > len(one_line(element.text_content())) / 2


def _prepare(page: HtmlElement, load: Loader | None, unwanted: list[HtmlElement]) -> None:
    """Take out what is unwanted, unseen or struck out, and write as text what only a tag says."""
    struck = dict.fromkeys(page.iter("s", "del", "strike"))
    for element, style in advancing(styles_of(page, load).items()):
        if "line-through" in style.get("text-decoration", ""):
            struck[element] = None
        if element.tag not in _BLOCKS and (height := height_of(style)):
            element.set(_HEIGHT, "sup" if height > 0 else "sub")
        if "font-family" in style:
            element.set(_FONT, _CONTROL.sub("", style["font-family"]))
    _spell_out(page)
    for element in advancing(dict.fromkeys([*page.xpath(_NOT_CONTENT), *unwanted, *struck])):
        if element.tag in ("td", "th") and element in struck:
            element.text, element[:] = None, []  # The cells after it must stay in their columns.
        elif element.tag != "body" and element.getparent() is not None and element.find(".//main") is None:
            element.drop_tree()


def _spell_out(page: HtmlElement) -> None:
    """Put text in place of formulas, the fields of forms, icons and line breaks."""

    def write(element: HtmlElement, text: str) -> None:
        if element.tag not in _BLOCKS:
            element.tag, element.text, element[:] = "span", GAP + _CONTROL.sub(" ", text) + GAP, []

    for element in advancing(page.xpath(_MATH)):
        wrapper = element.getparent()
        if (
            wrapper is not None
            and wrapper.tag == "span"
            and wrapper.text_content().strip() == element.text_content().strip()
        ):
            wrapper.attrib.pop("style", None)  # Wikis hide a formula, and show a picture of it.
        write(element, formula(element))
    for element in advancing(page.xpath(_ICONS)):
        labels = (*map(element.get, ("alt", "aria-label", "title")), element.findtext("title"))
        if label := description(*labels):
            write(element, f" {label} ")
    for element in advancing(page.xpath(_BOXES)):
        kind, state = element.get("type", "").lower(), element.get("aria-checked")
        if kind in ("checkbox", "radio") or state in ("true", "false"):
            is_ticked = state == "true" or "checked" in element.attrib
            write(element, f" {TICKED if is_ticked else UNTICKED} {element.text_content()}")
        elif kind in _TYPED:
            write(element, element.get("value", ""))
    for element in page.iter("br"):
        element.text = _BREAK


def _blocks(element: HtmlElement) -> Iterator[str]:
    if element.tag in _HEADINGS:
        yield heading(joined(_pieces(element)).strip().rstrip("¶"), _HEADINGS[element.tag])
    elif element.tag == "pre":
        yield paragraph(joined(_pieces(element)))
    elif element.tag == "table" and not element.xpath(_LAYOUT):
        yield from (block for caption in element.iterchildren("caption") for block in _flow(caption))
        yield from table_of_blocks(_rows(element))
    elif element.tag in ("ul", "ol"):
        yield "\n".join(_items(element))
    else:
        yield from _flow(element)


def _flow(element: HtmlElement) -> Iterator[str]:
    """The blocks inside an element, with the inline text between them as paragraphs."""
    pieces = [Piece(element.text or "")]
    for child in advancing(element):
        if next(child.iter(*_BLOCKS), None) is not None:
            yield paragraph(joined(pieces).replace("\n", " "))
            yield from _blocks(child)
            pieces = []
        else:
            pieces += _pieces(child)
        pieces.append(Piece(child.tail or ""))
    yield paragraph(joined(pieces).replace("\n", " "))


def _pieces(element: HtmlElement, height: int = 0, font: str | None = None) -> Iterator[Piece]:
    """The texts inside an inline element, as its font shows them."""
    height = _HEIGHTS.get(str(element.tag)) or _HEIGHTS.get(element.get(_HEIGHT, "")) or height
    font = element.get(_FONT, "").partition(",")[0].strip("'\" ") or font
    yield Piece(_shown(element.text, font), height)
    for child in advancing(element):
        yield from _pieces(child, height, font)
        yield Piece(_shown(child.tail, font), height)


def _shown(text: str | None, font: str | None) -> str:
    # Word pads a bullet with no-break spaces, which the Symbol font would show as euro signs.
    return in_font((text or "").replace("\xa0", " "), font) if font else text or ""


def _items(element: HtmlElement) -> Iterator[str]:
    number = _number(element, "start")
    yield from filter(None, [paragraph(element.text or "")])
    for child in advancing(element):
        number = _number(child, "value") if child.tag == "li" and child.get("value") else number
        if text := "\n".join(filter(None, _blocks(child))):
            is_item = child.tag == "li" and not text.startswith(("#", "|"))
            yield (
                (f"{_label(number, element.get('type'))}. " if element.tag == "ol" else "- ") + text
                if is_item
                else text
            )
        number += child.tag == "li"
        yield from filter(None, [paragraph(child.tail or "")])


def _label(number: int, style: str | None) -> str:
    """An item's letter, where the page shows one, since its text may say "see item (b)"."""
    return chr(ord(style) + number - 1) if style in ("a", "A") and 1 <= number <= 26 else str(number)


def _rows(element: HtmlElement) -> list[list[Cell]]:
    lines = sorted(_within(element, "tr"), key=lambda line: line.getparent().tag == "tfoot")
    rows: list[dict[int, Cell]] = [{} for _ in lines]
    for number, line in enumerate(advancing(lines)):
        column = 0
        for cell in _within(line, "td", "th"):
            while column in rows[number]:
                column += 1
            blocks = list(filter(None, _flow(cell)))
            columns = range(column, column + min(_number(cell, "colspan"), _WIDEST_SPAN))
            for row in rows[number : number + _number(cell, "rowspan")]:
                row.update(dict.fromkeys(columns, blocks))
    return [[row.get(column, []) for column in range(max(row, default=0) + 1)] for row in advancing(rows)]


def _within(element: HtmlElement, *tags: str) -> Iterator[HtmlElement]:
    """A table's rows or a row's cells, however they are wrapped, but not those inside them."""
    for child in element:
        if child.tag in tags:
            yield child
        else:
            yield from _within(child, *tags)


def _number(element: HtmlElement, attribute: str) -> int:
    value = element.get(attribute, "").strip()
    return max(1, int(value)) if value.isdecimal() and len(value) < 10 else 1
