"""Tells a table from what only has its shape: a list, columns of prose, a table of contents, code or a chart."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

from kb_assets.cleaning.colours import WHITE
from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.aligned import rule_cover
from kb_assets.cleaning.pages.tables.grid import LONGEST_CELL, Cell, Matrix, filled_cells
from kb_assets.cleaning.pages.tables.phrases import TextLine, is_measure, is_number
from kb_assets.cleaning.pages.words import BULLETS, Box, is_bold

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,12}(?:\.[0-9]+)?")
_PAGE_NUMBER = re.compile(r"\d{1,4}|[ivxl]{1,6}|[A-Z\d]{1,2}-\d{1,3}")


def is_ruled_table(matrix: Matrix, box: Box, drawing: Drawing) -> bool:
    """Whether the cells that rules draw are a table's, and not a chart's or a page's layout."""
    if len(matrix) < 2 or len(matrix[0]) < 2 or _is_chart(matrix, box, drawing):
        return False
    cells = {cell for row in matrix for cell in row}
    if max(len(cell.words) for cell in cells) > LONGEST_CELL:
        return False
    with_several = sum(len(filled_cells(row)) > 1 for row in matrix)
    has_full_header = all(cell.words for cell in matrix[0][1:])
    is_filled = sum(bool(cell.words) for cell in cells) >= 0.45 * len(cells)
    return with_several >= max(2, len(matrix) / 3) and (is_filled or has_full_header)


def is_aligned_table(matrix: Matrix, lines: Sequence[TextLine], drawing: Drawing) -> bool:
    """Whether aligned text is a table. It takes more evidence the fewer rules, rows and columns there are."""
    rows = [row for row in matrix if len(filled_cells(row)) > 1]
    box = Box.around(line.box for line in lines)
    if len(rows) < max(2, len(matrix) / 2) or _filled_share(matrix) < 0.4:
        return False
    if _is_chart(matrix, box, drawing) or _has_bars(box, lines, drawing) or _is_contents(matrix, lines):
        return False
    if _filled_share(matrix) < 0.6 and _are_scattered(lines):
        return False
    size = lines[0].size
    heights = [box.top - 1.5 * size, *(line.box.y for line in lines), box.bottom + 1.5 * size]
    rules = sum(rule_cover(top, bottom, box, drawing) > 0.8 for top, bottom in pairwise(heights))
    if _is_lists(lines) or _is_formula_or_code(lines) or (rules < 3 and _is_prose(lines)):
        return False
    first, *others = ([word for cell in filled_cells(row) for word in cell.words] for row in matrix)
    columns = len(matrix[0])
    has_header = (
        is_bold(first) and not all(map(is_bold, others)) and len(filled_cells(matrix[0])) >= columns / 2
    )
    evidence = (
        min(rules, 3) + _has_figures(matrix) + 2 * has_header + min(columns - 2, 2) + min(len(rows) - 2, 2)
    )
    if columns == 2 and all(row[0].text.endswith(":") for row in rows):
        evidence += 1
    return evidence >= 3 and (
        len(rows) > 2 or rules > 1 or has_header or (columns > 3 and _has_figures(matrix))
    )


def _filled_share(matrix: Matrix) -> float:
    """The share of the grid's places that have text of their own."""
    return len(filled_cells([cell for row in matrix for cell in row])) / len(matrix) / len(matrix[0])


def _is_chart(matrix: Matrix, box: Box, drawing: Drawing) -> bool:
    """Whether the cells are the labels of a chart. A full grid is a table even with a drawing behind it."""
    axes = sum(_is_axis(column) for column in zip(*matrix, strict=True))
    share = _filled_share(matrix)
    # A scale of refunds falls in equal steps too, but each of its columns has a name and nothing is plotted.
    if share >= 0.8 and all(map(_has_letters, matrix[0])) and not _has_curves(box, drawing):
        return False
    if axes == len(matrix[0]):
        return True
    if share >= 0.8 and len(matrix) * len(matrix[0]) >= 12:
        return False
    is_all_figures = all(is_number(cell.text) for row in matrix for cell in filled_cells(row))
    return axes > 0 or (is_all_figures and share < 0.8) or _has_curves(box, drawing)


def _has_letters(cell: Cell) -> bool:
    return any(map(str.isalpha, cell.text))


def _is_axis(column: Sequence[Cell]) -> bool:
    """Whether the column's figures fall in equal steps, as those on a chart's scale do."""
    texts = [word.text.strip("%$€£").replace(",", "") for cell in filled_cells(column) for word in cell.words]
    values = [float(text) for text in texts if _PLAIN_NUMBER.fullmatch(text)]
    steps = [round(above - below, 6) for above, below in pairwise(values)]
    if len(steps) < 3 or all(1900 < value < 2100 for value in values):
        return False
    return mode(steps) > 0 and steps.count(mode(steps)) >= max(3, 0.75 * len(steps))


