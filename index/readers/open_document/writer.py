"""Read an OpenDocument text, .odt, as its Word copy is read."""

from contextlib import closing
from pathlib import Path
from typing import Any

from ....core import Settings
from ..common.figures import with_captions
from ..common.markdown import Converted, aside, bold_headings, heading, opening_heading, opening_title, titled
from .content import Content
from .package import OFFICE, STYLE, Package, Styles, attributes


def convert(path: Path, settings: Settings) -> Converted:
    with closing(Package(path, ".odt", settings)) as package:
        shared, [root] = package.part("styles.xml"), package.stream(OFFICE + "document-content")
        content = Content(package, Styles(shared, root))
        content.survey(root)
        blocks = with_captions(content.blocks(root.iterfind(OFFICE + "body"), {}))
        opening = [opening_title(block) for block in blocks[:1] if block in content.bold]
        # Bold lines take the last levels, below the styled headings.
        levels = bold_headings(content.bold)
        above = 6 - max(levels.values(), default=0)
        blocks = [heading(block, above + levels[block]) if block in levels else block for block in blocks]
        fields = titled(content.title, *opening, package.title(), opening_heading(blocks))
        margins = Content(package, Styles(shared), is_running=True)
        running = dict.fromkeys(margins.blocks(_headers_and_footers(shared, root), {}))
        said = {block.lstrip("# ") for block in blocks}
        blocks[:0] = (aside(block) for block in running if block not in said)
        return Converted(blocks, fields)


def _headers_and_footers(shared: Any, root: Any) -> list[Any]:
    """Those of the page styles in use. A file also keeps others."""
    pages = {page.get(STYLE + "name"): page for page in shared.iter(STYLE + "master-page")}
    styles = (style for part in (shared, root) for style in part.iter(STYLE + "style"))
    used = {"Standard", *list(pages)[:1], *(style.get(STYLE + "master-page-name") for style in styles)}
    used |= {page.get(STYLE + "next-style-name") for name, page in pages.items() if name in used}
    parts = (part for name, page in pages.items() if name in used for part in page)
    return [part for part in parts if attributes(part).get("display") != "false"]
