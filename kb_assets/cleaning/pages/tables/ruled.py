"""Reads tables whose cells are drawn, with ruling lines or with shading."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kb_assets.cleaning.pages.drawing import Drawing, Rule
from kb_assets.cleaning.pages.tables.grid import Cell, Matrix, compacted, filled_cells
from kb_assets.cleaning.pages.tables.phrases import is_caption_or_note, text_lines
from kb_assets.cleaning.pages.tables.rows import unruled_rows
from kb_assets.cleaning.pages.words import Box, Word, lines_by_height

_REACH = 2.5  # Points by which a rule may stop short of the one that it meets.
_SAME_BORDER = 3.5  # Points between the strokes of a double rule.
_MOST_RULES = 1500  # In one direction. Graph paper and plans have more.
_MOST_PLACES = 20_000


@dataclass(frozen=True)
class Lattice:
    """Rules that meet each other."""

    horizontals: list[Rule]
    verticals: list[Rule]
    box: Box


def lattices(drawing: Drawing) -> list[Lattice]:
    """The page's sets of connected rules, the smallest first, so that a table comes before the frame around it."""
    horizontals, verticals = drawing.horizontals, drawing.verticals
    if len(horizontals) < 2 or not verticals or max(len(horizontals), len(verticals)) > _MOST_RULES:
        return []
    y, left, right = np.array(horizontals).T[:, :, None]
    x, top, bottom = np.array(verticals).T[:, None, :]
    meet = (left - _REACH <= x) & (x <= right + _REACH) & (top - _REACH <= y) & (y <= bottom + _REACH)
    found, waiting = [], meet.any(axis=1)
    while waiting.any():
        across = np.arange(len(horizontals)) == waiting.argmax()
        while True:
            down = meet[across].any(axis=0)
            reached = meet[:, down].any(axis=1)
            if (reached == across).all():
                break
            across = reached
        waiting &= ~across
        own = [horizontals[i] for i in np.flatnonzero(across)], [verticals[i] for i in np.flatnonzero(down)]
        boxes = [Box(start, at, end, at) for at, start, end in own[0]]
        boxes += [Box(at, start, at, end) for at, start, end in own[1]]
        found.append(Lattice(*own, Box.around(boxes)))
    return sorted(found, key=lambda lattice: lattice.box.area)


def ruled_matrix(lattice: Lattice, words: Sequence[Word]) -> Matrix:
    """The cells that the rules draw, with these words in them. A caption or a note inside the frame is left out."""
    box = lattice.box
    across, down = (
        _Borders(lattice.horizontals, box.top, box.bottom),
        _Borders(lattice.verticals, box.left, box.right),
    )
    xs, ys = down.positions, across.positions
    if len(xs) < 3 or len(ys) < 2 or len(xs) * len(ys) > _MOST_PLACES:
        return []
    placed: dict[tuple[int, int], list[Word]] = defaultdict(list)
    for word in words:
        placed[across.slot(word.box.y), down.slot(word.box.x)].append(word)
    matrix = [[Cell()] * (len(xs) - 1) for _ in ys[1:]]
    for rows, columns in _areas(across, down):
        inside = [word for row in rows for column in columns for word in placed.get((row, column), ())]
        for part_rows in _stacked_parts(inside, rows, across):
            beside = [word for word in inside if across.slot(word.box.y) in part_rows]
            for part_columns in _parts_side_by_side(beside, columns, down):
                cell = Cell([word for word in beside if down.slot(word.box.x) in part_columns])
                for row in part_rows:
                    matrix[row][part_columns.start : part_columns.stop] = [cell] * len(part_columns)
    matrix = compacted(_without_caption_and_notes(compacted(matrix)))
    if not matrix:
        return []
    return _with_section_titles_once(_with_unruled_rows(matrix), box)


def cell_boxes(lattice: Lattice) -> list[Box]:
    """The rectangles that the rules draw."""
    box = lattice.box
    across, down = (
        _Borders(lattice.horizontals, box.top, box.bottom),
        _Borders(lattice.verticals, box.left, box.right),
    )
    xs, ys = down.positions, across.positions
    if len(xs) * len(ys) > _MOST_PLACES:
        return []
    return [Box(xs[c.start], ys[r.start], xs[c.stop], ys[r.stop]) for r, c in _areas(across, down)]


def is_cut_by_rules(lattice: Lattice, words: Sequence[Word]) -> bool:
    """Whether rules run through many of the words, as the lines of a chart do."""
    cut = sum(
        any(x0 + 2 < at < x1 - 2 and start < (y0 + y1) / 2 < end for at, start, end in lattice.verticals)
        for x0, y0, x1, y1 in (word.box for word in words)
    )
    return cut > 0.12 * len(words)


