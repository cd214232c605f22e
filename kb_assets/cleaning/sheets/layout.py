"""Finds the tables on a sheet, with their titles, headers and notes. Every cell ends up in one of them.

A title and notes become a heading and paragraphs, and a header of two rows is joined, as in `Cost EU`. Empty rows end
a table only if a new header follows, and an empty column only if its sides begin or end on different rows.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from kb_assets.cleaning.html.inline import joined
from kb_assets.cleaning.office.runs import as_heading
from kb_assets.cleaning.pictures import Piece
from kb_assets.cleaning.sheets.grid import Budget, Cell, Row, Sheet
from kb_assets.model.blocks import Block, Heading, Paragraph, Span, Table, Text, literal, plain

_FIGURE = re.compile(r"[^\w]{0,4}\d[\d\W]*(?:[AP]M|E[+-]\d+)?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}")
_UNNAMED = re.compile(
    r"(?:sheet|tabelle|feuille|feuil|hoja|foglio|planilha|blad|лист|工作表|シート) ?\d*|", re.I
)
_LONGEST_TITLE = 120
_SAMPLE = 50

Rows = dict[int, Row]


@dataclass
class _Region:
    """A table, and the rows above it that are not part of it."""

    above: list[Row]
    rows: list[Row] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)

    def add(self, rows: list[Row]) -> None:
        self.rows += rows
        self.columns.update(*rows)


def workbook_pieces(sheets: Iterable[Sheet]) -> list[Piece]:
    filled = [sheet for sheet in sheets if not sheet.is_hidden and (sheet.rows or sheet.extras)]
    budget = Budget()
    pieces: list[Piece] = []
    for sheet in filled:
        level = 3 if len(filled) > 1 else 2
        own: list[Piece] = [b for part in _side_by_side(sheet.rows) for b in _blocks(part, level, budget)]
        if own[:1] == [Heading(3, literal(sheet.name))]:
            del own[0]
        if len(filled) > 1:
            own.insert(0, Heading(2, literal(sheet.name)))
        elif not _UNNAMED.fullmatch(sheet.name):  # As the only heading, "Data" would become the title.
            is_titled = bool(own) and isinstance(own[0], Heading)
            own.insert(is_titled, Paragraph((Span(sheet.name, strong=True),)))
        pieces += [*own, *sheet.extras]
    return pieces


def _side_by_side(rows: Rows) -> list[Rows]:
    """An empty column parts two tables if they begin or end on different rows. Otherwise it is spacing."""
    columns = sorted({column for row in rows.values() for column in row})
    starts = [0, *(index + 1 for index, (a, b) in enumerate(pairwise(columns)) if b > a + 1)]
    group_of = {
        column: start for start, end in pairwise([*starts, len(columns)]) for column in columns[start:end]
    }
    if len(starts) == 1:
        return [rows]
    groups: dict[int, Rows] = {start: {} for start in starts}
    for number, row in rows.items():
        for column, cell in row.items():
            groups[group_of[column]].setdefault(number, {})[column] = cell
    parts: list[Rows] = []
    before: list[int] = []
    for group in groups.values():
        wide = sorted(number for number, row in group.items() if _size(row) > 1)
        is_table = len(wide) > 1 and _is_header(group[wide[0]])
        # Columns of figures whose last rows are empty still belong to the labels at their left.
        is_apart = (
            is_table
            and before
            and (wide[0] != before[0] or wide[-1] > before[-1] or _has_labels(group, wide))
        )
        if not parts or (is_apart and (wide[0], wide[-1]) != (before[0], before[-1])):
            parts.append({})
            before = []
        before = before or wide
        for number, row in group.items():
            parts[-1].setdefault(number, {}).update(row)
    return parts


def _has_labels(rows: Rows, numbers: list[int]) -> bool:
    return not any(_is_figure(rows[number][min(rows[number])]) for number in numbers)


def _blocks(rows: Rows, level: int, budget: Budget) -> Iterator[Block]:
    for region in _regions(rows):
        for index, row in enumerate(region.above):
            text = _line(row)
            is_title = index == 0 and region.rows and _size(row) == 1 and _is_title(plain(text))
            yield Heading(level, as_heading(text)) if is_title else Paragraph(text)
        if region.rows:
            yield _table(region.rows, sorted(region.columns), budget)


def _regions(rows: Rows) -> Iterator[_Region]:
    """Empty rows end a table only if what follows looks like another."""
    bands: list[list[Row]] = []
    for number in sorted(rows):
        if number - 1 not in rows:
            bands.append([])
        bands[-1].append(rows[number])
    region = _Region([])
    loose: list[Row] = []
    for index, band in enumerate(bands):
        following = [row for later in bands[index : index + 5] for row in later[:_SAMPLE]]
        start = _header_index(band, following if len(band) < 3 else band)
        if 0 < start < len(band) and (groups := _spread(band[start - 1], band[start])):
            start -= 1
            band[start] = groups
        if (
            region.rows
            and start < len(band)
            and not _opens_a_table(band[start:], region, bool(loose or start))
        ):
            region.add([*loose, *band])
            loose = []
        elif start < len(band):
            yield region
            region, loose = _Region([*loose, *band[:start]]), []
            region.add(band[start:])
        elif region.rows and not loose and _continues(band, region):
            region.add(band)
        else:
            loose += band
    yield region
    yield _Region(loose)


def _header_index(band: list[Row], sample: list[Row]) -> int:
    """The rows before it are titles and remarks, which are much narrower than the table."""
    sizes = sorted(len(row) for row in sample[:_SAMPLE] if _size(row) > 1)
    usual = sizes[len(sizes) // 2] if sizes else 2
    for index, row in enumerate(band):
        below = band[index + 1] if index + 1 < len(band) else row
        lacks_corner = usual == 2 and len(row) == 1 and min(row) == max(below) > min(below)
        if lacks_corner or (_size(row) > 1 and 2 * len(row) > usual):
            return index
    return len(band)


def _spread(groups: Row, header: Row) -> Row | None:
    """Names of groups of columns, as a file with no merged cells has them: each over its first column only."""
    if _size(groups) < 2 or max(groups) - min(groups) < len(groups) or not set(header).issuperset(groups):
        return None
    spread: Row = {}
    cell = None
    for column in sorted(header):
        if cell := groups.get(column, cell):
            spread[column] = cell
    return spread if _is_header(groups) and _is_header(header) else None


def _continues(band: list[Row], region: _Region) -> bool:
    """Sparse rows of a table, as against a note below it."""
    return all(region.columns.issuperset(row) and _size(row) > 1 for row in band)


def _opens_a_table(band: list[Row], region: _Region, is_titled: bool) -> bool:
    first, body = band[0], region.rows[1:][-_SAMPLE:]
    if not _is_header(first):
        return False
    if first == region.rows[0]:
        return True
    if len(band) > 1 and not region.columns.issuperset(first):
        return True
    if not body:
        return is_titled
    wide = [row for row in body if _size(row) > 1]
    for column, cell in first.items():
        above = [row[column] for row in wide if column in row]
        below = [row[column] for row in band[1:_SAMPLE] if column in row]
        if (
            not _is_figure(cell)
            and below
            and any(cells and all(map(_is_figure, cells)) for cells in (above, below))
        ):
            return True
    always = {column for column in region.columns if wide and all(column in row for row in wide)}
    return len(band) > 1 and (is_titled or not always <= set().union(*band[:_SAMPLE]))


def _table(rows: list[Row], columns: list[int], budget: Budget) -> Table:
    budget.spend(len(rows) * len(columns))
    figures = sum(_is_figure(cell) and not _YEAR.fullmatch(cell.text) for cell in rows[0].values())
    depth = int(2 * figures <= len(rows[0]))
    # A name merged over several columns has their own names below it.
    while (
        0 < depth < min(len(rows) - 1, 4)
        and _size(rows[depth - 1]) < len(rows[depth - 1])
        and _is_header(rows[depth])
    ):
        depth += 1
    names = (dict.fromkeys(row[column].spans for row in rows[:depth] if column in row) for column in columns)
    body = (row if _size(row) > 1 else {min(row): row[min(row)]} for row in rows[depth:])
    return Table(
        tuple(joined(name, " ") for name in names),
        tuple(tuple(_text(row.get(column)) for column in columns) for row in body),
    )


def _size(row: Row) -> int:
    return len(set(map(id, row.values())))


def _is_figure(cell: Cell) -> bool:
    return len(cell.text) < 40 and _FIGURE.fullmatch(cell.text) is not None


def _is_header(row: Row) -> bool:
    """Years may name columns, though not the first, and never just one."""
    figures = [cell for cell in row.values() if _is_figure(cell)]
    return len(figures) != 1 and all(_YEAR.fullmatch(cell.text) for cell in figures)


def _is_title(text: str) -> bool:
    return len(text) <= _LONGEST_TITLE and "\n" not in text and not text.endswith(".") and text[0] != "#"


def _text(cell: Cell | None) -> Text:
    return cell.spans if cell else ()


def _line(row: Row) -> Text:
    cells = {id(row[column]): row[column] for column in sorted(row)}
    return tuple(span for cell in cells.values() for span in (Span(" "), *_text(cell)))[1:]