def _has_curves(box: Box, drawing: Drawing) -> bool:
    """Whether curves or slanted lines take up much of the area. A small one may be an icon, or halve a corner cell."""
    over = [figure for figure in drawing.figures if box.holds(figure) or figure.holds(box)]
    large = [figure for figure in over if max(figure.width, figure.height) > 16]
    return len(large) > 5 or any(
        figure.width > 0.4 * box.width or figure.height > 0.5 * box.height > 20 for figure in large
    )


def _are_scattered(lines: Sequence[TextLine]) -> bool:
    """Whether figures stand at heights of their own, as on a chart, and not in rows."""
    with_figures = [line for line in lines if any(phrase.is_number for phrase in line.phrases)]
    return sum(below.box.top < above.box.bottom - 1 for above, below in pairwise(with_figures)) >= 2


def _has_bars(box: Box, lines: Sequence[TextLine], drawing: Drawing) -> bool:
    """Whether the area has shaded rectangles of many lengths, as a bar chart does."""
    bars = [shade.box for shade in drawing.shades if box.holds(shade.box) and shade.colour != WHITE][:200]
    words = [word.box for line in lines for word in line.words]
    # The empty cells of a shaded table share their edges with others. Bars end each in its own place.
    ends = Counter(round(edge) for bar in bars for edge in (bar.right, -bar.top))
    loose = [bar for bar in bars if 1 in (ends[round(bar.right)], ends[round(-bar.top)])]
    empty = [bar for bar in loose if not any(bar.holds(word) for word in words)]
    return len(empty) >= max(3, 0.3 * len(bars))


def _is_contents(matrix: Matrix, lines: Sequence[TextLine]) -> bool:
    """Whether titles lead to page numbers that rise."""
    if sum(line.leaders > 1 for line in lines) > len(lines) / 4:
        return True  # An index in columns.
    pages = [row[-1].text for row in matrix if row[-1].words]
    if len(matrix[0]) > 4 or sum(bool(_PAGE_NUMBER.fullmatch(page)) for page in pages) < 0.8 * len(pages):
        return False
    if len(matrix[0]) > 2 and sum(is_number(row[-2].text) for row in matrix) > len(matrix) / 2:
        return False
    numbers = [int(page) for page in pages if page.isdecimal()]
    has_leaders = sum(line.leaders > 0 for line in lines) > len(lines) / 3
    is_named = not _PAGE_NUMBER.fullmatch(pages[0]) and pages[0].lower() != "page"
    return numbers == sorted(numbers) and (has_leaders or not is_named)


def _is_lists(lines: Sequence[TextLine]) -> bool:
    """Whether the first column is a list, with another list or anything else beside it."""
    left = min(line.box.left for line in lines)
    firsts = [line.phrases[0] for line in lines if line.box.left < left + 3 * line.size]
    bulleted = sum(phrase.words[0].text[0] in BULLETS + "☐☒" for phrase in firsts)
    return bulleted >= max(2, 0.3 * len(firsts))


def _is_formula_or_code(lines: Sequence[TextLine]) -> bool:
    """Whether the lines are equations, whose parts stand apart, or statements of a program."""
    equations = sum(
        any("=" in (p.words[0].text, p.words[-1].text) for p in line.phrases) for line in lines[1:]
    )
    statements = sum(line.text.endswith((";", "{", "}")) or "// " in line.text for line in lines)
    is_ragged = len({len(line.phrases) for line in lines}) > 1
    has_brackets = any(sign in line.text for line in lines for sign in "{}=")
    return (is_ragged and equations >= len(lines) / 6) or (has_brackets and statements >= 0.4 * len(lines))


def _has_figures(matrix: Matrix) -> bool:
    values = [cell.text for row in matrix[1:] for cell in filled_cells(row[1:])]
    return sum(is_number(value) or is_measure(value) for value in values) >= max(2, 0.5 * len(values))


def _is_prose(lines: Sequence[TextLine]) -> bool:
    """Whether the first column reads on from line to line, as a column of a newsletter does."""
    left = min(line.box.left for line in lines)
    rows = [line for line in lines if len(line.phrases) > 1 and line.box.left < left + 2 * line.size]
    reading_on = [line for line in rows if line.text[0].islower() and len(line.phrases[0].words) >= 3]
    wordy = [line for line in reading_on if not any(phrase.is_number for phrase in line.phrases)]
    steps = {
        round((below.box.bottom - above.box.bottom) / below.size, 1) for above, below in pairwise(lines[1:])
    }
    is_narrow = all(line.phrases[0].box.width < 10 * line.size for line in rows)
    return len(wordy) >= 0.45 * len(rows) > 0 and not (is_narrow and len(steps) > 1)
