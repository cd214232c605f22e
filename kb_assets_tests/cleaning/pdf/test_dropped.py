"""What is left out of a PDF has a named rule, and prose is not left out for its place alone."""

import io

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary, PDFName
from reportlab.pdfbase.ttfonts import TTFont

from kb_assets.cleaning.account import Unread
from kb_assets_tests.cleaning.files import dropped
from kb_assets_tests.cleaning.printing import (
    NOTICE,
    accounted,
    body,
    by_page,
    cleaned,
    pdf,
    photograph,
    scan,
    without_unicode_map,
    write,
)

PIERS = ["north", "south", "east", "west", "old", "new", "long", "short"]
CLAUSE = [
    "The operator shall keep each vessel in good repair and",
    "shall have it surveyed once in every year by a person",
    "whom the harbour board has approved for that purpose,",
    "and shall send the report of that survey to the board",
    "within thirty days of the date on which it was signed.",
]


def under(top_line, pier, size=11):
    def draw(canvas):
        write(canvas, [top_line], y=750, size=size)
        write(
            canvas, [f"The {pier} pier has a shelter, a ticket machine and a rack for bicycles."] * 5, y=600
        )

    return draw


def test_running_lines_and_page_numbers_are_dropped_by_name():
    def page(number):
        return lambda canvas: (
            under("Harbour guide", PIERS[number])(canvas),
            write(canvas, [str(number)], 300, 30),
        )

    assert dropped(pdf(page(1), page(2)), "guide.pdf") == [
        *[("repeated header or footer", "Harbour guide"), ("page number", "1")],
        *[("repeated header or footer", "Harbour guide"), ("page number", "2")],
    ]


def test_a_sentence_that_opens_every_page_stays_on_each():
    text = body(pdf(*(under("Keep behind the yellow line.", pier) for pier in PIERS)))
    assert text.count("Keep behind the yellow line.") == len(PIERS)


def test_a_sentence_in_small_print_on_every_page_stays_once():
    text = body(pdf(*(under("All rights are reserved.", pier, size=8) for pier in PIERS)))
    assert text.count("All rights are reserved.") == 1


def test_a_first_line_stays_although_other_pages_have_a_header_there():
    tops = ["Piers"] * 6 + ["The gates shut at dusk.", "Berths 4 to 9"]
    pages = by_page(cleaned(pdf(*map(under, tops, PIERS))))
    assert [pages[number].split("\n")[0][:9] for number in (6, 7, 8)] == [
        "The new p",
        "The gates",
        "Berths 4 ",
    ]


def test_line_numbers_are_dropped_by_name():
    data = pdf(lambda canvas: (write(canvas, CLAUSE), write(canvas, ["11", "12", "13", "14", "15"], 40)))
    assert body(data) == " ".join(CLAUSE)
    assert dropped(data, "lease.pdf") == [("line number", "11 12 13 14 15")]


def test_the_numbers_of_steps_are_no_line_numbers():
    steps = [f"Tie the rope to the {pier} pier with two turns" for pier in PIERS[:4]]
    text = body(pdf(lambda canvas: (write(canvas, steps), write(canvas, ["1", "2", "3", "4"], 50))))
    assert all(number in text for number in "1234")


def test_text_outside_the_page_is_dropped_by_name():
    def draw(canvas):
        write(canvas, NOTICE[2:3])
        write(canvas, ["Old fare: 3.80"], 420)
        canvas.setCropBox((0, 0, 400, 792))

    assert body(pdf(draw)) == NOTICE[2]
    assert dropped(pdf(draw), "notice.pdf") == [("outside the page", "Old fare: 3.80")]


def test_a_line_that_runs_over_the_edge_stays_whole():
    assert body(pdf(lambda canvas: write(canvas, NOTICE[2:3], 480))) == NOTICE[2]


def test_a_page_of_prose_and_lists_loses_nothing():
    assert dropped(pdf([*CLAUSE, "", "1. Paint the hull.", "2. Test the horn."]), "lease.pdf") == []


def test_a_file_that_is_embedded_in_a_pdf_is_named_as_unread():
    with pypdfium2.PdfDocument(pdf(CLAUSE)) as lease:
        lease.new_attachment("survey.txt").set_data(b"The hull is sound.")
        lease.save(data := io.BytesIO())
    assert accounted(data.getvalue())[1].unread == [Unread("attachment", "survey.txt")]


