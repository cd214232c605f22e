"""CSV and TSV as one sheet."""

from kb_assets.cleaning.sheets.grid import Budget, Sheet
from kb_assets.model.items import Capture
from kb_assets.support.delimited import delimited_rows


def read(capture: Capture, encoding: str | None) -> Sheet:
    sheet = Sheet("", Budget())
    for number, row in enumerate(delimited_rows(capture, encoding)):
        for column, value in enumerate(row):
            sheet.put(number, column, value)
    return sheet
