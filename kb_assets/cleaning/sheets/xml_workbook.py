"""Excel 2003's XML Spreadsheet, which many programs still export under the suffix .xls."""

import re
from collections.abc import Iterator

from kb_assets.cleaning.account import Account
from kb_assets.cleaning.html.inline import resolve
from kb_assets.cleaning.office.number_formats import hides, shown
from kb_assets.cleaning.office.runs import HIDDEN, Look, Run, drawn_text
from kb_assets.cleaning.office.xml import Element, attribute, local, parse
from kb_assets.cleaning.sheets.grid import Budget, Range, Sheet

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_NAMED_FORMATS = {
    **{"Percent": "0.00%", "Fixed": "0.00", "Standard": "#,##0.00", "Scientific": "0.00E+00"},
    **{"Currency": "#,##0.00", "Euro Currency": '"€"#,##0.00', "General": "", "General Number": ""},
    **dict.fromkeys(["Yes/No", "True/False", "On/Off"], ""),
}
_POSITIONS = {"Superscript": 1, "Sup": 1, "Subscript": -1, "Sub": -1}


def read(text: str, account: Account) -> Iterator[Sheet]:
    root = parse(re.sub(r"\A\s*<\?xml .*?\?>", "", text).encode())
    styles = {style.get(f"{_SS}ID"): style for style in root.iterfind(f"{_SS}Styles/{_SS}Style")}
    budget = Budget()
    for source in root.iterfind(f"{_SS}Worksheet"):
        sheet = Sheet(source.get(f"{_SS}Name", ""), budget)
        sheet.is_hidden = "Hidden" in (source.findtext("{*}WorksheetOptions/{*}Visible") or "")
        merged, number = [], 0
        for row in source.iterfind(f"{_SS}Table/{_SS}Row"):
            number, column = int(row.get(f"{_SS}Index", number + 1)), 0
            for cell in row.iterfind(f"{_SS}Cell"):
                column = int(cell.get(f"{_SS}Index", column + 1))
                style = styles.get(cell.get(f"{_SS}StyleID") or row.get(f"{_SS}StyleID"))
                if hides(
                    _format(style), attribute(cell, f"{_SS}Data", f"{_SS}Type") in ("Number", "DateTime")
                ):
                    account.drop(HIDDEN, drawn_text(_runs(cell, style)))
                else:
                    sheet.put_runs(number, column, _runs(cell, style))
                down, across = int(cell.get(f"{_SS}MergeDown", 0)), int(cell.get(f"{_SS}MergeAcross", 0))
                if down or across:
                    merged.append(Range(number, column, number + down, column + across))
                column += across
        sheet.merge(merged)
        yield sheet


def _format(style: Element | None) -> str:
    code = attribute(style, f"{_SS}NumberFormat", f"{_SS}Format") or ""
    return _NAMED_FORMATS.get(code, code)


def _runs(cell: Element, style: Element | None) -> list[Run]:
    if (data := cell.find(f"{_SS}Data")) is None:
        return []
    look = Look(
        font=attribute(style, f"{_SS}Font", f"{_SS}FontName") or "",
        struck=attribute(style, f"{_SS}Font", f"{_SS}StrikeThrough") == "1",
        link=resolve(cell.get(f"{_SS}HRef", ""), None),
    )
    value, kind = data.text or "", data.get(f"{_SS}Type")
    if kind == "Number":
        return [Run(shown(value, _format(style)), look)]
    if kind == "DateTime":
        moment = value.removesuffix(".000").removesuffix("T00:00:00").removeprefix("1899-12-31T")
        return [Run(moment.replace("T", " "), look)]
    if kind == "Boolean":
        return [Run("FALSE" if value == "0" else "TRUE", look)]
    return list(_rich_text(data, look))


def _rich_text(element: Element, look: Look) -> Iterator[Run]:
    yield Run(element.text or "", look)
    for child in element:
        font = next(
            (str(value) for key, value in child.attrib.items() if str(key).endswith("Face")), look.font
        )
        position = _POSITIONS.get(local(child), look.position)
        yield from _rich_text(
            child, look._replace(font=font, struck=look.struck or local(child) == "S", position=position)
        )
        yield Run(child.tail or "", look)
