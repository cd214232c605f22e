"""Tells which lines are rows of their own, and which only carry on the wrapped cells of another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kb_assets.cleaning.pages.tables.phrases import UNFINISHED, Phrase, is_cut_number, text_lines
from kb_assets.cleaning.pages.words import BULLETS, Box, Word, lines_by_height

_WIDEST_LEADING = 1.55  # Ems from one line of a cell to the next.
_PLACEHOLDERS = {"x", "na", "n.a.", "n/a", "nd", "n.d.", "ns", "yes", "no", "none", "nil"}
_WITH_UNIT = re.compile(r"\d[\d.,]* [^\W\d]{1,3}")
_HALF_LINE = 0.85  # Ems. A smaller step is that between cells of different heights, each centred in its row.
_BLANK_LINE = 1.9  # Ems.
_PADDING = 0.14  # Ems by which rows must be further apart than lines for that to tell them apart.


@dataclass(frozen=True)
class PlacedLine:
    """A line of a table, with its phrases by the column in which each starts."""

    cells: dict[int, Phrase]
    rule_above: bool = False

    @property
    def box(self) -> Box:
        return Box.around([phrase.box for phrase in self.cells.values()])

    @property
    def size(self) -> float:
        return max(phrase.size for phrase in self.cells.values())


def group_rows(lines: Sequence[PlacedLine]) -> list[list[PlacedLine]]:
    """The lines of a table's body, grouped into rows."""
    bands: list[list[PlacedLine]] = []
    for line in lines:
        if line.rule_above or not bands:
            bands.append([])
        bands[-1].append(line)
    spacing = _Spacing(lines)
    if len(bands) < 3 or any(map(_holds_several_rows, bands)):
        if _is_set_at_the_bottom(lines, spacing):
            return [row for band in bands for row in _ending_at_labels(band, spacing)]
        return [row for band in bands for row in _by_spacing(band, spacing)]
    return bands


def unruled_rows(cells: Sequence[list[Word]]) -> list[list[list[Word]]]:
    """The words of each cell for each of the rows that one drawn row holds. Nothing if it is just one."""
    owners = {id(word): index for index, words in enumerate(cells) for word in words}
    if len(cells) < 2 or any(word.angle for words in cells for word in words):
        return []
    lines = []
    for line in lines_by_height(word for words in cells for word in words):
        by_cell: dict[int, list[Word]] = {}
        for word in (word for printed in text_lines(line) for word in printed.words):
            by_cell.setdefault(owners[id(word)], []).append(word)
        if by_cell:
            lines.append(PlacedLine({index: Phrase(words) for index, words in by_cell.items()}))
    if not _holds_several_rows(lines):
        return []
    return [
        [
            [word for line in row if index in line.cells for word in line.cells[index].words]
            for index in range(len(cells))
        ]
        for row in _by_spacing(lines, _Spacing(lines))
    ]


def _holds_several_rows(lines: Sequence[PlacedLine]) -> bool:
    """Whether the lines between two rules are more than one row with wrapped cells."""
    columns = sorted({column for line in lines for column in line.cells})
    # The lines that could start a row: they have several cells, and none of them reads on from above.
    starts = [
        line for line in lines if len(line.cells) > 1 and not any(map(_carries_on, line.cells.values()))
    ]
    candidates = _possible_starts(lines)
    if any(_has_stacked_figures(candidates, column, columns[0]) for column in columns[1:]):
        return True
    if not starts:
        return False
    after_blank = [line for above, line in pairwise(lines) if _step(above, line) > _BLANK_LINE]
    if columns[0] in lines[0].cells and any(
        columns[0] in line.cells and line in starts for line in after_blank
    ):
        return True
    full = [line for line in starts if len(line.cells) == len(columns)]
    if len(columns) > 2 and len(full) == len(lines) > 1 and _had_room(lines):
        return True
    # Three short lines in each of two cells may be an address beside its opening hours.
    fewest = 3 if len(columns) > 2 else 5
    is_short = all(len(phrase.words) <= 4 for line in full for phrase in line.cells.values())
    return is_short and len(full) >= max(fewest, 0.7 * len(lines))


def _possible_starts(lines: Sequence[PlacedLine]) -> list[PlacedLine]:
    """The lines that could start a row, if a cell may open with a small letter wherever the first line's does."""
    small = {column for column, phrase in lines[0].cells.items() if phrase.text[0].islower()}
    return [
        line
        for line in lines
        if len(line.cells) > 1
        and not any(_carries_on(line.cells[column]) for column in set(line.cells) - small)
    ]


