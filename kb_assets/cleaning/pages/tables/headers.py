"""Reads the header of a table whose cells are not drawn: names that wrap, and names over several columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kb_assets.cleaning.pages.drawing import Drawing, Rule
from kb_assets.cleaning.pages.tables.columns import Column, columns_under
from kb_assets.cleaning.pages.tables.grid import Cell, Matrix
from kb_assets.cleaning.pages.tables.phrases import Phrase, TextLine
from kb_assets.cleaning.pages.words import Box


@dataclass
class _Name:
    cell: Cell
    columns: range
    box: Box
    level: int


def header_matrix(lines: Sequence[TextLine], columns: Sequence[Column], drawing: Drawing) -> Matrix:
    """A row for each level of the header. A name fills the places above and below it that no other takes."""
    names: list[_Name] = []
    for index, line in enumerate(lines):
        below = lines[index + 1 :]
        for phrase, span in zip(line.phrases, _spans(line, below, columns, drawing), strict=True):
            over = [name for name in names if set(name.columns) & set(span)]
            if over and _is_same_name(over[-1], phrase, span, drawing):
                over[-1].cell.words += phrase.words
                over[-1].box = Box.around([over[-1].box, phrase.box])
            else:
                level = max([name.level + 1 for name in over], default=0)
                names.append(_Name(Cell(list(phrase.words)), span, phrase.box, level))
    depth = max([name.level + 1 for name in names], default=0)
    matrix = [[Cell() for _ in columns] for _ in range(depth)]
    for name in names:
        for row in matrix[name.level :]:
            row[name.columns.start : name.columns.stop] = [name.cell] * len(name.columns)
    return matrix


def _is_same_name(name: _Name, phrase: Phrase, span: range, drawing: Drawing) -> bool:
    if phrase.box.is_level_with(name.box):
        return True
    is_ruled_off = any(
        name.box.bottom - 2 < rule.at < phrase.box.y and rule.start < phrase.box.x < rule.end
        for rule in drawing.horizontals
    )
    # A short last line of a wide name covers fewer columns than the first, and is centred under it.
    is_rest = span == name.columns or (phrase.text[0].islower() and abs(phrase.box.x - name.box.x) < 2)
    return is_rest and not is_ruled_off


def _spans(
    line: TextLine, below: Sequence[TextLine], columns: Sequence[Column], drawing: Drawing
) -> list[range]:
    """The columns that each phrase of a header's line stands over."""
    spans = [columns_under(phrase.box, columns) for phrase in line.phrases]
    if not below:
        return spans
    drawn = [_drawn_span(phrase, line, below, columns, drawing) for phrase in line.phrases]
    spans = [found or span for found, span in zip(drawn, spans, strict=True)]
    taken = _named_beside(line, below, columns)
    if not any(drawn) and taken <= {0} and (tiles := _tiles(line, below, columns)):
        return tiles
    for index, phrase in enumerate(line.phrases):
        if not drawn[index] and _may_name_several(phrase, spans[index], columns, below[0]):
            group = _centred(phrase, spans[index], _free_around(index, spans, taken, len(columns)), columns)
            if len(_named(below, columns).intersection(group)) > 1:
                spans[index] = group
    return spans


def _may_name_several(phrase: Phrase, span: range, columns: Sequence[Column], below: TextLine) -> bool:
    """Whether the phrase covers several columns, or stands beside the only one that it is near."""
    if len(span) > 1:
        return True
    column = columns[span[0]]
    is_off_centre = not column.left <= phrase.box.x <= column.right
    return span[0] > 0 and is_off_centre and not _is_flush_with_one(phrase, below)


def _free_around(index: int, spans: Sequence[range], taken: set[int], width: int) -> range:
    """The columns over which one span may grow: as far as its neighbours, or a column that has its own name."""
    own = spans[index]
    first = spans[index - 1].stop if index else min(1, own.start)
    stop = spans[index + 1].start if index + 1 < len(spans) else width
    first = max([first, *(column + 1 for column in taken if column < own.start)])
    stop = min([stop, *(column for column in taken if column >= own.stop)])
    return range(first, stop)


def _named(lines: Sequence[TextLine], columns: Sequence[Column]) -> set[int]:
    """The columns that have a phrase of these lines over them."""
    return {at for line in lines for phrase in line.phrases for at in columns_under(phrase.box, columns)}


def _named_beside(line: TextLine, below: Sequence[TextLine], columns: Sequence[Column]) -> set[int]:
    """The columns whose only name is centred beside this line and the one under it, and so is under neither."""
    own, between, lower = _named([line], columns), _named(below[:1], columns), _named(below[1:], columns)
    return between - lower if own & lower and not own & between else set()


