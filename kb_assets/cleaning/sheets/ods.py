"""OpenDocument spreadsheets, which store each cell's text as it is shown."""

from bisect import bisect_right
from collections.abc import Iterator
from copy import deepcopy

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.office.flow_blocks import Writer
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import Look, Run
from kb_assets.cleaning.office.xml import Element, local, stream
from kb_assets.cleaning.opendocument.content import Reader, count
from kb_assets.cleaning.opendocument.styles import DRAW, OFFICE, STYLE, TABLE, TEXT
from kb_assets.cleaning.sheets.grid import MAX_CELLS, Budget, Range, Sheet, floating_names

_STYLES = (f"{STYLE}font-face", f"{STYLE}style")
_PARTS = (f"{TABLE}table", f"{TABLE}table-row", f"{TABLE}table-column", f"{TABLE}shapes")


def read(package: Package, account: Account) -> Iterator[Sheet]:
    reader, budget = Reader(package, account), Budget()
    if "styles.xml" in package:
        reader.styles.read(package.xml("styles.xml"))
    table = _Table(reader, budget)
    with package.open("content.xml") as file:
        for element in stream(file, *_STYLES, *_PARTS):
            if element.tag in _STYLES:
                reader.styles.read(deepcopy(element))
            elif local(element) == "table-column":
                table.add_columns(element)
            elif local(element) == "table-row":
                table.add_rows(element)
            elif local(element) == "shapes":
                table.add_floating(list(element))
            else:
                yield table.finish(element)
                table = _Table(reader, budget)


class _Table:
    """One sheet, as it streams in. Equal neighbours are stored once, with a count: often a million."""

    def __init__(self, reader: Reader, budget: Budget) -> None:
        self._reader = reader
        self._sheet = Sheet("", budget)
        self._merged: list[Range] = []
        self._rows = 0
        self._column_ends: list[int] = []
        self._column_styles: list[str | None] = []

    def add_columns(self, element: Element) -> None:
        start = self._column_ends[-1] if self._column_ends else 0
        self._column_ends.append(start + count(element, "columns-repeated"))
        self._column_styles.append(element.get(f"{TABLE}default-cell-style-name"))

    def add_rows(self, row: Element) -> None:
        numbers = range(self._rows, self._rows + count(row, "rows-repeated"))
        self._rows = numbers.stop
        column = 0
        for cell in row:
            times = count(cell, "columns-repeated")
            if local(cell) == "table-cell" and (len(cell) or cell.get(f"{OFFICE}value-type")):
                self._add_cells(cell, row, numbers, range(column, column + times))
            column += times

    def add_floating(self, shapes: list[Element]) -> None:
        content = self._reader.content(shapes, Look())
        self._sheet.extras += floating_names(Writer(finds_code=False).pieces(content))

    def finish(self, table: Element) -> Sheet:
        style = table.get(f"{TABLE}style-name")
        display = self._reader.styles.setting("table", style, f"{STYLE}table-properties", f"{TABLE}display")
        self._sheet.name, self._sheet.is_hidden = table.get(f"{TABLE}name", ""), display == "false"
        self._sheet.merge(self._merged)
        return self._sheet

    def _add_cells(self, cell: Element, row: Element, numbers: range, columns: range) -> None:
        if others := [child for child in cell if child.tag.startswith((DRAW, OFFICE))]:
            self.add_floating(others)
        style = cell.get(f"{TABLE}style-name") or row.get(f"{TABLE}default-cell-style-name")
        if not style and (index := bisect_right(self._column_ends, columns[0])) < len(self._column_styles):
            style = self._column_styles[index]
        runs = self._runs(cell, self._reader.styles.look("table-cell", style, Look()))
        if not any(run.text.strip() for run in runs):
            return
        if (copies := (numbers.stop - numbers.start) * (columns.stop - columns.start)) > MAX_CELLS:
            self._sheet.budget.spend(copies)
        for number in numbers:
            for column in columns:
                self._sheet.put_runs(number, column, runs)
        down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
        if down * across > 1:
            self._merged.append(Range(numbers[0], columns[0], numbers[0] + down - 1, columns[0] + across - 1))

    def _runs(self, cell: Element, look: Look) -> list[Run]:
        """A date in digits is taken from its value, since 03/04/24 could be either of two days."""
        paragraphs = (self._reader.runs(paragraph, look) for paragraph in cell.iterfind(f"{TEXT}p"))
        runs = [run for paragraph in paragraphs for run in (Run("\n", look), *paragraph)][1:]
        text = "".join(run.text for run in runs)
        if (date := cell.get(f"{OFFICE}date-value")) and not any(map(str.isalpha, text)):
            return [Run(date.removesuffix("T00:00:00").replace("T", " "), look)]
        if text:
            return runs
        return [Run(cell.get(f"{OFFICE}value") or cell.get(f"{OFFICE}string-value") or "", look)]
