"""Find a page's ruled tables.

`grids` finds the cells that drawn lines enclose, and `with_ruled_tables` fills them with their words.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, product

from ..common.deadline import advancing
from .cells import AFTER_FIGURE, BEFORE_FIGURE, Cells, is_amount, joined_rows, parts_of
from .drawing import Corners, Line, joined
from .words import Row, Word, middle, rows_of, size_of, text_of

_LONGEST_CELL = 250  # words; a box with more is a frame around the page's text
_PROSE = 30  # words; a cell with more may be a column of running text
_MOST_LINES = 3000  # A page with more is a drawing, in which looking for cells would take minutes.
_REACH = 3  # points by which a line may stop short of another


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


def with_ruled_tables(words: list[Word], grids: Iterable[list[Corners]], borders: list[Line]) -> list[Word]:
    """The words, with those of each ruled table replaced by the table. `borders` are the upright lines."""
    borders = joined(borders)
    for grid in advancing(grids):
        left, top, right, bottom = bounds = _bounds(grid)
        inside = _inside(words, bounds)
        cells = {box: _inside(inside, box) for box in grid}
        is_ruled = any(
            left + _REACH < x < right - _REACH and min(end, bottom) - max(start, top) > (bottom - top) / 2
            for x, start, end in borders
        )
        if not inside or _is_frame(cells) or not (is_ruled or _is_shaded_table(cells, words)):
            continue
        rows = _ruled_rows(cells)
        filled = [row for row in rows if len(set(row) - {""}) > 1]
        if not filled or sum(map(any, rows)) < 2:
            continue
        taken = {id(word) for cell in cells.values() for word in cell}
        words = [word for word in words if id(word) not in taken]
        words.append(Word("", left, right, top, bottom, size_of(inside), cells=_without_spacers(rows)))
    return words


def _is_shaded_table(cells: dict[Corners, list[Word]], words: list[Word]) -> bool:
    """Whether boxes with no borders are a whole table, and not just a background for some of the text.

    In a table of figures, often only the header or every other row is shaded. How the figures line up shows
    all of it.
    """
    left, top, right, bottom = _bounds(cells)
    near = rows_of(_inside(words, (left, top, right, bottom + 40)))
    cell_of = {word: box for box, own in cells.items() for word in own}
    has_amounts = any(is_amount(text_of(part)) for row in near for part in parts_of(row)[1:])
    cuts_a_line = any(
        cell_of.get(one) != cell_of.get(other) and other.left - one.right < 0.35 * one.size
        for row in near
        for one, other in pairwise(row)
    )
    is_list = all(len(own[0].text) == len(own) == 1 for box, own in cells.items() if own and box[0] == left)
    return not (has_amounts or cuts_a_line or is_list)


def _is_frame(cells: dict[Corners, list[Word]]) -> bool:
    """Whether boxes frame a page's text: one is very long, or their only row of prose is in columns."""
    rows = defaultdict(list)
    for box, words in cells.items():
        if words:
            rows[box[1]].append(words)
    wide = [row for row in rows.values() if len(row) > 1]
    prose = [row for row in wide if min(map(len, row)) > _PROSE]
    runs_on = any(
        one[-1].text[-1].isalpha() and other[0].text[0].islower() and not one[0].text[0].islower()
        for row in prose
        for one, other in pairwise(row)
    )
    is_long = max(map(len, cells.values())) > _LONGEST_CELL
    is_worded = all(
        sum(is_amount(word.text) for word in cell) < len(cell) / 4 for row in prose for cell in row
    )
    has_amounts = any(all(is_amount(word.text) for word in cell) for row in wide for cell in row)
    return not has_amounts and is_worded and (is_long or (len(prose) == 1 and len(wide) <= 1 + runs_on))


def _bounds(boxes: Iterable[Corners]) -> Corners:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _without_spacers(rows: list[list[str]]) -> list[list[str]]:
    """Join to its neighbour a column that only keeps a gap, or a figure's currency or percent sign."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    for signs, step in ((BEFORE_FIGURE, 1), (AFTER_FIGURE, -1)):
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
            own = rows_of(words)
            if len(own) > 1 and all(is_amount(text_of(line)) for line in own):  # Each is for its own row.
                own = [line for line in own if tops[bisect_right(tops, middle(line[0])) - 1] == top]
            for line in own:
                for x, share in zip(covered, _shares(line, [*covered, box[2]]), strict=True):
                    lines[lefts.index(x)].append(share)
        is_level = len({box[1::2] for box, _ in crossed}) == 1
        stacked = _stacked_rows(lines, is_whole_body=len(tops) <= 3) if is_level else []
        rows += stacked or [[" ".join(map(text_of, each)) for each in lines]]
    return rows


def _stacked_rows(columns: list[list[Row]], is_whole_body: bool) -> list[list[str]]:
    """The rows between two rules, if there are several with no rule between them."""
    if sum(len(each) > 1 for each in columns) < 2:
        return []
    starts = {line[0]: line for each in columns for line in each}
    members = [{line[0] for line in each} for each in columns]
    lines: list[Cells] = [
        [[word for start in row if start in own for word in starts[start]] for own in members]
        for row in rows_of(starts)
    ]
    # A column of amounts shows the rows. In a table of words, only lines that open several cells do.
    figures = [at for at, each in enumerate(columns) if at and each and all(map(_ends_in_amount, each))]
    if sum(len(columns[at]) > 1 for at in figures) < 2:  # A sentence's lines may end in figures by chance.
        figures = [at for at in figures if all(is_amount(text_of(line)) for line in columns[at])]
    if sum(any(line[at] for at in figures) for line in lines) > 1:
        return joined_rows(lines)
    opening = sum(bool(line[0]) and all(_opens(cell) for cell in line) and any(line[1:]) for line in lines)
    return joined_rows(lines) if is_whole_body and opening >= max(3, len(lines) / 3) else []


def _ends_in_amount(line: Row) -> bool:
    return is_amount(line[-1].text) or is_amount(text_of(line))


def _opens(cell: Row) -> bool:
    return not (cell and cell[0].text[:1].islower())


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


def _closed(level: list[Line], upright: list[Line]) -> tuple[list[Line], list[Line]]:
    """The lines, with borders for tables that are ruled only on the inside."""
    ends, sides = [], []
    for rule in level:
        for x, top, bottom in upright:
            is_within = rule.start + 10 < x < rule.end - 10 and bottom - top > 10
            if is_within and (top + _REACH < rule.at < bottom - _REACH or _is_lid(rule, top, bottom, level)):
                sides += [Line(rule.start, top, bottom), Line(rule.end, top, bottom)]
                ends += [rule._replace(at=top), rule._replace(at=bottom)]
                break
    level, upright = (
        [line for line in joined(lines) if line.end - line.start >= _REACH]
        for lines in (level + ends, upright + sides)
    )
    return level, upright


def _is_lid(rule: Line, top: float, bottom: float, level: list[Line]) -> bool:
    """Whether a rule lies at the top of an upright line, and another as long at its bottom."""
    foot = rule._replace(at=bottom)
    return abs(rule.at - top) <= _REACH and any(math.dist(foot, other) <= _REACH for other in level)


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
