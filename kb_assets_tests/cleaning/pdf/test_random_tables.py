"""Random tables, with merged, wrapped and empty cells and all kinds of rules, are read back as they were written."""

from kb_assets.model.blocks import Marker, Paragraph, Table, plain
from kb_assets_tests.cleaning.pdf.random_tables import AFTER, BEFORE, as_html, sample, through_reportlab
from kb_assets_tests.cleaning.printing import cleaned

SEEDS = range(1000, 1060)


def assert_read_back(data, samples):
    pages = []
    for block in cleaned(data).blocks[1:]:
        if isinstance(block, Marker):
            pages.append([])
        elif isinstance(block, Table):
            pages[-1].append(
                [[" ".join(plain(cell).split()) for cell in row] for row in (block.header, *block.rows)]
            )
        else:
            assert isinstance(block, Paragraph)
            pages[-1].append(plain(block.text))
    for seed, page, table in zip(SEEDS, pages, samples, strict=True):
        assert page == [BEFORE, table.cells, AFTER], f"seed {seed}, with rules: {table.rules}"


def test_reportlab_tables_are_read_back():
    samples = [sample(seed) for seed in SEEDS]
    assert_read_back(through_reportlab(samples), samples)


def test_chromium_tables_are_read_back_with_and_without_tags(printed):
    for tagged in (False, True):
        samples = [sample(seed, tagged) for seed in SEEDS]
        assert_read_back(
            printed(as_html(samples), tagged=tagged, margin={"top": "1in", "left": "0.6in"}), samples
        )
