"""Reads the tables of a scanned page.

Tesseract's search for columns passes over short cells. So each table is read again as one block, and the cells
that still have unread print are read once more. What is left after that is marked as illegible.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from statistics import median

from PIL import Image

from kb_assets.cleaning.ocr.rules import PAGE_POINTS, Ink, fitted_to_ink, has_ink, ink_of, ruled_areas
from kb_assets.cleaning.ocr.scans import ILLEGIBLE
from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.finder import find_tables
from kb_assets.cleaning.pages.tables.grid import Grid
from kb_assets.cleaning.pages.tables.ruled import cell_boxes
from kb_assets.cleaning.pages.words import Box, Style, Word, lines_by_height

Placed = list[tuple[str, Box]]
"""Words with their boxes."""
Reader = Callable[[Image.Image], Placed]
"""Reads an image as one block of text, and gives boxes in pixels. A word that it is unsure of is `ILLEGIBLE`."""

_TALLEST_SHEET = 30_000  # Pixels. Tesseract takes no more.
_PADDING = 1.5  # Points inside a cell's border, where what is left of its rules may lie.


def read_tables(page: Image.Image, drawing: Drawing, first_reading: Placed, read: Reader) -> list[Grid]:
    """The page's tables from top to bottom. `first_reading` has the page's words, with boxes in points."""
    ink, scale = ink_of(page), max(page.size) / PAGE_POINTS
    grids: list[Grid] = []
    for lattice in ruled_areas(drawing):
        if not any(lattice.box.holds(grid.box) for grid in grids):
            cells = [cell.grown(-_PADDING) for cell in cell_boxes(lattice)]
            grids += _grids(_words_in(page, ink, lattice.box, cells, read), drawing)
    loose = [
        (text, fitted_to_ink(ink, box, scale))
        for text, box in first_reading
        if not any(grid.box.holds(box) for grid in grids)
    ]
    for table in find_tables(_as_words(loose), drawing):
        if table.grid:
            heights = [Box.around(word.box for word in line) for line in lines_by_height(table.words)]
            cells = [
                Box(left, line.top + _PADDING, right, line.bottom - _PADDING)
                for line in heights
                for left, right in table.grid.columns
            ]
            grids += _grids(_words_in(page, ink, table.grid.box.grown(3), cells, read), drawing)
    return sorted(grids, key=lambda grid: grid.box.top)


def _grids(words: Sequence[Word], drawing: Drawing) -> list[Grid]:
    return [table.grid for table in find_tables(words, drawing) if table.grid]


def _words_in(page: Image.Image, ink: Ink, area: Box, cells: Sequence[Box], read: Reader) -> list[Word]:
    """The words of an area, with one for each of these cells that has print."""
    scale = max(page.size) / PAGE_POINTS
    found = []
    for text, box in read(_cropped(page, area, scale)):
        left, top, right, bottom = (side / scale for side in box)
        found.append((text, Box(area.left + left, area.top + top, area.left + right, area.top + bottom)))
    found = [(text, fitted_to_ink(ink, box, scale)) for text, box in found]
    legible = [box for text, box in found if text != ILLEGIBLE]
    missed = [
        cell
        for cell in cells
        if has_ink(ink, cell, scale)
        and not any(cell.gap(box) < 0 and cell.is_level_with(box) for box in legible)
    ]
    found = [(text, box) for text, box in found if not any(cell.holds(box) for cell in missed)]
    size = median([box.height for _, box in found] or [8])
    for cell, text in zip(missed, _read_one_below_the_other(page, missed, scale, read), strict=True):
        found.append((text or ILLEGIBLE, Box(cell.left + 1, cell.y - size / 2, cell.x, cell.y + size / 2)))
    return _as_words(found)


def _as_words(found: Placed) -> list[Word]:
    """Gives words the boxes that a PDF would. Tesseract's fit the ink, so `on` is lower than `Typing`."""
    if not found:
        return []
    size = 1.35 * median(box.height for _, box in found)
    words = []
    for text, box in found:
        baseline = box.bottom - (0.2 * size if any(letter in "gjpqy()[]," for letter in text) else 0)
        if not any(map(str.isalnum, text)):
            baseline = box.y + 0.3 * size
        place = Box(
            box.left - 0.05 * size, baseline - 0.8 * size, box.right + 0.05 * size, baseline + 0.2 * size
        )
        words.append(Word(text, place, Style(size, False, False)))
    return words


def _cropped(page: Image.Image, box: Box, scale: float) -> Image.Image:
    left, top, right, bottom = (round(side * scale) for side in box)
    return page.crop((left, top, right, bottom))


def _read_one_below_the_other(
    page: Image.Image, cells: Sequence[Box], scale: float, read: Reader
) -> list[str]:
    """The text of each cell, from one run of the reader."""
    if not cells:
        return []
    parts = [_cropped(page, cell.grown(_PADDING), scale) for cell in cells]
    tops = [0, *accumulate(part.height for part in parts)]
    if tops[-1] > _TALLEST_SHEET:
        return [""] * len(cells)
    sheet = Image.new("L", (max(part.width for part in parts), tops[-1]), "white")
    for part, top in zip(parts, tops, strict=False):
        sheet.paste(part, (0, top))
    found = read(sheet)
    return [" ".join(text for text, box in found if top <= box.y < bottom) for top, bottom in pairwise(tops)]
