"""Find a page's tables, by their rules or by how their words line up."""

import re
from bisect import bisect_right
from itertools import pairwise
from typing import Any

from pdfplumber.table import merge_edges

from ..tables import is_figure
from .words import Row, Word, middle, rows_of, size_of, spans_of, text_of

_MOST_EDGES = 3000  # More make a drawing, in which looking for cells takes minutes.
_LONGEST_CELL = 250  # words; more make a frame around the page's text
_MARKER = re.compile(r"\W{1,2}|\(?\w{1,4}[.)]|\d+(?:\.\d+)+\.?")


def with_ruled_tables(page: Any, words: list[Word]) -> list[Word]:
    """The words, with those of each ruled table replaced by the table."""
    if not 0 < len(page.edges) <= 10 * _MOST_EDGES:
        return words
    edges = merge_edges([dict(edge) for edge in page.edges], 3, 3, 3, 3)
    if len(edges) > _MOST_EDGES:
        return words
    for found in page.find_tables(_open_borders(edges)):
        left, top, right, bottom = found.bbox
        inside = _inside(words, found.bbox)
        cells = {box: _inside(inside, box) for box in found.cells}
        rows = _ruled_rows(cells)
        if sum(len(set(row) - {""}) > 1 for row in rows) and len(rows) > 1:
            if max(map(len, cells.values())) > _LONGEST_CELL:
                continue
            taken = {id(word) for cell in cells.values() for word in cell}
            words = [word for word in words if id(word) not in taken]
            words.append(Word("", left, right, top, bottom, size_of(inside), cells=rows))
    return words


def aligned_table(rows: list[Row], start: int) -> tuple[list[list[str]], int] | None:
    """The table with no rules that begins at this row, and the index of the row after it."""
    end, columns = start, []
    for row in rows[start:]:
        spans = spans_of(row)
        is_wrapped = end > start and row[0].left > columns[0][1]
        is_far = end > start and row[0].top - rows[end - 1][0].bottom > 3 * row[0].size
        merged = _merged([*columns, *((span[0].left, span[-1].right) for span in spans)])
        if (
            row[0].cells
            or is_far
            or (len(spans) < 2 and not is_wrapped)
            or len(merged) < max(2, len(columns))
        ):
            break
        end, columns = end + 1, merged
    cells: list[list[str]] = []
    for row in rows[start:end]:
        line = [text_of(word for word in row if left <= word.left <= right) for left, right in columns]
        if cells and not line[0] and not any(map(is_figure, line)):
            line = [f"{above} {cell}".strip() for above, cell in zip(cells.pop(), line, strict=True)]
        cells.append(line)
    if len(cells) < 2 or len(cells) + len(columns) < 5:
        return None
    is_list = len(columns) == 2 and all(_MARKER.fullmatch(line[0]) for line in cells)
    is_form = len(columns) == 2 and all(line[0].endswith(":") for line in cells)
    # Stretched lines of justified text leave gaps that line up by chance, but only narrowly.
    is_loose = any(other[0] - one[1] < 0.8 * rows[start][0].size for one, other in pairwise(columns))
    return None if is_list or is_form or is_loose else (cells, end)


def _open_borders(edges: list[dict[str, Any]]) -> dict[str, Any]:
    """Settings that close the sides of tables which are ruled only between their columns."""
    sides, ends = [], []
    uprights = [edge for edge in edges if edge["orientation"] == "v" and edge["height"] > 10]
    for rule in (edge for edge in edges if edge["orientation"] == "h"):
        for upright in uprights:
            is_within = rule["x0"] + 10 < upright["x0"] < rule["x1"] - 10
            if is_within and upright["top"] + 3 < rule["top"] < upright["bottom"] - 3:
                sides += [
                    upright | {"x0": x, "x1": x, "object_type": "line"} for x in (rule["x0"], rule["x1"])
                ]
                ends += [
                    rule | {"top": y, "bottom": y, "height": 0, "object_type": "line"}
                    for y in (upright["top"], upright["bottom"])
                ]
                break
    return {"explicit_vertical_lines": sides, "explicit_horizontal_lines": ends}


def _ruled_rows(cells: dict[Any, list[Word]]) -> list[list[str]]:
    lefts, tops = sorted({box[0] for box in cells}), sorted({box[1] for box in cells})
    rows = []
    for top in tops:
        crossed = [(box, words) for box, words in cells.items() if box[1] <= top < box[3]]
        lines: list[list[Row]] = [[] for _ in lefts]
        for box, words in crossed:
            covered = [x for x in lefts if box[0] <= x < box[2]]
            for line in rows_of(words):
                for x, share in zip(covered, _shares(line, [*covered, box[2]]), strict=True):
                    lines[lefts.index(x)].append(share)
        # Several figures stacked in one cell are rows with no rule between them.
        stacks = [each for each in lines if len(each) > 1 and all(is_figure(line[-1].text) for line in each)]
        if len(stacks) == 1 and not all(is_figure(text_of(line)) for line in stacks[0]):
            stacks = []
        is_stacked = all(box[1] == top for box, _ in crossed) and sum(len(each) > 1 for each in lines) > 1
        starts = [line[0].top for line in max(stacks, key=len, default=[])[1:]] if is_stacked else []
        parts = [[""] * len(lefts) for _ in range(len(starts) + 1)]
        for column, each in enumerate(lines):
            for line in each:
                part = parts[bisect_right(starts, middle(line[0]))]
                part[column] = f"{part[column]} {text_of(line)}".strip()
        rows += parts
    return rows


def _shares(line: Row, borders: list[float]) -> list[Row]:
    """A line of a wide cell belongs to all its columns, unless it falls neatly into a part for each."""
    shares = [
        [w for w in line if left - 1 <= w.left and w.right <= right + 1] for left, right in pairwise(borders)
    ]
    is_parted = all(shares) and sum(map(len, shares)) == len(line)
    is_spaced = is_parted and all(b[0].left - a[-1].right > b[0].size / 2 for a, b in pairwise(shares))
    return shares if is_spaced else [line] * len(shares)


def _inside(words: list[Word], box: tuple[float, float, float, float]) -> list[Word]:
    left, top, right, bottom = box
    return [
        w for w in words if top <= middle(w) < bottom and left <= (w.left + w.right) / 2 < right and w.text
    ]


def _merged(stretches: list[tuple[float, float]]) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for left, right in sorted(stretches):
        if merged and left <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged
