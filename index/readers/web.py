"""Read a web page's own content, without the site around it.

Struck-out text is left out, since that is how statutes mark what was revoked. A style sheet can strike text
too, so the last part of this module applies the page's CSS.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import cssselect
import tinycss2
from lxml import html
from lxml.etree import XPathError
from lxml.html import HtmlElement

from ...core import Settings
from ...core.language.phrases import Phrases
from ...core.text.decoding import clean, decode
from .common.deadline import advancing
from .common.markdown import Converted, heading, one_line, paragraph, titled
from .common.tables import table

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
_DECORATED = "//*[contains(translate(@style, 'DECORATIN', 'decoratin'), 'decoration')]"
_SITE_PART = re.compile(f"(?<![a-z]){Phrases('reading.site_parts').unbounded}(?![a-z])")
_NOTICE = re.compile(r"cookies?[-_]?(?:banner|notice|consent|bar)")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main", "ol", "p"),
    *("pre", "section", "summary", "table", "tbody", "td", "tfoot", "th", "thead", "tr", "ul"),
}
_BREAK = "\u2028"  # stands for <br>, since a newline in the source is only a space
_WIDEST_SPAN = 100  # columns; a larger `colspan` would only fill memory

_Look = tuple[bool, bool]  # whether a style is `!important`, and whether it strikes text out


def convert(path: Path, settings: Settings) -> Converted:
    page = _parsed(decode_html(path.read_bytes()))
    title = page.findtext(".//title")
    site_parts = filter(_is_site_part, advancing(page.iter("div", "ul", "td", "header")))
    _prepare(page, path.parent, [*page.xpath(_AROUND_CONTENT), *site_parts])
    roots = page.xpath("(//main|//*[@role='main'])[normalize-space()][not(ancestor::main)]") or [page]
    return Converted([block for root in roots for block in _blocks(root)], titled(title))


def html_blocks(source: str) -> list[str]:
    """The blocks of HTML that stands inside another file. With no site around it, its footers are kept."""
    page = _parsed(source)
    _prepare(page, None, [])
    return list(filter(None, _blocks(page)))


def _parsed(source: str) -> HtmlElement:
    # lxml drops what follows a closing tag that came too early, and browsers show it.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", clean(source))
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = html.document_fromstring(f"{source}<p></p>".encode(), parser)
    if any("depth" in error.message for error in parser.error_log):
        raise RecursionError
    return page


def _prepare(page: HtmlElement, folder: Path | None, unwanted: list[HtmlElement]) -> None:
    """Take out what is unwanted, unseen or struck out, and write as text what only a tag says."""
    struck = dict.fromkeys(_struck_elements(page, folder))
    for element in advancing(dict.fromkeys([*page.xpath(_NOT_CONTENT), *unwanted, *struck])):
        if element.tag in ("td", "th") and element in struck:
            element.text, element[:] = None, []  # The cells after it must stay in their columns.
        elif element.tag not in ("html", "body") and element.find(".//main") is None:
            element.drop_tree()
    for element in page.iter("br"):
        element.text = _BREAK
    for element in page.iter("sup"):  # A footnote's number must not join the figure before it.
        element.text = "^" * element.text_content()[:1].isdigit() + (element.text or "")


def decode_html(data: bytes) -> str:
    """The page's text, in the charset that it declares. Valid UTF-8 overrides a stale declaration."""
    declared = _CHARSET.search(data[:4096])
    if declared and data.decode(errors="ignore").encode() != data:
        with suppress(LookupError, UnicodeError):  # A wrong declaration leaves the encoding to be detected.
            codec = codecs.lookup(declared[1].decode()).name
            if not codec.startswith("utf"):
                return data.decode("cp1252" if codec == "iso8859-1" else codec)
    return decode(data)


def _is_site_part(element: HtmlElement) -> bool:
    """Whether an element is a cookie notice, or is named like a menu and is mostly links."""
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    if not (_SITE_PART.search(names) or element.tag == "header") or element.find(".//h1") is not None:
        return bool(_NOTICE.search(names))
    linked = sum(len(one_line(link.text_content())) for link in element.iter("a"))
    return linked > len(one_line(element.text_content())) / 2


def _blocks(element: HtmlElement) -> Iterator[str]:
    if element.tag in _HEADINGS:
        yield heading(element.text_content().strip().rstrip("¶"), _HEADINGS[element.tag])
    elif element.tag == "pre":
        yield paragraph(element.text_content())
    elif element.tag == "table" and not element.xpath(".//table|.//h1|.//h2|.//td[string-length() > 2000]"):
        yield from (paragraph(_flat(caption)) for caption in element.iter("caption"))
        yield from table(_rows(element))
    elif element.tag in ("ul", "ol"):
        yield "\n".join(_items(element))
    else:
        yield from _flow(element)


def _flow(element: HtmlElement) -> Iterator[str]:
    """The blocks inside an element, with the inline text between them as paragraphs."""
    text = element.text or ""
    for child in advancing(element):
        if child.tag in _BLOCKS or next(child.iter(*_BLOCKS), None) is not None:
            yield paragraph(text.replace("\n", " "))
            yield from _blocks(child)
            text = ""
        else:
            text += child.text_content()
        text += child.tail or ""
    yield paragraph(text.replace("\n", " "))


