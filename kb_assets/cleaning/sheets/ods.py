"""OpenDocument spreadsheets, which store each cell's text as it is shown."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from itertools import accumulate, pairwise

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.colours import UNKNOWN, Fill
from kb_assets.cleaning.office.flow_blocks import Writer
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import HIDDEN, Look, Run, drawn_text
from kb_assets.cleaning.office.xml import Element, local, stream
from kb_assets.cleaning.opendocument.content import Reader, count
from kb_assets.cleaning.opendocument.styles import DRAW, OFFICE, STYLE, TABLE, TEXT
from kb_assets.cleaning.sheets.faint import EVERYWHERE, FaintCells, has_invisible_text
from kb_assets.cleaning.sheets.grid import MAX_CELLS, Budget, Range, Sheet, column_number, floating_names

_STYLES = (f"{STYLE}font-face", f"{STYLE}style")
_PARTS = (
    f"{TABLE}table",
    f"{TABLE}table-row",
    f"{TABLE}table-column",
    f"{TABLE}shapes",
    "{*}conditional-format",
)
_NUMBER_STYLES = tuple(
    f"{{*}}{kind}-style" for kind in ("number", "currency", "percentage", "date", "time", "boolean", "text")
)
_CELLS = re.compile(
    r"\.\$?([A-Z]{1,3})\$?(\d{1,9})(?::(?:'(?:[^']|'')*'|[^ .']*)\.\$?([A-Z]{1,3})\$?(\d{1,9}))?"
)


def read(package: Package, account: Account) -> Iterator[Sheet]:
    reader, budget = Reader(package, account), Budget()
    coloured_formats: set[str | None] = set()
    if "styles.xml" in package:
        reader.styles.read(shared := package.xml("styles.xml"))
        coloured_formats.update(_names_if_coloured(shared.iter(*_NUMBER_STYLES)))
    table = _Table(reader, budget, coloured_formats, account)
    with package.open("content.xml") as file:
        for element in stream(file, *_STYLES, *_NUMBER_STYLES, *_PARTS):
            if element.tag in _STYLES:
                reader.styles.read(deepcopy(element))
            elif local(element).endswith("-style"):
                coloured_formats.update(_names_if_coloured([element]))
            elif local(element) == "conditional-format":
                table.add_condition(element)
            elif local(element) == "table-column":
                table.add_columns(element)
            elif local(element) == "table-row":
                table.add_rows(element)
            elif local(element) == "shapes":
                table.add_floating(list(element))
            else:
                yield table.finish(element)
                table = _Table(reader, budget, coloured_formats, account)


def _names_if_coloured(number_styles: Iterable[Element]) -> Iterator[str | None]:
    """Yield the names of the number formats that set a colour, or that choose among others, which may."""
    for style in number_styles:
        if next(style.iterchildren(f"{STYLE}text-properties", f"{STYLE}map"), None) is not None:
            yield style.get(f"{STYLE}name")


def _has_a_value(cell: Element) -> bool:
    return local(cell) == "table-cell" and bool(len(cell) or cell.get(f"{OFFICE}value-type"))


def _is_blanked(cell: Element) -> bool:
    """Say whether its format shows nothing of its value. A program that formats no values writes no paragraph."""
    paragraphs = cell.findall(f"{TEXT}p")
    return bool(paragraphs) and not any(paragraph.text or len(paragraph) for paragraph in paragraphs)


class _Table:
    """One sheet, as it streams in. Equal neighbours are stored once, with a count: often a million."""

    def __init__(
        self, reader: Reader, budget: Budget, coloured_formats: set[str | None], account: Account
    ) -> None:
        self._account = account
        self._coloured_formats = coloured_formats
        self._faint = FaintCells()
        self._fills: dict[str | None, Fill] = {}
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
        cells = list(row)
        ends = list(accumulate(count(cell, "columns-repeated") for cell in cells))
        beside = partial(self._fill_if_empty, row, cells, ends)
        for cell, (start, end) in zip(cells, pairwise([0, *ends]), strict=True):
            if _has_a_value(cell):
                self._add_cells(cell, row, numbers, range(start, end), beside)

    def add_condition(self, condition: Element) -> None:
        stated = (str(value) for key, value in condition.attrib.items() if str(key).endswith("range-address"))
        ranges = _CELLS.findall(next(stated, ""))
        for left, top, right, bottom in ranges:
            first, last = column_number(left), column_number(right or left)
            self._faint.spare(Range(int(top) - 1, first - 1, int(bottom or top) - 1, last - 1))
        if not ranges:
            self._faint.spare(EVERYWHERE)

    def add_floating(self, shapes: list[Element]) -> None:
        if any(shape.get(f"{TABLE}table-background") == "true" for shape in shapes):
            self._faint.spare(EVERYWHERE)
        content = self._reader.content(shapes, Look())
        self._sheet.extras += floating_names(Writer(finds_code=False).pieces(content))

    def finish(self, table: Element) -> Sheet:
        style = table.get(f"{TABLE}style-name")
        display = self._reader.styles.setting("table", style, f"{STYLE}table-properties", f"{TABLE}display")
        self._sheet.name, self._sheet.is_hidden = table.get(f"{TABLE}name", ""), display == "false"
        self._faint.drop_from(self._sheet, self._account)
        self._sheet.merge(self._merged)
        return self._sheet

    def _add_cells(
        self,
        cell: Element,
        row: Element,
        numbers: range,
        columns: range,
        beside: Callable[[int], Fill | None],
    ) -> None:
        if others := [child for child in cell if child.tag.startswith((DRAW, OFFICE))]:
            self.add_floating(others)
        style = self._style_of(cell, row, columns[0])
        runs = self._runs(cell, self._reader.styles.look("table-cell", style, Look()))
        if not any(run.text.strip() for run in runs):
            return
        if _is_blanked(cell):
            self._account.drop(HIDDEN, drawn_text(runs))
            return
        if (copies := (numbers.stop - numbers.start) * (columns.stop - columns.start)) > MAX_CELLS:
            self._sheet.budget.spend(copies)
        fill = self._fill(style)
        is_faint = has_invisible_text(runs, fill)
        for number in numbers:
            for column in columns:
                self._sheet.put_runs(number, column, runs)
                if is_faint:
                    self._faint.check(number, column, runs, fill, beside)
        down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
        if down * across > 1:
            self._merged.append(Range(numbers[0], columns[0], numbers[0] + down - 1, columns[0] + across - 1))

    def _style_of(self, cell: Element | None, row: Element, column: int) -> str | None:
        own = None if cell is None else cell.get(f"{TABLE}style-name")
        style = own or row.get(f"{TABLE}default-cell-style-name")
        if not style and (index := bisect_right(self._column_ends, column)) < len(self._column_styles):
            return self._column_styles[index]
        return style

    def _fill(self, style: str | None) -> Fill:
        """It is not known if the style has conditions, or a number format with colours of its own."""
        if style not in self._fills:
            styles, name = self._reader.styles, style or "Default"
            has_conditions = (
                styles.setting("table-cell", name, f"{STYLE}map", f"{STYLE}condition") is not None
            )
            number_format = styles.setting("table-cell", name, ".", f"{STYLE}data-style-name")
            is_sure = not has_conditions and number_format not in self._coloured_formats
            self._fills[style] = styles.fill("table-cell", name) if is_sure else UNKNOWN
        return self._fills[style]

    def _fill_if_empty(self, row: Element, cells: list[Element], ends: list[int], column: int) -> Fill | None:
        cell = cells[index] if (index := bisect_right(ends, column)) < len(cells) else None
        if column < 0 or (cell is not None and _has_a_value(cell)):
            return None
        return self._fill(self._style_of(cell, row, column))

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
