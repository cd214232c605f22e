import pytest

from kb_assets_tests.scope.corpora import FRENCH, GERMAN, article, html, prose, trees

DOCUSAURUS = {
    "a.html": html("A", prose("a"), "en"),
    "b.html": html("B", prose("b"), "en"),
    "c.html": html("C", "Run it.", "en"),
    "fr/a.html": html("A", FRENCH, "fr"),
    "fr/b.html": html("B", prose("an older b"), "fr"),
    "fr/c.html": html("C", "Run it.", "fr"),
}


def test_with_no_locale_all_is_taken(scope):
    assert scope(DOCUSAURUS)[1] == {}


def test_english_at_the_root_does_not_swallow_a_translation(scope):
    assert set(scope(DOCUSAURUS, locales="en")[0]) == {"a.html", "b.html", "c.html"}


def test_a_fallback_is_left_out_whatever_language_it_claims(scope):
    texts, skipped = scope(DOCUSAURUS, locales="fr")
    assert set(texts) == {"fr/a.html"}
    assert [skipped[path] for path in ("a.html", "fr/b.html", "fr/c.html")] == [
        "in another locale", "untranslated", "untranslated",
    ]  # fmt: skip


def test_a_fallback_is_known_without_its_original(scope):
    pages = {path: page for path, page in DOCUSAURUS.items() if path in ("fr/a.html", "fr/b.html")}
    assert scope(pages, locales="fr")[1] == {"fr/b.html": "untranslated"}


def test_a_page_in_a_third_language_is_no_translation(scope):
    assert scope({"fr/a.html": html("A", GERMAN, "de")}, locales="fr")[1] == {"fr/a.html": "untranslated"}


def test_a_folder_of_copies_of_the_english_pages_is_a_locale(scope):
    pages = trees("en/", "da/")
    assert set(scope(pages, locales="en")[0]) == set(trees("en/"))


@pytest.mark.parametrize("layout", ["{tag}/a.md", "a.{tag}.md", "a.html.{tag}", "a?hl={tag}"])
def test_files_that_state_no_language_are_placed_by_their_path(scope, layout):
    texts = {"en": prose(1), "fr": FRENCH, "de": GERMAN}
    pages = {layout.format(tag=tag): f"# A\n\n{text}" for tag, text in texts.items()}
    assert set(scope(pages, locales=["fr", "de"])[0]) == {layout.format(tag=tag) for tag in ("fr", "de")}


def test_pages_too_short_to_identify_are_placed_by_their_twins_under_en(scope):
    pages = {"en/a.md": "# Hello\n\nHi.", "fr/a.md": "# Bonjour\n\nSalut."}
    assert [set(scope(pages, locales=tag)[0]) for tag in ("en", "fr")] == [{"en/a.md"}, {"fr/a.md"}]


@pytest.mark.parametrize("text", [prose, lambda path: f"See {len(path)}{path[0]}."])
def test_a_folder_that_is_only_named_like_a_locale_is_kept(scope, text):
    paths = [
        f"{folder}{name}.md"
        for folder in ("", "it/", "hr/", "go/", "id/", "no/")
        for name in ("index", "policy")
    ]
    pages = {path: f"# {path}\n\n{text(path)}" for path in paths} | {"fr/index.md": f"# A\n\n{FRENCH}"}
    assert scope(pages, locales="en")[1] == {"fr/index.md": "in another locale"}


def test_the_text_outweighs_a_lang_that_the_theme_fixed(scope):
    assert scope({"a.html": html("A", FRENCH, "en")}, locales="fr")[1] == {}


def test_hreflang_places_a_page_that_nothing_else_does(scope):
    head = '<link rel="alternate" hreflang="fr" href="/salut"><link rel="alternate" hreflang="en" href="/hi">'
    pages = {"salut": html("Salut", "Oui.", "en", head), "hi": html("Hi", "Yes.", "en", head)}
    assert set(scope(pages, locales="fr")[0]) == {"salut"}


def test_a_source_with_no_sign_of_locales_is_taken_by_every_edition(scope):
    assert scope({"leave.md": article("leave")}, locales="fr")[1] == {}


@pytest.mark.parametrize(("wanted", "taken"), [("en_GB", "en-gb/a"), ("en", "a"), ("en-AU", "a")])
def test_the_closest_region_is_taken(scope, wanted, taken):
    pages = {"a": html("Color", prose(1), "en-US"), "en-gb/a": html("Colour", prose(1), "en-GB")}
    assert set(scope(pages, locales=wanted)[0]) == {taken}
