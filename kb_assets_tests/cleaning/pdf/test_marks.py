"""What a page says besides its letters: raised marks, strikes, links, symbols, tick boxes and notes."""

import pytest
from reportlab.pdfbase import pdfdoc, pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

from kb_assets.model.errors import ItemError
from kb_assets_tests.cleaning.printing import NOTICE, body, by_page, cleaned, pdf, write


def annotate(canvas, subtype, rectangle, **entries):
    values = {
        "Type": pdfdoc.PDFName("Annot"),
        "Subtype": pdfdoc.PDFName(subtype),
        "Rect": pdfdoc.PDFArray(rectangle),
    }
    canvas._addAnnotation(pdfdoc.PDFDictionary(values | entries))


def in_fonts(*parts):
    def draw(canvas):
        text = canvas.beginText(72, 600)
        for part, font in parts:
            text.setFont(font, 11)
            text.textOut(part)
        canvas.drawText(text)

    return pdf(draw)


def strike(canvas, before, struck, y=680, height=3):
    left = 72 + canvas.stringWidth(before, "Helvetica", 11)
    canvas.line(left, y + height, left + canvas.stringWidth(struck, "Helvetica", 11), y + height)


@pytest.mark.parametrize(
    ("line", "struck", "height", "expected"),
    [
        ("The fare is now four five pounds.", "four", 3, "The fare is now ~~four~~ five pounds."),
        ("The fare is now 45 pounds.", "4", 3, "The fare is now ~~4~~ 5 pounds."),
        ("The fare is now five pounds.", "five", -2, "The fare is now five pounds."),
    ],
    ids=["a word", "part of a word", "an underline"],
)
def test_a_line_through_words_strikes_them_out(line, struck, height, expected):
    assert (
        body(pdf(lambda c: (write(c, [line]), strike(c, "The fare is now ", struck, height=height))))
        == expected
    )


def test_a_divider_behind_a_word_does_not_strike_it_out():
    assert body(pdf(lambda c: (write(c, ["Cut here"], 280), c.line(72, 683, 540, 683)))) == "Cut here"


def test_words_that_were_struck_out_with_a_viewer_are_struck_out():
    def draw(canvas):
        write(canvas, ["Dogs travel free."])
        write(canvas, ["Dogs pay half."], y=640)
        annotate(canvas, "StrikeOut", [70, 676, 170, 690])

    assert body(pdf(draw)) == "~~Dogs travel free.~~\n\nDogs pay half."


def test_a_link_keeps_its_target_over_the_end_of_a_line_and_of_a_page():
    def first(canvas):
        write(
            canvas,
            [
                "Passengers who lose anything on board should fill in the lost",
                "property form and hand it to the",
            ],
        )
        canvas.linkURL("https://example.com/lost", (344, 676, 400, 690))
        canvas.linkURL("https://example.com/lost", (70, 662, 138, 675))

    assert by_page(cleaned(pdf(first, ["clerk at the pier."]))) == {
        1: "Passengers who lose anything on board should fill in the "
        "[lost property form](https://example.com/lost) and hand it to the clerk at the pier."
    }


@pytest.mark.parametrize(
    ("font", "stored", "shown"),
    [
        ("SymbolMT", "m", "μ"),
        ("SymbolMT", "\uf0a3", "≤"),
        ("Wingdings-Regular", "ü", "✓"),
        ("SymbolMT", "×", "×"),
    ],
)
def test_a_symbol_font_is_read_as_it_is_drawn(font, stored, shown):
    face = TTFont(f"{font}-{ord(stored)}", "Vera.ttf")
    face.face.name = f"{font}".encode()
    face.face.charToGlyph[ord(stored)] = face.face.charToGlyph[ord("m")]
    face.face.charWidths[ord(stored)] = face.face.charWidths[ord("m")]
    pdfmetrics._dynFaceNames.pop(face.face.name, None)
    pdfmetrics.registerFont(face)
    data = in_fonts(("A gap of 40", "Helvetica"), (stored, face.fontName), ("m is fine.", "Helvetica"))
    assert body(data) == f"A gap of 40{shown}m is fine."


def test_a_form_says_which_boxes_are_ticked():
    def draw(canvas):
        for index, label in enumerate(["Life jackets counted", "Flares in date"]):
            canvas.acroForm.checkbox(
                name=f"box{index}", checked=bool(index), x=72, y=677 - 16 * index, size=12
            )
            write(canvas, [label], 90, 680 - 16 * index)

    assert body(pdf(draw)) == "☐ Life jackets counted\n\n☒ Flares in date"


