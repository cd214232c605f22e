"""Formatting that changes what a cell says, in each format of workbook."""

import io

import pytest
import xlwt

from kb_assets.cleaning.office.number_formats import shown
from kb_assets_tests.cleaning.files import body, dropped
from kb_assets_tests.cleaning.office.files import archive, opendocument, parts_of, xlsx

TABLE = "| Part | Value |\n| --- | --- |\n| ~~Hinge~~ | ~~12~~ |\n| Latch | 450^2 |\n| Shim | 25 μm |\n| Done | ✓ |"


def new_excel(book):
    sheet = book.add_worksheet()
    struck, raised = book.add_format({"font_strikeout": True}), book.add_format({"font_script": 1})
    sheet.write_column(0, 0, ["Part", "", "Latch", "Shim", "Done"])
    sheet.write(0, 1, "Value")
    sheet.write_row(1, 0, ["Hinge", 12], struck)
    sheet.write_rich_string(2, 1, "450", raised, "2")
    sheet.write_rich_string(3, 1, "25 ", book.add_format({"font_name": "Symbol"}), "m", "m")
    sheet.write(4, 1, 1, book.add_format({"font_name": "Wingdings", "num_format": '"ü";;"û"'}))


def old_excel():
    book = xlwt.Workbook()
    sheet, struck = book.add_sheet("Sheet1"), xlwt.easyxf("font: struck_out on")
    for row, text in [(0, "Part"), (2, "Latch"), (3, "Shim"), (4, "Done")]:
        sheet.write(row, 0, text)
    sheet.write(0, 1, "Value")
    sheet.write(1, 0, "Hinge", struck)
    sheet.write(1, 1, 12, struck)
    sheet.write_rich_text(2, 1, ["450", ("2", xlwt.easyfont("escapement superscript"))])
    sheet.write_rich_text(
        3, 1, ["25 ", ("m", xlwt.easyfont("name Symbol")), ("m", xlwt.easyfont("name Arial"))]
    )
    sheet.write(4, 1, "ü", xlwt.easyxf("font: name Wingdings"))
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def ods():
    styles = "".join(
        f'<style:style style:name="{name}" style:family="{family}"><style:text-properties {look}/></style:style>'
        for name, family, look in [
            ("struck", "table-cell", 'style:text-line-through-style="solid"'),
            ("tick", "table-cell", 'fo:font-family="Wingdings"'),
            ("up", "text", 'style:text-position="super 58%"'),
            ("greek", "text", 'style:font-name="Symbol"'),
        ]
    )
    rows = [
        [("Part", ""), ("Value", "")],
        [("Hinge", "struck"), ("12", "struck")],
        [("Latch", ""), ('450<text:span text:style-name="up">2</text:span>', "")],
        [("Shim", ""), ('25 <text:span text:style-name="greek">m</text:span>m', "")],
        [("Done", ""), ("ü", "tick")],
    ]
    cell = '<table:table-cell table:style-name="{1}"><text:p>{0}</text:p></table:table-cell>'
    written = "".join(
        f"<table:table-row>{''.join(cell.format(*c) for c in row)}</table:table-row>" for row in rows
    )
    return opendocument("spreadsheet", f"<table:table>{written}</table:table>", styles)


XML = """<?xml version="1.0"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles><Style ss:ID="s"><Font ss:StrikeThrough="1"/></Style><Style ss:ID="w"><Font ss:FontName="Wingdings"/></Style>
</Styles><Worksheet ss:Name="Sheet1"><Table>
<Row><Cell><Data>Part</Data></Cell><Cell><Data>Value</Data></Cell></Row>
<Row ss:StyleID="s"><Cell><Data>Hinge</Data></Cell><Cell><Data ss:Type="Number">12</Data></Cell></Row>
<Row><Cell><Data>Latch</Data></Cell><Cell><Data>450<Sup>2</Sup></Data></Cell></Row>
<Row><Cell><Data>Shim</Data></Cell><Cell><Data>25 <Font Face="Symbol">m</Font>m</Data></Cell></Row>
<Row><Cell><Data>Done</Data></Cell><Cell ss:StyleID="w"><Data>ü</Data></Cell></Row>
</Table></Worksheet></Workbook>"""
HTML = (
    "<html><table><tr><td>Part<td>Value<tr><td><s>Hinge</s><td><s>12</s><tr><td>Latch<td>450<sup>2</sup>"
    '<tr><td>Shim<td>25 <font face="Symbol">m</font>m<tr><td>Done<td>✓</table>'
)
WORKBOOKS = {
    "xlsx": ("a.xlsx", xlsx(new_excel)),
    "xls": ("a.xls", old_excel()),
    "ods": ("a.ods", ods()),
    "XML as xls": ("a.xls", XML),
    "HTML as xls": ("a.xls", HTML),
    "HTML as xls in UTF-16": ("a.xls", HTML.encode("utf-16")),
    "HTML as csv": ("a.csv", HTML),
    "xlsx as xls": ("a.xls", xlsx(new_excel)),
    "xls as xlsx": ("a.xlsx", old_excel()),
    "xlsx as csv": ("a.csv", xlsx(new_excel)),
}


