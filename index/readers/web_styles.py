"""Apply a page's CSS where it changes what the text says: by striking it, raising it or setting its font."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import cssselect
import tinycss2
from lxml.etree import XPathError
from lxml.html import HtmlElement

from .common.deadline import advancing

Loader = Callable[[str], bytes]  # a file's bytes, by its path from the page's folder
Style = dict[str, str]  # values in lower case, by the names of their properties

# The properties that matter, each with the words of the values that do.
_WATCHED = {
    "text-decoration": ("line-through",),
    "vertical-align": ("super", "sub", "%", "em", "pt", "px"),
    "top": ("-", "em"),
    "font-family": ("symbol", "dings"),
}
_NAMES = re.compile(rf"(?<![\w-])(?:{'|'.join(_WATCHED)})", re.IGNORECASE)
_LENGTH = re.compile(r"(-?\d*\.?\d+)(em|%|pt|px)")
_EMS = {"em": 1, "%": 1 / 100, "pt": 1 / 12, "px": 1 / 16}
_MOST_SHEETS = 100  # Links between folders could otherwise give one sheet endless names.

_Declaration = tuple[str, str, bool]  # a property, its value, and whether it is `!important`
_Rule = tuple[str, list[_Declaration]]


def styles_of(page: HtmlElement, load: Loader | None) -> dict[HtmlElement, Style]:
    """The style that is set on each element. Linked sheets come from `load`, and never from the network."""
    rules: list[_Rule] = []
    seen = set[str]()
    for element in page.xpath("//style|//link[translate(@rel, 'STYLEH', 'styleh') = 'stylesheet']"):
        if element.tag == "style":
            rules += _rules(tinycss2.parse_stylesheet(element.text or ""), "", load, seen)
        else:
            rules += _linked_rules(element.get("href", ""), "", load, seen)
    # Matching selectors is slow, so it is done only for a property that some rule gives a value that matters.
    used = {name for _, found in rules for name, value, _ in found if _matters(name, value)}

    # As in a browser, `!important` wins, then an inline style, then the more specific rule, then the later.
    ranked: list[tuple[tuple[Any, ...], HtmlElement, str, str]] = []
    for selectors, found in advancing(rules):
        if wanted := [each for each in found if each[0] in used]:
            for element, specificity in _matches(page, selectors):
                ranked += (((first, 0, specificity), element, name, value) for name, value, first in wanted)
    for element in advancing(page.xpath("//*[@style]")):
        if _NAMES.search(element.get("style")):
            found = _declarations(element.get("style"))
            ranked += (((first, 1), element, name, value) for name, value, first in found)
    styles: dict[HtmlElement, Style] = {}
    for _, element, name, value in advancing(sorted(ranked, key=lambda each: each[0])):
        styles.setdefault(element, {})[name] = value
    return styles


def height_of(style: Style) -> int:
    """1 if a style raises inline text, and -1 if it lowers it. The bounds were chosen by judgement."""
    ems = {"super": 0.3, "sub": -0.3}.get(style.get("vertical-align", ""), 0)
    for name, sign in (("vertical-align", 1), ("top", -1)):
        if length := _LENGTH.fullmatch(style.get(name, "")):
            ems += sign * float(length[1]) * _EMS[length[2]]
    # A smaller shift only lines text up, and a larger one places it on the page.
    return (0.15 < ems < 1) - (-0.6 < ems < -0.07)


def _matters(name: str, value: str) -> bool:
    first = value.partition(",")[0]  # A font further down a list is only a fallback.
    return any(word in first for word in _WATCHED[name])


def _matches(page: HtmlElement, selectors: str) -> Iterator[tuple[HtmlElement, Any]]:
    with suppress(cssselect.SelectorError, XPathError):  # Browsers also skip a rule that they cannot read.
        for selector in cssselect.parse(selectors):
            if not selector.pseudo_element:
                path = cssselect.HTMLTranslator().selector_to_xpath(selector)
                yield from ((element, selector.specificity()) for element in page.xpath(path))


def _linked_rules(address: str, folder: str, load: Loader | None, seen: set[str]) -> Iterator[_Rule]:
    name = unquote(address.partition("?")[0].partition("#")[0]).replace("\\", "/")
    if not load or ":" in name or name.startswith("/") or not name.lower().endswith(".css"):
        return
    path = posixpath.normpath(posixpath.join(folder, name))
    if path not in seen and len(seen) < _MOST_SHEETS:
        seen.add(path)
        with suppress(OSError, ValueError, KeyError):
            sheet, _ = tinycss2.parse_stylesheet_bytes(load(path))
            yield from _rules(sheet, posixpath.dirname(path), load, seen)


def _rules(sheet: Iterable[Any], folder: str, load: Loader | None, seen: set[str]) -> Iterator[_Rule]:
    for rule in advancing(sheet):
        if rule.type == "qualified-rule" and (found := _declarations(rule.content)):
            yield tinycss2.serialize(rule.prelude), found
        elif rule.type == "at-rule" and rule.lower_at_keyword == "import":
            tokens = (each for token in rule.prelude for each in getattr(token, "arguments", [token]))
            address = next((token.value for token in tokens if token.type in ("string", "url")), "")
            yield from _linked_rules(address, folder, load, seen)
        elif rule.type == "at-rule" and rule.content:
            yield from _rules(tinycss2.parse_rule_list(rule.content), folder, load, seen)


def _declarations(block: Any) -> list[_Declaration]:
    return [
        (name, tinycss2.serialize(each.value).strip().lower(), each.important)
        for each in tinycss2.parse_blocks_contents(block)
        if each.type == "declaration" and (name := each.lower_name.removesuffix("-line")) in _WATCHED
    ]
