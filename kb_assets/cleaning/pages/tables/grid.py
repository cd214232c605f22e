"""A table as it was found on a page: its cells, and which of its rows are its header."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import mode

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.phrases import is_cut_number, is_number, without_leaders
from kb_assets.cleaning.pages.words import (
    BULLETS,
    Box,
    Style,
    Word,
    in_reading_order,
    is_bold,
    is_right_to_left,
    lines_by_height,
    spans_of,
)
from kb_assets.cleaning.pages.wrapping import unwrap_lines
from kb_assets.model.blocks import Table, Text, plain

Lines = tuple[Text, ...]
"""What a cell says, line by line as it is printed."""

LONGEST_CELL = 400  # Words. A frame with more in one cell lays out the page.

_YEAR = re.compile(r"(?:19|20)\d\d(?:[-–/]\d{2,4})?")
_DEEPEST_HEADER = 4


@dataclass(eq=False)
class Cell:
    """A merged cell is one object that stands in several places of a matrix."""

    words: list[Word] = field(default_factory=list)

    def lines(self) -> Lines:
        lines = []
        for angle in sorted({word.angle for word in self.words}):
            upright = [word.turned(angle) if angle else word for word in self.words if word.angle == angle]
            lines += [without_leaders(line) or line for line in lines_by_height(upright)]
        return tuple(spans_of(in_reading_order(line)) for line in lines)

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


Matrix = list[list[Cell]]


@dataclass(frozen=True)
class Grid:
    rows: tuple[tuple[Lines, ...], ...]
    header_rows: int
    header_is_marked: bool
    """Its type, its shading or a tag says that the first row is a header. Otherwise that is a guess."""
    box: Box
    style: Style
    """That of most of its words."""
    columns: tuple[tuple[float, float], ...]
    """Where the text of each column starts and ends, from left to right."""
    merged_at_end: frozenset[int] = frozenset()
    """The columns whose last cell is merged downwards, and so may go on on the next page."""
    merged_blanks: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each place in an empty cell that is merged downwards."""

    def table(self, known: Container[str]) -> Table:
        rows = [tuple(_text(cell, known) for cell in row) for row in self.rows]
        if not self.header_rows:
            return Table(((),) * len(rows[0]), tuple(rows))
        return Table(rows[0], tuple(rows[1:]), subheaders=max(min(self.header_rows, len(rows) - 1) - 1, 0))


@dataclass(frozen=True)
class Found:
    """A table with the words that it takes from the page. It has no grid if its cells could not be placed."""

    words: list[Word]
    grid: Grid | None


