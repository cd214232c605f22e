"""One document and one deck, which LibreOffice saved in each format, read the same. See `samples/make.py`."""

import pytest

from kb_assets.model.blocks import Marker
from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning.files import accounted, cleaned, dropped
from kb_assets_tests.cleaning.office.samples.make import sample

DOCUMENTS = ["kiln.docx", "kiln.odt", "kiln.doc", "kiln.rtf"]
DECKS = ["deck.pptx", "deck.odp", "deck.ppt"]

PASSAGES = {
    "numbered headings": "# Kiln manual\n\n## 1 Firing\n\n",
    "symbol fonts": "Film is 40 μm, 5 kΩ, done ✓.",
    "raised marks": "Price 320^1, H2O,",
    "struck, hidden and deleted words": "notice ~~ninety~~ ~~sixty~~ thirty days",
    "notes and links": "90[1]. [The form](https://example.com/f)",
    "other scripts": " Привет 価格 café €5.",
    "lettered lists": "### 1.1 Rules\n\n- (a) Pay rent\n- (b) Keep key\n\n",
    "manual headings and text boxes": "## Manual heading\n\nSome text\n\nIn a text box\n\n",
    "merged cells, and a list in a cell": "| Main | 1 kg | 1. Open<br>2. Prime |\n| Main | wide | wide |",
    "code": "```\nif x:\n    go()\n```",
    "drop-down lists": "by night shift.",
    "nested lists": ". Load\n   - Gently\n",
    "tables in tables": "Beside the table.\n\n| Cone | Heat |\n| --- | --- |\n| 6 | 1220 |",
    "notes and headers at the end": "The end 🔥.\n\n1. Working days.\n\nDocument K-17 internal",
}


def markdown(name):
    return to_markdown(cleaned(sample(name), name).blocks)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_reads_as_it_is_shown(name):
    text = markdown(name)
    assert [kind for kind, passage in PASSAGES.items() if passage not in text] == []


@pytest.mark.parametrize("name", ["kiln.docx", "kiln.odt", "kiln.doc"])
def test_a_check_box_shows_its_state_once(name):
    assert "Isolated☒anddrained☐by" in markdown(name).replace(" ", "")


# In the .doc file, LibreOffice made this list go on from the one in the table.
@pytest.mark.parametrize(
    ("name", "last"), [("kiln.docx", 3), ("kiln.odt", 3), ("kiln.rtf", 3), ("kiln.doc", 5)]
)
def test_a_list_counts_on_after_an_interruption(name, last):
    assert f"{last - 1}. Close\n\nWait an hour.\n\n{last}. Light" in markdown(name)


@pytest.mark.parametrize("name", DOCUMENTS)
def test_all_that_a_document_loses_has_a_named_rule(name):
    assert sorted(dropped(sample(name), name)) == [
        ("comment", "COMMENT"),
        ("hidden text", "HIDDEN"),
        ("page number", "Page 1"),
        ("tracked deletion", "TRACKEDGONE"),
    ]


@pytest.mark.parametrize("name", DOCUMENTS + DECKS)
def test_the_author_is_read_and_the_picture_is_counted(name):
    document = cleaned(sample(name), name)
    assert (document.metadata.author, document.unread_pictures) == ("Workshop team", 1)


@pytest.mark.parametrize("name", DECKS)
def test_a_deck_reads_as_it_is_shown(name):
    document, account = accounted(sample(name), name)
    assert to_markdown(document.blocks) == (
        "# Kiln deck\n\nFor staff\n\n"
        "## Prices\n\n- Gate 320^1, gap 40 μm ✓\n  - [Order form](https://example.com/order)\n\n"
        "> **Notes**\n>\n> Prices are net.\n\n"
        "## Rules\n\n- (a) Book first\n- (b) Clean up\n\n"
        "## Slide 4\n\nAbove the table\n\n| Zone | Weight |\n| --- | --- |\n| Main | 1 kg |\n| Main | 20 kg |"
    )
    assert [b.anchor for b in document.blocks if isinstance(b, Marker)] == [
        f"slide={n}" for n in (1, 2, 3, 4)
    ]
    assert "unexplained" not in [passage.rule for passage in account.dropped(document.blocks)]


@pytest.mark.parametrize("suffix", ["docx", "doc", "xls", "pdf", "txt"])
@pytest.mark.parametrize("name", DOCUMENTS + DECKS)
def test_a_file_is_read_whatever_its_suffix(name, suffix):
    assert to_markdown(cleaned(sample(name), f"a.{suffix}").blocks) == markdown(name)
