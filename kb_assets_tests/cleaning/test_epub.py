import pytest

from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_markdown
from kb_assets_tests.cleaning.files import accounted, body, cleaned, dropped
from kb_assets_tests.cleaning.office.files import archive, epub, parts_of

CHAPTERS = {
    "nav": "<ol><li>Birds</li></ol>",
    "birds": '<h1>Birds</h1><p>Herons wade.<a id="a"/> See <a href="trees.xhtml#a">trees</a>.</p>',
    "trees": '<h1>Trees</h1><p>Oaks live <span class="old">300</span> 900 years.</p>',
}
BOOK = epub(CHAPTERS, {"book/book.css": ".old { text-decoration: line-through }"})


def test_chapters_are_read_in_the_books_order_with_its_style_sheet():
    assert to_markdown(cleaned(BOOK, "a.epub").blocks) == (
        "# Field guide\n\n## Birds\n\nHerons wade. See trees.\n\n## Trees\n\nOaks live ~~300~~ 900 years."
    )
    assert dropped(BOOK, "a.epub") == [("table of contents", "Birds")]


def test_a_missing_chapter_is_named():
    parts = parts_of(BOOK)
    del parts["book/trees.xhtml"]
    assert [part.name for part in accounted(archive(parts), "a.epub")[1].unread] == ["book/trees.xhtml"]


def encrypted(part):
    return epub(
        CHAPTERS, {"META-INF/encryption.xml": f'<encryption><CipherReference URI="{part}"/></encryption>'}
    )


def test_a_book_with_drm_fails_and_one_with_a_protected_font_does_not():
    with pytest.raises(ItemError, match="DRM"):
        cleaned(encrypted("book/birds.xhtml"), "a.epub")
    assert "Herons" in body(encrypted("book/serif.otf"), "a.epub")
