"""Find the cells that a page's lines enclose, and the tables that those form."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from ...deadline import advancing
from .drawing import Corners, Line, joined

_MOST_LINES = 3000  # More make a drawing, in which looking for cells takes minutes.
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
