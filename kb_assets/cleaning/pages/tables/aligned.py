"""Reads a table from the alignment of its text, helped by whatever rules it has."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.columns import (
    Column,
    columns_under,
    cut_at_columns,
    cut_at_shared_edges,
    find_columns,
)
from kb_assets.cleaning.pages.tables.grid import Cell, Matrix, compacted, filled_cells
from kb_assets.cleaning.pages.tables.groups import merge_labels
from kb_assets.cleaning.pages.tables.headers import header_matrix
from kb_assets.cleaning.pages.tables.phrases import Phrase, TextLine, is_measure, is_number
from kb_assets.cleaning.pages.tables.rows import PlacedLine, group_rows
from kb_assets.cleaning.pages.words import Box, is_bold

_MOST_HEADER_LINES = 9
_YEAR = re.compile(r"(?:19|20)\d\d\S*|\(\d+\)")


class Aligned(NamedTuple):
    matrix: Matrix
    header_rows: int
    misfits: float
    """The share of the body's lines that do not keep to the columns."""
    has_clear_groups: bool
    """It is clear which rows each label of the first column stands for."""


def aligned_matrix(lines: Sequence[TextLine], drawing: Drawing) -> Aligned | None:
    """The cells of these lines, or None if they have no columns."""
    lines = cut_at_shared_edges(lines)
    box = Box.around(line.box for line in lines)
    count = _header_lines(lines, box, drawing)
    columns = find_columns(lines[max(count - 1, 0) :])
    if len(columns) < 2:
        return None
    lines = [cut_at_columns(line, columns) for line in lines]
    columns = _columns(lines, count)
    if len(columns) < 2:
        return None
    header, body = header_matrix(lines[:count], columns, drawing), lines[count:]
    misfits = sum(_is_misfit(line, columns) for line in body)
    rows = body_matrix(body, columns, drawing)
    has_clear_groups = merge_labels(rows, drawing)
    return Aligned(compacted(header + rows), len(compacted(header)), misfits / len(body), has_clear_groups)


def body_matrix(lines: Sequence[TextLine], columns: Sequence[Column], drawing: Drawing) -> Matrix:
    """The rows that these lines make in these columns."""
    box = Box(columns[0].left, 0, columns[-1].right, 0)
    placed = [
        PlacedLine(_by_column(line, columns), above is not None and _has_rule(above, line, box, drawing))
        for above, line in zip([None, *lines], lines, strict=False)
    ]
    rows = group_rows(placed)
    matrix = [_cells(row, columns) for row in rows]
    _merge_down(matrix, rows, columns, drawing)
    _widen_titles(matrix)
    return matrix


def rule_cover(top: float, bottom: float, box: Box, drawing: Drawing) -> float:
    """The share of the box's width that a rule between these heights covers, in one piece or several."""
    covers: dict[float, float] = {}
    for rule in drawing.horizontals:
        if top < rule.at < bottom:
            covers[rule.at] = covers.get(rule.at, 0) + rule.shared(box.left, box.right)
    return max(covers.values(), default=0) / max(box.width, 1)


def _has_rule(above: TextLine, below: TextLine, box: Box, drawing: Drawing) -> bool:
    return rule_cover(above.box.y, below.box.y, box, drawing) > 0.5


def _columns(lines: Sequence[TextLine], header_lines: int) -> list[Column]:
    """The body's columns, widened by their names, and those that only the header has."""
    columns = find_columns(lines[header_lines:])
    named = find_columns(lines[max(header_lines - 1, 0) :])
    return named if len(named) >= len(columns) else columns


def _header_lines(lines: Sequence[TextLine], box: Box, drawing: Drawing) -> int:
    """How many lines stand above the table's body."""
    most = min(_MOST_HEADER_LINES, len(lines) - 1)
    widest = max(len(line.phrases) for line in lines)
    if widest == 2 and not is_bold(lines[0].words) and _is_label_and_measure(lines[0]):
        return 0
    first_data = next((index for index, line in enumerate(lines) if _is_data(line, box)), len(lines))
    ruled = [
        count
        for count in range(1, most + 1)
        if rule_cover(lines[count - 1].box.y, lines[count].box.y, box, drawing) > 0.88
        and any(len(line.phrases) > 1 for line in lines[:count])
    ]
    bold = next((index for index, line in enumerate(lines) if not is_bold(line.words)), 0)
    for count in ruled:
        if 0 < bold <= first_data < count:
            break  # It is the edge of a stripe, below plain figures.
        # The first rule may only divide the header's upper level from its lower.
        has_more = count < ruled[-1] and ruled[ruled.index(count) + 1] <= first_data
        is_upper = has_more and max(len(line.phrases) for line in lines[:count]) <= 0.7 * widest
        if not is_upper and (count <= first_data + 1 or count <= 2):
            return count
    if 0 < bold == first_data - 1 and _is_lower_level(lines[bold], box):
        bold += 1  # Word's styles make only the first row of a header bold.
    count = bold if 0 < bold <= min(most, first_data) else first_data
    if count > most:
        return 0
    if 0 < count < most and all(
        p.text[0] == "(" and not p.is_number for p in lines[count].phrases[1:] or lines[count].phrases
    ):
        return count + 1  # Units under the names.
    while count and len(lines[count - 1].phrases) == 1 and _starts_at_left(lines[count - 1], box):
        if lines[count - 1].text[0].islower() or lines[count - 1].box.is_level_with(
            lines[count - 2].box, 0.1
        ):
            break
        count -= 1  # The title of the first section.
    labelled = [
        index
        for index, line in enumerate(lines[:count])
        if _starts_at_left(line, box) and len(line.phrases) > 1
    ]
    # Rows of words, or of figures with units, may come before the first one that has bare figures.
    if count != bold and len(labelled) > 1:
        second = lines[labelled[1]]
        if not second.text[0].islower() or second.phrases[1].text[0].isdigit():
            return labelled[1]
    return count