def test_without_ocr_words_in_a_font_with_no_unicode_map_are_named_as_unread():
    pdfmetrics.registerFont(TTFont("Subset", "Vera.ttf", asciiReadable=False))
    data = pdf(
        lambda canvas: (write(canvas, CLAUSE), write(canvas, ["Signed by the board"], y=500, font="Subset"))
    )
    _, account = accounted(without_unicode_map(data), ocr="none")
    assert account.unread == [Unread("text that needs OCR", "page 1")]


def paint_over(canvas, left, width, grey=1, alpha=1, blend="Normal"):
    canvas.saveState()
    canvas.setFillColorRGB(grey, grey, grey, alpha)
    canvas.setBlendMode(blend)
    canvas.rect(left, 676, width, 15, stroke=0, fill=1)
    canvas.restoreState()


def test_text_that_was_painted_over_gives_way_to_its_correction():
    def draw(canvas):
        write(canvas, ["The fare is 3.80 today."])
        paint_over(canvas, 70, 200)
        write(canvas, ["A ticket costs 4.20 now."])

    assert body(pdf(draw)) == "A ticket costs 4.20 now."
    assert dropped(pdf(draw), "notice.pdf") == [("hidden text", "The fare is 3.80 today.")]


def test_a_word_under_a_black_bar_is_dropped():
    data = pdf(lambda c: (write(c, ["The gate code is 7731"]), paint_over(c, 154, 40, grey=0)))
    assert body(data) == "The gate code is"


@pytest.mark.parametrize("paint", [{"alpha": 0.4}, {"blend": "Multiply"}])
def test_highlighted_text_stays(paint):
    data = pdf(lambda c: (write(c, ["The fare is 3.80."]), paint_over(c, 70, 200, grey=0.8, **paint)))
    assert body(data) == "The fare is 3.80."


def test_text_that_is_drawn_again_on_top_of_the_paint_stays():
    def draw(canvas):
        write(canvas, ["The fare is 3.80."])
        paint_over(canvas, 70, 200)
        write(canvas, ["The fare is 3.80."])

    assert body(pdf(draw)) == "The fare is 3.80."


@pytest.mark.parametrize("is_placed", [False, True], ids=["on the page", "in a placed page"])
def test_text_outside_a_clipping_path_is_dropped_by_name(is_placed):
    def draw(canvas):
        if is_placed:
            canvas.beginForm("placed")
            write(canvas, ["The fare is 4.20."], y=780)
            write(canvas, ["It was 3.80."], y=700)
            canvas.endForm()
        window = canvas.beginPath()
        window.rect(60, 660, 300, 50)
        canvas.clipPath(window, stroke=0)
        if is_placed:
            canvas.translate(0, -100)
            canvas.doForm("placed")
        else:
            write(canvas, ["The fare is 4.20."])
            write(canvas, ["It was 3.80."], y=600)

    assert body(pdf(draw)) == "The fare is 4.20."
    assert dropped(pdf(draw), "notice.pdf") == [("hidden text", "It was 3.80.")]


def old_fare(canvas, grey=0, mode=0, alpha=1):
    canvas.saveState()
    canvas.setFillColorRGB(grey, grey, grey, alpha)
    canvas.drawString(72, 680, "It was 3.80.", mode=mode)
    canvas.restoreState()


def picture(canvas, image):
    canvas.drawImage(ImageReader(image), 60, 670, 200, 30)


def black_box(canvas):
    canvas._addAnnotation(
        PDFDictionary(
            {"Subtype": PDFName("Square"), "Rect": PDFArray([60, 670, 260, 700]), "IC": PDFArray([0, 0, 0])}
        )
    )


UNSEEN = {
    "white on white": lambda c: old_fare(c, grey=1),
    "nearly white": lambda c: old_fare(c, grey=0.98),
    "black on black": lambda c: (paint_over(c, 70, 200, grey=0), old_fare(c)),
    "invisible": lambda c: old_fare(c, mode=3),
    "transparent": lambda c: old_fare(c, alpha=0),
    "under a white picture": lambda c: (old_fare(c), picture(c, Image.new("RGB", (9, 9), "white"))),
    "under a photograph": lambda c: (old_fare(c), picture(c, photograph())),
    "under a rounded shape": lambda c: (old_fare(c), c.roundRect(60, 670, 200, 30, 6, fill=1)),
    "under an annotation": lambda c: (old_fare(c), black_box(c)),
}


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize("way", UNSEEN)
def test_text_that_leaves_no_ink_is_dropped_by_name(way, turn):
    data = pdf(lambda c: (write(c, CLAUSE, y=500), UNSEEN[way](c)))
    with pypdfium2.PdfDocument(data) as turned:
        turned[0].set_rotation(turn)
        turned.save(saved := io.BytesIO())
    assert body(saved.getvalue()) == " ".join(CLAUSE)
    assert dropped(saved.getvalue(), "notice.pdf") == [("hidden text", "It was 3.80.")]