@pytest.mark.parametrize("kind", WORKBOOKS)
def test_struck_raised_and_symbol_text_reads_as_it_is_shown(kind):
    name, data = WORKBOOKS[kind]
    assert body(data, name) == TABLE


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_delimited_text_under_excels_suffix_is_read(encoding):
    assert (
        body("Part\tBin\r\nHinge\tA4\r\n".encode(encoding), "a.xls")
        == "| Part | Bin |\n| --- | --- |\n| Hinge | A4 |"
    )


def test_a_link_that_a_formula_makes_is_kept():
    data = xlsx(
        lambda book: book.add_worksheet().write(
            0, 0, '=HYPERLINK("https://example.com/a","Form")', None, "Form"
        )
    )
    assert body(data, "a.xlsx") == "[Form](https://example.com/a)"


def test_a_check_box_is_written_into_the_cell_that_it_lies_on():
    def fill(book):
        sheet = book.add_worksheet()
        for number, row in enumerate([["Task", "Done"], ["Lock up"], ["Sweep"]]):
            sheet.write_row(number, 0, row)
        sheet.insert_button("B2", {})

    box = '<shape><textbox>{}<br></textbox><ClientData ObjectType="Checkbox">'
    box += "<Anchor>1, 5, {}, 2</Anchor>{}</ClientData></shape>"
    drawing = f"<xml>{box.format('Signed', 1, '<Checked>1</Checked>')}{box.format('', 2, '')}</xml>"
    data = archive(parts_of(xlsx(fill)) | {"xl/drawings/vmlDrawing1.vml": drawing})
    assert body(data, "a.xlsx").split("\n")[2:] == ["| Lock up | ☒ Signed |", "| Sweep | ☐ |"]


def test_comments_and_hidden_sheets_are_dropped_by_name():
    def fill(book):
        shown_sheet, hidden = book.add_worksheet(), book.add_worksheet("Margins")
        shown_sheet.write(0, 0, "Prices are net.")
        shown_sheet.write_comment(0, 0, "Check this")
        hidden.hide()

    assert dropped(xlsx(fill), "a.xlsx") == [("comment", "Check this"), ("hidden sheet", "Margins")]


@pytest.mark.parametrize(("value", "text"), [(1, "Yes"), (0, "No")])
def test_a_format_can_show_a_word_for_a_number(value, text):
    assert shown(value, '"Yes";;"No"') == text


def blanked_workbooks():
    def new(book):
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Part", "Cost", "Note"])
        sheet.write(1, 0, "Hinge", book.add_format({"num_format": ";;"}))
        sheet.write_row(1, 1, [771, "Secret"], book.add_format({"num_format": ";;;"}))

    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sheet1")
    for index, value in enumerate(["Part", "Cost", "Note", "Hinge", 771, "Secret"]):
        sheet.write(*divmod(index, 3), value, xlwt.easyxf(num_format_str=";;;" if index > 3 else "General"))
    book.save(file)
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    blank = '<table:table-cell office:{}="{}"><text:p/></table:table-cell>'.format
    rows = [cell("Part") + cell("Cost") + cell("Note")]
    rows.append(cell("Hinge") + blank("value", 771) + blank("string-value", "Secret"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    xml = XML[: XML.index("<Row>")].replace('<Font ss:StrikeThrough="1"/>', '<NumberFormat ss:Format=";;;"/>')
    xml += """<Row><Cell><Data>Part</Data></Cell><Cell><Data>Cost</Data></Cell><Cell><Data>Note</Data></Cell></Row>
    <Row><Cell><Data>Hinge</Data></Cell><Cell ss:StyleID="s"><Data ss:Type="Number">771</Data></Cell>
    <Cell ss:StyleID="s"><Data>Secret</Data></Cell></Row></Table></Worksheet></Workbook>"""
    return [
        ("a.xlsx", xlsx(new)),
        ("a.xls", file.getvalue()),
        ("a.ods", opendocument("spreadsheet", f"<table:table>{table}</table:table>")),
        ("a.xls", xml),
    ]


@pytest.mark.parametrize(("name", "data"), blanked_workbooks(), ids=["xlsx", "xls", "ods", "XML"])
def test_a_value_that_its_format_blanks_is_dropped_as_hidden_text(name, data):
    assert body(data, name) == "| Part | Cost | Note |\n| --- | --- | --- |\n| Hinge |  |  |"
    assert dropped(data, name) == [("hidden text", "771"), ("hidden text", "Secret")]
