"""Finds the runs of lines that may be tables, among the prose of a page."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.aligned import rule_cover
from kb_assets.cleaning.pages.tables.phrases import (
    UNFINISHED,
    TextLine,
    is_caption_or_note,
    is_cut_number,
    text_lines,
)
from kb_assets.cleaning.pages.tables.zones import zones
from kb_assets.cleaning.pages.words import Box, Word, is_bold

_WIDEST_ROW_GAP = 2.6  # Ems of white space between two rows.
_LONGEST_CELL = 30  # Lines.
_FULL_RULE = 0.85  # Of the table's width.


def regions(words: Sequence[Word], drawing: Drawing) -> Iterator[list[TextLine]]:
    """Runs of lines that have wide gaps in the same places."""
    lines = text_lines(words, drawing.verticals)
    if sum(map(_is_row, lines)) < 2:
        return
    for zone in zones(lines, drawing):
        yield from _runs(zone, drawing)


def _is_row(line: TextLine) -> bool:
    """Whether a line has several cells. A list's item or a footnote has only its mark and its text."""
    if len(line.phrases) < 2 or is_caption_or_note(line.text):
        return False
    return len(line.phrases) > 2 or not line.phrases[0].is_item_mark


def _runs(lines: Sequence[TextLine], drawing: Drawing) -> Iterator[list[TextLine]]:
    free = index = 0
    while index < len(lines):
        if not _is_row(lines[index]):
            index += 1
            continue
        end = _end(lines, index, drawing)
        rows = [line for line in lines[index:end] if _is_row(line)]
        if len(rows) >= 2:
            box = Box.around(line.box for line in rows)
            yield list(lines[_start(lines, index, free, box, drawing) : end])
            free = end
        index = end


def _end(lines: Sequence[TextLine], start: int, drawing: Drawing) -> int:
    """The index after the last line of the table whose first row is at `start`."""
    rows, box, last = [lines[start]], lines[start].box, start
    index = start + 1
    while index < len(lines) and _goes_on(lines, index, last, rows, box, drawing):
        if _is_row(lines[index]):
            if _is_another_header(lines, index, last, rows):
                break
            rows.append(lines[index])
            box, last = Box.around([box, lines[index].box]), index
        elif _are_staggered(lines[index - 1], lines[index]) and lines[index].box.gap(box) < 0:
            last = index
        index += 1
    end = last + 1
    while end < index and _finishes_cell(lines[end - 1], lines[end], rows, box, drawing):
        end += 1
    return end


def _are_staggered(above: TextLine, line: TextLine) -> bool:
    """Whether two lines are cells of one row that differ in height, each centred in it."""
    return line.box.top < above.box.bottom - 0.2 * line.size and line.box.gap(above.box) > 0


def _goes_on(
    lines: Sequence[TextLine], index: int, last: int, rows: Sequence[TextLine], box: Box, drawing: Drawing
) -> bool:
    above, line, size = lines[index - 1], lines[index], rows[-1].size
    gap = (line.box.top - above.box.bottom) / size
    is_ruled = rule_cover(above.box.y, line.box.y, box, drawing) > _FULL_RULE
    model = max(rows[-6:], key=lambda row: len(row.phrases))
    widest_gap = _WIDEST_ROW_GAP + (2 if _is_same_shape(line, model) else 1 if is_ruled else 0)
    if gap > widest_gap or line.size > 1.35 * size:
        return False
    just_above = lines[max(index - 2, 0) : index]
    if is_caption_or_note(line.text) and not _is_in_a_later_cell(line, just_above, model):
        return False
    if _is_row(line):
        crossings = _crossings(line, model) + _crossings(model, line)
        is_close = gap < 1 and index == last + 1
        in_header = len(rows) <= 4 and len(line.phrases) > len(model.phrases) and gap < 1.6
        return is_close or in_header or crossings == 0 or (crossings == 1 and len(model.phrases) > 3)
    if line.box.gap(box) > 0 and line.box.left > box.left:
        return gap < 0.6
    labels = [other for other in lines[last + 1 : index + 1] if other.box.left < model.phrases[0].box.right]
    if sum(not label.text[0].islower() for label in labels) > 3 or index - last > _LONGEST_CELL:
        return False
    if not _crossings(line, model) or len(line.words) < 7:
        return True
    # A long line across the columns is prose, unless it is one title between rows of the same shape.
    following = lines[index + 1] if index + 1 < len(lines) else line
    return _is_same_shape(following, model) and index - last <= 2 and not line.text.endswith(".")


