import io
from datetime import UTC, datetime
from pathlib import Path

import pypdfium2
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import SimpleDocTemplate
from reportlab.platypus import Table as Printed

from kb_assets.model.blocks import Code, Heading, Table, plain
from kb_assets.model.errors import ItemError, Skip
from kb_assets_tests.cleaning.printing import NOTICE, body, by_page, cleaned, pdf, write

TOPICS = ["badges", "parking", "deliveries", "lockers", "printers", "bicycles", "lunches"]
DEJAVU = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")


def headings(document):
    return [(block.level, plain(block.text)) for block in document.blocks if isinstance(block, Heading)]


def test_each_page_is_cited_by_its_number_and_a_blank_one_is_passed_over():
    document = cleaned(pdf(["Badges are blue."], [], ["Parking is free."]))
    assert by_page(document) == {1: "Badges are blue.", 3: "Parking is free."}


def test_a_blank_file_is_skipped():
    with pytest.raises(Skip, match="empty"):
        cleaned(pdf([]))


def test_running_headers_page_numbers_and_watermarks_are_removed():
    def page(number, topic):
        def draw(canvas):
            canvas.setTitle("Rules")
            write(canvas, ["Office handbook" if number < 7 else "Appendix"], y=760, size=9)
            write(canvas, [f"Rule {number}"], y=715, font="Helvetica-Bold", size=16)
            write(canvas, [f"Ask the front desk about {topic} before your first day in the office."])
            write(canvas, [f"Internal, page {number + 10} of 40"], y=30, size=9)
            canvas.rotate(45)
            write(canvas, ["DRAFT"], 400, 100, size=60)

        return draw

    pages = by_page(cleaned(pdf(*(page(number, topic) for number, topic in enumerate(TOPICS, 1)))))
    assert pages == {
        number: f"## Rule {number}\n\nAsk the front desk about {topic} before your first day in the office."
        for number, topic in enumerate(TOPICS, 1)
    }


def test_a_number_that_is_no_page_number_stays():
    assert "2026" in body(pdf(lambda canvas: (write(canvas, NOTICE), write(canvas, ["2026"], y=40))))


@pytest.mark.parametrize("row_by_row", [False, True])
def test_columns_are_read_one_after_the_other(row_by_row):
    left = [f"the left column goes on about the {topic} here" for topic in TOPICS * 3]
    right = [f"and the right one says more of the {topic} too" for topic in TOPICS * 3]

    def draw(canvas):
        lines = [
            (x, row, text) for x, column in ((60, left), (320, right)) for row, text in enumerate(column)
        ]
        for x, row, text in sorted(lines, key=lambda line: line[row_by_row]):
            write(canvas, [text], x, 700 - 14 * row)

    assert body(pdf(draw)).split() == " ".join(left + right).split()


def test_broken_words_are_mended_and_compounds_keep_their_hyphen():
    lines = [
        "Every self-service kiosk in the lobby asks for your authori-",
        "zation before it prints a badge, and so does each new self-",
        "service locker that was installed on the floors above it.",
    ]
    text = body(pdf(lines))
    assert "your authorization before" in text
    assert "new self-service locker" in text


@pytest.mark.parametrize(
    ("end", "start", "word"),
    [
        ("state-of-", "the-art", "state-of-the-art"),
        ("right-", "of-way", "right-of-way"),
        ("well-", "known", "well-known"),
        ("40mm-", "wide", "40mm-wide"),
        ("NATO-", "EU", "NATO-EU"),
        ("re-", "sults", "results"),
    ],
)
def test_a_hyphen_at_a_lines_end_stays_if_the_document_shows_it_to_be_the_words_own(end, start, word):
    lines = [f"Each of the well-made lockers that we re-use is a {end}", f"{start} model, as the maker says."]
    assert f"a {word} model" in body(pdf(lines))


def test_a_sentence_is_whole_across_a_page_break():
    first = ["Visitors who arrive after six in the evening must ring the"]
    pages = by_page(cleaned(pdf(first, ["bell at the side door. Guards answer at once."])))
    assert pages == {1: f"{first[0]} bell at the side door.", 2: "Guards answer at once."}


def test_an_address_keeps_its_lines_and_lists_their_nesting():
    def draw(canvas):
        write(canvas, ["Docs team", "1 Main Street", "Springfield"])
        write(canvas, ["3. Open the valve."], y=600)
        write(canvas, ["• Turn it slowly."], 92, 586)
        write(canvas, ["4. Close the lid."], y=572)

    assert body(pdf(draw)) == (
        "Docs team  \n1 Main Street  \nSpringfield\n\n3. Open the valve.\n   - Turn it slowly.\n4. Close the lid."
    )


def test_code_keeps_its_lines_and_indentation():
    code = "def total(rows):\n    # 1. sum * all\n\n    return sum(r[0]  for r in rows)"

    def draw(canvas):
        write(canvas, NOTICE)
        write(canvas, code.split("\n"), y=600, font="Courier", size=10)

    assert cleaned(pdf(draw)).blocks[-1] == Code(code)


def test_typewritten_prose_is_not_code():
    assert body(pdf(lambda canvas: write(canvas, NOTICE[:2], font="Courier"))) == " ".join(NOTICE[:2])