def test_text_typed_with_a_viewer_is_read_in_its_place_and_a_hidden_note_is_not():
    def draw(canvas):
        write(canvas, ["The last boat leaves at ten."])
        write(canvas, ["Tickets are sold on board."], y=560)
        annotate(canvas, "FreeText", [72, 620, 300, 640], Contents=pdfdoc.PDFString("From May: eleven."))
        annotate(canvas, "FreeText", [72, 590, 300, 610], Contents=pdfdoc.PDFString("Or noon."), F=2)

    assert (
        body(pdf(draw)) == "The last boat leaves at ten.\n\nFrom May: eleven.\n\nTickets are sold on board."
    )


def test_a_dynamic_form_fails_by_name_and_is_not_indexed_as_its_placeholder():
    def draw(canvas):
        write(canvas, ["To view this form you need a later version of the viewer."])
        catalog = canvas._doc.Catalog
        catalog.AcroForm = pdfdoc.PDFDictionary({"Fields": pdfdoc.PDFArray([]), "XFA": pdfdoc.PDFArray([])})
        catalog.NeedsRendering = "true"
        catalog.__NoDefault__ = [*catalog.__NoDefault__, "NeedsRendering"]

    with pytest.raises(ItemError, match="is a dynamic XFA form"):
        cleaned(pdf(draw))


def test_a_heading_that_follows_prose_stays_below_it():
    def draw(canvas):
        write(canvas, NOTICE[2:])
        write(canvas, ["Lost badges"], y=600, font="Helvetica-Bold", size=18)
        write(canvas, ["A new one costs five pounds."], y=570)

    assert body(pdf(draw)).endswith("weekdays.\n\n## Lost badges\n\nA new one costs five pounds.")


def test_what_a_browser_prints_is_read_as_it_was_written(printed):
    """One browser prints all the cases, since starting it takes longer than they do."""
    table = "<table border style='border-collapse: collapse; width: 100%' {}>{}</table>".format
    cases = {
        table("", "<tr><th>Ferry<th>Berth<tr><td>Puffin<td>14<tr><td>Skua<td>27"): (
            "| Ferry | Berth |\n| --- | --- |\n| Puffin | 14 |\n| Skua | 27 |"
        ),
        table("", "<tr><th>Route<th>Fare<tr><td>Bay<sup>a</sup><td>65<sup>2</sup><tr><td>Cape<td>80"): (
            "| Route | Fare |\n| --- | --- |\n| Bay^a | 65^2 |\n| Cape | 80 |"
        ),
        table("dir=rtl", "<tr><th>נמל<th>מחיר כרטיס<tr><td>חיפה<td>45<tr><td>עכו<td>120"): (
            "| נמל | מחיר כרטיס |\n| --- | --- |\n| חיפה | 45 |\n| עכו | 120 |"
        ),
        "<p dir=rtl>تغادر السفينة الأولى في 15 دقيقة ولا تنتظر.": "تغادر السفينة الأولى في 15 دقيقة ولا تنتظر.",
        "<p dir=rtl>המעבורת Blue Star יוצאת (בקיץ) כל יום.": "המעבורת Blue Star יוצאת (בקיץ) כל יום.",
        "<p>It sails on the 4<sup>th</sup>, at <s>nine</s> ten. See <a href='https://example.com/t'>times</a> too.": (
            "It sails on the 4th, at ~~nine~~ ten. See [times](https://example.com/t) too."
        ),
        "<input type=checkbox> Ropes<br><input type=checkbox checked> Horn<br><input type=radio checked> Day": (
            "☐ Ropes\n\n☒ Horn\n\n☒ Day"
        ),
        "<div style='columns: 2; width: 20em'><ul style='margin: 0'><li>Bring a coat and a hat<li>Come early</ul>"
        "<ul style='break-before: column'><li>No glass<li>No bicycles on the deck</ul></div>": (
            "- Bring a coat and a hat\n- Come early\n- No glass\n- No bicycles on the deck"
        ),
    }
    read = {html: body(printed(f"<body style='font-family: DejaVu Sans'>{html}")) for html in cases}
    assert read == cases


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([("2", 7, 4), ("50", 11, 0)], "2 50"),
        ([("101", 11, 0), ("2", 7, -2)], "101_2"),
        ([("5", 11, 0), ("3", 11, 4)], "5^3"),
        ([("3", 11, 0), ("1", 7, 4), ("/", 11, 0), ("2", 7, -2)], "3 1/2"),
        ([("H", 11, 0), ("2", 7, -2), ("O", 11, 0)], "H2O"),
    ],
    ids=["a mark before", "a base", "a power in full size", "a fraction", "a formula"],
)
def test_a_raised_or_lowered_digit_does_not_join_a_number(parts, expected):
    def draw(canvas):
        text = canvas.beginText(72, 600)
        for part, size, rise in [("It comes to ", 11, 0), *parts, (" in all.", 11, 0)]:
            text.setFont("Helvetica", size)
            text.setRise(rise)
            text.textOut(part)
        canvas.drawText(text)

    assert body(pdf(draw)) == f"It comes to {expected} in all."


