"""Excel's binary format, of 1997 to 2003."""

import io
import struct
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.colours import BLACK, CLEAR, UNKNOWN, WHITE, Colour, Fill, Ink
from kb_assets.cleaning.office.number_formats import BUILT_IN, hides, shown
from kb_assets.cleaning.office.package import damaged, misnamed
from kb_assets.cleaning.office.runs import COMMENT, HIDDEN, Look, Run, drawn_text
from kb_assets.cleaning.sheets.faint import FaintCells, sets_a_colour
from kb_assets.cleaning.sheets.grid import Budget, Range, Sheet, number_run
from kb_assets.cleaning.signatures import OLE
from kb_assets.model.errors import ItemError

_SOLID = 1
_RESTYLING = (0x01B0, 0x0879, 0x0872, 0x0878, 0x00B0, 0x00E9)
"""Conditional formats, tables, pivot tables, and a sheet's background picture."""


def read(data: bytes, account: Account) -> Iterator[Sheet]:
    import xlrd

    if not data.startswith((OLE, b"\x09")):
        raise misnamed(data, ".xls")
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except Exception as cause:  # xlrd meets damage with every kind of error.
        if "encrypted" in str(cause):
            raise ItemError("is encrypted with a password; save an open copy, or exclude it") from None
        raise (misnamed(data, ".xls") if "find workbook" in str(cause) else damaged(cause)) from None
    budget = Budget()
    try:
        values = _Values(book)
        may_be_restyled = cache(partial(_may_be_restyled, data))
        for source in book.sheets():
            yield _sheet(source, values, budget, may_be_restyled, account)
            for note in source.cell_note_map.values():
                account.drop(COMMENT, note.text)
    except LookupError as cause:
        raise damaged(cause) from None


class _Values:
    def __init__(self, book: Any) -> None:
        # xlrd's own spelling of the built-in formats is American, dollar signs included.
        own = {key: entry.format_str or "" for key, entry in book.format_map.items()}
        self._codes = [
            BUILT_IN.get(style.format_key) or own.get(style.format_key, "") for style in book.xf_list
        ]
        self._fonts = {
            index: Look(
                font.name,
                struck=bool(font.struck_out),
                position={1: 1, 2: -1}.get(font.escapement, 0),
                ink=Ink(_colour(book, font.colour_index), is_set_off=bool(font.outline or font.shadow)),
            )
            for index, font in enumerate(book.font_list)
        }
        self._looks = [self._fonts.get(style.font_index, Look()) for style in book.xf_list]
        self._from_1904 = bool(book.datemode)
        self._fills: list[Fill] = [
            UNKNOWN if sets_a_colour(own.get(style.format_key, "")) else _fill(book, style.background)
            for style in book.xf_list
        ]

    def fill(self, source: Any, row: int, column: int) -> Fill:
        """A cell that is not stored has the style of its row, or else of its column."""
        if column < source.row_len(row):
            return self._fills[int(source.cell_xf_index(row, column))]
        of_row, of_column = source.rowinfo_map.get(row), source.colinfo_map.get(column)
        styled = of_row if of_row and of_row.has_default_xf_index else of_column
        return self._fills[styled.xf_index] if styled else CLEAR

    def fill_if_empty(self, source: Any, row: int, column: int) -> Fill | None:
        if column < 0 or (column < source.row_len(row) and source.cell_value(row, column) != ""):
            return None
        return self.fill(source, row, column)

    def is_blanked(self, cell: Any) -> bool:
        return hides(self._codes[cell.xf_index or 0], is_number=isinstance(cell.value, float))

    def of(self, cell: Any, changes: list[tuple[int, int]]) -> list[Run]:
        """`changes` are the places in a text at which its font changes, each with the new font."""
        import xlrd

        look = self._looks[cell.xf_index or 0]
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return [number_run(shown(cell.value, self._codes[cell.xf_index or 0], self._from_1904), look)]
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return [Run("TRUE" if cell.value else "FALSE", Look(struck=look.struck, ink=look.ink))]
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return [Run(xlrd.error_text_from_code.get(int(cell.value), "#N/A"))]
        text = str(cell.value)
        starts = [
            (0, look),
            *((start, self._fonts.get(font, look)) for start, font in changes),
            (len(text), look),
        ]
        return [Run(text[start:end], own) for (start, own), (end, _) in pairwise(starts)]


def _colour(book: Any, index: int) -> Colour | None:
    """Newer programs store only the nearest of 56 colours here, so two that are equal may differ on the screen."""
    colour = book.colour_map.get(index)
    return colour if colour in (WHITE, BLACK) else None


def _fill(book: Any, background: Any) -> Fill:
    if background.fill_pattern == _SOLID:
        return _colour(book, background.pattern_colour_index) or UNKNOWN
    return UNKNOWN if background.fill_pattern else CLEAR


def _may_be_restyled(data: bytes) -> bool:
    """Say whether the workbook has a record that can recolour cells. xlrd passes these over."""
    import olefile

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as file:
            stream = file.openstream("Workbook").read()
    except Exception:  # It is older than Excel 97, or only xlrd can make sense of it.
        return True
    at = 0
    while at + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, at)
        if kind in _RESTYLING:
            return True
        at += 4 + size
    return False


def _sheet(
    source: Any, values: _Values, budget: Budget, may_be_restyled: Callable[[], bool], account: Account
) -> Sheet:
    faint = FaintCells()
    sheet = Sheet(source.name, budget, is_hidden=bool(source.visibility))
    for number in range(source.nrows):
        beside = partial(values.fill_if_empty, source, number)
        for column, cell in enumerate(source.row(number)):
            if cell.value == "":
                continue
            if values.is_blanked(cell):
                account.drop(HIDDEN, drawn_text(values.of(cell, [])))
            else:
                changes = source.rich_text_runlist_map.get((number, column), [])
                sheet.put_runs(number, column, runs := values.of(cell, changes))
                faint.check(number, column, runs, values.fill(source, number, column), beside)
    if faint and not may_be_restyled():
        faint.drop_from(sheet, account)
    for link in source.hyperlink_list:
        if link.type == "url":
            fragment = f"#{link.textmark}" if link.textmark else ""
            sheet.link(link.frowx, link.fcolx, link.url_or_path + fragment)
    sheet.merge([Range(top, left, below - 1, beyond - 1) for top, below, left, beyond in source.merged_cells])
    return sheet
