"""Read charts and the text of shapes, which Word and PowerPoint store in the same XML, DrawingML."""

from collections.abc import Iterator
from typing import Any

from .markdown import paragraph, with_superscripts
from .number_formats import displayed
from .tables import table


def chart_blocks(chart: Any) -> Iterator[str]:
    """A chart's titles and data. They are read from the XML, since python-pptx knows only some charts."""
    yield from map(paragraph_of, chart.iterfind(".//{*}title"))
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
    """The values of a series by their index, as the chart shows them."""
    points: dict[int, str] = {}
    for source in (source for name in names for source in series.iterfind("{*}" + name)):
        form = source.findtext(".//{*}formatCode")
        for point in source.iterfind(".//{*}pt"):
            text = point.findtext("{*}v") or ""
            is_number = form and text.lstrip("-").replace(".", "", 1).isdecimal()
            points.setdefault(int(point.get("idx")), displayed(float(text), form) if is_number else text)
    return points


def paragraph_of(element: Any) -> str:
    return paragraph(text_of(element))


def text_of(element: Any) -> str:
    return "\n".join(map(line_of, element.iter("{*}p")))


def line_of(line: Any) -> str:
    """The text of one paragraph, without what is struck out."""
    runs = []
    for run in line.iter("{*}r", "{*}fld", "{*}br"):
        look = next((dict(found.attrib) for found in run.iterfind("{*}rPr")), {})
        if look.get("strike", "noStrike") == "noStrike":
            text = "\n" if run.tag.endswith("}br") else run.findtext("{*}t") or ""
            runs.append((text, "1" <= look.get("baseline", "")[:1] <= "9"))
    return with_superscripts(runs)