def test_the_outline_gives_headings_their_levels_and_bold_lines_are_then_no_headings():
    def draw(canvas):
        write(canvas, ["Site guide"], y=730, size=24)
        for depth, (title, font) in enumerate([("Arriving", "Helvetica-Bold"), ("By car", "Helvetica")]):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, depth)
            write(
                canvas, [f"{'1.' * (depth + 1)} {title}"], y=690 - 120 * depth, font=font, size=14 - 3 * depth
            )
            write(canvas, NOTICE, y=670 - 120 * depth)
        write(canvas, ["Mind the step"], y=450, font="Helvetica-Bold")

    assert headings(cleaned(pdf(draw))) == [(1, "Site guide"), (2, "1. Arriving"), (3, "1.1. By car")]


def test_without_an_outline_headings_follow_the_type():
    def draw(canvas):
        for index, (title, size) in enumerate([("Site guide", 22), ("Arriving", 15), ("By car", 11)]):
            write(canvas, [title], y=720 - 120 * index, font="Helvetica-Bold", size=size)
            write(canvas, NOTICE, y=695 - 120 * index)

    assert headings(cleaned(pdf(draw))) == [(1, "Site guide"), (2, "Arriving"), (3, "By car")]


@pytest.mark.parametrize("repeated", [0, 1])
@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_has_its_header_on_each_page_and_each_row_once(repeated, ruled):
    header = ["Part", "Name", "Price"]
    rows = [[f"P_{number}", f"{TOPICS[number % 7]} kit", f"{number}.50"] for number in range(60)]
    style = [("FONT", (0, 0), (-1, 0), "Helvetica-Bold"), *[("GRID", (0, 0), (-1, -1), 0.5, "black")] * ruled]
    data = io.BytesIO()
    SimpleDocTemplate(data).build([Printed([header, *rows], 120, style=style, repeatRows=repeated)])
    tables = [block for block in cleaned(data.getvalue()).blocks if isinstance(block, Table)]
    assert [list(map(plain, table.header)) for table in tables] == [header, header]
    assert [list(map(plain, row)) for table in tables for row in table.rows] == rows


@pytest.mark.parametrize("page_turned", [False, True])
def test_a_page_printed_sideways_is_read(page_turned):
    def draw(canvas):
        canvas.rotate(90)
        write(canvas, NOTICE[:2], y=-100)

    with pypdfium2.PdfDocument(pdf(draw)) as printed:
        printed[0].set_rotation(90 * page_turned)
        printed.save(data := io.BytesIO())
    assert body(data.getvalue()) == " ".join(NOTICE[:2])


@pytest.mark.skipif(not DEJAVU.exists(), reason="no font with Hebrew letters is installed")
def test_right_to_left_text_is_in_logical_order():
    pdfmetrics.registerFont(TTFont("DejaVu", DEJAVU))
    logical = "המשרד פתוח בכל יום מהבוקר ועד הערב"
    assert body(pdf(lambda canvas: write(canvas, [logical[::-1]], font="DejaVu"))) == logical


def test_what_was_typed_into_a_form_is_read():
    def draw(canvas):
        write(canvas, ["Cost centre:"])
        canvas.acroForm.textfield("Facilities", name="centre", x=150, y=672, height=20)

    assert body(pdf(draw)).split() == ["Cost", "centre:", "Facilities"]


@pytest.mark.parametrize(
    ("stated", "title"), [("Site rules", "Site rules"), ("Microsoft Word - a.doc", "report")]
)
def test_metadata_is_read_unless_a_program_made_it_up(stated, title):
    def draw(canvas):
        canvas.setTitle(stated)
        canvas.setAuthor("Docs team")
        canvas.setKeywords("site; rules")
        write(canvas, NOTICE)

    metadata = cleaned(pdf(draw)).metadata
    assert (metadata.title, metadata.author, metadata.tags) == (title, "Docs team", ("site", "rules"))
    assert metadata.modified == datetime(2000, 1, 1, tzinfo=UTC)


def test_an_owner_password_is_no_obstacle():
    assert "front desk" in body(pdf(NOTICE, encrypt=StandardEncryption("", "owner", canCopy=0)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(NOTICE, encrypt="secret"), "is encrypted; save a copy"),
        (pdf(NOTICE)[:300], "is damaged; download"),
        (b"<html>Sign in</html>", "download"),
        (bytes(range(256)), "is not a PDF"),
        (b"", "is not a PDF"),
    ],
    ids=["encrypted", "cut short", "a web page", "other bytes", "empty"],
)
def test_a_file_that_cannot_be_opened_fails_with_its_cause(data, cause):
    with pytest.raises(ItemError, match=cause):
        cleaned(data)


def test_pages_are_read_up_to_the_limit_and_refused_beyond_it():
    assert by_page(cleaned(pdf(*[[]] * 1000, NOTICE))).keys() == {1001}
    with pypdfium2.PdfDocument.new() as long:
        for _ in range(5001):
            long.new_page(10, 10).close()
        long.save(data := io.BytesIO())
    with pytest.raises(ItemError, match="5,001 pages, over the limit of 5,000"):
        cleaned(data.getvalue())


def test_a_power_does_not_run_into_its_base():
    def draw(canvas):
        text = canvas.beginText(72, 600)
        for part, size, rise in [("Since 2024 the limit is 2", 11, 0), ("31", 7, 4), (" rows.", 11, 0)]:
            text.setFont("Helvetica", size)
            text.setRise(rise)
            text.textOut(part)
        canvas.drawText(text)

    assert body(pdf(draw)) == "Since 2024 the limit is 2^31 rows."


def test_text_of_an_infinite_size_fails_as_damage():
    def draw(canvas):
        write(canvas, NOTICE)
        for _ in range(6):
            canvas.addLiteral("999999999 0 0 999999999 0 0 cm")
        write(canvas, ["Too large"], 0, 0)

    with pytest.raises(ItemError, match="is damaged"):
        cleaned(pdf(draw))
