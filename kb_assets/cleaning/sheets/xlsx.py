"""Excel's XML, read as a stream. A cell is stored as a bare number, and shown through its style's format."""

import re
from collections.abc import Iterator

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.office.drawing_text import lines
from kb_assets.cleaning.office.drawings import EMBEDDED_FILE, Drawings, visible_text
from kb_assets.cleaning.office.flow_blocks import Writer
from kb_assets.cleaning.office.number_formats import BUILT_IN, shown
from kb_assets.cleaning.office.package import Package
from kb_assets.cleaning.office.runs import COMMENT, Look, Run
from kb_assets.cleaning.office.xml import Element, R, attribute, choose_alternatives, local, stream
from kb_assets.cleaning.pictures import Piece
from kb_assets.cleaning.sheets.check_boxes import add_check_boxes
from kb_assets.cleaning.sheets.grid import HIDDEN_SHEET, Budget, Range, Sheet, floating_names, number_run
from kb_assets.cleaning.symbols import is_symbol_font

_ADDRESS = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
_HYPERLINK = re.compile(r'HYPERLINK\(\s*"([^"#][^"]*)"\s*[,)]', re.IGNORECASE)
_PLAIN = Look()

_String = str | list[tuple[str, Look | None]]
"""Plain text, or its parts, each with its look unless that is the cell's."""


def read(package: Package, account: Account) -> Iterator[Sheet]:
    book = package.xml(package.main)
    values = _Values(package, attribute(book, "{*}workbookPr", "date1904") in ("1", "true"))
    budget, drawings = Budget(), Drawings(package, account)
    for entry in book.iterfind("{*}sheets/{*}sheet"):
        name, key = entry.get("name", ""), entry.get(f"{R}id")
        if entry.get("state", "visible") != "visible" or not key:
            account.drop(HIDDEN_SHEET, name)
            continue
        part = package.relations(package.main)[key].target
        sheet = Sheet(name, budget)
        _read_cells(sheet, package, part, values)
        for drawing in package.related(part, "drawing"):
            sheet.extras += _floating(package, drawing, drawings, account)
        for comments in package.related(part, "comments"):
            for text in package.xml(comments).iter("{*}text"):
                account.drop(COMMENT, "".join(map(str, text.itertext())))
        for embedded in [*package.related(part, "oleObject"), *package.related(part, "package")]:
            account.add_unread(EMBEDDED_FILE, embedded)
        yield sheet


class _Values:
    def __init__(self, package: Package, from_1904: bool) -> None:
        self._from_1904 = from_1904
        self._strings: list[_String] = []
        budget = Budget()
        for part in package.related(package.main, "sharedStrings"):
            with package.open(part) as file:
                for entry in stream(file, "{*}si"):
                    self._strings.append(string := _string(entry))
                    budget.spend(
                        1, len(string) if isinstance(string, str) else sum(len(t) for t, _ in string)
                    )
        styles = package.related_xml(package.main, "styles")
        own = {int(f.get("numFmtId", 0)): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
        codes = BUILT_IN | own
        fonts = dict(enumerate(map(_look, styles.iterfind("{*}fonts/*"))))
        self._styles = {
            index: (codes.get(int(xf.get("numFmtId", 0)), ""), fonts.get(int(xf.get("fontId", 0)), _PLAIN))
            for index, xf in enumerate(styles.iterfind("{*}cellXfs/*"))
        }

    def of(self, cell: Element) -> list[Run]:
        code, look = self._styles.get(int(cell.get("s", 0)), ("", _PLAIN))
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return [run for string in cell.iterfind("{*}is") for run in _runs(_string(string), look)]
        stored = cell.findtext("{*}v")
        formula = cell.findtext("{*}f") if len(cell) > 1 or not stored else None
        if formula and (link := _HYPERLINK.match(formula)):
            look = look._replace(link=resolve(link[1], None))
        if not stored:
            # A program that writes formulas leaves it to Excel to work them out.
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


def _look(font: Element) -> Look:
    """Only what changes the meaning is kept, so that most fonts are alike."""
    name = attribute(font, "{*}name", "val") or attribute(font, "{*}rFont", "val") or ""
    strike = font.find("{*}strike")
    return Look(
        font=name if is_symbol_font(name) else "",
        struck=strike is not None and strike.get("val") not in ("0", "false"),
        position={"superscript": 1, "subscript": -1}.get(attribute(font, "{*}vertAlign", "val") or "", 0),
    )


def _string(element: Element) -> _String:
    """Without its phonetic guide."""
    own = _unescaped("".join(text.text or "" for text in element.iterfind("{*}t")))
    parts: list[tuple[str, Look | None]] = []
    for run in element.iterfind("{*}r"):
        font = run.find("{*}rPr")
        parts.append((_unescaped(run.findtext("{*}t") or ""), None if font is None else _look(font)))
    return [(own, None), *parts] if parts else own


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: {"005F": "_", "000A": "\n", "000D": ""}.get(escape[1], " "), text)


def _runs(string: _String, look: Look) -> list[Run]:
    if isinstance(string, str):
        return [Run(string, look)]
    return [Run(text, own or look) for text, own in string]


def _read_cells(sheet: Sheet, package: Package, part: str, values: _Values) -> None:
    merged = []
    number = 0
    with package.open(part) as file:
        for element in stream(file, "{*}row", "{*}mergeCell", "{*}hyperlink"):
            if local(element) == "row":
                number, column = int(element.get("r", number + 1)), 0
                for cell in element:
                    column = _place(address)[1] if (address := cell.get("r")) else column + 1
                    if len(cell):
                        sheet.put_runs(number, column, values.of(cell))
                continue
            first, _, last = element.get("ref", "").partition(":")
            if local(element) == "mergeCell":
                merged.append(Range(*_place(first), *_place(last or first)))
                continue
            keys = (str(key) for name, key in element.attrib.items() if str(name).endswith("}id"))
            if relation := package.relations(part).get(next(keys, "")):
                fragment = f"#{location}" if (location := element.get("location")) else ""
                sheet.link(*_place(first), relation.target + fragment)
    sheet.merge(merged)
    add_check_boxes(sheet, package, part)


def _place(address: str) -> tuple[int, int]:
    if not (match := _ADDRESS.fullmatch(address)):
        raise ValueError(f"{address!r} is no cell's address")
    column = 0
    for letter in match[1].upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(match[2]), column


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
