"""Excel's binary format, of 1997 to 2003."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.office.number_formats import BUILT_IN, shown
from kb_assets.cleaning.office.package import damaged, misnamed
from kb_assets.cleaning.office.runs import COMMENT, Look, Run
from kb_assets.cleaning.sheets.grid import Budget, Range, Sheet, number_run
from kb_assets.cleaning.signatures import OLE
from kb_assets.model.errors import ItemError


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
        for source in book.sheets():
            yield _sheet(source, values, budget)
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
                font.name, struck=bool(font.struck_out), position={1: 1, 2: -1}.get(font.escapement, 0)
            )
            for index, font in enumerate(book.font_list)
        }
        self._looks = [self._fonts.get(style.font_index, Look()) for style in book.xf_list]
        self._from_1904 = bool(book.datemode)

    def of(self, cell: Any, changes: list[tuple[int, int]]) -> list[Run]:
        """`changes` are the places in a text at which its font changes, each with the new font."""
        import xlrd

        look = self._looks[cell.xf_index or 0]
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return [number_run(shown(cell.value, self._codes[cell.xf_index or 0], self._from_1904), look)]
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return [Run("TRUE" if cell.value else "FALSE", Look(struck=look.struck))]
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return [Run(xlrd.error_text_from_code.get(int(cell.value), "#N/A"))]
        text = str(cell.value)
        starts = [
            (0, look),
            *((start, self._fonts.get(font, look)) for start, font in changes),
            (len(text), look),
        ]
        return [Run(text[start:end], own) for (start, own), (end, _) in pairwise(starts)]


def _sheet(source: Any, values: _Values, budget: Budget) -> Sheet:
    sheet = Sheet(source.name, budget, is_hidden=bool(source.visibility))
    for number in range(source.nrows):
        for column, cell in enumerate(source.row(number)):
            if cell.value != "":
                changes = source.rich_text_runlist_map.get((number, column), [])
                sheet.put_runs(number, column, values.of(cell, changes))
    for link in source.hyperlink_list:
        if link.type == "url":
            fragment = f"#{link.textmark}" if link.textmark else ""
            sheet.link(link.frowx, link.fcolx, link.url_or_path + fragment)
    sheet.merge([Range(top, left, below - 1, beyond - 1) for top, below, left, beyond in source.merged_cells])
    return sheet
