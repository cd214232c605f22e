import subprocess

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Table as Printed

from kb_assets.model.blocks import plain
from kb_assets.model.errors import ItemError
from kb_assets_tests.cleaning.printing import (
    NOTICE,
    accounted,
    body,
    by_page,
    cleaned,
    pdf,
    photograph,
    saved,
    scan,
    without_unicode_map,
    write,
)

SMALL = (420, 130)
TYPED = ["This page was typed."]


@pytest.fixture
def tesseract(program):
    program("tesseract")


@pytest.fixture
def unmapped():
    pdfmetrics.registerFont(TTFont("Subset", "Vera.ttf", asciiReadable=False))
    return without_unicode_map(pdf(lambda canvas: write(canvas, NOTICE, 20, 100, "Subset"), size=SMALL))


def illustrated(canvas):
    write(canvas, TYPED)
    canvas.drawImage(ImageReader(scan(size=SMALL)), 72, 400, *SMALL)


def test_a_scanned_page_is_read_in_its_place(tesseract):
    pages = by_page(cleaned(pdf(TYPED, scan(), ["So was this one."])))
    assert (pages[1], pages[3]) == (TYPED[0], "So was this one.")
    assert pages[2].split() == " ".join(NOTICE).split()


def test_a_stamp_does_not_hide_a_scan(tesseract):
    def stamped(canvas):
        canvas.drawImage(ImageReader(scan(size=SMALL)), 0, 0, *SMALL)
        write(canvas, ["Received by the mail room"], y=8)

    text = body(pdf(stamped, size=SMALL))
    assert (text.count("mail room"), text.count("loading dock")) == (1, 1)


def test_a_font_with_no_unicode_map_is_read_by_ocr(tesseract, unmapped):
    assert body(unmapped).split() == " ".join(NOTICE).split()


def test_without_ocr_a_font_with_no_unicode_map_fails(unmapped):
    with pytest.raises(ItemError, match="page 1 has a font with no Unicode map and needs OCR"):
        cleaned(unmapped, ocr="none")


def test_without_tesseract_a_scanned_page_fails_with_the_fix(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ItemError, match=r"page 2 is scanned .*`apt install tesseract-ocr`"):
        cleaned(pdf(TYPED, scan().rotate(2, fillcolor=255)))


@pytest.mark.parametrize(("ocr", "unread"), [("none", 2), ("tesseract", 0)])
def test_a_photograph_or_an_empty_sheet_does_not_fail_a_report(tesseract, ocr, unread):
    document = cleaned(pdf(TYPED, photograph(), scan([])), ocr=ocr)
    assert (by_page(document), document.unread_pictures) == ({1: TYPED[0]}, unread)


def test_pictures_are_counted_once_unless_they_are_asked_for(tesseract):
    document = cleaned(pdf(illustrated, illustrated))
    assert (by_page(document)[1], document.unread_pictures) == (TYPED[0], 1)
    document = cleaned(pdf(illustrated), pictures=True)
    assert "loading dock" in by_page(document)[1]
    assert document.unread_pictures == 0


def test_a_language_that_is_not_installed_is_named(tesseract):
    with pytest.raises(ItemError, match="lacks the language `nolang`"):
        cleaned(pdf(scan(size=SMALL), size=SMALL), ocr={"languages": ["eng", "nolang"]})


FARES = [["Route", "Stops", "Fare"], ["Harbour", "3", "42"], ["Island", "", "90"], ["Lighthouse", "5", "66"]]
DARK_HEADER = [
    ("GRID", (0, 0), (-1, -1), 0.8, "black"),
    ("BACKGROUND", (0, 0), (-1, 0), "navy"),
    ("TEXTCOLOR", (0, 0), (-1, 0), "white"),
]


def scanned_table(*style, blot=False):
    def draw(canvas):
        write(canvas, ["Fares on all routes from the first of May."], 72, 700)
        table = Printed(FARES, 120, 24, style=[("VALIGN", (0, 0), (-1, -1), "MIDDLE"), *style])
        table.wrapOn(canvas, 0, 0)
        table.drawOn(canvas, 72, 570)
        if blot:
            canvas.circle(230, 606, 5, fill=1)
            canvas.circle(238, 604, 4, fill=1)

    with pypdfium2.PdfDocument(pdf(draw)) as printed:
        return printed[0].render(scale=2).to_pil().convert("L")


@pytest.mark.parametrize(
    ("style", "tilt"),
    [([("GRID", (0, 0), (-1, -1), 0.8, "black")], 1.2), ([], 0), (DARK_HEADER, 0.6)],
    ids=["ruled and askew", "unruled", "white on a dark header"],
)
def test_a_scanned_table_is_read_cell_by_cell(tesseract, style, tilt):
    image = scanned_table(*style).rotate(tilt, Image.Resampling.BICUBIC, fillcolor=255)
    *_, sentence, table = cleaned(saved(image), "fares.png").blocks
    assert plain(sentence.text) == "Fares on all routes from the first of May."
    assert [list(map(plain, row)) for row in (table.header, *table.rows)] == FARES


def test_a_scanned_cell_that_cannot_be_read_is_marked_and_named(tesseract):
    image = scanned_table(("GRID", (0, 0), (-1, -1), 0.8, "black"), blot=True)
    document, account = accounted(pdf(image))
    assert list(map(plain, document.blocks[-1].rows[1])) == ["Island", "[illegible]", "90"]
    assert [part.kind for part in account.unread] == ["scanned table"]


@pytest.fixture
def misreading(tesseract, monkeypatch):
    """Changes what real tesseract says of one word, as it does by itself on some scans."""
    run = subprocess.run

    def change(word, edit):
        def changed(*arguments, **options):
            done = run(*arguments, **options)
            if isinstance(done.stdout, bytes):
                rows = [row.split("\t") for row in done.stdout.decode().split("\n")]
                done.stdout = "\n".join("\t".join(edit(r) if r[-1] == word else r) for r in rows).encode()
            return done

        monkeypatch.setattr(subprocess, "run", changed)

    return change


def test_a_scanned_figure_that_is_only_likely_is_not_given(misreading):
    misreading("90", lambda row: [*row[:-2], "80", "98"])
    table = cleaned(saved(scanned_table(DARK_HEADER[0])), "fares.png").blocks[-1]
    assert list(map(plain, table.rows[1])) == ["Island", "", "[illegible]"]


def test_a_scanned_word_whose_box_reaches_into_the_next_line_stays_in_its_own(misreading):
    def draw(canvas):
        table = Printed([FARES[0], ["Old Harbour and\nthe little islands", "3", "42"], *FARES[2:]], 120)
        table.setStyle([DARK_HEADER[0]])
        table.wrapOn(canvas, 0, 0)
        table.drawOn(canvas, 72, 570)

    misreading("Harbour", lambda row: [*row[:9], str(round(2 * int(row[9]))), *row[10:]])
    with pypdfium2.PdfDocument(pdf(draw)) as printed:
        image = printed[0].render(scale=3).to_pil().convert("L")
    table = cleaned(saved(image), "fares.png").blocks[-1]
    assert plain(table.rows[0][0]) == "Old Harbour and the little islands"
