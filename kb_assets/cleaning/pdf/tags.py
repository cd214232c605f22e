"""Reads tables from the structure tree of a tagged PDF, as Word and browsers write it."""

import ctypes
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from kb_assets.cleaning.pages.drawing import Drawing
from kb_assets.cleaning.pages.tables.grid import (
    LONGEST_CELL,
    Cell,
    Found,
    Matrix,
    compacted,
    filled_cells,
    grid_of,
)
from kb_assets.cleaning.pages.words import Box, Word

_DEEPEST = 40
_WIDEST_SPAN = 200
_LONGEST_SKIP = 100  # Children with nothing on the page, after which an element has no more there.
_NO_TABLES_INSIDE = {"P", "Span", "Link", "H1", "H2", "H3", "H4", "H5", "H6"}


class _TaggedCell(NamedTuple):
    cell: Cell
    is_header: bool
    rows: int
    columns: int


_Row = list[_TaggedCell]


class Tags:
    """A document's structure tree, read page by page."""

    def __init__(self, pdf: pdfium.PdfDocument) -> None:
        self._is_tagged = bool(raw.FPDFCatalog_IsTagged(pdf))
        # PDFium lists the children of all pages. This is where each long list had its last page's.
        self._resume_at: dict[int, int] = {}

    def tables(self, page: pdfium.PdfPage, words: Sequence[Word], drawing: Drawing) -> list[Found]:
        """The page's tagged tables, as far as the tags agree with where the words stand."""
        if not self._is_tagged or not (tree := raw.FPDF_StructTree_GetForPage(page)):
            return []
        by_id = defaultdict(list)
        for word in words:
            by_id[word.content_id].append(word)
        roots = (
            raw.FPDF_StructTree_GetChildAtIndex(tree, i)
            for i in range(raw.FPDF_StructTree_CountChildren(tree))
        )
        tables = [
            list(self._rows(table, by_id)) for root in roots if root for table in self._tables_in(root, 0)
        ]
        raw.FPDF_StructTree_Close(tree)
        return [found for rows in tables if (found := _found(rows, words, drawing))]

    def _tables_in(self, element: Any, depth: int) -> list[Any]:
        """The innermost tables. One that holds another lays out the page."""
        kind = _kind(element)
        if kind in _NO_TABLES_INSIDE or depth > _DEEPEST:
            return []
        inner = [table for child in self._children(element) for table in self._tables_in(child, depth + 1)]
        return inner if inner or kind != "Table" else [element]

    def _rows(self, table: Any, by_id: dict[int, list[Word]]) -> Iterator[_Row]:
        for child in self._children(table):
            for row in [child] if _kind(child) == "TR" else self._children(child):
                if _kind(row) == "TR":
                    yield [self._cell(cell, by_id) for cell in self._children(row)]

    def _cell(self, element: Any, by_id: dict[int, list[Word]]) -> _TaggedCell:
        cell = Cell([word for number in self._content_ids(element, 0) for word in by_id.pop(number, ())])
        return _TaggedCell(
            cell, _kind(element) == "TH", _span(element, b"RowSpan"), _span(element, b"ColSpan")
        )

    def _content_ids(self, element: Any, depth: int) -> Iterator[int]:
        for index in range(raw.FPDF_StructElement_CountChildren(element)):
            if (number := raw.FPDF_StructElement_GetChildMarkedContentID(element, index)) >= 0:
                yield number
            elif depth < _DEEPEST and (child := raw.FPDF_StructElement_GetChildAtIndex(element, index)):
                yield from self._content_ids(child, depth + 1)

    def _children(self, element: Any) -> list[Any]:
        """The children that have content on this page."""
        count = raw.FPDF_StructElement_CountChildren(element)
        children: list[Any] = []
        start = last = self._resume_at.get(count, 0) if count > _LONGEST_SKIP else 0
        for index in chain(range(start, count), range(start)):
            if child := raw.FPDF_StructElement_GetChildAtIndex(element, index):
                if not children:
                    self._resume_at[count] = index
                children.append(child)
                last = index
            elif children and abs(index - last) > _LONGEST_SKIP:
                break
        return children


def _kind(element: Any) -> str:
    buffer = ctypes.create_string_buffer(32)
    raw.FPDF_StructElement_GetType(element, buffer, len(buffer))
    return buffer.raw.decode("utf-16-le", "replace").rstrip("\0")


