"""Finds the columns of lines that have no rules between their cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kb_assets.cleaning.pages.tables.phrases import WIDE_SPACE, Phrase, TextLine, is_number
from kb_assets.cleaning.pages.words import Box

_FLUSH = 2.5  # Points by which a name may miss the right edge of its figures.


@dataclass
class Column:
    """The stretch that the text of a column covers."""

    left: float
    right: float

    def overlaps(self, box: Box) -> bool:
        return self.left < box.right and box.left < self.right


def find_columns(lines: Sequence[TextLine]) -> list[Column]:
    """The columns from left to right. The narrowest phrases come first, so that a wide one cannot fuse two."""
    rows = [line for line in lines if len(line.phrases) > 1]
    columns: list[Column] = []
    bridges = []
    for phrase in sorted((phrase for line in rows for phrase in line.phrases), key=lambda p: p.box.width):
        box = phrase.box
        match [column for column in columns if column.overlaps(box)]:
            case []:
                columns.append(Column(box.left, box.right))
            case [column]:
                column.left, column.right = min(column.left, box.left), max(column.right, box.right)
            case _:
                bridges.append(box)
    columns.sort(key=lambda column: column.left)
    while (index := _false_border(columns, rows, bridges)) is not None:
        columns[index : index + 2] = [Column(columns[index].left, columns[index + 1].right)]
    for box in bridges:
        if len(under := [column for column in columns if column.overlaps(box)]) == 1:
            under[0].left, under[0].right = min(under[0].left, box.left), max(under[0].right, box.right)
    return columns


def columns_under(box: Box, columns: Sequence[Column]) -> range:
    """The columns that a box overlaps, or else the nearest one."""
    found = [index for index, column in enumerate(columns) if column.overlaps(box)]
    if not found:
        found = [
            min(
                range(len(columns)),
                key=lambda i: max(columns[i].left - box.right, box.left - columns[i].right),
            )
        ]
    return range(found[0], found[-1] + 1)


def cut_at_columns(line: TextLine, columns: Sequence[Column]) -> TextLine:
    """Cuts each phrase that is really two cells, set too close together to be told apart by their gap alone."""
    phrases = []
    for phrase in line.phrases:
        start = 0
        if len(columns_under(phrase.box, columns)) > 1:
            for index in range(1, len(phrase.words)):
                left = Phrase(phrase.words[start:index])
                if _is_border(left, phrase, index, columns, len(line.phrases) > 1):
                    phrases.append(left)
                    start = index
        phrases.append(Phrase(phrase.words[start:]) if start else phrase)
    return TextLine(phrases, line.leaders)


def _is_border(left: Phrase, phrase: Phrase, index: int, columns: Sequence[Column], in_row: bool) -> bool:
    """Whether a cell ends with `left`, and another starts with the phrase's word at this index."""
    word = phrase.words[index]
    before, after = columns_under(left.box, columns), columns_under(word.box, columns)
    if before[0] >= after[-1]:
        return False
    gaps = [one.box.gap(other.box) for one, other in pairwise(phrase.words)]
    is_wide = gaps[index - 1] > WIDE_SPACE * phrase.size and not word.style.monospaced
    if before[-1] < after[0] and is_wide and (len(gaps) == 1 or gaps[index - 1] > 1.3 * min(gaps)):
        return True
    if not in_row:
        return False
    is_tight = len(before) == 1 and columns[after[0]].left - columns[before[0]].right < 1.5 * phrase.size
    if before[-1] < after[0] and is_number(word.text) and (left.is_number or before[0] == 0 or is_tight):
        return True
    starts_flush = abs(word.box.left - columns[after[0]].left) < 0.3 and before[-1] < after[0]
    ends_flush = abs(left.box.right - columns[before[-1]].right) < _FLUSH and len(before) == 1
    return starts_flush or (ends_flush and any(abs(phrase.box.right - c.right) < _FLUSH for c in columns))


def _false_border(columns: Sequence[Column], rows: Sequence[TextLine], bridges: Sequence[Box]) -> int | None:
    """The first of two neighbours that are one column, such as a name at the left and figures at the right."""
    used: list[set[int]] = [set() for _ in columns]
    for number, line in enumerate(rows):
        for phrase in line.phrases:
            if len(under := columns_under(phrase.box, columns)) == 1:
                used[under[0]].add(number)
    false = []
    for index, (left, right) in enumerate(pairwise(columns)):
        together = len(used[index] & used[index + 1])
        bridged = sum(left.overlaps(box) and right.overlaps(box) for box in bridges)
        if together == 0 or bridged > max(2 * together, 2):
            false.append((right.left - left.right, index))
    return min(false)[1] if false else None
