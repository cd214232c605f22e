"""Tables to full grids. One that lays a page out, or holds what a cell cannot, becomes ordinary blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from kb_assets.cleaning.html.inline import joined
from kb_assets.cleaning.html.names import HEADINGS
from kb_assets.cleaning.html.tree import Element
from kb_assets.model.blocks import (
    Block,
    Code,
    Heading,
    ListBlock,
    Paragraph,
    Quote,
    Span,
    Table,
    Text,
    literal,
    plain,
)
from kb_assets.model.errors import ItemError

MAX_ADDED_CELLS = 500_000
MAX_REPEATED_CHARACTERS = 10_000_000
_LONGEST_DATA_CELL = 2_000
_NUMBER = re.compile(r"\s*(\d{1,9})")


class Allowance:
    """Counts what filling out a page's tables adds to it."""

    def __init__(self) -> None:
        self.cells = self.characters = 0

    def spend(self, cells: int, characters: int) -> None:
        self.cells += cells
        self.characters += characters
        if self.cells > MAX_ADDED_CELLS or self.characters > MAX_REPEATED_CHARACTERS:
            raise ItemError(
                f"has table spans that add over {MAX_ADDED_CELLS:,} cells or {MAX_REPEATED_CHARACTERS:,} "
                "characters; correct its rowspan and colspan values, or exclude it"
            )


class _Cell(NamedTuple):
    element: Element
    blocks: Sequence[Block]
    text: Text


_Row = list[_Cell | None]


def is_layout(table: Element) -> bool:
    rows = [_cells(row) for row in _rows(table)]
    cells = [cell for row in rows for cell in row]
    if sum(part.size for part in (*cells, *captions(table))) < table.size:
        return True  # A grid would lose the text that is outside its cells.
    if sum(cell.tag == "th" for cell in cells) > 1:
        return False
    if table.get("role") in ("presentation", "none") or len(rows) < 2 or max(map(len, rows)) < 2:
        return True
    return any(cell.size > _LONGEST_DATA_CELL or cell.find(HEADINGS | {"table"}) for cell in cells)


def convert(table: Element, read: Callable[[Element], Sequence[Block]], allowance: Allowance) -> list[Block]:
    rows = _rows(table)
    grid = _grid(rows, read, allowance)
    width = max(map(len, grid), default=0)
    allowance.spend(sum(width - len(row) for row in grid), 0)
    grid = [row + [None] * (width - len(row)) for row in grid]
    depth = _header_depth(rows, grid)
    header = tuple(_column_name([row[column] for row in grid[:depth]]) for column in range(width))
    body = [row for row in grid[depth:] if any(cell and cell.blocks for cell in row)]
    if any(cell and _needs_blocks(cell.blocks) for row in body for cell in row):
        allowance.spend(0, len(body) * sum(len(plain(name)) for name in header))
        return [ListBlock(tuple(_record(header, row) for row in body))]
    texts = [header, *(tuple(cell.text if cell else () for cell in row) for row in body)]
    used = [column for column in range(width) if any(row[column] for row in texts)]
    header, *filled = (tuple(row[column] for column in used) for row in texts)
    return [Table(header, tuple(filled))] if used else []


def captions(table: Element) -> list[Element]:
    return [child for child in table.elements() if child.tag == "caption"]


def _rows(table: Element) -> list[Element]:
    return sorted(_outermost(table, ("tr",)), key=lambda row: bool(row.parent and row.parent.tag == "tfoot"))


def _cells(row: Element) -> list[Element]:
    return list(_outermost(row, ("td", "th")))