def compacted(matrix: Matrix) -> Matrix:
    """Without the rows and columns that are empty, or only repeat their neighbour's merged cells."""

    def needed(lines: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
        filled = [{cell for cell in line if cell.words} for line in lines]
        kept: list[int] = []
        for index, cells in enumerate(filled):
            if not cells or (kept and cells <= filled[kept[-1]]):
                continue
            if kept and filled[kept[-1]] <= cells:
                kept.pop()
            kept.append(index)
        return [list(lines[index]) for index in kept]

    columns = needed(list(zip(*needed(matrix), strict=True)))
    return [list(row) for row in zip(*columns, strict=True)]


def filled_cells(row: Sequence[Cell]) -> list[Cell]:
    return [cell for cell in dict.fromkeys(row) if cell.words]


def words_in(matrix: Matrix) -> list[Word]:
    return [word for cell in filled_cells([cell for row in matrix for cell in row]) for word in cell.words]


def grid_of(
    matrix: Matrix, drawing: Drawing, header_rows: int | None = None, *, tagged: bool = False
) -> Grid:
    """The grid of a compacted matrix. Without `header_rows`, the header is told by its looks and its merged cells."""
    words = words_in(matrix)
    marked = (tagged and bool(header_rows)) or _stands_out(matrix, drawing)
    if not header_rows:
        header_rows = _header_depth(matrix) if marked or _has_names(matrix) else 0
    for above, below in pairwise(matrix[:header_rows]):
        below[:] = [cell if cell.words else name for name, cell in zip(above, below, strict=True)]
    lines = {cell: cell.lines() for row in matrix for cell in dict.fromkeys(row)}
    ordered = [row[::-1] for row in matrix] if is_right_to_left(words) else matrix
    rows = [tuple(lines[cell] for cell in row) for row in ordered]
    merged = {
        (row + below, column): cell
        for row, (upper, lower) in enumerate(pairwise(ordered))
        for column, cell in enumerate(upper)
        if cell is lower[column]
        for below in (0, 1)
    }
    box = Box.around(word.box for word in words)
    return Grid(
        tuple(rows),
        header_rows,
        marked,
        box,
        mode(word.style for word in words),
        _extents(matrix),
        frozenset(column for row, column in merged if row == len(rows) - 1),
        frozenset(place for place, cell in merged.items() if not cell.words),
    )


def _text(lines: Lines, known: Container[str]) -> Text:
    """A list's items keep their line breaks. So do stacked numbers, which would otherwise read as one."""
    if not lines:
        return ()
    breaks = {
        index
        for index, (before, line) in enumerate(pairwise(map(plain, lines)), 1)
        if line[0] in BULLETS
        or (before[-1].isdigit() and line[0].isdigit() and not is_cut_number(before, line))
    }
    return unwrap_lines(lines, known, breaks)


def _extents(matrix: Matrix) -> tuple[tuple[float, float], ...]:
    extents = []
    for index in range(len(matrix[0])):
        cells = [row[index] for row in matrix if row[index].words]
        own = [row[index] for row in matrix if row[index].words and row.count(row[index]) == 1]
        box = Box.around(word.box for cell in own or cells for word in cell.words)
        extents.append((box.left, box.right))
    return tuple(extents)


def _stands_out(matrix: Matrix, drawing: Drawing) -> bool:
    """Whether the first row is bold or shaded, unlike most rows below it."""
    if len(matrix) < 2:
        return False
    first, *others = ([word for cell in filled_cells(row) for word in cell.words] for row in matrix[:12])
    if is_bold(first) and not all(map(is_bold, others)):
        return True
    colour, *below = (drawing.colour_at(row[-1].box.x, row[-1].box.y) for row in (first, *others))
    return colour not in below[_header_depth(matrix) - 1 :] and len(below) >= _header_depth(matrix)


def _has_names(matrix: Matrix) -> bool:
    """Whether a plain first row reads like the names of columns. Two columns of words may be labels and values."""
    names = [cell.text for cell in filled_cells(matrix[0][1:])]
    if len(matrix) < 2:
        return False
    figures = [name for name in names if is_number(name) and not _YEAR.fullmatch(name)]
    if figures:  # Whole numbers may name the columns of fractions or percentages.
        values = [cell.text for row in matrix[1:4] for cell in filled_cells(row[1:])]
        return all(map(str.isdecimal, figures)) and len(names) > 2 and not any(map(str.isdecimal, values))
    if any(cell.text.endswith(":") for cell in matrix[0][:1]):
        return False
    return len(matrix[0]) > 2 or all(is_number(row[1].text) for row in matrix[1:3])


def _header_depth(matrix: Matrix) -> int:
    """A header goes on for as long as one of its cells stands over several of the next row."""
    depth = 1
    while depth < min(len(matrix) - 1, _DEEPEST_HEADER):
        above, below = matrix[depth - 1], matrix[depth]
        divided = any(
            above[index] is above[index + 1] and above[index].words and below[index] is not below[index + 1]
            for index in range(len(above) - 1)
        )
        is_beside = any(one is other for one, other in zip(above, below, strict=True))
        has_figures = any(is_number(cell.text) and not _YEAR.fullmatch(cell.text) for cell in below)
        if not divided or (has_figures and not is_beside and below[0].words):
            break
        depth += 1
    return depth
