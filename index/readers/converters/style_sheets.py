"""Find what a web page strikes out, as statutes mark revoked text: by a tag, or by any of its styles."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import cssselect
import tinycss2
from lxml.etree import XPathError
from lxml.html import HtmlElement

from ..deadline import advancing

_Look = tuple[bool, bool]  # whether a style is `!important`, and whether it strikes


def struck_elements(page: HtmlElement, folder: Path) -> list[HtmlElement]:
    """`folder` is where the page's own style sheets are looked for. None is fetched from the network."""
    rules, seen = [], set[Path]()
    for element in page.xpath("//style|//link[translate(@rel, 'STYLEH', 'styleh') = 'stylesheet']"):
        if element.tag == "style":
            rules += _rules(tinycss2.parse_stylesheet(element.text or ""), folder, seen)
        else:
            rules += _linked_rules(element.get("href", ""), folder, seen)
    rules = rules if any(strikes for _, (_, strikes) in rules) else []
    # Of the styles that apply to an element, the most important, then specific, then late one decides.
    styles: dict[HtmlElement, list[tuple[Any, ...]]] = {}
    for order, (selectors, (is_important, strikes)) in enumerate(advancing(rules)):
        with suppress(cssselect.SelectorError, XPathError):  # A browser too skips a rule that it cannot read.
            for selector in cssselect.parse(selectors):
                path = cssselect.HTMLTranslator().selector_to_xpath(selector)
                for element in () if selector.pseudo_element else page.xpath(path):
                    styles.setdefault(element, []).append(
                        (is_important, 0, selector.specificity(), order, strikes)
                    )
    for element in advancing(
        page.xpath("//*[contains(translate(@style, 'DECORATIN', 'decoratin'), 'decoration')]")
    ):
        if look := _look(element.get("style")):
            styles.setdefault(element, []).append((look[0], 1, look[1]))
    return [*page.xpath("//s|//del|//strike"), *(each for each, found in styles.items() if max(found)[-1])]


def _linked_rules(address: str, folder: Path, seen: set[Path]) -> Iterator[tuple[str, _Look]]:
    name = unquote(address.partition("?")[0].partition("#")[0]).replace("\\", "/")
    if ":" in name or name.startswith("/") or not name.lower().endswith(".css"):
        return
    with suppress(OSError, ValueError):
        if (path := (folder / name).resolve()) not in seen and path.is_file():
            seen.add(path)
            yield from _rules(tinycss2.parse_stylesheet_bytes(path.read_bytes())[0], path.parent, seen)


def _rules(sheet: Iterable[Any], folder: Path, seen: set[Path]) -> Iterator[tuple[str, _Look]]:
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
    looks = [
        (each.important, "line-through" in tinycss2.serialize(each.value).lower())
        for each in tinycss2.parse_blocks_contents(style)
        if each.type == "declaration" and each.lower_name in ("text-decoration", "text-decoration-line")
    ]
    return max(reversed(looks), key=lambda look: look[0], default=None)
