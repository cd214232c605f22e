"""Excel's XML, read as a stream. A cell is stored as a bare number, and shown through its style's format."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.colours import UNKNOWN, Fill
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.office.drawing_text import lines
from kb_assets.cleaning.office.drawings import EMBEDDED_FILE, Drawings, visible_text
from kb_assets.cleaning.office.flow_blocks import Writer
from kb_assets.cleaning.office.number_formats import BUILT_IN, hides, shown
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import COMMENT, HIDDEN, Look, Run, drawn_text
from kb_assets.cleaning.office.xml import Element, R, attribute, choose_alternatives, local, stream
from kb_assets.cleaning.pictures import Piece
from kb_assets.cleaning.sheets.check_boxes import add_check_boxes
from kb_assets.cleaning.sheets.faint import EVERYWHERE, FaintCells, sets_a_colour
from kb_assets.cleaning.sheets.grid import (
    HIDDEN_SHEET,
    Budget,
    Range,
    Sheet,
    column_number,
    floating_names,
    number_run,
)
from kb_assets.cleaning.sheets.xlsx_colours import Colours
from kb_assets.cleaning.symbols import is_symbol_font

_ADDRESS = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_HYPERLINK = re.compile(r'HYPERLINK\(\s*"([^"#][^"]*)"\s*[,)]', re.IGNORECASE)
_PLAIN = Look()
_PARTS = tuple(
    "{*}" + name
    for name in ("row", "col", "mergeCell", "hyperlink", "picture", "conditionalFormatting", "sqref")
)
"""The last holds the range of a newer kind of conditional format."""

_String = str | list[tuple[str, Look | None]]
"""Plain text, or its parts, each with its look unless that is the cell's."""


def read(package: Package, account: Account) -> Iterator[Sheet]:
    book = package.xml(package.main)
    values = _Values(package, book)
    budget, drawings = Budget(), Drawings(package, account)
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        name, key = entry.get("name", ""), entry.get(f"{R}id")
        if entry.get("state", "visible") != "visible" or not key:
            account.drop(HIDDEN_SHEET, name)
            continue
        part = package.relations(package.main)[key].target
        sheet = Sheet(name, budget)
        _read_cells(sheet, package, part, values, account)
        for drawing in package.related(part, "drawing"):
            sheet.extras += _floating(package, drawing, drawings, account)
        for comments in package.related(part, "comments"):
            for text in package.xml(comments).iter("{*}text"):
                account.drop(COMMENT, "".join(map(str, text.itertext())))
        for embedded in [*package.related(part, "oleObject"), *package.related(part, "package")]:
            account.add_unread(EMBEDDED_FILE, embedded)
        yield sheet


class _Values:
    def __init__(self, package: Package, book: Element) -> None:
        self._from_1904 = attribute(book, "{*}workbookPr", "date1904") in ("1", "true")
        self._is_uncalculated = attribute(book, "{*}calcPr", "fullCalcOnLoad") in ("1", "true")
        self._strings: list[_String] = []
        styles = package.related_xml(package.main, "styles")
        self._colours = colours = Colours(styles, package.related_xml(package.main, "theme"))
        budget = Budget()
        for part in package.related(package.main, "sharedStrings"):
            with package.open(part) as file:
                for entry in stream(file, "{*}si"):
                    self._strings.append(string := _string(entry, colours))
                    budget.spend(
                        1, len(string) if isinstance(string, str) else sum(len(t) for t, _ in string)
                    )
        own = {int(f.get("numFmtId", 0)): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
        codes = BUILT_IN | own
        fonts = {index: _look(font, colours) for index, font in enumerate(styles.iterfind("{*}fonts/*"))}
        self._styles = {
            index: (codes.get(int(xf.get("numFmtId", 0)), ""), fonts.get(int(xf.get("fontId", 0)), _PLAIN))
            for index, xf in enumerate(styles.iterfind("{*}cellXfs/*"))
        }
        fills = dict(enumerate(map(colours.fill, styles.iterfind("{*}fills/*"))))
        self._fills = {
            index: UNKNOWN
            if sets_a_colour(self._styles[index][0])
            else fills.get(int(xf.get("fillId", 0)), UNKNOWN)
            for index, xf in enumerate(styles.iterfind("{*}cellXfs/*"))
        }

    def fill(self, style: str | None) -> Fill:
        return self._fills.get(int(style or 0), UNKNOWN)

    def is_blanked(self, cell: Element) -> bool:
        code, _ = self._styles.get(int(cell.get("s", 0)), ("", _PLAIN))
        return hides(code, is_number=cell.get("t", "n") in ("n", "d"))

    def of(self, cell: Element) -> list[Run]:
        code, look = self._styles.get(int(cell.get("s", 0)), ("", _PLAIN))
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return [
                run
                for string in cell.iterfind("{*}is")
                for run in _runs(_string(string, self._colours), look)
            ]
        stored = cell.findtext("{*}v")
        formula = cell.findtext("{*}f") if len(cell) > 1 or not stored else None
        if formula and (link := _HYPERLINK.match(formula)):
            look = look._replace(link=resolve(link[1], None))
        if not stored or (formula and stored == "0" and kind == "n" and self._is_uncalculated):
            # A program that writes formulas leaves it to Excel to work them out, and may store 0 meanwhile.
            return [Run(f"={formula}", look._replace(font=""))] if formula and kind == "n" else []
        match kind:
            case "s":
                return _runs(self._strings[int(stored)], look)
            case "b":
                return [Run("FALSE" if stored == "0" else "TRUE", look._replace(font=""))]
            case "n":
                return [number_run(shown(stored, code, self._from_1904), look)]
            case "d":
                return [
                    number_run(stored.removesuffix("Z").removesuffix("T00:00:00").replace("T", " "), look)
                ]
        return [Run(stored, look)]


def _look(font: Element, colours: Colours) -> Look:
    """Only what changes the meaning is kept, so that most fonts are alike."""
    name = attribute(font, "{*}name", "val") or attribute(font, "{*}rFont", "val") or ""
    strike = font.find("{*}strike")
    return Look(
        font=name if is_symbol_font(name) else "",
        struck=strike is not None and strike.get("val") not in ("0", "false"),
        position={"superscript": 1, "subscript": -1}.get(attribute(font, "{*}vertAlign", "val") or "", 0),
        ink=colours.ink(font),
    )


def _string(element: Element, colours: Colours) -> _String:
    """Without its phonetic guide."""
    own = _unescaped("".join(text.text or "" for text in element.iterfind("{*}t")))
    parts: list[tuple[str, Look | None]] = []
    for run in element.iterfind("{*}r"):
        font = run.find("{*}rPr")
        parts.append((_unescaped(run.findtext("{*}t") or ""), None if font is None else _look(font, colours)))
    return [(own, None), *parts] if parts else own


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: {"005F": "_", "000A": "\n", "000D": ""}.get(escape[1], " "), text)


