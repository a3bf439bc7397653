"""Find a page's tables.

`grids` finds the cells that drawn lines enclose, and `with_ruled_tables` fills them with their words.
`aligned_table` finds a table with no lines, by how its words line up.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, product

from ..common.deadline import advancing
from ..common.tables import is_figure, is_year
from .drawing import Corners, Line, joined
from .words import Row, Word, middle, rows_of, size_of, spans_of, text_of

_LONGEST_CELL = 250  # words; a box with more is a frame around the page's text
_MOST_LINES = 3000  # A page with more is a drawing, in which looking for cells would take minutes.
_REACH = 3  # points by which a line may stop short of another
_BEFORE_FIGURE, _AFTER_FIGURE = re.compile(r"[A-Z]{0,2}[$€£]"), re.compile(r"[%)]+")
_MARKER = re.compile(r"\W{1,2}|\(?\w{1,4}[.)]|\d+(?:\.\d+)+\.?")  # a list's bullet or label


def grids(level: list[Line], upright: list[Line]) -> Iterator[list[Corners]]:
    """Each table's cells, as left, top, right and bottom."""
    level, upright = joined(level), joined(upright)
    if len(level) + len(upright) > _MOST_LINES:
        return
    cells = list(_cells(*_closed(level, upright)))
    by_corner = defaultdict(list)
    for cell in cells:
        for corner in product(cell[::2], cell[1::2]):
            by_corner[corner].append(cell)
    for first in cells:
        grid, waiting = set[Corners](), [first]
        while waiting:
            cell = waiting.pop()
            for corner in product(cell[::2], cell[1::2]):
                neighbours = by_corner.pop(corner, [])
                grid.update(neighbours)
                waiting += neighbours
        if len(grid) > 1:
            yield sorted(grid)


def with_ruled_tables(words: list[Word], grids: Iterable[list[Corners]]) -> list[Word]:
    """The words, with those of each ruled table replaced by the table."""
    for grid in grids:
        inside = _inside(words, _bounds(grid))
        cells = {box: _inside(inside, box) for box in grid}
        rows = _ruled_rows(cells)
        filled = [row for row in rows if len(set(row) - {""}) > 1]
        if not filled or sum(map(any, rows)) < 2 or max(map(len, cells.values())) > _LONGEST_CELL:
            continue
        # Where only every other row is shaded, nothing encloses the header, and maybe not the last row.
        if any(is_figure(cell) and not is_year(cell) for cell in filled[0][1:]):
            cells |= _outer_cells(grid, words)
            rows = _ruled_rows(cells)
        taken = {id(word) for cell in cells.values() for word in cell}
        left, top, right, bottom = _bounds(cells)
        words = [word for word in words if id(word) not in taken]
        words.append(Word("", left, right, top, bottom, size_of(inside), cells=_without_spacers(rows)))
    return words


def aligned_table(rows: list[Row], start: int) -> tuple[list[list[str]], int] | None:
    """The table with no rules that begins at this row, and the index of the row after it."""
    if any(word.is_entry for word in rows[start]):
        return None  # No one fills a header in: these are a form's labels and values.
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


def _bounds(boxes: Iterable[Corners]) -> Corners:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _outer_cells(grid: list[Corners], words: list[Word]) -> dict[Corners, list[Word]]:
    """Cells for the rows just above and below a grid that keep to its columns."""
    left, top, right, bottom = _bounds(grid)
    borders = sorted({x for box in grid for x in box[::2]})
    rows = rows_of(word for word in words if word.text and left - 2 < word.left and word.right < right + 2)
    above = [row for row in reversed(rows) if middle(row[0]) < top]
    below = [row for row in rows if middle(row[0]) >= bottom]
    cells = {}
    for outer, edge in ((above[:3], top), (below[:1], bottom)):
        for row in outer:
            spans, is_above = spans_of(row), middle(row[0]) < top
            starts = [borders[max(0, bisect_right(borders, span[0].left + 2) - 1)] for span in spans]
            ends = [borders[bisect_left(borders, span[-1].right - 2)] for span in spans]
            is_row = (
                len(spans) > 1 or starts[0] > left
                if is_above
                else is_figure(row[-1].text) and starts[-1] > left
            )
            fits = all(one <= other for one, other in pairwise(chain(*zip(starts, ends, strict=True))))
            if not (is_row and fits) or abs(middle(row[0]) - edge) > 1.5 * row[0].size:
                break
            further = min(row[0].top, edge - 1) if is_above else row[0].bottom
            for start, end, span in zip(starts, ends, spans, strict=True):
                cells[start, min(edge, further), end, max(edge, further)] = span
            edge = further
    return cells