def _drawn_span(
    phrase: Phrase, line: TextLine, below: Sequence[TextLine], columns: Sequence[Column], drawing: Drawing
) -> range | None:
    """The columns that a rule under the phrase, or rules on both sides of it, group."""
    box = phrase.box
    extents = []
    beside = [rule.at for rule in drawing.verticals if rule.start < box.y < rule.end]
    if any(columns[0].right <= x <= columns[-1].left for x in beside):
        left = max([x for x in beside if x < box.x], default=columns[0].left)
        extents.append(Rule(0, left, min([x for x in beside if x > box.x], default=columns[-1].right)))
    under = [
        rule
        for rule in drawing.horizontals
        if box.y < rule.at < below[-1].box.y and rule.start < box.x < rule.end
    ]
    if under:
        between = [other for other in below if other.box.y < under[0].at]
        if all(sum(under[0].start < p.box.x < under[0].end for p in other.phrases) <= 1 for other in between):
            extents.insert(0, under[0])
    for extent in extents:
        if sum(extent.start < other.box.x < extent.end for other in line.phrases) > 1:
            continue
        inside = [
            i
            for i, column in enumerate(columns)
            if extent.start < (column.left + column.right) / 2 < extent.end
        ]
        if inside and len(inside) < len(columns):
            return range(inside[0], inside[-1] + 1)
    return None


def _tiles(line: TextLine, below: Sequence[TextLine], columns: Sequence[Column]) -> list[range] | None:
    """Equal groups of columns, if the line has a phrase over the middle, or the start, of each."""
    stub = [phrase for phrase in line.phrases[:1] if columns_under(phrase.box, columns) == range(1)]
    names = line.phrases[len(stub) :]
    for first in (1, 2):
        width, rest = divmod(len(columns) - first, len(names) or 1)
        if (
            rest
            or width < 2
            or not names
            or max(len(other.phrases) for other in below) < len(columns) - first
        ):
            continue
        groups = [range(start, start + width) for start in range(first, len(columns), width)]
        fits = [
            _heads(name, group, columns, below[0], len(names) > 1)
            for name, group in zip(names, groups, strict=True)
        ]
        if all(fits):
            return [range(1)] * len(stub) + groups
    return None


def _heads(name: Phrase, group: range, columns: Sequence[Column], below: TextLine, has_peers: bool) -> bool:
    """Whether a phrase names this group of columns, and is not just the first line of one column's name."""
    box, text = name.box, Box(columns[group[0]].left, 0, columns[group[-1]].right, 0)
    under = [phrase for phrase in below.phrases if phrase.box.gap(box) < 0]
    if len(under) == 1 and under[0].text[0].islower() and len(columns_under(box, columns)) == 1:
        return False
    if not has_peers and _is_flush_with_one(name, below):
        return False
    if abs(box.x - text.x) < 0.17 * text.width or (has_peers and abs(box.left - text.left) < 2):
        return True
    # A name that is centred in its cell is off the middle of columns that are flush left or right.
    is_in_line = any(
        min(abs(box.left - p.box.left), abs(box.x - p.box.x), abs(box.right - p.box.right)) < 1 for p in under
    )
    return has_peers and not is_in_line and text.left - name.size < box.x < text.right + name.size


def _is_flush_with_one(name: Phrase, below: TextLine) -> bool:
    """Whether just one phrase is under the name and shares an edge with it, as the rest of a wrapped name does."""
    under = [phrase.box for phrase in below.phrases if phrase.box.gap(name.box) < 0]
    return (
        len(under) == 1 and min(abs(name.box.left - under[0].left), abs(name.box.right - under[0].right)) < 1
    )


def _centred(phrase: Phrase, covered: range, free: range, columns: Sequence[Column]) -> range:
    """The widest run of free columns that has the phrase over its middle."""
    edges = [columns[0].left, *((a.right + b.left) / 2 for a, b in pairwise(columns)), columns[-1].right]

    def offset(span: range) -> float:
        by_text = (columns[span[0]].left + columns[span[-1]].right) / 2
        by_gaps = (edges[span.start] + edges[span.stop]) / 2
        return min(abs(by_text - phrase.box.x), abs(by_gaps - phrase.box.x))

    options = [
        range(start, stop)
        for start in range(free.start, covered.start + 1)
        for stop in range(covered.stop, free.stop + 1)
    ]
    best = min(map(offset, options), default=0)
    return max(
        (span for span in options if offset(span) <= best + 0.4 * phrase.size), key=len, default=covered
    )