def _has_stacked_figures(lines: Sequence[PlacedLine], column: int, first: int) -> bool:
    """Whether a column has three figures, or two with a label each. Two alone may be a count and its share."""
    numbers = [line for line in lines if column in line.cells and line.cells[column].is_number]
    figures = numbers[:1] + [
        line
        for above, line in pairwise(numbers)
        if not is_cut_number(above.cells[column].text, line.cells[column].text)
    ]
    labelled = [
        line for line in figures if first in line.cells or not all(p.is_number for p in line.cells.values())
    ]
    return len(figures) >= 3 or len(labelled) >= 2


def _had_room(lines: Sequence[PlacedLine]) -> bool:
    """Whether each cell's next line would have fitted beside the last, so that none of them was wrapped."""
    return all(
        above.cells[left].box.right + line.cells[left].box.width + above.size < above.cells[right].box.left
        for above, line in pairwise(lines)
        for left, right in pairwise(sorted(above.cells))
    )


def _carries_on(phrase: Phrase) -> bool:
    """Whether a phrase reads like the rest of what stands above it."""
    text = phrase.text
    return (text[0].islower() and text not in _PLACEHOLDERS) or text[0] in "(&" or text[0] in BULLETS


class _Spacing:
    """How a table sets its lines: how far apart, and how wide each column's text gets."""

    def __init__(self, lines: Sequence[PlacedLine]) -> None:
        self.extents: dict[int, Box] = {}
        for line in lines:
            for column, phrase in line.cells.items():
                if len(line.cells) > 1 or column not in self.extents:
                    self.extents[column] = Box.around([phrase.box, self.extents.get(column, phrase.box)])
        steps = [(_step(above, line), above, line) for above, line in pairwise(lines) if not line.rule_above]
        leading = min(
            [step for step, *_ in steps if step > _HALF_LINE] + _steps_in_columns(lines), default=1.2
        )
        self.widest_leading = min(leading + _PADDING, _WIDEST_LEADING)
        close = [(above, line) for step, above, line in steps if step <= self.widest_leading]
        wrapped = [self._may_be_one_row(above, line) for above, line in close]
        self.is_padded = len(close) < len(lines) - 1 and sum(wrapped) >= 0.8 * len(wrapped)
        """Rows are further apart than the lines of a cell, so that spacing alone tells them apart."""
        if not self.is_padded:
            self.widest_leading = min(leading + 2 * _PADDING, _WIDEST_LEADING)
        self._lower_case = {column for column in self.extents if self._is_lower_case(column, lines)}

    def _is_lower_case(self, column: int, lines: Sequence[PlacedLine]) -> bool:
        """Whether the column's cells start with small letters anyway, so that one is no sign of a wrapped line."""
        rows = [
            line
            for line in lines
            if len(line.cells) == len(self.extents) or any(p.is_number for p in line.cells.values())
        ]
        texts = [line.cells[column].text for line in rows if column in line.cells]
        if texts and _is_one_sentence(texts):
            return False
        return sum(text[0].islower() for text in texts) > 0.6 * len(texts)

    def _may_be_one_row(self, above: PlacedLine, line: PlacedLine) -> bool:
        pairs = [
            (column, above.cells[column], line.cells[column])
            for column in line.cells
            if column in above.cells
        ]
        if _is_loose(line) and len(line.cells) == 1:  # The author may have broken the line early.
            return True
        return all(
            _carries_on(below)
            or is_cut_number(upper.text, below.text)
            or (not below.is_number and self.would_wrap(column, upper, below))
            for column, upper, below in pairs
        )

    def would_wrap(self, column: int, above: Phrase, below: Phrase) -> bool:
        """Whether the first word below would not have fitted on the line above."""
        extent = self.extents[column]
        indent = above.box.left - extent.left if column == 0 else 0
        return indent + above.box.width + below.words[0].box.width + 0.25 * above.size > extent.width

    def carries_on(self, column: int, phrase: Phrase) -> bool:
        return _carries_on(phrase) and not (phrase.text[0].islower() and column in self._lower_case)


def _is_one_sentence(texts: Sequence[str]) -> bool:
    """Whether a column's lines open with a capital and several words, and only the last has a full stop."""
    stops = [text.endswith(".") for text in texts]
    return texts[0][0].isupper() and len(texts[0].split()) > 2 and stops[-1] and not any(stops[:-1])


def _step(above: PlacedLine, line: PlacedLine) -> float:
    """From one baseline to the next, in ems."""
    return (line.box.bottom - above.box.bottom) / max(above.size, line.size)


def _steps_in_columns(lines: Sequence[PlacedLine]) -> list[float]:
    """The steps between lines that have a line of other columns halfway between them."""
    return [
        step
        for above, between, line in zip(lines, lines[1:], lines[2:], strict=False)
        if set(above.cells) & set(line.cells) - set(between.cells)
        and (step := _step(above, line)) > _HALF_LINE
    ]


def _is_loose(line: PlacedLine) -> bool:
    """Whether the line has neither a label nor a figure, and so is only part of a row."""
    return 0 not in line.cells and not any(phrase.is_number for phrase in line.cells.values())