def _is_lower_level(line: TextLine, box: Box) -> bool:
    """Whether the line could name the columns under a wider name: it has no label, and no figures but years."""
    has_figures = any(phrase.is_number and not _YEAR.fullmatch(phrase.text) for phrase in line.phrases)
    return len(line.phrases) > 1 and not has_figures and not _starts_at_left(line, box)


def _is_label_and_measure(line: TextLine) -> bool:
    value = line.phrases[-1]
    return len(line.phrases) == 2 and is_measure(value.text) and not _YEAR.match(value.text)


def _starts_at_left(line: TextLine, box: Box) -> bool:
    return line.box.left - box.left < max(0.12 * box.width, 2 * line.size)


def _is_data(line: TextLine, box: Box) -> bool:
    """Whether the line has a label and figures, other than the years that often name columns."""
    figures = [phrase for phrase in line.phrases[1:] if phrase.is_number and not _YEAR.fullmatch(phrase.text)]
    return bool(figures) and (_starts_at_left(line, box) or len(figures) > 1)


def _by_column(line: TextLine, columns: Sequence[Column]) -> dict[int, Phrase]:
    cells: dict[int, Phrase] = {}
    for phrase in line.phrases:
        column = columns_under(phrase.box, columns)[0]
        cells[column] = Phrase(cells[column].words + phrase.words) if column in cells else phrase
    return cells


def _is_misfit(line: TextLine, columns: Sequence[Column]) -> bool:
    spans = [columns_under(phrase.box, columns) for phrase in line.phrases]
    collides = any(before[-1] >= after[0] for before, after in pairwise(spans))
    return collides or (len(spans) > 1 and any(len(span) > 1 for span in spans))


def _cells(row: Sequence[PlacedLine], columns: Sequence[Column]) -> list[Cell]:
    """A row's cells. Text that reaches over empty columns is a merged cell, unless it is a long label."""
    cells = [Cell() for _ in columns]
    for line in row:
        for column, phrase in line.cells.items():
            cells[column].words += phrase.words
    for column, cell in list(enumerate(cells))[1:]:
        if cell.words:
            for other in columns_under(Box.around(word.box for word in cell.words), columns):
                if other > column and not cells[other].words:
                    cells[other] = cell
    return cells


def _widen_titles(matrix: Matrix) -> None:
    """Words alone in a row, amid columns of figures, are a title over all of those columns, such as a unit."""
    for row in matrix:
        match filled_cells(row):
            case [title] if (
                title is not row[0] and title is not row[-1] and sum(map(str.isalpha, title.text)) > 3
            ):
                values = filled_cells([other[row.index(title)] for other in matrix])
                if sum(is_number(cell.text) for cell in values) > 0.6 * len(values):
                    row[1:] = [title] * (len(row) - 1)


def _merge_down(
    matrix: Matrix, rows: Sequence[Sequence[PlacedLine]], columns: Sequence[Column], drawing: Drawing
) -> None:
    """Merges a cell with the empty ones above and below it, where the rules between rows leave its column out."""
    for index, column in enumerate(columns):
        own = Box(column.left, 0, column.right, 0)
        start = 0
        for end in range(1, len(rows) + 1):
            if end < len(rows):
                top, bottom = rows[end - 1][-1].box.y, rows[end][0].box.y
                if rows[end][0].rule_above and rule_cover(top, bottom, own, drawing) < 0.3:
                    continue
            filled = [row[index] for row in matrix[start:end] if row[index].words]
            if len(filled) == 1 and filled[0].text not in ("☐", "☒"):
                for row in matrix[start:end]:
                    row[index] = filled[0]
            start = end