def hides_columns(matrix: Matrix) -> bool:
    """Whether one of the drawn columns holds several, which only their alignment tells apart."""
    for index in range(len(matrix[0])):
        cells = filled_cells([row[index] for row in matrix if row.count(row[index]) == 1])
        lines = [line for cell in cells for line in text_lines(word for word in cell.words if not word.angle)]
        divided = [line for line in lines if len(line.phrases) > 1 and not line.phrases[0].is_item_mark]
        if len(divided) < max(2, len(lines) / 2):
            continue
        for before, after in pairwise(divided[len(divided) // 2].phrases):
            for x in (before.box.right + 2, after.box.left - 2):
                crossing = sum(any(p.box.left < x < p.box.right for p in line.phrases) for line in lines)
                parted = sum(line.box.left < x < line.box.right for line in divided)
                if crossing <= 0.2 * len(lines) and parted >= max(2, len(lines) / 2):
                    return True
    return False


class _Borders:
    """The lines of a lattice in one direction, and which stretches of each are drawn."""

    def __init__(self, rules: Sequence[Rule], first: float, last: float) -> None:
        groups: list[list[Rule]] = []
        for rule in sorted([*rules, Rule(first, 0, 0), Rule(last, 0, 0)]):
            if groups and rule.at - groups[-1][-1].at <= _SAME_BORDER:
                groups[-1].append(rule)
            else:
                groups.append([rule])
        self._groups = groups
        self.positions = [(group[0].at + group[-1].at) / 2 for group in groups]

    def slot(self, position: float) -> int:
        """The index of the row or column at this position."""
        return min(max(bisect_right(self.positions, position) - 1, 0), len(self.positions) - 2)

    def is_drawn(self, index: int, start: float, end: float) -> bool:
        return sum(rule.shared(start, end) for rule in self._groups[index]) > 0.55 * (end - start)


def _areas(across: _Borders, down: _Borders) -> Iterator[tuple[range, range]]:
    """The rows and columns of each rectangle that has no border inside."""
    xs, ys = down.positions, across.positions
    height, width = len(ys) - 1, len(xs) - 1
    taken: set[tuple[int, int]] = set()

    def is_open_left(row: int, column: int) -> bool:
        return column < width and not down.is_drawn(column, ys[row], ys[row + 1])

    def is_open_above(row: int, column: int) -> bool:
        return row < height and not across.is_drawn(row, xs[column], xs[column + 1])

    for top, left in ((row, column) for row in range(height) for column in range(width)):
        if (top, left) in taken:
            continue
        right, bottom = left + 1, top + 1
        while is_open_left(top, right) and (top, right) not in taken:
            if is_open_above(bottom, left) and not is_open_above(bottom, right):
                break  # The cell goes on downwards, beside one that ends here.
            right += 1
        while all(is_open_above(bottom, column) for column in range(left, right)) and all(
            is_open_left(bottom, column) for column in range(left + 1, right)
        ):
            bottom += 1
        taken.update((row, column) for row in range(top, bottom) for column in range(left, right))
        yield range(top, bottom), range(left, right)


def _stacked_parts(words: Sequence[Word], rows: range, across: _Borders) -> list[range]:
    """An area over several rows is one merged cell, unless each row has an entry of its own in it."""
    if len(rows) == 1 or any(word.angle for word in words):
        return [rows]
    lines = [(line[0].text, Box.around(word.box for word in line)) for line in lines_by_height(words)]
    if any(
        across.slot(box.top + 0.2 * box.height) != across.slot(box.bottom - 0.2 * box.height)
        for _, box in lines
    ):
        return [rows]
    steps = [
        (text, (box.bottom - above.bottom) / box.height, across.slot(box.y))
        for (_, above), (text, box) in pairwise(lines)
        if across.slot(above.y) != across.slot(box.y)
    ]
    is_listed = (
        len(steps) > 1 and len(lines) == len(steps) + 1 and not any(text[0].islower() for text, *_ in steps)
    )
    starts = [row for _, step, row in steps if is_listed or step > 1.5]
    return [range(start, stop) for start, stop in pairwise([rows.start, *starts, rows.stop])]


def _parts_side_by_side(words: Sequence[Word], columns: range, down: _Borders) -> list[range]:
    """An area over several columns is one merged cell, unless its phrases stand apart under those columns."""
    if len(columns) == 1:
        return [columns]
    lines = text_lines(word for word in words if not word.angle)
    reaches = [
        [(down.slot(phrase.box.left + 2), down.slot(phrase.box.right - 2)) for phrase in line.phrases]
        for line in lines
    ]
    if not any(before[1] < after[0] for line in reaches for before, after in pairwise(line)):
        return [columns]
    crossed = {border for line in reaches for first, last in line for border in range(first + 1, last + 1)}
    starts = [border for border in columns[1:] if border not in crossed]
    return [range(start, stop) for start, stop in pairwise([columns.start, *starts, columns.stop])]


def _without_caption_and_notes(matrix: Matrix) -> Matrix:
    def lone_text(row: list[Cell]) -> str:
        """What a row says if it is one cell from side to side, or nearly."""
        cells = filled_cells(row)
        is_wide = len(cells) == 1 and row.count(cells[0]) >= max(len(row) - 1, 2)
        return " ".join(line.text for line in text_lines(cells[0].words)) if is_wide else ""

    start, end = 0, len(matrix)
    while start < end and (text := lone_text(matrix[start])):
        if not is_caption_or_note(text) and len(text.split()) < (8 if start == 0 else 0):
            break
        start += 1
    while start < end and lone_text(matrix[end - 1]):
        end -= 1
    return matrix[start:end]


def _with_unruled_rows(matrix: Matrix) -> Matrix:
    """Divides each drawn row that holds several rows with no rule between them."""
    heights = Counter(cell for row in matrix for cell in set(row))
    result = []
    for index, row in enumerate(matrix):
        own = [cell for cell in filled_cells(row) if heights[cell] == 1]
        if index == 0 and len(matrix) > 1:  # The names in a header wrap freely.
            result.append(row)
            continue
        parts = unruled_rows([cell.words for cell in own])
        for part in parts:
            cells = {cell: Cell(words) for cell, words in zip(own, part, strict=True)}
            result.append([cells.get(cell, cell) for cell in row])
        if not parts:
            result.append(row)
    return result


def _with_section_titles_once(matrix: Matrix, box: Box) -> Matrix:
    """A title at the left of a whole row names the rows below it, and is no value of the other columns."""
    for row in matrix[1:]:
        if len(set(row)) == 1 and Box.around(word.box for word in row[0].words).x < box.x - 0.1 * box.width:
            row[1:] = [Cell() for _ in row[1:]]
    return matrix
