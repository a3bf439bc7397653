"""Read a PowerPoint presentation, slide by slide."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.oxml import parse_xml
from pptx.shapes.group import GroupShape

from ...core import Settings
from ...core.trace import warn
from ..chunking.outline import place_mark
from .common.deadline import advancing
from .common.limits import check_package
from .common.markdown import PAGE_NUMBER, Converted, aside, heading, paragraph, titled, without_page_numbers
from .common.office_drawings import chart_blocks, line_of, paragraph_of, text_of
from .common.packages import transitional
from .common.tables import table

_FOOTER_PARTS = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


def convert(path: Path, settings: Settings) -> Converted:
    check_package(path, ".pptx", settings)
    presentation = Presentation(transitional(path) or str(path))
    blocks, titles, footers = [], [], set[str]()
    for number, slide in enumerate(advancing(presentation.slides), 1):
        if slide.element.get("show") in ("0", "false"):
            warn("Hidden slides were left out. Unhide them to have them read.")
            continue
        title = slide.shapes.title
        titles.append(text_of(title.element).strip() if title is not None and title.has_text_frame else "")
        body = list(_blocks([shape for shape in slide.shapes if shape != title]))
        for link in slide.part.rels.values():
            if link.reltype.endswith("/diagramData"):  # SmartArt
                body.append(paragraph_of(parse_xml(link.target_part.blob)))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            body.append(paragraph_of(notes._txBody))
        body += (footer for footer in _footers(slide) if footer not in footers)
        footers.update(_footers(slide))
        if titles[-1] or any(body):
            blocks += [place_mark(slide=number), heading(titles[-1] or f"Slide {number}", 1), *body]
    return Converted(blocks, titled(*titles[:1], presentation.core_properties.title))


def _blocks(shapes: Any) -> Iterator[str]:
    """The blocks of these shapes, from the top of the slide down."""
    for shape in advancing(sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0))):
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from table(_rows(shape.table))
        elif getattr(shape, "has_chart", False):
            yield from chart_blocks(shape.chart.element)
        elif shape.has_text_frame and not (
            shape.is_placeholder and shape.placeholder_format.type in _FOOTER_PARTS
        ):
            yield from (paragraph(line_of(line)) for line in shape.element.iter("{*}p"))


def _footers(slide: Any) -> Iterator[str]:
    """What was typed in a slide's footer, without the number and the date that PowerPoint fills in."""
    for shape in slide.placeholders:
        if shape.placeholder_format.type in _FOOTER_PARTS:
            for field in shape.element.iterfind(".//{*}fld/{*}t"):
                field.text = PAGE_NUMBER
            if not (text := without_page_numbers(text_of(shape.element))).isdecimal():
                yield aside(paragraph(text))


def _rows(source: Any) -> list[list[str]]:
    rows = [[text_of(cell._tc) for cell in row.cells] for row in advancing(source.rows)]
    for top, row in enumerate(advancing(source.rows)):
        for left, cell in enumerate(row.cells):
            for covered in rows[top : top + cell.span_height] if cell.is_merge_origin else ():
                covered[left : left + cell.span_width] = [rows[top][left]] * cell.span_width
    return rows
