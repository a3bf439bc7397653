"""Find the tables that have no rules, by how their words line up.

In a table of figures, the rows of figures give the columns, and the header is then looked for above them.
In a table of words, nothing tells the header from the rest, so all the lines must keep to the same columns.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations_with_replacement, pairwise, takewhile
from typing import NamedTuple

from ..common.tables import is_year
from .cells import Cells, is_amount, is_note, is_period, joined_rows, parts_of
from .words import Row, Word, spans_of, text_of

_Stretch = tuple[float, float]  # from left to right

_MARKER = re.compile(r"\W{1,2}|\(?\w{1,4}[.)]|\d+(?:\.\d+)+\.?")  # a list's bullet or label
_MOST_BETWEEN = 4  # lines of notes and section titles between two rows of figures
_MOST_HEADER_LINES = 8


class _Table(NamedTuple):
    cells: list[list[str]]
    start: int
    end: int


def with_aligned_tables(rows: list[Row]) -> list[Row]:
    """The rows, with those of each table replaced by one word that holds it."""
    for find in (_table_of_figures, _table_of_words):
        parts, at, free, found = [parts_of(row) for row in rows], 0, 0, []
        while at < len(rows):
            if len(parts[at]) > 1 and _is_free(rows[at]) and (table := find(rows, parts, at, free)):
                first, last = rows[table.start][0], rows[table.end - 1][-1]
                word = Word("", first.left, last.right, first.top, last.bottom, first.size, cells=table.cells)
                found += [*rows[free : table.start], [word]]
                at = free = table.end
            else:
                at += 1
        rows = found + rows[free:]
    return rows


def _is_free(row: Row) -> bool:
    """Whether a row can open a table. No one fills a header in: entries go with a form's labels."""
    return not any(word.cells or word.is_entry for word in row)


def _table_of_figures(rows: list[Row], parts: list[list[Row]], first: int, free: int) -> _Table | None:
    """The table whose first row of figures is this one. It takes no row above `free`."""
    label, *values = parts[first]
    if not _has_amount(values):
        return None
    columns, end = _merged(map(_stretch, values)), first + 1
    for at in range(first + 1, len(rows)):
        if rows[at][0].cells or _gap(rows, at) > 3 or at - end > _MOST_BETWEEN:
            break
        if not (values := _values(parts[at], label, columns)):
            continue
        merged = _merged([*columns, *map(_stretch, values)])
        places = {_nearest(value, merged) for value in values}
        kept = {_overlapped(column, merged)[0] for column in columns}
        if _has_amount(values):
            is_new = len(merged) == len(columns) + len(values)
            is_chance = is_new and values[0][0].left - parts[at][0][-1].right < 2 * values[0][0].size
            if len(kept) < len(columns) or len(places) < len(values) or is_chance:
                break
            columns, end = merged, at + 1
        elif _is_header(rows, parts, at, values) or len(kept) < len(columns):
            break
        elif at == end and len(merged) == len(columns):
            end = at + 1
    body = [_cells(each, label, columns) for each in parts[first:end]]
    notes = {_style(line[0]) for above, line in pairwise(body) if _is_noted(above, line)}
    # Under the last row, a line may be a note on the whole table, unless other rows have one like it.
    while end < len(rows) and not rows[end][0].cells and len(parts[end]) == 1 and _gap(rows, end) < 0.8:
        if _style(rows[end]) not in notes and not rows[end][0].text[:1].islower():
            break
        body.append(_cells(parts[end], label, columns))
        end += 1
    start, header, opening = _top(rows, parts, range(free, first), label, columns)
    figures = sum(_has_amount(line[1:]) for line in body)
    cells = joined_rows(opening + body)
    if figures + bool(header) < 2 or not _is_table([header, *cells] if header else cells, columns, label):
        return None
    return _Table([header, *cells] if header else cells, start, end)


def _is_header(rows: list[Row], parts: list[list[Row]], at: int, values: list[Row]) -> bool:
    """Whether a line with no figures opens another table, rather than being a row or a wrapped cell."""
    is_bolder = values[0][0].is_bold > rows[at - 1][-1].is_bold
    is_resumed = len(parts[at - 1]) == 1 and all(
        value[0].text.istitle() and value[0].text.isalpha() for value in values
    )
    is_alone = len(parts[at]) == len(values) and is_amount(text_of(parts[at - 1][-1]))
    is_over_figures = is_alone and values[-1][-1].right > parts[at - 1][-1][0].left
    return _gap(rows, at) > 1.2 or is_bolder or is_resumed or is_over_figures or _are_periods(values)


