import io

import pytest
from lxml import etree
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm

from kb_assets.cleaning.slides import sections as reader
from kb_assets.model.blocks import Marker
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning.files import cleaned, dropped
from kb_assets_tests.cleaning.office.files import png


@pytest.fixture
def deck():
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Review"
    return deck


def slide(deck, title, layout=5):
    added = deck.slides.add_slide(deck.slide_layouts[layout])
    added.shapes.title.text = title
    return added


def box(shapes, text, left, top, width=10):
    shapes.add_textbox(Cm(left), Cm(top), Cm(width), Cm(2)).text = text


def read(deck):
    file = io.BytesIO()
    deck.save(file)
    return cleaned(file.getvalue(), "deck.pptx")


def test_a_slide_is_a_section_with_its_bullets_and_notes_cited_by_number(deck):
    added = slide(deck, "Risks", layout=1)
    added.placeholders[1].text = "Cost\nHosting"
    added.placeholders[1].text_frame.paragraphs[1].level = 1
    added.notes_slide.notes_text_frame.text = "Say it twice."
    document = read(deck)
    assert (
        to_markdown(document.blocks)
        == "# Review\n\n## Risks\n\n- Cost\n  - Hosting\n\n> **Notes**\n>\n> Say it twice."
    )
    assert [block.anchor for block in document.blocks if isinstance(block, Marker)] == ["slide=1", "slide=2"]


def test_columns_are_read_down_and_numbered_rows_across_in_groups_too(deck):
    shapes = slide(deck, "Columns").shapes
    for text, left, top in [("d", 13, 9), ("b", 1, 9), ("c", 13, 6), ("a", 1, 6)]:
        box(shapes, text, left, top)
    group = slide(deck, "Agenda").shapes.add_group_shape().shapes
    for text, left, top, width in [("h", 4, 9, 15), ("e", 1, 6, 2), ("g", 1, 9, 2), ("f", 4, 6, 15)]:
        box(group, text, left, top, width)
    assert [line for line in to_markdown(read(deck).blocks).split("\n") if len(line) == 1] == list("abcdefgh")


def test_tables_and_charts_are_grids_and_pictures_are_counted(deck):
    shapes = slide(deck, "Figures").shapes
    table = shapes.add_table(3, 2, Cm(1), Cm(5), Cm(20), Cm(3)).table
    for index, text in enumerate(["Team", "Site", "Docs", "Leeds", "", "York"]):
        table.cell(*divmod(index, 2)).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    data = CategoryChartData(number_format="0%")
    data.categories = ["Q1", "Q2"]
    data.add_series("Share", [0.25, 0.5])
    shapes.add_chart(XL_CHART_TYPE.LINE, Cm(1), Cm(9), Cm(20), Cm(5), data)
    shapes.add_picture(io.BytesIO(png()), Cm(1), Cm(15))
    document = read(deck)
    assert to_markdown(document.blocks).endswith(
        "| Docs | Leeds |\n| Docs | York |\n\n|  | Share |\n| --- | --- |\n| Q1 | 25% |\n| Q2 | 50% |"
    )
    assert document.unread_pictures == 1


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("PowerPoint Presentation", "deck"),
        ("Présentation PowerPoint", "deck"),
        ("Slide 1", "deck"),
        ("Unknown Title", "deck"),
        ("Plan", "Plan"),
    ],
)
def test_properties_are_taken_unless_a_program_filled_them_in(stated, title):
    deck = Presentation()
    box(deck.slides.add_slide(deck.slide_layouts[6]).shapes, "Text", 1, 1)
    properties = deck.core_properties
    properties.title, properties.author, properties.keywords, properties.language = (
        stated,
        "Docs team",
        "a; b",
        "fr",
    )
    metadata = read(deck).metadata
    assert (metadata.title, metadata.author, metadata.tags, metadata.language) == (
        title,
        "Docs team",
        ("a", "b"),
        "fr",
    )
    assert metadata.modified.tzinfo


def test_too_many_slides_are_refused(deck, monkeypatch):
    monkeypatch.setattr(reader, "MAX_SLIDES", 1)
    slide(deck, "Second")
    with pytest.raises(ItemError, match="2 slides, over the limit"):
        read(deck)


def test_a_shape_with_half_a_size_is_reported_as_damage(deck):
    shapes = slide(deck, "Broken").shapes
    box(shapes, "Text", 1, 1)
    del shapes[-1].element.find(".//{*}xfrm/{*}ext").attrib["cx"]
    with pytest.raises(ItemError, match="damaged"):
        read(deck)


def test_a_power_does_not_run_into_its_base(deck):
    line = slide(deck, "Limits", layout=1).placeholders[1].text_frame.paragraphs[0]
    line.add_run().text = "Rows: 2"
    power = line.add_run()
    power.text = "31"
    power.font._element.set("baseline", "30000")
    assert to_markdown(read(deck).blocks).endswith("Rows: 2^31")


def dropped_from(deck):
    deck.save(file := io.BytesIO())
    return dropped(file.getvalue(), "deck.pptx")


def test_what_lies_outside_a_slide_is_dropped_by_name_but_for_its_title(deck):
    shapes = slide(deck, "Fares").shapes
    shapes.title.left, shapes.title.top, shapes.title.width, shapes.title.height = 0, Cm(-5), Cm(9), Cm(2)
    box(shapes, "Half on", 20, 5)
    box(shapes, "Old fare", -11, 5)
    group = shapes.add_group_shape()
    box(group.shapes, "Inside", 30, 30)
    box(group.shapes, "Draft", 60, 30)
    group.left, group.top = Cm(1), Cm(9)  # Its members keep their own coordinates.
    assert to_markdown(read(deck).blocks[1:]) == "## Fares\n\nHalf on\n\nInside"
    assert dropped_from(deck) == [("outside the slide", "Old fare"), ("outside the slide", "Draft")]


def test_a_shape_that_a_motion_path_may_bring_in_stays(deck):
    added = slide(deck, "Fares")
    box(added.shapes, "New fare", -11, 5)
    namespace = added.element.nsmap["p"]
    etree.SubElement(etree.SubElement(added.element, f"{{{namespace}}}timing"), f"{{{namespace}}}animMotion")
    assert "New fare" in to_markdown(read(deck).blocks)
