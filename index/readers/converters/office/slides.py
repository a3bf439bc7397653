"""Read a PowerPoint presentation, slide by slide."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from .....core import Settings
from .....core.trace import warn
from ....splitting.places import place_mark
from ...deadline import advancing
from ..limits import check_package
from ..markdown import Converted, heading, paragraph, titled, with_superscripts
from ..tables import table
from .cell_formats import displayed

_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".pptx", settings)
    presentation = Presentation(str(path))
    blocks, titles = [], []
    for number, slide in enumerate(advancing(presentation.slides), 1):
        if slide.element.get("show") in ("0", "false"):
            warn("Hidden slides were left out. Unhide them to have them read.")
            continue
        title = slide.shapes.title
        titles.append(_text(title.element).strip() if title is not None and title.has_text_frame else "")
        body = list(_blocks([shape for shape in slide.shapes if shape != title]))
        for link in slide.part.rels.values():
            if link.reltype.endswith("/diagramData"):  # SmartArt
                body.append(_text_in(parse_xml(link.target_part.blob)))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            body.append(_text_in(notes._txBody))
        if titles[-1] or any(body):
            blocks += [place_mark(slide=number), heading(titles[-1] or f"Slide {number}", 1), *body]
    return Converted(blocks, titled(*titles[:1], presentation.core_properties.title))


def _blocks(shapes: Any) -> Iterator[str]:
    for shape in advancing(sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0))):
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from table(_rows(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart.element)
        elif shape.has_text_frame and not (
            shape.is_placeholder and shape.placeholder_format.type in _FURNITURE
        ):
            yield from (paragraph(_line(line)) for line in shape.element.iter("{*}p"))


def _rows(source: Any) -> list[list[str]]:
    rows = [[_text(cell._tc) for cell in row.cells] for row in advancing(source.rows)]
    for top, row in enumerate(advancing(source.rows)):
        for left, cell in enumerate(row.cells):
            for covered in rows[top : top + cell.span_height] if cell.is_merge_origin else ():
                covered[left : left + cell.span_width] = [rows[top][left]] * cell.span_width
    return rows


def _chart(chart: Any) -> Iterator[str]:
    """Its titles and its data. The XML is alike for every kind of chart, and the library knows only some."""
    yield from map(_text_in, chart.iterfind(".//{*}title"))
    tables: dict[tuple[str, ...], list[list[str]]] = {}  # Series with the same categories share a table.
    for series in chart.iterfind(".//{*}ser"):
        categories, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        labels = tuple(categories.get(at, str(at + 1)) for at in sorted(categories or values))
        columns = tables.setdefault(labels, [["", *labels]])
        name = series.findtext("{*}tx//{*}v") or f"Series {len(columns)}"
        columns.append([name, *(values.get(at, "") for at in sorted(categories or values))])
    for columns in tables.values():
        columns[0][0] = "Category"
        yield from table(list(zip(*columns, strict=True)))


def _points(series: Any, *names: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for source in (source for name in names for source in series.iterfind("{*}" + name)):
        form = source.findtext(".//{*}formatCode")
        for point in source.iterfind(".//{*}pt"):
            text = point.findtext("{*}v") or ""
            is_number = form and text.lstrip("-").replace(".", "", 1).isdecimal()
            points.setdefault(int(point.get("idx")), displayed(float(text), form) if is_number else text)
    return points


def _text_in(element: Any) -> str:
    return paragraph(_text(element))


def _text(element: Any) -> str:
    return "\n".join(map(_line, element.iter("{*}p")))


def _line(line: Any) -> str:
    """A paragraph without what is struck out."""
    runs = []
    for run in line.iter("{*}r", "{*}fld", "{*}br"):
        look = next((dict(found.attrib) for found in run.iterfind("{*}rPr")), {})
        if look.get("strike", "noStrike") == "noStrike":
            text = "\n" if run.tag.endswith("}br") else run.findtext("{*}t") or ""
            runs.append((text, bool(re.match(r"[1-9]", look.get("baseline", "")))))
    return with_superscripts(runs)
