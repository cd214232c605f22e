"""Finds the ruling lines of a scanned page, and takes them out, since tesseract loses the text between them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from kb_assets.cleaning.pages.drawing import Drawing, Rule, joined
from kb_assets.cleaning.pages.tables.ruled import Lattice, cell_boxes, lattices
from kb_assets.cleaning.pages.words import Box

Ink = NDArray[np.bool_]

PAGE_POINTS = 800
"""A scan's longer side is taken to be this long, so that distances mean what they do in a PDF."""
_INK = 0.72  # What is darker than this share of the paper's brightness.
_SHORTEST_RULE = 16  # Points. No stroke of ordinary print is as long.
_THICKEST_RULE = 3.5
_SHORTEST_BAR = 40
_LOWEST_BAR, _HIGHEST_BAR = 9, 60
_LARGEST_TILT = 3.0  # Degrees.
_MOST_CELLS = 2000
_SURVEY_PIXELS = 1000


def ink_of(image: Image.Image) -> Ink:
    pixels = np.asarray(image)
    return pixels < _INK * float(np.median(pixels[::8, ::8]))


def straightened(image: Image.Image) -> Image.Image:
    """The page, turned by the small angle that makes its lines level."""
    ys, xs = np.nonzero(ink_of(image.reduce(max(1, max(image.size) // _SURVEY_PIXELS))))
    if not 0 < len(ys) < 0.3 * _SURVEY_PIXELS**2:
        return image

    def sharpness(tenths: int) -> tuple[float, int]:
        heights = np.rint(ys - xs * np.tan(np.radians(tenths / 10))).astype(int)
        return float((np.bincount(heights - heights.min()).astype(float) ** 2).sum()), -abs(tenths)

    limit = round(10 * _LARGEST_TILT)
    tenths = max(range(-limit, limit + 1), key=sharpness)
    return image.rotate(tenths / 10, Image.Resampling.BILINEAR, fillcolor=255) if tenths else image


def take_rules(image: Image.Image) -> tuple[Drawing, Image.Image]:
    """The page's rules in points, and the page without those that draw cells. A dark bar's edges are rules too."""
    pixels, scale = np.array(image), max(image.size) / PAGE_POINTS
    paper = float(np.median(pixels[::8, ::8]))
    bars = _invert_bars(pixels, paper, scale)
    ink = ink_of(Image.fromarray(pixels))
    across, down = _thin_runs(ink, scale), _thin_runs(ink.T, scale).T
    horizontals, verticals = list(_rules(across, scale)), list(_rules(down.T, scale))
    for box in bars:
        horizontals += [Rule(y, box.left, box.right) for y in (box.top, box.bottom)]
        verticals += [Rule(x, box.top, box.bottom) for x in (box.left, box.right)]
    drawing = Drawing(joined(horizontals), joined(verticals))
    for lattice in ruled_areas(drawing):  # Elsewhere a long stroke may be part of a large letter.
        left, top, right, bottom = (round(side * scale) for side in lattice.box)
        area = np.s_[max(top - 8, 0) : bottom + 8, max(left - 8, 0) : right + 8]
        pixels[area][_widened(across[area], 2) | _widened(down[area].T, 2).T] = paper
    return drawing, Image.fromarray(pixels)


def ruled_areas(drawing: Drawing) -> list[Lattice]:
    """The sets of rules that draw several cells."""
    return [lattice for lattice in lattices(drawing) if 4 <= len(cell_boxes(lattice)) <= _MOST_CELLS]


def has_ink(ink: Ink, box: Box, scale: float) -> bool:
    """Whether more than a speck is printed in this area, which is in points."""
    left, top, right, bottom = (max(round(side * scale), 0) for side in box)
    return bool(ink[top:bottom, left:right].sum() > 4 * scale**2)


def fitted_to_ink(ink: Ink, box: Box, scale: float) -> Box:
    """The box, which is in points, with no blank above or below its print. Tesseract's are often too high."""
    left, top, right, bottom = (max(round(side * scale), 0) for side in box)
    rows = np.flatnonzero(ink[top:bottom, left:right].any(axis=1))
    if not len(rows):
        return box
    # One that is much too high takes in the tops of the next line's letters.
    own = max(np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1), key=len)
    return box._replace(top=float((top + rows[0]) / scale), bottom=float((top + own[-1] + 1) / scale))


def _invert_bars(pixels: NDArray[np.uint8], paper: float, scale: float) -> list[Box]:
    """Turns light print on a dark bar, as in a table's header, into dark print on paper. Returns those bars."""
    inverted = []
    for left, top, right, bottom in _dark_bars(pixels < _INK * paper, scale):
        inner = np.s_[top + 2 : bottom - 2, left + 2 : right - 2]  # Its edges are blurred.
        shade = float(np.median(pixels[inner]))
        lightness = np.clip((pixels[inner] - shade) / max(paper - shade, 1), 0, 1)
        if (lightness > 0.6).mean() > 0.01:
            pixels[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2] = paper
            pixels[inner] = paper * (1 - lightness)
            inverted.append(Box(left / scale, top / scale, right / scale, bottom / scale))
    return inverted


def _dark_bars(ink: Ink, scale: float) -> Iterator[tuple[int, int, int, int]]:
    """The left, top, right and bottom pixels of each filled rectangle that could hold a few lines of print."""
    rows, starts, ends = _edges(ink)
    long = np.flatnonzero(ends - starts >= _SHORTEST_BAR * scale)
    reach = round(_HIGHEST_BAR * scale)
    seen = np.zeros(ink.shape, bool)
    for index in sorted(long, key=lambda index: starts[index] - ends[index]):
        row, left, right = int(rows[index]), int(starts[index]), int(ends[index])
        if seen[row, (left + right) // 2]:
            continue
        top, bottom = row, row + 1
        while top > max(row - reach, 0) and ink[top - 1, left:right].mean() > 0.4:
            top -= 1
        while bottom < min(row + reach, len(ink)) and ink[bottom, left:right].mean() > 0.4:
            bottom += 1
        seen[top:bottom, left:right] = True
        if max(_LOWEST_BAR * scale, 8) <= bottom - top < reach and ink[top:bottom, left:right].mean() > 0.7:
            yield left, top, right, bottom


def _thin_runs(ink: Ink, scale: float) -> Ink:
    """The pixels of long, thin, level strokes."""
    long = _runs(_widened(ink, 1), round(_SHORTEST_RULE * scale * 1.2))
    # A line of bold print, or a dark bar, is long too.
    thick = _runs(long.T, round(_THICKEST_RULE * scale) + 3).T
    return long & ~thick & _widened(_runs(ink, round(_SHORTEST_RULE * scale / 2)), 1)


def _runs(ink: Ink, length: int) -> Ink:
    """The pixels that lie in a level run of ink of at least this length."""
    rows, starts, ends = _edges(ink)
    found = np.zeros(ink.shape, bool)
    is_long = ends - starts >= length
    for row, start, end in zip(rows[is_long], starts[is_long], ends[is_long], strict=True):
        found[row, start:end] = True
    return found


def _edges(ink: Ink) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """The row, start and end of each level run."""
    rows, columns = np.nonzero(np.diff(ink, axis=1, prepend=False, append=False))
    return rows[::2], columns[::2], columns[1::2]


def _widened(ink: Ink, pixels: int) -> Ink:
    """With this many pixels added above and below."""
    wider = ink.copy()
    for shift in range(1, pixels + 1):
        wider[shift:] |= ink[:-shift]
        wider[:-shift] |= ink[shift:]
    return wider


def _rules(strokes: Ink, scale: float) -> Iterator[Rule]:
    for row, start, end in zip(*_edges(strokes), strict=True):
        yield Rule(float(row / scale), float(start / scale), float(end / scale))
