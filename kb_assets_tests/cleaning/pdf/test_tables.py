import io

import pytest
from reportlab.platypus import SimpleDocTemplate, Spacer
from reportlab.platypus import Table as Printed

from kb_assets.model.blocks import Table, plain
from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.printing import NOTICE, accounted, body, cleaned, pdf, write

GRID = ("GRID", (0, 0), (-1, -1), 0.5, "black")
BOLD_HEADER = ("FONT", (0, 0), (-1, 0), "Helvetica-Bold")
FERRIES = [
    ["Route", "Adult", "Child"],
    ["Harbour", "4.20", "2.10"],
    ["Island", "9.00", "4.50"],
    ["Bay", "6.60", "3.30"],
]
STORY = [
    "the ferry leaves the harbour at the top of",
    "every hour and calls at each of the piers",
    "along the bay before it turns for the island",
    "where it waits for ten minutes and takes on",
    "fuel and whatever post has been left there",
    "and then it comes back by the same route",
    "unless the wind has turned to the north",
]


def grids(data):
    tables = [block for block in cleaned(data).blocks if isinstance(block, Table)]
    return [[list(map(plain, row)) for row in (table.header, *table.rows)] for table in tables]


def draw_table(canvas, rows, *style, x=72, y=620, widths=80, heights=None):
    table = Printed(rows, widths, heights, style=style)
    table.drawOn(canvas, x, y - table.wrapOn(canvas, 0, 0)[1])


def table_pdf(rows, *style, **options):
    return pdf(lambda canvas: draw_table(canvas, rows, *style, **options))


def test_a_merged_cell_is_repeated_in_each_of_its_places():
    rows = [
        ["Pier", "Day", "First", "Last"],
        ["North", "Weekday", "6:10", "22:40"],
        ["", "Sunday", "No service", ""],
    ]
    assert grids(table_pdf(rows, GRID, ("SPAN", (0, 1), (0, 2)), ("SPAN", (2, 2), (3, 2)))) == [
        [*rows[:2], ["North", "Sunday", "No service", "No service"]]
    ]


