"""Makes random tables, and prints them through Chromium and through reportlab."""

import io
import random
from dataclasses import dataclass
from html import escape

from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Spacer
from reportlab.platypus import Table as Printed

NOUNS = [
    "valve",
    "pump",
    "hinge",
    "ladder",
    "cable",
    "filter",
    "gasket",
    "bracket",
    "sensor",
    "nozzle",
    "lamp",
]
WORDS = ["for", "with", "spare", "outer", "steel", "long", "small", "kept", "under", "cover", "only", "dry"]
NAMES = ["Stock", "Price", "Weight", "Depth", "Owner", "Status", "Grade", "Batch", "Shelf", "Rating"]
GROUPS = ["Northern depot", "Southern depot"]
BEFORE = "The stores list their parts each spring, and the table below replaces the one of the year before."
AFTER = "Ask the duty clerk about any part that is missing from it, and say which shelf you looked on."
COLUMN_WIDTH = 92


@dataclass
class Sample:
    cells: list[list[str]]
    """The grid as it should be read, with the text of a merged cell in each of its places."""
    merged: dict[tuple[int, int], tuple[int, int]]
    """The height and width of each merged cell, by its first row and column."""
    header_rows: int
    rules: str
    alignments: list[str]
    middle: bool
    """Whether text stands in the middle of a tall cell, and not at its top."""

    def shown(self):
        """The row, column, text, height and width of each cell."""
        covered = {
            (row + down, column + across)
            for (row, column), (height, width) in self.merged.items()
            for down in range(height)
            for across in range(width)
            if down or across
        }
        for row, texts in enumerate(self.cells):
            for column, text in enumerate(texts):
                if (row, column) not in covered:
                    yield row, column, text, *self.merged.get((row, column), (1, 1))


def sample(seed, tagged=False):
    """A table that a person could read. Without tags, a merged cell shows only by its rules or its place."""
    chance = random.Random(seed)
    width, height = chance.randint(3, 5), chance.randint(3, 8)
    rules = chance.choice(["grid", "grid", "rows", "header", "stripes", "none"])
    is_numeric = [False, *(chance.random() < 0.6 for _ in range(width - 1))]

    def words():
        count = chance.choice([0, 0, 1, 5, 7])
        return " ".join([chance.choice(NOUNS).title(), *chance.sample(WORDS, count)])

    def figure():
        return chance.choice(["{:,}", "{}.50", "{}%"]).format(chance.randint(1, 1800))

    cells = [["Part", *chance.sample(NAMES, width - 1)]]
    merged = {}
    if width == 5 and chance.random() < 0.6:
        cells.insert(0, ["Part", GROUPS[0], GROUPS[0], GROUPS[1], GROUPS[1]])
        merged = {(0, 0): (2, 1), (0, 1): (1, 2), (0, 3): (1, 2)}
    header_rows = len(cells)
    for index in range(height):
        row = [figure() if numeric else words() for numeric in is_numeric]
        if index and chance.random() < 0.3:
            row[chance.randrange(1, width)] = ""
        cells.append(row)
    if rules == "grid" or tagged:
        row = chance.randrange(header_rows + 1, len(cells) - 1)
        if chance.random() < 0.5:
            merged[row, 0] = (2, 1)
            cells[row + 1][0] = cells[row][0]
        if chance.random() < 0.5:
            column = chance.randrange(1, width - 1)
            merged[row, column] = (1, 2)
            cells[row][column : column + 2] = ["Not stocked"] * 2
    alignments = [chance.choice(["left", "center", *["right"] * 2 * numeric]) for numeric in is_numeric]
    return Sample(cells, merged, header_rows, rules, ["left", *alignments[1:]], chance.random() < 0.3)


def as_html(samples):
    """A page for each table."""
    style = f"""
        body {{ font: 10pt/1.2 'DejaVu Serif', serif }} section {{ break-after: page }}
        table {{ border-collapse: collapse; table-layout: fixed; margin: 18pt 0; font: 9pt/1.2 sans-serif }}
        td, th {{ padding: 3pt 6pt; width: {COLUMN_WIDTH - 12}pt }}
        .grid td, .grid th {{ border: 1px solid }} .rows td, .rows th {{ border-bottom: 1px solid }}
        .header {{ border-block: 1px solid }} .header thead {{ border-bottom: 1px solid }}
        .stripes tbody tr:nth-child(odd) {{ background: #e4e4e4 }}"""
    pages = []
    for table in samples:
        rows = [""] * len(table.cells)
        for row, column, text, height, width in table.shown():
            tag = "th" if row < table.header_rows else "td"
            align = "center" if width > 1 else table.alignments[column]
            place = f"text-align: {align}; vertical-align: {'middle' if table.middle else 'top'}"
            rows[row] += f'<{tag} rowspan={height} colspan={width} style="{place}">{escape(text)}</{tag}>'
        head, body = (
            "".join(f"<tr>{row}</tr>" for row in part)
            for part in (rows[: table.header_rows], rows[table.header_rows :])
        )
        markup = f"<table class={table.rules}><thead>{head}</thead><tbody>{body}</tbody></table>"
        pages.append(f"<section><p>{BEFORE}</p>{markup}<p>{AFTER}</p></section>")
    return f"<style>{style}</style>{''.join(pages)}"


def through_reportlab(samples):
    story = []
    for table in samples:
        cells = [[""] * len(row) for row in table.cells]
        last = table.header_rows - 1
        style = {
            "grid": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
            "rows": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
            "header": [
                ("LINEABOVE", (0, 0), (-1, 0), 1, "black"),
                ("LINEBELOW", (0, last), (-1, last), 0.5, "black"),
                ("LINEBELOW", (0, -1), (-1, -1), 1, "black"),
            ],
            "stripes": [("ROWBACKGROUNDS", (0, last + 1), (-1, -1), ["lightgrey", None])],
            "none": [],
        }[table.rules]
        style.append(("VALIGN", (0, 0), (-1, -1), "MIDDLE" if table.middle else "TOP"))
        for row, column, text, height, width in table.shown():
            font = "Helvetica-Bold" if row < table.header_rows else "Helvetica"
            align = ["left", "center", "right"].index("center" if width > 1 else table.alignments[column])
            look = ParagraphStyle("cell", fontName=font, fontSize=9, leading=11, alignment=align)
            cells[row][column] = Paragraph(escape(text), look)
            if height * width > 1:
                style.append(("SPAN", (column, row), (column + width - 1, row + height - 1)))
        printed = Printed(cells, COLUMN_WIDTH, style=style)
        story += [Paragraph(BEFORE), Spacer(1, 18), printed, Spacer(1, 18), Paragraph(AFTER), PageBreak()]
    data = io.BytesIO()
    SimpleDocTemplate(data, invariant=True, leftMargin=50, rightMargin=50, topMargin=190).build(story)
    return data.getvalue()