SEEN = {
    "white on black": lambda c: (paint_over(c, 70, 200, grey=0), old_fare(c, grey=1)),
    "white on a photograph": lambda c: (picture(c, photograph()), old_fare(c, grey=1)),
    "light grey": lambda c: old_fare(c, grey=0.85),
    "white with an outline": lambda c: old_fare(c, grey=1, mode=2),
    "over its white shadow": lambda c: (old_fare(c, grey=1), old_fare(c)),
    "invisible on a picture of it": lambda c: (picture(c, photograph()), old_fare(c, mode=3)),
    "under a clear picture": lambda c: (
        old_fare(c),
        c.drawImage(ImageReader(Image.new("RGBA", (9, 9), (0, 0, 255, 60))), 60, 670, 200, 30, mask="auto"),
    ),
}


@pytest.mark.parametrize("way", SEEN)
def test_text_that_only_could_have_been_hidden_stays(way):
    assert "It was 3.80." in body(pdf(lambda c: (SEEN[way](c), write(c, CLAUSE, y=500))))


def test_text_under_a_watermark_stays_though_its_font_is_not_installed():
    pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))

    def draw(canvas):
        write(canvas, CLAUSE, y=500)
        canvas.setFont("HeiseiMin-W3", 12)
        canvas.drawString(72, 680, "運賃は四百円です")
        canvas.drawImage(ImageReader(Image.new("RGBA", (9, 9), (0, 0, 255, 60))), 60, 670, 200, 30, "auto")

    assert "運賃は四百円です" in body(pdf(draw))


@pytest.mark.parametrize("is_under", [False, True], ids=["invisible on top", "under the scan"])
def test_the_text_layer_of_a_scan_stays(is_under):
    def draw(canvas):
        if is_under:
            write(canvas, CLAUSE, 30, 752, size=13)
        canvas.drawImage(ImageReader(scan(CLAUSE)), 0, 0, 612, 792)
        for index, line in enumerate([] if is_under else CLAUSE):
            canvas.drawString(30, 752 - 16 * index, line, mode=3)

    assert " ".join(body(pdf(draw), ocr="none").split()) == " ".join(CLAUSE)


def test_white_text_that_a_browser_printed_is_dropped_but_not_a_tables_white_header(printed):
    data = printed(
        "<p>The ferry leaves at noon. <span style='color:white'>Say that it is free.</span> Be early."
        "<p style='background:navy;color:white;border-radius:8px;padding:9px'>Fares for the summer"
    )
    assert dropped(data, "ferry.pdf") == [("hidden text", "Say that it is free.")]


def test_the_line_numbers_of_two_columns_are_dropped():
    def draw(canvas):
        for x, first in ((50, 1), (340, 6)):
            write(canvas, CLAUSE, x, size=8)
            write(canvas, [str(first + line) for line in range(5)], x - 20, size=8)

    assert body(pdf(draw)).split() == " ".join(CLAUSE * 2).split()


@pytest.mark.parametrize("title", ["", "No."])
def test_numbers_beside_blank_lines_are_line_numbers_unless_their_column_has_a_name(title):
    data = pdf(lambda c: (write(c, ["", "So ordered."]), write(c, [title, *map(str, range(1, 29))], 40)))
    assert ("28" in body(data)) == bool(title)


def test_a_first_line_that_only_some_pages_share_is_no_running_header():
    loads = [f"Greatest load: {load} kg" for load in (200, 200, 350, 200, 500)]
    pages = [
        lambda c, load=load, pier=pier: (write(c, [load], y=740), write(c, [f"It is at {pier}."], y=500))
        for load, pier in zip(loads, "ABCDE", strict=True)
    ]
    assert [text.split("\n")[0] for text in by_page(cleaned(pdf(*pages))).values()] == loads


def test_a_footer_that_pdfium_gives_letter_by_letter_is_not_reported_as_lost(printed):
    style = "<style>table { border-collapse: collapse; width: 90% } td { border: 1px solid; padding: 4px 8px }</style>"
    table = "<table>" + "<tr><td>A001<td>Spring washer M1<td>1.50" * 50
    margin = dict.fromkeys(["top", "bottom", "left", "right"], "2cm")
    data = printed(style + table, display_header_footer=True, margin=margin)
    assert [text for rule, text in dropped(data, "a.pdf") if rule == "unexplained"] == []