def _without_spacers(rows: list[list[str]]) -> list[list[str]]:
    """Join to its neighbour a column that only keeps a gap, or a figure's currency or percent sign."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    for signs, step in ((_BEFORE_FIGURE, 1), (_AFTER_FIGURE, -1)):
        for at in reversed(range(1, len(columns) - (step > 0))):
            pairs = list(zip(columns[at], columns[at + step], strict=True))
            own = [cell for cell, beside in pairs if cell and cell != beside]
            is_spare = bool(own) or 2 * columns[at].count("") >= len(rows)
            if is_spare and all(map(signs.fullmatch, own)):
                columns[at + step] = [" ".join(dict.fromkeys(pair[::step])).strip() for pair in pairs]
                del columns[at]
    return [list(row) for row in zip(*columns, strict=True)]


def _ruled_rows(cells: dict[Corners, list[Word]]) -> list[list[str]]:
    """The text of a grid's cells, row by row."""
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
    """What each column gets of a line in a merged cell: all of it, unless it has a clear part for each."""
    shares = [
        [w for w in line if left - 1 <= w.left and w.right <= right + 1] for left, right in pairwise(borders)
    ]
    is_parted = all(shares) and sum(map(len, shares)) == len(line)
    is_spaced = is_parted and all(b[0].left - a[-1].right > b[0].size / 2 for a, b in pairwise(shares))
    return shares if is_spaced else [line] * len(shares)


def _inside(words: list[Word], box: Corners) -> list[Word]:
    left, top, right, bottom = box
    return [
        w for w in words if top <= middle(w) < bottom and left <= (w.left + w.right) / 2 < right and w.text
    ]


def _merged(stretches: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The stretches, with those that overlap made one."""
    merged: list[tuple[float, float]] = []
    for left, right in sorted(stretches):
        if merged and left <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged


def _closed(level: list[Line], upright: list[Line]) -> tuple[list[Line], list[Line]]:
    """The lines, with borders for tables that are ruled only on the inside."""
    ends, sides = [], []
    for rule in level:
        for x, top, bottom in upright:
            is_within = rule.start + 10 < x < rule.end - 10 and bottom - top > 10
            if is_within and top + _REACH < rule.at < bottom - _REACH:
                sides += [Line(rule.start, top, bottom), Line(rule.end, top, bottom)]
                ends += [rule._replace(at=top), rule._replace(at=bottom)]
                break
    level, upright = (
        [line for line in joined(lines) if line.end - line.start >= _REACH]
        for lines in (level + ends, upright + sides)
    )
    return level, upright


def _cells(level: list[Line], upright: list[Line]) -> Iterator[Corners]:
    """The smallest closed box below and to the right of each crossing."""
    met = {
        rule: {side for side in upright if _reaches(rule, side) and _reaches(side, rule)} for rule in level
    }
    rules_of = {side: [rule for rule in level if side in met[rule]] for side in upright}
    for left, rules in advancing(rules_of.items()):
        for at, top in enumerate(rules):
            later = {side for side in met[top] if side.at > left.at}
            for bottom in rules[at + 1 :] if later else ():
                if closing := later & met[bottom]:
                    yield left.at, top.at, min(closing).at, bottom.at
                    break


def _reaches(line: Line, other: Line) -> bool:
    return line.start - _REACH <= other.at <= line.end + _REACH
