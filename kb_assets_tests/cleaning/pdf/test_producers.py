"""The habits of the programs that write PDFs: LibreOffice's fonts, a spreadsheet's alignment, a browser's layout."""

import re

import pytest
from reportlab.pdfbase.pdfdoc import PDFString

from kb_assets_tests.cleaning.pdf.test_marks import annotate, in_fonts
from kb_assets_tests.cleaning.printing import NOTICE, body, pdf, write


@pytest.mark.parametrize(
    ("code", "drawn"), [("m", "μ"), ("W", "Ω"), ("ü", "✓"), ("£", "≤"), ("°", "°"), ("µ", "µ")]
)
def test_a_code_that_libreoffice_drew_in_its_own_symbol_font_reads_as_drawn(code, drawn):
    data = in_fonts(("The gap is 12 ", "Helvetica"), (code, "Times-Bold"), (" wide.", "Helvetica"))
    assert body(data.replace(b"/Times-Bold", b"/OpenSymbol")) == f"The gap is 12 {drawn} wide."


@pytest.mark.parametrize(("rest", "drawn"), [(" = 500 nm", "λ = 500 nm"), (" Lock up.", "- Lock up.")])
def test_a_letter_of_that_font_that_opens_a_line_is_a_bullet_unless_it_is_defined(rest, drawn):
    data = in_fonts(("l", "Times-Bold"), (rest, "Helvetica")).replace(b"/Times-Bold", b"/OpenSymbol")
    # The font's own entry for its encoding gives way to one of the same length, which makes `l` a private code.
    private = b"/OpenSymbol /Encoding<</Differences[108/uniF06C]>>"
    assert body(re.sub(rb"/OpenSymbol /Encoding /WinAnsiEncoding /Name /F\d", private, data)) == drawn


def test_a_digit_that_is_barely_lowered_stays_apart():
    def draw(canvas):
        write(canvas, ["The mask is 101"], size=12)
        write(canvas, ["2"], 72 + canvas.stringWidth("The mask is 101"), 679, size=7)

    assert body(pdf(draw)) == "The mask is 101_2"


def test_figures_that_are_flush_right_stay_out_of_the_column_that_they_touch():
    rows = [("Rope", "64", "coiled"), ("Chain", "1,280", "oiled"), ("Wire", "9", "spare")]

    def draw(canvas):
        for x, name in ((72, "Item"), (150, "Count"), (242, "State")):
            write(canvas, [name], x, 700)
        for index, (item, count, state) in enumerate(rows, 1):
            canvas.drawString(72, 700 - 15 * index, item)
            canvas.drawRightString(239, 700 - 15 * index, count)
            canvas.drawString(242, 700 - 15 * index, state)

    assert body(pdf(draw)).splitlines()[-3:] == [f"| {' | '.join(row)} |" for row in rows]


def test_a_short_page_loses_the_numbers_of_every_fifth_line():
    lines = [f"and the {word} crate goes on the lorry with the rest" for word in "abcdefghijk"]

    def draw(canvas):
        write(canvas, lines)
        for number in (5, 10):
            write(canvas, [str(number)], 40, 680 - 13.75 * (number - 1))

    assert body(pdf(draw)) == " ".join(lines)


def test_a_typed_note_that_has_only_rich_text_is_read():
    def draw(canvas):
        write(canvas, ["The limit is 30."])
        annotate(
            canvas,
            "FreeText",
            [72, 620, 300, 640],
            RC=PDFString("<body><p>Now <b>2</b>0 &amp; less.</p></body>"),
        )

    assert body(pdf(draw)) == "The limit is 30.\n\nNow 20 & less."


def test_lettered_items_keep_their_lines():
    assert body(pdf(["a. Pay the fee", "b. Show the permit"])).splitlines()[1] == "b. Show the permit"


def test_lists_side_by_side_stay_under_their_own_headings(printed):
    columns = {
        "Do": "<li>Wear gloves when you lift any of the crates<li>Sign out",
        "Do not": "<li>Run<li>Leave the cold store door open at night",
    }
    boxes = "".join(
        f"<div style=width:200px><h3>{name}</h3><ul>{columns[name]}</ul></div>" for name in columns
    )
    prose = f"<div style=columns:2>{' '.join(NOTICE * 3)}</div>"
    text = body(printed(f"<h1>Rules</h1>{prose}<div style='display:flex;gap:40px'>{boxes}</div>"))
    assert text.index("Sign out") < text.index("Do not") < text.index("Run")


def test_a_merged_cell_goes_on_over_the_end_of_a_page(printed):
    rows = "".join(
        f"<tr><td>{row}{'' if row else '<td rowspan=20>Dry goods'}<td>{7 * row}" for row in range(20)
    )
    table = (
        f"<table border style=border-collapse:collapse><thead><th>Bay<th>Group<th>Count</thead>{rows}</table>"
    )
    text = body(printed(table, height="4in", width="6in", margin={"top": "0.3in", "bottom": "0.3in"}))
    assert text.count("| Bay |") == 2
    assert "| 19 | Dry goods | 133 |" in text


def test_numbers_and_codes_in_a_hebrew_sentence_keep_their_order(printed):
    sentence = "המחיר (כולל מס 17%) בדגם AB-12 נכון לשנת 2024."
    assert body(printed(f"<p dir=rtl>{sentence}")) == sentence


def test_a_percentage_in_an_arabic_sentence_ends_with_its_sign(printed):
    sentence = "يدفع البدل بنسبة 75% من الراتب"
    assert body(printed(f"<p dir=rtl>{sentence}")) == sentence


def test_figures_that_a_tab_divides_do_not_read_as_one():
    def draw(canvas):
        write(canvas, ["Tins in a box of size 1"])
        write(canvas, ["250 or 1 000"], x=220)

    assert body(pdf(draw)) == "Tins in a box of size 1 | 250 or 1 000"


def test_the_bullets_of_a_slide_are_no_headings_however_large():
    slide = pdf(NOTICE, lambda canvas: write(canvas, ["• Book early", "• Keep the receipt"], size=24))
    assert body(slide).endswith("- Book early\n- Keep the receipt")