def _is_in_a_later_cell(line: TextLine, above: Sequence[TextLine], model: TextLine) -> bool:
    """Whether a line carries on a cell beyond the first column, however much it reads like a caption or a note."""
    if line.box.left < model.phrases[0].box.right or _crossings(line, model):
        return False
    return any(
        phrase.box.gap(line.box) < 0
        and not phrase.is_number
        and line.box.top - phrase.box.bottom < 0.6 * line.size
        for other in above
        for phrase in other.phrases
    )


def _is_same_shape(line: TextLine, model: TextLine) -> bool:
    """Whether the line has three or more phrases, each under one of the model's."""
    pairs = zip(line.phrases, model.phrases, strict=False)
    return len(line.phrases) == len(model.phrases) > 2 and all(
        one.box.gap(other.box) < 0 for one, other in pairs
    )


def _crossings(line: TextLine, model: TextLine) -> int:
    """How many of the line's phrases lie over more than one of the model's."""
    return sum(sum(phrase.box.gap(other.box) < 0 for other in model.phrases) > 1 for phrase in line.phrases)


def _is_another_header(lines: Sequence[TextLine], index: int, last: int, rows: Sequence[TextLine]) -> bool:
    """Whether a row, some way below the last, opens a table of its own."""
    line = lines[index]
    gap = max(below.box.top - above.box.bottom for above, below in pairwise(lines[last : index + 1]))
    if len(rows) < 2:
        return False
    usual = min(below.box.top - above.box.bottom for above, below in pairwise(rows[-4:]))
    if gap < usual + 0.8 * line.size:
        return False
    repeats = any(
        line.phrases[0].text == row.phrases[0].text and not row.phrases[0].is_number for row in rows[:1]
    )
    is_names = not any(phrase.is_number for phrase in line.phrases)
    return repeats or (is_names and is_bold(line.words) and not is_bold(rows[-1].words))


def _finishes_cell(
    above: TextLine, line: TextLine, rows: Sequence[TextLine], box: Box, drawing: Drawing
) -> bool:
    """Whether a line below the last row is the rest of one of its cells."""
    if rule_cover(above.box.y, line.box.y, box, drawing) > _FULL_RULE or len(line.phrases) > 1:
        return False
    if line.box.top - above.box.bottom > 0.6 * line.size or _crossings(line, rows[-1]):
        return False
    if line.box.left > rows[-1].phrases[0].box.right or line.text[0].islower() or line.text[0] == "(":
        return True
    if above.phrases[0].text.endswith(UNFINISHED) or is_cut_number(above.phrases[0].text, line.text):
        return True
    is_closed = rule_cover(line.box.y, line.box.bottom + line.size, box, drawing) > _FULL_RULE
    return is_closed or line.box.top < above.box.bottom


def _start(lines: Sequence[TextLine], first_row: int, free: int, box: Box, drawing: Drawing) -> int:
    """The index of the table's first line. The header may begin with lines of one phrase."""
    start = first_row
    stub = min(
        (line.phrases[0].box for line in lines[first_row : first_row + 6] if _is_row(line)),
        key=lambda b: b.left,
    )
    while start > max(free, first_row - 4):
        line, below = lines[start - 1], lines[start]
        cover = rule_cover(line.box.y, below.box.y, box, drawing)
        gap = (below.box.top - line.box.bottom) / below.size
        if (
            is_caption_or_note(line.text)
            or gap > 1.5
            or line.size > 1.2 * below.size
            or line.box.gap(box) > 0
        ):
            break
        above = lines[start - 2].box.y if start > 1 else -1e9
        has_top_rule = rule_cover(max(above, line.box.top - 1.5 * line.size), line.box.y, box, drawing) > 0.5
        is_over_values = line.box.left > stub.right
        if cover > _FULL_RULE:
            is_part = has_top_rule and is_over_values
        elif is_over_values:
            follows_caption = start > 1 and line.box.top - lines[start - 2].box.bottom < 0.5 * line.size
            follows_caption = follows_caption and lines[start - 2].box.left < stub.right
            is_part = (
                has_top_rule or cover > 0.05 or (gap < 0.8 and len(line.words) < 7 and not follows_caption)
            )
        else:
            is_part = not _crossings(line, below) and (has_top_rule or gap < 0)
        if not is_part:
            break
        start -= 1
    return start