def _are_periods(values: list[Row]) -> bool:
    """Whether cells name the periods of a header: several dates, or years that follow each other."""
    ends = [value[-1].text for value in values if value]
    years = [int(end) for end in ends if is_year(end)] or [0]
    return len(ends) > 1 and all(map(is_period, ends)) and max(years) - min(years) < len(ends)


def _top(
    rows: list[Row], parts: list[list[Row]], above: range, label: Row, columns: list[_Stretch]
) -> tuple[int, list[str], list[Cells]]:
    """Where a table starts, its header if it has one, and the lines from there to its first figures."""
    start, size, lines = above.stop, label[0].size, []
    for at in reversed(above[-_MOST_HEADER_LINES - _MOST_BETWEEN :]):
        values, (left, right) = _values(parts[at], label, columns), _stretch(parts[at][0])
        is_centred = len(parts[at]) == 1 and abs(left + right - label[0].left - columns[-1][1]) < 4 * size
        crosses = len(values) < len(parts[at]) and right > columns[0][1]
        is_title = rows[at][0].size > 1.2 * size or (is_centred and (lines or len(columns) == 1))
        if not _is_free(rows[at]) or crosses or is_title or _gap(rows, at + 1) > (1.2 if lines else 3):
            break
        if values:
            lines.insert(0, at)
        elif lines or start - at > _MOST_BETWEEN:
            break
    if lines:
        start = lines[0]
    elif above and label[0].text[:1].islower() and len(parts[start - 1]) == 1:  # The first label is wrapped.
        start -= _is_free(rows[start - 1]) and rows[start - 1][-1].right < columns[0][0]
    lines = list(takewhile(lambda at: not _is_row(parts, at, lines[0], label, columns), lines))
    opening = parts[lines[-1] + 1 if lines else start : above.stop]
    header = _header([parts[at] for at in lines], label, columns) if lines else []
    return start, header, [_cells(each, label, columns) for each in opening]


def _is_row(parts: list[list[Row]], at: int, start: int, label: Row, columns: list[_Stretch]) -> bool:
    """Whether a line above the first figures is a row, with words for values, and no part of the header."""
    own, *values = cells = _cells(parts[at], label, columns)
    if not own or not any(values):
        return False
    has_figures = any(
        is_amount(word.text) and not word.text.isdigit() for each in values for word in each[:1]
    )
    is_alike = own[0].is_bold == label[0].is_bold and not own[0].text[:1].islower()
    is_second = at > start and all(cells) and all(_cells(parts[at - 1], label, columns))
    return is_alike and (has_figures or is_second) and not _are_periods(values)


def _header(lines: list[list[Row]], label: Row, columns: list[_Stretch]) -> list[str]:
    """The name of each column, from all the lines over it."""
    header: Cells = [[] for _ in range(len(columns) + 1)]
    values = [_values(parts, label, columns) for parts in lines]
    named = [[piece for value in each for piece in _pieces(value, columns)] for each in values]
    for pieces in named:  # A column is as wide as its name, over which a group's name is centred.
        if len(pieces) == len(columns):
            pairs = zip(columns, map(_stretch, pieces), strict=True)
            columns = [(min(left, start), max(right, end)) for (left, right), (start, end) in pairs]
    below, are_groups = [], False
    for parts, own, pieces in reversed(list(zip(lines, values, named, strict=True))):
        header[0][:0] = parts[0] if len(own) < len(parts) else []
        if len(pieces) == 1 < len(columns) and re.fullmatch(r"\(.{10,}\)", text_of(pieces[0])):
            header[0] += pieces[0]  # The unit of all the figures is said once.
            continue
        # The lines of one column's name are set close together, and a group's name stands further off.
        if len(below) != len(pieces):
            are_groups = len(below) >= 2 * len(pieces) and (
                is_period(below[-1][-1].text) or below[0][0].top - pieces[0][0].bottom > pieces[0][0].size / 4
            )
        for piece in reversed(below := pieces):
            for place in _headed(piece, pieces, columns, are_groups):
                header[place + 1][:0] = piece
    return list(map(text_of, header))


def _pieces(part: Row, columns: list[_Stretch]) -> Iterator[Row]:
    """A part of a header's line, cut where more than a space stands between the names of two columns."""
    start = 0
    for at, (before, word) in enumerate(pairwise(part), 1):
        if word.left - before.right > 0.45 * word.size and _nearest([before], columns) < _nearest(
            [word], columns
        ):
            yield part[start:at]
            start = at
    yield part[start:]


