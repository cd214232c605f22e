"""Finds the rows that a label in the first column stands for, where no rule draws its merged cell."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.grid import Cell, Matrix, filled_cells
from kb_assets.cleaning.pages.tables.phrases import is_number
from kb_assets.cleaning.pages.words import Box

_TOTAL = re.compile(r"(?:grand |sub-?)?tota|(?:sum|summe|gesamt|all|overall|average|mean)\b", re.IGNORECASE)
_YEAR = re.compile(r"(?<![\w.,-])(?:19|20)\d\d(?:[-–/]\d{2,4})?(?![\w.,])")
_CODE = re.compile(r"\d{3}")
_OFF_CENTRE = 0.35  # Ems.


class _Group(NamedTuple):
    label: Cell
    rows: Matrix


def merge_labels(body: Matrix, drawing: Drawing) -> bool:
    """Repeats each label in the rows of its group. Returns False if the page leaves open which rows those are."""
    if not _has_groups(body):
        return True
    for band in _bands(body, drawing):
        from_top, centred = _from_top(band), _centred(band)
        # Labels on rows 1, 3 and 5 fit groups of 2, 2 and 1, and also of 1, 3 and 1. Equal groups settle it.
        is_regular = len({len(group.rows) for group in from_top}) == 1
        if from_top and centred and from_top != centred and not is_regular:
            return False
        # Labels may stand at the foot of their groups, or at the top with the first group on the page before.
        if not centred and not band[0][0].words and band[-1][0].words:
            return False
        for label, rows in from_top or centred:
            for row in rows:
                row[0] = label
    return True


def _has_groups(body: Matrix) -> bool:
    """Whether the first column names groups. One gap is only a missing value, and marks such as "New" recur."""
    labels = [cell.text for cell in filled_cells([row[0] for row in body])]
    entries = list(filter(_is_entry, body))
    unlabelled = sum(not row[0].words for row in entries)
    is_named_once = len(set(labels)) == len(labels) > 1
    if any(map(_is_a_value, labels)):
        return False
    return len(body[0]) > 2 and is_named_once and unlabelled >= max(2, len(entries) / 4)


def _is_a_value(label: str) -> bool:
    """Whether it is a figure or a code, which a row may simply lack. A year names a group."""
    rest = _YEAR.sub("", label)
    return is_number(rest) or bool(_CODE.search(rest))


def _is_entry(row: Sequence[Cell]) -> bool:
    """Whether the row is one that a group can have: it has a name of its own, and values."""
    return bool(row[1].words) and len(filled_cells(row[1:])) > (len(row) - 1) / 2


def _bands(body: Matrix, drawing: Drawing) -> Iterator[Matrix]:
    """The runs of rows that no group can leave. They end at a rule across the labels, and at a total."""
    middle = min(_box(row[:1]).x for row in body if row[0].words)
    rules = [rule.at for rule in drawing.horizontals if rule.start < middle < rule.end]
    band: Matrix = []
    for row in body:
        is_label_alone = filled_cells(row) == [row[0]]
        is_total = not row[0].words and bool(_TOTAL.match(row[1].text))
        may_be_in_group = is_label_alone or (_is_entry(row) and not is_total)
        if band and (not may_be_in_group or any(_box(band[-1]).y < y < _box(row).y for y in rules)):
            yield band
            band = []
        if may_be_in_group:
            band.append(row)
    if band:
        yield band


def _from_top(band: Matrix) -> list[_Group]:
    """The groups, if each label stands beside the first of its rows."""
    starts = [index for index, row in enumerate(band) if row[0].words]
    if starts[:1] != [0] or not all(_is_entry(band[start]) for start in starts):
        return []
    if any(_box(band[start][:1]).top > _box(band[start][1:]).y for start in starts):
        return []
    return [_Group(band[start][0], band[start:stop]) for start, stop in pairwise([*starts, len(band)])]


def _centred(band: Matrix) -> list[_Group]:
    """The groups, if each label stands beside the middle of its rows and no row is left over."""
    entries = list(filter(_is_entry, band))
    groups = []
    for label in filled_cells([row[0] for row in band]):
        if not entries:
            return []
        bottom = 2 * _box([label]).y - _box(entries[0][1:]).top
        slack = 2 * _OFF_CENTRE * label.words[0].style.size
        last = next(
            (at for at, row in enumerate(entries) if abs(_box(row[1:]).bottom - bottom) < slack), None
        )
        if last is None:
            return []
        groups.append(_Group(label, entries[: last + 1]))
        entries = entries[last + 1 :]
    return [] if entries else groups


def _box(cells: Sequence[Cell]) -> Box:
    return Box.around(word.box for cell in cells for word in cell.words)