def _runs(string: _String, look: Look) -> list[Run]:
    if isinstance(string, str):
        return [Run(string, look)]
    return [Run(text, own or look) for text, own in string]


def _read_cells(sheet: Sheet, package: Package, part: str, values: _Values, account: Account) -> None:
    merged, links = [], []
    faint, rows = FaintCells(), _Rows(sheet, values, account)
    with package.open(part) as file:
        for element in stream(file, *_PARTS):
            match local(element):
                case "row":
                    rows.add(element, faint)
                case "col":
                    rows.add_columns(element)
                case "mergeCell":
                    merged.append(_range(element.get("ref", "")))
                case "hyperlink":
                    keys = (str(key) for name, key in element.attrib.items() if str(name).endswith("}id"))
                    if relation := package.relations(part).get(next(keys, "")):
                        fragment = f"#{location}" if (location := element.get("location")) else ""
                        links.append((_range(element.get("ref", "")), relation.target + fragment))
                case "picture":
                    faint.spare(EVERYWHERE)
                case _:
                    _spare(faint, element.get("sqref") or element.text or "")
    if faint:
        for table in package.related(part, "table"):
            _spare(faint, package.xml(table).get("ref", ""))
        if package.related(part, "pivotTable"):
            faint.spare(EVERYWHERE)
        faint.drop_from(sheet, account)
    for cells, address in links:
        sheet.link(cells.top, cells.left, address)
    sheet.merge(merged)
    add_check_boxes(sheet, package, part)


class _Rows:
    """Puts the rows of a sheet in as they stream by."""

    def __init__(self, sheet: Sheet, values: _Values, account: Account) -> None:
        self._sheet, self._values, self._account = sheet, values, account
        self._number = 0
        self._columns: list[tuple[int, int, str]] = []
        """The last and the first column of each range that has a style, in order, with that style."""

    def add_columns(self, columns: Element) -> None:
        if style := columns.get("style"):
            self._columns.append((int(columns.get("max", 0)), int(columns.get("min", 0)), style))

    def add(self, row: Element, faint: FaintCells) -> None:
        self._number, column = int(row.get("r", self._number + 1)), 0
        cells = {}
        for cell in row:
            column = _place(address)[1] if (address := cell.get("r")) else column + 1
            cells[column] = cell
        beside = partial(self._fill_if_empty, row, cells)
        for column, cell in cells.items():
            if not len(cell):
                continue
            if self._values.is_blanked(cell):
                self._account.drop(HIDDEN, drawn_text(self._values.of(cell)))
            else:
                self._sheet.put_runs(self._number, column, runs := self._values.of(cell))
                faint.check(self._number, column, runs, self._values.fill(cell.get("s")), beside)

    def _fill_if_empty(self, row: Element, cells: dict[int, Element], column: int) -> Fill | None:
        if (cell := cells.get(column)) is not None:
            return None if len(cell) else self._values.fill(cell.get("s"))
        at = bisect_left(self._columns, (column,))
        of_column = next((style for _, first, style in self._columns[at : at + 1] if first <= column), None)
        return self._values.fill(row.get("s") or of_column) if column else None


def _spare(faint: FaintCells, references: str) -> None:
    for reference in references.split():
        is_of_cells = all(
            map(_ADDRESS.fullmatch, reference.split(":", 1))
        )  # And not of whole rows or columns.
        faint.spare(_range(reference) if is_of_cells else EVERYWHERE)


def _range(reference: str) -> Range:
    first, _, last = reference.partition(":")
    return Range(*_place(first), *_place(last or first))


def _place(address: str) -> tuple[int, int]:
    if not (match := _ADDRESS.fullmatch(address)):
        raise ValueError(f"{address!r} is no cell's address")
    return int(match[2]), column_number(match[1])


def _floating(package: Package, part: str, drawings: Drawings, account: Account) -> Iterator[Piece]:
    root = package.xml(part)
    choose_alternatives(root)
    writer = Writer(finds_code=False)
    for anchor in root:
        if anchor.find(".//{*}compatExt") is not None:  # The copy of a check box, which is read elsewhere.
            continue
        account.add_visible(visible_text(anchor))
        for box in anchor.iter("{*}txBody"):
            yield from writer.pieces(lines(box, package.relations(part)))
        yield from floating_names(drawings.within(anchor, part))