def test_words_that_a_browser_draws_last_are_read_in_their_line(printed):
    """Most sites' style sheets position `sup` and `sub`, and what is positioned is drawn after the rest."""
    style = "sup, sub, a {position: relative; vertical-align: baseline} sup {top: -.5em} sub {top: .25em}"
    data = printed(
        f"<style>{style}</style><p>It holds 10<sup>6</sup> litres of H<sub>2</sub>O, as <a>the old plan</a> says."
        "<p>A berth costs 40<sup>2</sup><p>The office is shut on Sundays."
    )
    assert " ".join(body(data).split()) == (
        "It holds 10^6 litres of H2O, as the old plan says. A berth costs 40^2 The office is shut on Sundays."
    )


def test_a_stacked_fraction_is_one_number():
    def draw(canvas):
        write(canvas, ["Add 1"])
        write(canvas, ["3"], 103, 684.5, size=7.5)
        write(canvas, ["4"], 103, 676, size=7.5)
        write(canvas, ["cups of rye."], 111)

    assert body(pdf(draw)) == "Add 1 3/4 cups of rye."


def test_a_mark_that_is_raised_only_by_its_glyph_does_not_join_a_number():
    font = TTFont("Superior", "Vera.ttf")
    font.face.name = b"Superior"
    font.face.charToGlyph[ord("2")] = font.face.charToGlyph[ord("²")]  # As a font's `sups` feature does.
    pdfmetrics.registerFont(font)
    assert body(in_fonts(("It costs 4.502, or 31.", "Superior"))) == "It costs 4.50^2, or 31."


@pytest.mark.parametrize("pages", [1, 2])
def test_a_forms_placeholder_is_told_by_its_words_too(pages):
    def draw(canvas):
        write(canvas, ["Dieses Formular braucht Adobe Reader 8 oder neuer."])
        form = {"Fields": pdfdoc.PDFArray([]), "XFA": pdfdoc.PDFArray([])}
        canvas._doc.Catalog.AcroForm = pdfdoc.PDFDictionary(form)

    with pytest.raises(ItemError, match="is a dynamic XFA form"):
        cleaned(pdf(*[draw] * pages))


def test_text_that_was_typed_beside_the_page_or_with_no_opacity_is_not_read():
    def draw(canvas):
        write(canvas, NOTICE[3:])
        annotate(canvas, "FreeText", [700, 620, 900, 640], Contents=pdfdoc.PDFString("Old fare: 3.80"))
        annotate(canvas, "FreeText", [72, 620, 300, 640], Contents=pdfdoc.PDFString("Draft fare: 9"), CA=0)

    assert body(pdf(draw)) == NOTICE[3]


@pytest.mark.parametrize("stored", [False, True])
def test_typed_text_is_read_as_drawn_if_it_is_struck_out_or_not_stored(stored):
    def draw(canvas):
        canvas.beginForm("note", 72, 670, 300, 700)
        write(canvas, ["Pay 40 now 25"])
        strike(canvas, "Pay ", "40")
        canvas.endForm()
        rich = '<p>Pay <span style="text-decoration:line-through">40</span> now 25</p>'
        texts = {"Contents": pdfdoc.PDFString("Pay 40 now 25"), "RC": pdfdoc.PDFString(rich)}
        drawing = pdfdoc.PDFDictionary({"N": pdfdoc.PDFObjectReference(pdfdoc.xObjectName("note"))})
        annotate(canvas, "FreeText", [72, 670, 300, 700], AP=drawing, **(texts if stored else {}))
        write(canvas, NOTICE[3:], y=720)

    assert body(pdf(draw)).endswith("Pay ~~40~~ now 25")


def test_a_bold_heading_may_open_with_a_bullet():
    def draw(canvas):
        write(canvas, NOTICE)
        write(canvas, ["• Lost badges"], y=580, font="Helvetica-Bold", size=18)
        write(canvas, ["A new one costs five pounds."], y=550)

    assert "## • Lost badges" in body(pdf(draw))