def _headed(piece: Row, pieces: list[Row], columns: list[_Stretch], is_group: bool) -> Sequence[int]:
    """The columns that a piece of a header names. One for a group is centred over all of them."""
    left, right = _stretch(piece)
    under, nearest = _overlapped((left, right), columns), _nearest(piece, columns)
    size, centre = piece[0].size, (left + right) / 2
    if len(pieces) >= len(columns) or (len(under) == 1 and not is_group):
        return [nearest]
    # A column goes to the piece that is nearest to it.
    own = [
        at
        for at, column in enumerate(columns)
        if min(pieces, key=lambda each: abs(sum(_stretch(each)) - sum(column))) is piece
    ]
    groups = (
        range(first, last + 1)
        for first, last in combinations_with_replacement(own, 2)
        if abs((columns[first][0] + columns[last][1]) / 2 - centre)
        < size + (columns[last][1] - columns[first][0]) / 12
    )
    return max([under or [nearest], *groups], key=len)


def _table_of_words(rows: list[Row], _: list[list[Row]], start: int, __: int) -> _Table | None:
    """The table that begins at this row."""
    end, columns, lines = start, [], []
    for at in range(start, len(rows)):
        if rows[at][0].cells or (at > start and _gap(rows, at) > 3) or at - end > 2:
            break
        spans = spans_of(rows[at])
        merged = _merged([*columns, *map(_stretch, spans)])
        if len(merged) >= max(2, len(columns)) and (len(spans) > 1 or rows[at][0].left > columns[0][1]):
            end, columns = at + 1, merged
        elif at < start + 2 or len(spans) > 1 or not is_note(rows[at], rows[end - 1]):
            break
        else:
            lines.append(at)
    cells = joined_rows(
        [row, *([] for _ in columns[1:])]
        if at in lines
        else [[word for word in row if left <= word.left <= right] for left, right in columns]
        for at, row in enumerate(rows[start:end], start)
    )
    return _Table(cells, start, end) if _is_table(cells, columns, rows[start], least_gap=0.8) else None


def _is_table(cells: list[list[str]], columns: list[_Stretch], row: Row, least_gap: float = 0) -> bool:
    if len(cells) < 2 or len(cells) + len(cells[0]) < 5:
        return False
    is_list = len(cells[0]) == 2 and all(_MARKER.fullmatch(line[0]) for line in cells if line[0])
    is_form = len(cells[0]) == 2 and all(line[0].endswith(":") for line in cells)
    # Stretched lines of justified text leave gaps that line up by chance, but only narrowly.
    is_loose = any(other[0] - one[1] < least_gap * row[0].size for one, other in pairwise(columns))
    return not (is_list or is_form or is_loose)


def _values(parts: list[Row], label: Row, columns: list[_Stretch]) -> list[Row]:
    """The parts of a line without its label, if it has one. `label` is that of the table's first row."""
    (left, right), size, start = _stretch(parts[0]), label[0].size, columns[0][0]
    is_over = left > start - (size if left <= label[-1].right else 6 * size) and right > start - size
    is_nearer = 1 < len(parts) <= len(columns) and left - label[0].left > max(6 * size, start - right)
    is_beside = left > label[-1].right and is_amount(text_of(parts[0]))
    return parts if is_over or is_nearer or is_beside else parts[1:]


def _cells(parts: list[Row], label: Row, columns: list[_Stretch]) -> Cells:
    values = _values(parts, label, columns)
    cells = [[*parts[0]] if len(values) < len(parts) else [], *([] for _ in columns)]
    for value in values:
        cells[_nearest(value, columns) + 1 if value[-1].right > columns[0][0] - 2 * value[0].size else 0] += (
            value
        )
    return cells


def _is_noted(above: Cells, line: Cells) -> bool:
    return bool(above[0] and line[0] and any(above[1:]) and not any(line[1:])) and is_note(line[0], above[0])


def _style(words: Row) -> tuple[int, float]:
    return round(words[0].left), words[0].size


def _has_amount(parts: list[Row]) -> bool:
    return any(is_amount(text_of(part)) for part in parts)


def _gap(rows: list[Row], at: int) -> float:
    """The white space above a row, in multiples of its size."""
    return (rows[at][0].top - rows[at - 1][0].bottom) / rows[at][0].size


def _stretch(words: Row) -> _Stretch:
    return words[0].left, words[-1].right


def _overlapped(stretch: _Stretch, columns: list[_Stretch]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if left <= stretch[1] and stretch[0] <= right]


def _nearest(words: Row, columns: list[_Stretch]) -> int:
    """The column that the words overlap most, or else the closest."""
    left, right = _stretch(words)
    return max(range(len(columns)), key=lambda at: min(right, columns[at][1]) - max(left, columns[at][0]))


def _merged(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """The stretches, with those that overlap made one."""
    merged: list[_Stretch] = []
    for left, right in sorted(stretches):
        if merged and left <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], right))
        else:
            merged.append((left, right))
    return merged