def _outermost(element: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    """A table made of `div` elements may have any wrappers around its rows and cells."""
    for child in element.elements():
        if child.tag in tags:
            yield child
        elif child.tag not in ("table", "caption"):
            yield from _outermost(child, tags)


def _grid(
    rows: list[Element], read: Callable[[Element], Sequence[Block]], allowance: Allowance
) -> list[_Row]:
    grid: list[_Row] = [[] for _ in rows]
    group_ends = {row.parent: index + 1 for index, row in enumerate(rows)}
    for top, row in enumerate(rows):
        column = 0
        for element in _cells(row):
            before = allowance.characters
            blocks = read(element)
            size = element.size + allowance.characters - before  # A table in the cell may have grown too.
            cell = _Cell(element, blocks, joined(_lines(blocks), "\n"))
            while column < len(grid[top]) and grid[top][column]:
                column += 1
            remaining = group_ends[row.parent] - top
            down = min(_span(element, "rowspan") or remaining, remaining)
            across = min(_span(element, "colspan") or 1, 1000)  # The standard's own cap.
            if copies := down * across - 1:
                allowance.spend(copies, copies * size)
            for target in grid[top : top + down]:
                if (gap := column - len(target)) > 0:
                    allowance.spend(gap, 0)
                    target += [None] * gap
                target[column : column + across] = [cell] * across
            column += across
    return _without_phantom_columns(grid)


def _without_phantom_columns(grid: list[_Row]) -> list[_Row]:
    """`colspan="100"` means "all the way across", not a hundred columns."""
    width = 0
    for row in grid:
        end = len(row)
        while end > 1 and row[end - 1] is row[end - 2]:
            end -= 1
        width = max(width, end)
    return [row[:width] for row in grid]


def _span(cell: Element, name: str) -> int:
    match = _NUMBER.match(cell.get(name)) if name in cell.attrs else None
    return int(match[1]) if match else 1


def _header_depth(rows: list[Element], grid: list[_Row]) -> int:
    for depth, (row, cells) in enumerate(zip(rows, grid, strict=True)):
        filled = [cell for cell in cells if cell and cell.blocks]
        in_head = row.parent is not None and row.parent.tag == "thead"
        is_header = in_head or all(cell.element.tag == "th" for cell in filled)
        if depth and not in_head and rows[0].parent is not row.parent:
            return depth
        if depth and _spans_the_table(cells) and not _spans_the_table(grid[depth - 1]):
            return depth  # It names the first group of rows, and not the columns.
        if not is_header:
            is_bold = all(span.strong or span.text.isspace() for cell in filled for span in cell.text)
            return depth or int(is_bold and len(rows) > 1)
    return min(len(rows), 1)


def _spans_the_table(cells: _Row) -> bool:
    return len(cells) > 1 and cells[0] is not None and cells[0] is cells[-1]


def _column_name(cells: _Row) -> Text:
    return joined({id(cell): cell.text for cell in cells if cell}.values(), " ")


def _lines(blocks: Sequence[Block]) -> Iterator[Text]:
    for block in blocks:
        match block:
            case Paragraph(text) | Heading(text=text):
                yield text
            case Code(source):
                yield from ((Span(line, code=True),) for line in source.split("\n") if line)
            case Quote(inner):
                yield from _lines(inner)
            case ListBlock(items, start):
                for index, item in enumerate(items):
                    lines = list(_lines(item))
                    if lines and start is not None:  # Text elsewhere may refer to a step by its number.
                        lines[0] = (Span(f"{start + index}. "), *lines[0])
                    yield from lines
            case Table(header, rows):
                yield from (joined(row, ", ") for row in (header, *rows))


def _needs_blocks(blocks: Sequence[Block]) -> bool:
    return any(
        isinstance(block, Code | Table)
        or (isinstance(block, Quote) and _needs_blocks(block.blocks))
        or (isinstance(block, ListBlock) and any(map(_needs_blocks, block.items)))
        for block in blocks
    )


def _record(header: tuple[Text, ...], row: _Row) -> tuple[Block, ...]:
    """A row as blocks, each value after its column's name."""
    blocks: list[Block] = []
    for column, (name, cell) in enumerate(zip(header, row, strict=True)):
        if not cell or not cell.blocks or (column and cell is row[column - 1]):
            continue
        label = tuple(replace(span, strong=True) for span in name) + literal(":" if name else "")
        first, *rest = cell.blocks
        if isinstance(first, Paragraph):
            blocks += [Paragraph(joined([label, first.text], " ")), *rest]
        else:
            blocks += [Paragraph(label), *cell.blocks] if label else cell.blocks
    return tuple(blocks)
