"""Where no rule divides them, rows are told by their spacing, their wording and the places of their labels."""

import pytest

from kb_assets_tests.cleaning.pdf.test_tables import (
    BOLD_HEADER,
    GRID,
    ROW_RULES,
    draw_table,
    grids,
    table_pdf,
    unwrapped,
)
from kb_assets_tests.cleaning.printing import NOTICE, accounted, body, pdf, write

NAMES = ["Pier", "Route", "Fare"]
ROUTES = [["Bay", "6"], ["Cape", "7"], ["Isle", "9"], ["Rock", "5"], ["Cove", "8"], ["Ness", "4"]]
TOP = ("VALIGN", (0, 0), (-1, -1), "TOP")


def with_merged_piers(sizes, place, *style, height=16):
    """A table whose first column is merged over so many rows at a time, and the rows that it should give."""
    piers = [pier for pier, size in zip(["North", "South", "West"], sizes, strict=False) for _ in range(size)]
    rows = [NAMES, *([pier, *route] for pier, route in zip(piers, ROUTES, strict=False))]
    spans = [("SPAN", (0, piers.index(p) + 1), (0, piers.index(p) + piers.count(p))) for p in set(piers)]
    return table_pdf(
        rows, BOLD_HEADER, ("VALIGN", (0, 0), (-1, -1), place), *spans, *style, heights=height
    ), rows


@pytest.mark.parametrize("height", [14, 24])
@pytest.mark.parametrize("place", ["TOP", "MIDDLE"])
@pytest.mark.parametrize("sizes", [(2, 3), (2, 2), (3, 1, 2)])
def test_a_label_at_the_top_or_in_the_middle_of_its_rows_is_given_to_each(sizes, place, height):
    data, rows = with_merged_piers(sizes, place, height=height)
    assert grids(data) == [rows]


def test_labels_that_fit_two_groupings_keep_their_lines_and_are_named():
    data, _ = with_merged_piers((1, 3, 1), "MIDDLE")
    assert grids(data) == []
    assert [part.kind for part in accounted(data)[1].unread] == ["table layout"]


def test_rules_between_groups_of_rows_say_where_each_label_ends():
    data, rows = with_merged_piers((1, 3), "MIDDLE", ("LINEBELOW", (0, 0), (-1, 1), 0.5, "black"))
    assert grids(data) == [rows]


@pytest.mark.parametrize(
    ("first", "second", "is_repeated"),
    [("12.50", "8", False), ("A-1043", "B-2210", False), ("2023", "2024", True)],
)
def test_a_figure_or_a_code_is_not_given_to_rows_that_lack_one_but_a_year_is(first, second, is_repeated):
    rows = [NAMES, [first, *ROUTES[0]], ["", *ROUTES[1]], [second, *ROUTES[2]], ["", *ROUTES[3]]]
    expected = [first, first, second, second] if is_repeated else [first, "", second, ""]
    assert [row[0] for row in grids(table_pdf(rows, BOLD_HEADER))[0][1:]] == expected


def test_a_label_is_not_given_to_the_total_or_to_a_cell_that_is_ruled_off():
    rows = [NAMES, ["North", *ROUTES[0]], ["", *ROUTES[1]], ["South", *ROUTES[2]], ["", *ROUTES[3]]]
    rows.append(["", "Total", "27"])
    assert [row[0] for row in grids(table_pdf(rows, BOLD_HEADER))[0][2:]] == ["North", "South", "South", ""]
    assert grids(table_pdf(rows, BOLD_HEADER, ROW_RULES)) == [rows]


@pytest.mark.parametrize(
    "rows",
    [
        [["Ann de\nVries", "+31 20 555\n0101", "Tern"], ["Bo van\nKim", "+44 20\n7946 0002", "Gull"]],
        [["09:00–\n10:30", "Ropes and\nknots", "Tern"], ["13:00–\n15:00", "Flares", "Gull"]],
        [["Taxi", "40", "Only after ten at night.\nKeep the bill"], ["Hotel", "90", "With tea.\nAsk first"]],
    ],
    ids=["telephone", "times", "line break"],
)
def test_lines_that_are_closer_than_rows_are_one_cell(rows):
    rows = [["One", "Two", "Three"], rows[0], ["Spare", "5", "Skua"], rows[1]]
    expected = [[cell.replace("– ", "–") for cell in row] for row in unwrapped(rows)]
    assert grids(table_pdf(rows, BOLD_HEADER, TOP)) == [expected]


def test_telephone_numbers_under_each_other_stay_apart():
    rows = [["Name", "Telephone"], ["Ann\nBo", "555 0101\n555 0102"], ["Cy\nDi", "555 0103\n555 0104"]]
    assert grids(table_pdf(rows, GRID, BOLD_HEADER))[0][1:3] == [["Ann", "555 0101"], ["Bo", "555 0102"]]


@pytest.mark.parametrize("first", ["Only after ten.\nKeep the bill", "Rare"])
def test_cells_that_a_spreadsheet_sets_at_the_bottom_go_to_the_row_below(first):
    rows = [["Item", "Limit", "Remarks"], ["Taxi", "40", first], ["Meals", "30", "No wine"]]
    rows += [["Hotel", "90", "Only if the last\nboat has gone\nfor the night"], ["Tips", "5", "In cash"]]
    tight = [(side, (0, 0), (-1, -1), 0) for side in ("TOPPADDING", "BOTTOMPADDING")]
    assert grids(table_pdf(rows, BOLD_HEADER, *tight)) == [unwrapped(rows)]


