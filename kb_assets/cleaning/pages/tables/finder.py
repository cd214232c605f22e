"""Finds a page's tables: first those whose cells are drawn, and then those that only alignment shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kb_assets.cleaning.colours import WHITE
from kb_assets.cleaning.pages.drawing import Drawing, Rule, joined
from kb_assets.cleaning.pages.tables.aligned import aligned_matrix
from kb_assets.cleaning.pages.tables.grid import Found, grid_of, words_in
from kb_assets.cleaning.pages.tables.groups import merge_labels
from kb_assets.cleaning.pages.tables.phrases import TextLine, is_number, text_lines
from kb_assets.cleaning.pages.tables.plausibility import is_aligned_table, is_ruled_table
from kb_assets.cleaning.pages.tables.regions import regions
from kb_assets.cleaning.pages.tables.ruled import hides_columns, is_cut_by_rules, lattices, ruled_matrix
from kb_assets.cleaning.pages.words import Box, Word

_TYPED_RULE = re.compile(r"[-_=─━–—]{6,}")
_LONGEST_NAME = 6  # Words.
_FEWEST_WORDS = 4
_MOST_MISFITS = 0.3  # Of the lines. With more, a grid would put values under the wrong names.


def find_tables(words: Sequence[Word], drawing: Drawing) -> list[Found]:
    """The tables among these words, also those that are turned on the page."""
    drawing = drawing.with_shade_edges()
    found = _upright_tables(words, drawing)
    for angle in (90, 270, 180):
        if sum(word.angle == angle for word in words) < _FEWEST_WORDS:
            continue
        originals = {word.turned(angle): word for word in without(words, found)}
        for table in _upright_tables(list(originals), drawing.turned(angle)):
            grid = table.grid and replace(table.grid, box=table.grid.box.turned(-angle))
            found.append(Found([originals[word] for word in table.words], grid))
    return found


def without(words: Sequence[Word], tables: Sequence[Found]) -> list[Word]:
    taken = {word for table in tables for word in table.words}
    return [word for word in words if word not in taken] if taken else list(words)


def _upright_tables(words: Sequence[Word], drawing: Drawing) -> list[Found]:
    found: list[Found] = []
    for lattice in lattices(drawing):
        inside = without([word for word in words if lattice.box.holds(word.box)], found)
        upright = [word for word in inside if not word.angle]
        if len(upright) < max(_FEWEST_WORDS, len(inside) / 3) or is_cut_by_rules(lattice, upright):
            continue
        matrix = ruled_matrix(lattice, inside)
        if not matrix or len(matrix[0]) < 2:
            continue
        if hides_columns(matrix):
            own = words_in(matrix)
            lines = text_lines([word for word in own if not word.angle], drawing.verticals)
            table = _aligned_table(lines, own, drawing)
            if drawing.colour_at(lattice.box.left + 2, lattice.box.y) != WHITE:
                table = _table_around(own, without(words, found), drawing) or table
            if table:
                found.append(table)
            elif is_ruled_table(matrix, lattice.box, drawing):  # Such as one with a table in a cell.
                found.append(Found(own, None))
        elif is_ruled_table(matrix, lattice.box, drawing):
            in_cells = Box.around(word.box for word in words_in(matrix))
            grid = grid_of(matrix, drawing) if merge_labels(matrix[1:], drawing) else None
            found.append(Found([word for word in inside if in_cells.holds(word.box)], grid))
    return found + list(_unruled_tables(without(words, found), drawing))


def _table_around(part: Sequence[Word], words: Sequence[Word], drawing: Drawing) -> Found | None:
    """The larger table that holds this part. Stripes that a merged cell joins look like a frame around it."""
    own = set(part)
    return next((table for table in _unruled_tables(words, drawing) if own < set(table.words)), None)


def _unruled_tables(words: Sequence[Word], drawing: Drawing) -> Iterator[Found]:
    typed = [word for word in words if len(word.text) > 5 and _TYPED_RULE.fullmatch(word.text)]
    if typed:
        rules = [Rule(word.box.y, word.box.left, word.box.right) for word in typed]
        drawing = replace(drawing, horizontals=joined([*drawing.horizontals, *rules]))
    names = _sideways_names(words)
    upright = [word for word in words if not word.angle and word not in typed]
    for lines in regions([*upright, *names], drawing):
        if not _is_code(lines, upright) and (table := _aligned_table(lines, words, drawing)):
            yield Found([word for own in table.words for word in names.get(own, [own])], table.grid)


def _sideways_names(words: Sequence[Word]) -> dict[Word, list[Word]]:
    """A row of names that are set sideways over narrow columns, each as one upright word that stands for its own."""
    names = {}
    for angle in (90, 270):
        lines = text_lines(word.turned(angle) for word in words if word.angle == angle)
        phrases = [
            (line.text, line.box.turned(-angle), line.words) for line in lines if len(line.phrases) == 1
        ]
        if len(phrases) < max(2, len(lines)) or any(len(line.words) > _LONGEST_NAME for line in lines):
            continue
        bottom = max(box.bottom for _, box, _ in phrases)
        if all(box.is_level_with(phrases[0][1]) for _, box, _ in phrases):
            for text, box, own in phrases:
                name = Word(text, Box(box.left, bottom - box.width, box.right, bottom), own[0].style)
                names[name] = [word for word in words if word.angle == angle and box.holds(word.box)]
    return names


def _aligned_table(lines: Sequence[TextLine], words: Sequence[Word], drawing: Drawing) -> Found | None:
    aligned = aligned_matrix(lines, drawing) if len(lines) > 1 else None
    if not aligned or not is_aligned_table(aligned.matrix, lines, drawing):
        return None
    in_cells = words_in(aligned.matrix)
    box = Box.around(word.box for word in in_cells)
    fillers = [word for word in words if not word.text.strip(".…-_=─━–—") and box.holds(word.box)]
    own = list(dict.fromkeys([*in_cells, *fillers]))
    if aligned.misfits > _MOST_MISFITS:
        # Justified prose has gaps that fit no columns either.
        figures = sum(phrase.is_number for line in lines for phrase in line.phrases)
        return Found(own, None) if figures >= len(lines) else None
    if not aligned.has_clear_groups:
        return Found(own, None)
    return Found(own, grid_of(aligned.matrix, drawing, aligned.header_rows))


def _is_code(lines: Sequence[TextLine], page: Sequence[Word]) -> bool:
    """Monospaced columns are code or a program's output, unless they are figures on a typewritten page."""
    words = [word for line in lines for word in line.words]
    if sum(word.style.monospaced for word in words) < 0.9 * len(words):
        return False
    is_typewritten = sum(word.style.monospaced for word in page) > 0.9 * len(page)
    return not is_typewritten or sum(is_number(word.text) for word in words) < 0.5 * len(words)