def test_rows_with_no_rule_between_them_stay_apart():
    rows = [*FERRIES, ["Cape", "7.80", "3.90"]]
    rules = [("LINEBELOW", (0, row), (-1, row), 0.5, "black") for row in (0, 2)]
    frame = [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")]
    assert grids(table_pdf(rows, *rules, *frame, heights=12)) == [rows]


def test_rows_that_leave_most_cells_empty_stay_apart():
    rows = [
        ["Day", "Boat", "Load", "Tonnes"],
        ["Monday", "Tern", "", ""],
        ["", "", "Salt", "3.5"],
        ["", "", "Coal", "8.0"],
    ]
    rows += [["Friday", "Gull", "", ""], ["", "", "Hay", "1.2"]]
    assert grids(table_pdf(rows, heights=12)) == [rows]


def test_columns_inside_one_ruled_column_stay_apart():
    rules = [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEAFTER", (0, 0), (0, -1), 0.5, "black")]
    assert grids(table_pdf(FERRIES, *rules, ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"))) == [FERRIES]


def test_a_shaded_first_row_is_the_header_and_a_list_of_labels_has_none():
    rows = [["Boat", "Captain"], ["Tern", "On leave"], ["Gull", "On duty"]]
    assert grids(table_pdf(rows, GRID, ("BACKGROUND", (0, 0), (-1, 0), "lavender"))) == [rows]
    assert grids(table_pdf(rows[1:], GRID)) == [[["", ""], *rows[1:]]]


def test_a_rule_under_a_name_says_which_columns_it_stands_over():
    rows = [["", "Fare", "", "", "Seats"], ["Route", "Adult", "Child", "Dog", "Inside"]]
    rows += [[*row, "1.00", "80"] for row in FERRIES[1:]]
    rules = [("LINEBELOW", (1, 0), (3, 0), 0.5, "black"), ("LINEBELOW", (0, 1), (-1, 1), 0.5, "black")]
    (table,) = [block for block in cleaned(table_pdf(rows, *rules)).blocks if isinstance(block, Table)]
    assert list(map(plain, table.with_one_header_row().header)) == [
        *("Route", "Fare Adult", "Fare Child", "Fare Dog", "Seats Inside")
    ]


def test_a_caption_and_a_note_inside_the_frame_are_not_rows():
    rows = [["Table 2. Fares", "", ""], *FERRIES, ["Source: the harbour office", "", ""]]
    text = body(table_pdf(rows, GRID, ("SPAN", (0, 0), (-1, 0)), ("SPAN", (0, -1), (-1, -1))))
    assert text.startswith("Table 2. Fares\n\n| Route |")
    assert text.endswith("| 3.30 |\n\nSource: the harbour office")


@pytest.mark.parametrize("style", [[GRID], []], ids=["ruled", "unruled"])
@pytest.mark.parametrize("angle", [90, 270])
def test_a_table_that_is_turned_among_upright_text_keeps_its_empty_cells(style, angle):
    rows = [["Check", "Daily", "Weekly"], ["Ropes", "X", ""], ["Flares", "", "X"], ["Radio", "X", ""]]

    def draw(canvas):
        write(canvas, NOTICE)
        canvas.translate(300, 300)
        canvas.rotate(angle)
        draw_table(canvas, rows, BOLD_HEADER, *style, x=0, y=0)

    assert grids(pdf(draw)) == [rows]


@pytest.mark.parametrize("style", [[GRID], []], ids=["ruled", "unruled"])
def test_names_that_are_set_sideways_head_their_columns(style):
    rows = [["Steer", "yes", "no"], ["Moor", "yes", "yes"], ["Sell tickets", "no", "yes"]]

    def draw(canvas):
        draw_table(canvas, [["Duty", "", ""], *rows], *style, widths=[90, 40, 40], heights=[70, 18, 18, 18])
        canvas.rotate(90)
        write(canvas, ["Captain"], 554, -178, size=10)
        write(canvas, ["Deck hand"], 554, -218, size=10)

    assert body(pdf(draw)).startswith(
        "| Duty | Captain | Deck hand |\n| --- | --- | --- |\n| Steer | yes | no |"
    )
    assert body(pdf(draw)).count("Captain") == 1


def test_a_table_in_one_column_of_a_page_leaves_the_other_column_alone():
    def draw(canvas):
        write(canvas, STORY * 2, 50, 700)
        write(canvas, STORY[:3], 320, 700)
        draw_table(canvas, FERRIES, BOLD_HEADER, x=315, y=650, widths=70)
        write(canvas, STORY[3:], 320, 550)

    assert grids(pdf(draw)) == [FERRIES]
    assert " ".join(STORY * 2) in body(pdf(draw))


def test_tables_side_by_side_stay_apart():
    buses = [
        ["Line", "Single", "Return"],
        ["Town", "1.20", "2.00"],
        ["Beach", "2.40", "4.10"],
        ["Hill", "3.00", "5.50"],
    ]

    def draw(canvas):
        for rows, x in ((FERRIES, 50), (buses, 320)):
            draw_table(canvas, rows, ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"), x=x, widths=70)

    assert grids(pdf(draw)) == [FERRIES, buses]


@pytest.mark.parametrize("style", [[GRID], []], ids=["ruled", "unruled"])
def test_a_last_row_alone_on_the_next_page_is_read_under_the_header(style):
    data = io.BytesIO()
    SimpleDocTemplate(data).build([Spacer(1, 625), Printed(FERRIES, 100, style=[BOLD_HEADER, *style])])
    assert grids(data.getvalue()) == [FERRIES[:3], [FERRIES[0], FERRIES[3]]]


def test_a_typewritten_table_is_read_without_its_dots_and_dashes():
    lines = [
        "Route          Adult   Child",
        "-" * 28,
        "Harbour ......  4.20    2.10",
        "Island .......  9.00    4.50",
    ]
    assert grids(pdf(lambda c: write(c, [*lines, "Bay ..........  6.60    3.30"], font="Courier"))) == [
        FERRIES
    ]


def lists_side_by_side(canvas):
    write(canvas, ["• Bring a coat and", "   a warm hat", "• Arrive early", "• Hold the rail"])
    write(canvas, ["• No bicycles", "• No glass on the", "   upper deck", "• No smoking"], 320)


def numbered_list(canvas):
    write(canvas, ["1.", "2.", "3.", "4."])
    write(canvas, ["Buy a ticket", "Wait at the gate", "Board", "Sit down"], 110)


def short_columns_of_prose(canvas):
    for x in (50, 320):
        write(canvas, STORY[:3], x)


def contents(canvas):
    write(canvas, ["Routes", "Fares", "Safety on board", "Lost property", "Contact"])
    write(canvas, ["3", "7", "12", "15", "16"], 400)


def aligned_code(canvas):
    write(canvas, NOTICE)
    write(
        canvas,
        ["adult   420   # cents", "child   210   # cents", "dog     100   # cents"],
        y=560,
        font="Courier",
    )


def bar_chart(canvas):
    for step in range(5):
        write(canvas, [str(20 * step)], 60, 497 + 20 * step)
        canvas.line(90, 500 + 20 * step, 330, 500 + 20 * step)
    for index, height in enumerate([35, 72, 54, 18]):
        canvas.rect(100 + 60 * index, 500, 30, height, fill=1)
        write(canvas, [str(height)], 108 + 60 * index, 504 + height)
        write(canvas, [f"Q{index + 1}"], 108 + 60 * index, 485)


@pytest.mark.parametrize(
    "draw", [lists_side_by_side, numbered_list, short_columns_of_prose, contents, aligned_code, bar_chart]
)
def test_what_only_has_the_shape_of_a_table_is_none(draw):
    assert grids(pdf(draw)) == []


def test_a_table_whose_cells_fit_no_columns_keeps_its_lines_and_is_named():
    rows = [
        [(72, "Harbour"), (200, "4.20"), (260, "2.10"), (320, "1.00")],
        [(72, "Island"), (200, "9.00"), (260, "4.50"), (320, "1.50")],
        [(72, "Bay"), (205, "by arrangement"), (320, "1.20")],
        [(72, "Cape"), (200, "7.80"), (265, "see the notice")],
        [(72, "Cove"), (200, "5.10"), (260, "2.55"), (320, "1.10")],
    ]

    def draw(canvas):
        for index, row in enumerate(rows):
            for x, text in row:
                write(canvas, [text], x, 680 - 14 * index)

    document, account = accounted(pdf(draw), "fares.pdf")
    assert to_text(document.blocks[1:]).split("\n") == [" ".join(text for _, text in row) for row in rows]
    assert account.losses(document.blocks) == ("has content that could not be read: table layout",)


def test_a_row_that_the_end_of_a_page_cuts_is_whole_on_the_page_where_it_starts():
    first = [FERRIES[0], FERRIES[1], ["Island, by way of", "9.00", "4.50"]]
    second = [["the lighthouse", "", ""], FERRIES[3], ["Cape", "7.80", "3.90"]]
    data = pdf(
        lambda c: draw_table(c, first, GRID, y=140, widths=120),
        lambda c: draw_table(c, second, GRID, widths=120),
    )
    assert grids(data) == [
        [*first[:2], ["Island, by way of the lighthouse", "9.00", "4.50"]],
        [FERRIES[0], *second[1:]],
    ]


def test_a_unit_over_several_columns_of_figures_is_given_to_each():
    rows = [["Route", "May", "June", "July"], ["", "", "Passengers", ""], ["Bay", "120", "180", "260"]]
    rows += [["Cape", "40", "75", "90"], ["Cove", "10", "25", "30"]]
    assert grids(table_pdf(rows, BOLD_HEADER))[0][1] == ["", "Passengers", "Passengers", "Passengers"]


def test_short_lines_in_the_cells_of_a_ruled_row_are_one_row():
    rows = [
        ["Office", "Hours"],
        ["Head Office\nQuay Street\nPortsea", "Monday\nTuesday\nFriday"],
        ["Depot", "Daily"],
    ]
    assert grids(table_pdf(rows, GRID, BOLD_HEADER))[0][1:] == [
        ["Head Office Quay Street Portsea", "Monday Tuesday Friday"],
        rows[2],
    ]


def test_a_table_beside_justified_prose_is_whole():
    def draw(canvas):
        for index, line in enumerate([*STORY, "and  then  it  waits  for  the  tide", *STORY]):
            text = canvas.beginText(320, 700 - 14 * index)
            text.setFont("Helvetica", 11)
            text.setWordSpace((205 - canvas.stringWidth(line, "Helvetica", 11)) / line.count(" "))
            text.textOut(line)
            canvas.drawText(text)
        draw_table(canvas, FERRIES, BOLD_HEADER, x=50, y=632, widths=70, heights=14)

    assert grids(pdf(draw)) == [FERRIES]


ROW_RULES = ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")
HEADER_RULE = ("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")


def unwrapped(rows):
    return [[cell.replace("\n", " ") for cell in row] for row in rows]


@pytest.mark.parametrize("style", [GRID, BOLD_HEADER])
def test_figures_that_fall_in_equal_steps_are_no_chart(style):
    rows = [["Days left", "Refund"], ["28", "80%"], ["21", "60%"], ["14", "40%"], ["7", "20%"]]
    assert grids(table_pdf(rows, style)) == [rows]


def test_a_currency_sign_after_a_figure_does_not_tie_it_to_the_next():
    fares = [("Harbour", "4,20", "2,10"), ("Island", "19,00", "14,50"), ("Cruise", "260,00", "130,00")]
    rows = [FERRIES[0], *([route, f"{adult} €", f"{child} €"] for route, adult, child in fares)]
    assert grids(table_pdf(rows, BOLD_HEADER, ("ALIGN", (1, 0), (-1, -1), "RIGHT"))) == [rows]


@pytest.mark.parametrize("place", ["MIDDLE", "BOTTOM"])
@pytest.mark.parametrize("side", ["LEFT", "RIGHT"])
def test_one_name_that_wraps_does_not_head_the_other_columns(place, side):
    rows = [["Route", "Adult", "Weekly Season\nTicket", "Dog", "Bicycle"]]
    rows += [[*row, "1", "2"] for row in FERRIES[1:]]
    style = [("VALIGN", (0, 0), (-1, 0), place), ("ALIGN", (1, 0), (-1, -1), side)]
    assert grids(table_pdf(rows, BOLD_HEADER, HEADER_RULE, *style)) == [unwrapped(rows)]


def test_a_name_over_two_columns_leaves_out_those_whose_names_are_centred_beside_it():
    rows = [["Route", "Pier", "Fare in pounds", "", "Seats"], ["", "", "Adult", "Child", ""]]
    rows += [[route, "East", adult, child, "80"] for route, adult, child in FERRIES[1:]]
    style = [("SPAN", (column, 0), (column, 1)) for column in (0, 1, 4)] + [("SPAN", (2, 0), (3, 0))]
    style += [("VALIGN", (0, 0), (-1, -1), "MIDDLE"), ("ALIGN", (0, 0), (-1, -1), "CENTER")]
    (grid,) = grids(table_pdf(rows, *style, heights=18))
    assert grid[0] == ["Route", "Pier", "Fare in pounds", "Fare in pounds", "Seats"]


def test_a_headers_second_row_need_not_be_bold():
    rows = [["Route", "Fare in pounds", ""], ["", "Adult", "Child"], *FERRIES[1:]]
    style = [BOLD_HEADER, ("SPAN", (1, 0), (2, 0)), ("ALIGN", (1, 0), (-1, -1), "CENTER")]
    assert grids(table_pdf(rows, *style))[0][1:] == FERRIES


@pytest.mark.parametrize("rest", ["Note: not on Sundays", "Table 2 has the times"])
def test_a_cells_line_that_reads_like_a_note_does_not_end_the_table(rest):
    rows = [["Route", "Fare", "Remarks"], ["Bay", "6.60", f"Calls at each pier.\n{rest}"]]
    rows += [["Cape", "7.80", "Direct"], ["Island", "9.00", "Direct"]]
    assert grids(table_pdf(rows, ROW_RULES, ("VALIGN", (0, 0), (-1, -1), "TOP"))) == [unwrapped(rows)]


def test_a_wrapped_telephone_number_does_not_divide_its_row():
    rows = [["Name", "Telephone", "Boat"], ["Ann\nLee", "+44 20\n7946 0001", "Tern"]]
    rows += [["Bo\nKim", "+44 20\n7946 0002", "Gull"], ["Cy\nOde", "+44 20\n7946 0003", "Skua"]]
    (grid,) = grids(table_pdf(rows, ROW_RULES, ("VALIGN", (0, 0), (-1, -1), "TOP")))
    assert unwrapped(grid) == unwrapped(rows)


def test_a_cell_that_is_merged_downwards_does_not_take_the_last_row_of_the_one_above():
    rows = [["Pier", "Route", "Fare"], ["North", "Bay", "6"], ["", "Cape", "7"], ["South", "Isle", "9"]]
    style = [("BOX", (0, 0), (-1, -1), 0.5, "black"), HEADER_RULE, ("GRID", (1, 2), (-1, 2), 0.5, "black")]
    (grid,) = grids(table_pdf([*rows, ["", "Rock", "5"]], *style, ("GRID", (1, 4), (-1, 4), 0.5, "black")))
    assert [row[0] for row in grid] == ["Pier", "North", "North", "South", "South"]


def test_cards_side_by_side_keep_their_sentences_whole(printed):
    cards = {
        "Bay": "It leaves on the hour<br>and calls at each of<br>the piers.",
        "Cape": "It runs in May and in<br>early June if the sea<br>is calm.",
        "Island": "It takes cars and vans<br>when the tide is high<br>at noon.",
    }
    boxes = "".join(
        f"<div style='border:1px solid;padding:9px'><h3>{n}</h3><p>{t}</p></div>" for n, t in cards.items()
    )
    text = body(printed(f"<h1>Routes</h1><div style='display:flex;gap:20px'>{boxes}</div>"))
    assert all(sentence.replace("<br>", " ") in text for sentence in cards.values())


def test_rows_in_small_letters_stay_apart_under_a_plain_header():
    rows = [
        ["Key", "Type", "Meaning"],
        ["pier", "text", "where it leaves"],
        ["route", "text", "where it goes"],
    ]
    rows += [["night", "flag", "runs after dark"], ["crew", "list", "who is on board"]]
    assert grids(table_pdf(rows, ("LINEABOVE", (0, 0), (-1, 0), 0.5, "black"), heights=12)) == [rows]


def test_long_sideways_names_do_not_turn_the_page():
    rows = [["Crew", "", ""], ["Ann", "x", ""], ["Bo", "", "x"], ["Cy", "x", "x"]]
    names = ["Life raft", "Fire drill"]

    def draw(canvas):
        draw_table(canvas, rows, GRID, widths=40, heights=[70, 18, 18, 18])
        canvas.rotate(90)
        for index, name in enumerate(names):
            write(canvas, [name], x=555, y=-135 - 40 * index, size=10)

    assert grids(pdf(draw)) == [[["Crew", *names], *rows[1:]]]


def test_first_rows_whose_figures_have_units_are_no_part_of_the_header():
    rows = [["Key", "Value"], ["timeout", "30 s"], ["buffer", "64 kB"], ["retries", "3"], ["workers", "8"]]
    rows += [["port", "443"], ["depth", "2"]]
    assert grids(table_pdf(rows))[0][-len(rows) :] == rows