def _is_set_at_the_bottom(lines: Sequence[PlacedLine], spacing: _Spacing) -> bool:
    """Whether a row's label stands beside the last line of its wrapped cells, as a spreadsheet prints it."""
    if spacing.is_padded or _is_loose(lines[-1]):
        return False
    runs_on = _is_loose(lines[0])
    for above, line in pairwise(lines):
        if _step(above, line) < _HALF_LINE:
            return False
        carries_on = any(_carries_on(line.cells[column]) for column in line.cells if column in above.cells)
        if carries_on and _is_loose(line) and not _is_loose(above):
            return False
        if carries_on and _is_loose(above) and not _is_loose(line):
            runs_on = True
    return runs_on


def _ending_at_labels(lines: Sequence[PlacedLine], spacing: _Spacing) -> list[list[PlacedLine]]:
    """The rows, with each loose line in the row below it."""
    rows: list[list[PlacedLine]] = []
    for above, line in zip([None, *lines], lines, strict=False):
        if above and (
            _is_loose(above) or (not _is_loose(line) and _belongs_to(rows[-1], line, None, spacing))
        ):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _by_spacing(lines: Sequence[PlacedLine], spacing: _Spacing) -> list[list[PlacedLine]]:
    rows = [[lines[0]]]
    for index, line in enumerate(lines[1:], 1):
        following = lines[index + 1] if index + 1 < len(lines) else None
        if _belongs_to(rows[-1], line, following, spacing):
            rows[-1].append(line)
        else:
            rows.append([line])
    return rows


def _belongs_to(
    row: Sequence[PlacedLine], line: PlacedLine, following: PlacedLine | None, spacing: _Spacing
) -> bool:
    """Whether the line carries on the row above it."""
    above = {column: phrase for earlier in row for column, phrase in earlier.cells.items()}
    shared = [column for column in line.cells if column in above]
    step = _step(row[-1], line)
    if any(_are_two_figures(above[column], line.cells[column]) for column in shared):
        return False
    # A label that stands between two rows is near both of them.
    if len(shared) > 1 and all(_is_far_below(above[column], line.cells[column]) for column in shared):
        return False
    if step < _HALF_LINE:
        return True
    if step > spacing.widest_leading:
        return False
    if any(above[column].is_bold != line.cells[column].is_bold for column in shared):
        return False
    carried = [spacing.carries_on(column, line.cells[column]) for column in shared]
    wrapped = [spacing.would_wrap(column, above[column], line.cells[column]) for column in shared]
    if spacing.is_padded and not (set(above) == {0} and above[0].text.endswith(":")):
        return True
    if set(above) == {0} and 0 in line.cells:
        return _ends_label(above[0], line, following, spacing)
    if len(shared) < len(line.cells):  # It fills a cell that the row has left empty so far.
        return bool(shared) and all(carried)
    if any(above[column].is_number for column in shared):  # Only a bracket can follow a figure.
        return 0 not in line.cells and all(carried) and not any(above[c].text[0] in "([" for c in shared)
    if all(carried):
        return True
    if len(line.cells) == len(above) > 1:
        return any(carried) and all(wrapped) and 0 in shared and carried[shared.index(0)]
    if set(line.cells) == {0}:
        return all(wrapped) and _hangs(above[0], line.cells[0], following)
    if 0 in line.cells:
        return all(wrapped) and any(carried) and not any(phrase.is_number for phrase in above.values())
    return all(wrapped) or any(carried)


def _are_two_figures(above: Phrase, below: Phrase) -> bool:
    """Whether they cannot be in one cell. A figure in brackets can, as the share or the error of the one above."""
    if _WITH_UNIT.fullmatch(above.text) and _WITH_UNIT.fullmatch(below.text):
        return True
    are_numbers = above.is_number and below.is_number
    return are_numbers and below.text[0] not in "([" and not is_cut_number(above.text, below.text)


def _is_far_below(above: Phrase, below: Phrase) -> bool:
    return below.box.bottom - above.box.bottom > _BLANK_LINE * below.size


def _ends_label(label: Phrase, line: PlacedLine, following: PlacedLine | None, spacing: _Spacing) -> bool:
    """Whether a line finishes the label above it, which is otherwise the title of a section."""
    first = line.cells[0]
    if label.text.endswith(":"):
        return False
    if spacing.carries_on(0, first) or label.text.endswith(UNFINISHED):
        return True
    return spacing.would_wrap(0, label, first) and _hangs(label, first, following)


def _hangs(label: Phrase, rest: Phrase, following: PlacedLine | None) -> bool:
    """Whether the second line is indented under the first as no row near it is."""
    after = following.cells.get(0) if following else None
    if rest.box.left - label.box.left < 0.3 * rest.size:
        return False
    return after is None or after.box.left < rest.box.left - 0.3 * rest.size