@pytest.mark.parametrize("style", [[], [ROW_RULES]])
def test_labels_and_measures_are_a_table_with_no_header(style):
    rows = [["Supply", "230 V AC"], ["Power", "1 200 W"], ["Range", "-10 to +40 °C"], ["Weight", "7.4 kg"]]
    assert grids(table_pdf(rows, *style)) == [[["", ""], *rows]]


def test_labels_and_values_in_large_type_are_no_headings():
    rows = [["Captain", "Ann Lee"], ["Mate", "Bo Kim"], ["Cook", "Cy Ode"]]
    large = ("FONT", (0, 0), (-1, -1), "Helvetica", 14)
    data = pdf(lambda c: (write(c, NOTICE), draw_table(c, rows, large, y=580, widths=140, heights=28)))
    assert body(data).endswith("\n\nCaptain Ann Lee\n\nMate Bo Kim\n\nCook Cy Ode")


def test_a_name_fills_the_empty_place_under_it_in_a_header():
    rows = [["Route", "Fare", "", "Seats"], ["", "Adult", "Child", ""], ["Bay", "6", "3", "80"]]
    (grid,) = grids(table_pdf([*rows, ["Cape", "8", "4", "60"]], GRID, ("SPAN", (1, 0), (2, 0))))
    assert grid[1] == ["Route", "Adult", "Child", "Seats"]


def test_a_table_inside_a_cell_keeps_its_lines_and_is_named():
    def draw(canvas):
        draw_table(canvas, [["Pier", "Rates"], ["North", ""]], GRID, TOP, widths=150, heights=[16, 60])
        draw_table(canvas, [["Day", "10"], ["Night", "15"]], x=225, y=590, widths=70)

    _, account = accounted(pdf(draw))
    assert [part.kind for part in account.unread] == ["table layout"]
    assert body(pdf(draw)).split() == ["Pier", "Rates", "North", "Day", "10", "Night", "15"]


DOSES = [["Drug", "Patient", "Dose"], ["Aspirin", "Adult", "1 g"], ["Aspirin", "Child", "250 mg"]]
DOSES += [["Codeine", "Adult", "60 mg"], ["Codeine", "Child", "15 mg"]]
CREWS = [NAMES, ["North", "Bay", "Low"], ["North", "Cape", "High"], ["South", "Isle", "Low"]]
CREWS += [["South", "Rock", "High"]]
COLUMN_RULES = [("BOX", (0, 0), (-1, -1), 0.5, "black"), ("LINEAFTER", (0, 0), (-1, -1), 0.5, "black")]
COLUMN_RULES += [("LINEBELOW", (0, 0), (-1, 0), 0.5, "black")]


@pytest.mark.parametrize(("rows", "height"), [(DOSES, 14), (DOSES, 26), (CREWS, 26)])
def test_a_label_between_two_rows_does_not_make_them_one(rows, height):
    spans = [("SPAN", (0, 1), (0, 2)), ("SPAN", (0, 3), (0, 4)), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
    assert grids(table_pdf(rows, BOLD_HEADER, *spans, heights=height)) == [rows]


def test_labels_are_given_to_their_rows_where_only_columns_are_ruled():
    data, rows = with_merged_piers((2, 3), "TOP", *COLUMN_RULES)
    assert grids(data) == [rows]


def test_labels_that_may_be_at_the_foot_of_their_groups_keep_their_lines_and_are_named():
    data, _ = with_merged_piers((3, 2), "BOTTOM")
    assert grids(data) == []
    assert [part.kind for part in accounted(data)[1].unread] == ["table layout"]


def test_rows_in_small_letters_stay_apart_where_only_columns_are_ruled():
    rows = [
        ["Service", "Port", "Open to"],
        ["ssh", "22", "crew"],
        ["dns", "53", "all"],
        ["ntp", "123", "all"],
    ]
    assert grids(table_pdf(rows, *COLUMN_RULES)) == [rows]


def test_the_first_stripe_does_not_end_a_bold_header():
    rows = [["Pier", "Fare in pounds", ""], ["", "Adult", "Child"], ["North", "6", "3"], ["South", "8", "4"]]
    style = [("FONT", (0, 0), (-1, 1), "Helvetica-Bold"), ("SPAN", (1, 0), (2, 0))]
    style.append(("ALIGN", (1, 0), (-1, -1), "CENTER"))
    (grid,) = grids(table_pdf([*rows, ["West", "4", "2"]], *style, ("BACKGROUND", (0, 3), (-1, 3), "silver")))
    assert grid[2:4] == rows[2:]


def test_stripes_that_a_merged_cell_joins_are_no_table_of_their_own():
    stripes = [("BACKGROUND", (1, row), (-1, row), "silver") for row in (1, 3, 5)]
    data, rows = with_merged_piers((3, 2), "TOP", ("BACKGROUND", (0, 1), (0, 3), "silver"), *stripes)
    assert grids(data) == [rows]