def _items(element: HtmlElement) -> Iterator[str]:
    number = _number(element, "start")
    yield from filter(None, [paragraph(element.text or "")])
    for child in advancing(element):
        if text := "\n".join(filter(None, _blocks(child))):
            is_item = child.tag == "li" and not text.startswith(("#", "|"))
            yield (f"{number}. " if element.tag == "ol" else "- ") + text if is_item else text
        number += child.tag == "li"
        yield from filter(None, [paragraph(child.tail or "")])


def _rows(element: HtmlElement) -> list[list[str]]:
    lines = element.xpath(".//tr[not(parent::tfoot)]") + element.xpath("./tfoot/tr")
    rows: list[dict[int, str]] = [{} for _ in lines]
    for number, line in enumerate(advancing(lines)):
        column = 0
        for cell in line.iter("td", "th"):
            while column in rows[number]:
                column += 1
            columns = range(column, column + min(_number(cell, "colspan"), _WIDEST_SPAN))
            for row in rows[number : number + _number(cell, "rowspan")]:
                row.update(dict.fromkeys(columns, _flat(cell)))
    return [[row.get(column, "") for column in range(max(row, default=0) + 1)] for row in advancing(rows)]


def _flat(element: HtmlElement) -> str:
    return " ".join(_flow(element)).removeprefix("\\")


def _number(element: HtmlElement, attribute: str) -> int:
    value = element.get(attribute, "").strip()
    return max(1, int(value)) if value.isdecimal() else 1


def _struck_elements(page: HtmlElement, folder: Path | None) -> list[HtmlElement]:
    """The elements that a tag or a style strikes out.

    Linked style sheets are looked for from `folder`, and are never fetched from the network.
    """
    rules, seen = [], set[Path]()
    for element in page.xpath("//style|//link[translate(@rel, 'STYLEH', 'styleh') = 'stylesheet']"):
        if element.tag == "style":
            rules += _rules(tinycss2.parse_stylesheet(element.text or ""), folder, seen)
        else:
            rules += _linked_rules(element.get("href", ""), folder, seen)
    rules = rules if any(strikes for _, (_, strikes) in rules) else []
    # As in a browser, `!important` wins, then an inline style, then the more specific rule, then the later.
    styles: dict[HtmlElement, list[tuple[Any, ...]]] = {}
    for order, (selectors, (is_important, strikes)) in enumerate(advancing(rules)):
        with suppress(cssselect.SelectorError, XPathError):  # Browsers also skip a rule they cannot read.
            for selector in cssselect.parse(selectors):
                path = cssselect.HTMLTranslator().selector_to_xpath(selector)
                for element in () if selector.pseudo_element else page.xpath(path):
                    styles.setdefault(element, []).append(
                        (is_important, 0, selector.specificity(), order, strikes)
                    )
    for element in advancing(page.xpath(_DECORATED)):
        if look := _look(element.get("style")):
            styles.setdefault(element, []).append((look[0], 1, look[1]))
    return [*page.xpath("//s|//del|//strike"), *(each for each, found in styles.items() if max(found)[-1])]


def _linked_rules(address: str, folder: Path | None, seen: set[Path]) -> Iterator[tuple[str, _Look]]:
    name = unquote(address.partition("?")[0].partition("#")[0]).replace("\\", "/")
    if not folder or ":" in name or name.startswith("/") or not name.lower().endswith(".css"):
        return
    with suppress(OSError, ValueError):
        if (path := (folder / name).resolve()) not in seen and path.is_file():
            seen.add(path)
            yield from _rules(tinycss2.parse_stylesheet_bytes(path.read_bytes())[0], path.parent, seen)


def _rules(sheet: Iterable[Any], folder: Path | None, seen: set[Path]) -> Iterator[tuple[str, _Look]]:
    """The selectors of each rule that sets a line through text, or takes it away."""
    for rule in advancing(sheet):
        if rule.type == "qualified-rule" and (look := _look(rule.content)):
            yield tinycss2.serialize(rule.prelude), look
        elif rule.type == "at-rule" and rule.lower_at_keyword == "import":
            tokens = (each for token in rule.prelude for each in getattr(token, "arguments", [token]))
            address = next((token.value for token in tokens if token.type in ("string", "url")), "")
            yield from _linked_rules(address, folder, seen)
        elif rule.type == "at-rule" and rule.content:
            yield from _rules(tinycss2.parse_rule_list(rule.content), folder, seen)


def _look(style: Any) -> _Look | None:
    """What a block of CSS declarations says about striking text out, or None if it says nothing."""
    looks = [
        (each.important, "line-through" in tinycss2.serialize(each.value).lower())
        for each in tinycss2.parse_blocks_contents(style)
        if each.type == "declaration" and each.lower_name in ("text-decoration", "text-decoration-line")
    ]
    return max(reversed(looks), key=lambda look: look[0], default=None)