def _span(cell: Any, name: bytes) -> int:
    number = ctypes.c_float()
    for index in range(raw.FPDF_StructElement_GetAttributeCount(cell)):
        attributes = raw.FPDF_StructElement_GetAttributeAtIndex(cell, index)
        value = raw.FPDF_StructElement_Attr_GetValue(attributes, name) if attributes else None
        if value and raw.FPDF_StructElement_Attr_GetNumberValue(value, number):
            return int(min(max(number.value, 1), _WIDEST_SPAN))
    return 1


def _found(rows: Sequence[_Row], words: Sequence[Word], drawing: Drawing) -> Found | None:
    own = [word for row in rows for tagged in row for word in tagged.cell.words]
    if not own or max(len(tagged.cell.words) for row in rows for tagged in row) > LONGEST_CELL:
        return None
    box = Box.around(word.box for word in own)
    if sum(box.holds(word.box) for word in words) > len(own):
        return None  # It has text that no cell claims.
    matrix = compacted(_matrix(rows))
    if len(matrix) < 2 or len(matrix[0]) < 2:
        return None
    fullest = max(map(filled_cells, matrix), key=len)
    if fullest[0].words[0].box.x > fullest[-1].words[0].box.x:
        matrix = [row[::-1] for row in matrix]  # Tags are in reading order, and a matrix is as it is printed.
    if not _keeps_to_columns(matrix):
        return None
    is_header = [all(tagged.is_header for tagged in row if tagged.cell.words) for row in rows]
    header_rows = is_header.index(False) if False in is_header else 1
    return Found(own, grid_of(matrix, drawing, min(header_rows, len(matrix)), tagged=True))


def _matrix(rows: Sequence[_Row]) -> Matrix:
    """Lays the cells out. Empty cells often have no tag, so the full rows show where the others' cells belong."""
    counts = [0] * len(rows)
    for top, row in enumerate(rows):
        for tagged in row:
            for down in range(top, min(top + tagged.rows, len(rows))):
                counts[down] += tagged.columns
    width = max(counts)
    if width > _WIDEST_SPAN:
        return []
    blank = Cell()
    matrix = [[blank] * width for _ in rows]
    extents: dict[int, Box] = {}

    def place(top: int, tagged: _TaggedCell, left: int) -> None:
        for row in matrix[top : top + tagged.rows]:
            row[left : left + tagged.columns] = [tagged.cell] * tagged.columns
        if tagged.columns == 1 and tagged.cell.words:
            boxes = [word.box for word in tagged.cell.words]
            extents[left] = Box.around([*boxes, extents.get(left, boxes[0])])

    # A row under a cell that reaches down into it has to wait for that cell's row.
    is_under_span = {top + down for top, row in enumerate(rows) for t in row for down in range(1, t.rows)}
    early = [top for top, count in enumerate(counts) if count == width and top not in is_under_span]
    for top in [*early, *sorted(set(range(len(rows))) - set(early))]:
        left, missing = 0, width - counts[top]
        for tagged in rows[top]:
            free = [column for column in range(left, width) if matrix[top][column] is blank][: missing + 1]
            fits = _fitting(tagged, free, extents) if len(free) > 1 and tagged.cell.words else free
            if not fits or fits[0] + tagged.columns > width:
                return []
            place(top, tagged, fits[0])
            left, missing = fits[0] + tagged.columns, missing - free.index(fits[0])
    return matrix


def _fitting(tagged: _TaggedCell, starts: Sequence[int], extents: dict[int, Box]) -> list[int]:
    """Those of these columns in which the cell can start, going by where its words are. The best is first."""
    box = Box.around(word.box for word in tagged.cell.words)
    offsets = {}
    for start in starts:
        columns = range(start, start + tagged.columns)
        own = Box.around([extents[column] for column in columns if column in extents] or [box])
        others = [extent for column, extent in extents.items() if column not in columns]
        if own.gap(box) < 0 and all(other.gap(box) > 0 for other in others):
            offsets[start] = min(abs(own.left - box.left), abs(own.x - box.x), abs(own.right - box.right))
    return sorted(offsets, key=offsets.__getitem__)


def _keeps_to_columns(matrix: Matrix) -> bool:
    """Whether each column's cells stand left of the next one's. Some programs leave out empty cells, or spans."""
    columns = []
    for index in range(len(matrix[0])):
        boxes = [word.box for row in matrix if row.count(row[index]) == 1 for word in row[index].words]
        if boxes:
            columns.append(Box.around(boxes))
    return all(left.right <= right.left + 2 for left, right in pairwise(columns))
