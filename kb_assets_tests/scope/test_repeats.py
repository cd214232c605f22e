import random

import pytest
from pydantic import ValidationError

from kb_assets.model.readers import Readers
from kb_assets.scope.settings import ScopeSettings
from kb_assets.scope.sketches import alike_groups, sketch
from kb_assets_tests.scope.corpora import article, prose, trees

CHAPTERS = {f"{name}.md": f"{article(name)}\n\n## More\n\n{prose(name * 2)}" for name in ("a", "b", "c", "d")}
BOOK = "# Book\n\n" + "\n\n".join(CHAPTERS.values())


@pytest.mark.parametrize("name", ["print.md", "all.md", "manual.md"])
def test_an_all_in_one_page_gives_way_to_its_chapters(scope, name):
    texts, skipped = scope(CHAPTERS | {name: BOOK})
    assert (set(texts), skipped) == (set(CHAPTERS), {name: "repeats other pages"})


def test_a_long_chapter_is_known_under_another_title(scope):
    sections = "".join(f"\n\n## Part {name}\n\n{prose(name)}" for name in "xyz")
    pages = CHAPTERS | {"e.md": f"# Streams{sections}", "all.md": f"{BOOK}\n\n# Streams (source){sections}"}
    assert scope(pages)[1] == {"all.md": "repeats other pages"}


def test_what_only_the_big_page_has_is_kept_under_its_headings(scope):
    texts, _ = scope(CHAPTERS | {"print.md": f"{BOOK}\n\n# Appendix\n\n## Codes\n\nE42 means a full disk."})
    assert texts["print.md"] == "Book\nAppendix\nCodes\nE42 means a full disk."


@pytest.mark.parametrize("view", ["a.md?print=1", "_print/a.md", "a-print.md"])
def test_a_print_view_of_one_page_is_skipped(scope, view):
    assert list(scope(CHAPTERS | {view: CHAPTERS["a.md"] + "\n\nPrinted on 3 May 2024"})[1]) == [view]


def test_pages_about_printing_and_pages_that_share_a_section_stay_whole(scope):
    shared = f"\n\n## Support\n\n{prose('support')}"
    pages = {f"{name}.md": article(name) + shared for name in ("print", "scan", "copy", "fax")}
    texts, _ = scope(pages)
    assert all(prose("support") in texts[path] for path in pages)


def test_restricted_chapters_take_nothing_from_a_public_book(scope):
    texts, _ = scope(CHAPTERS | {"print.md": BOOK}, dict.fromkeys(CHAPTERS, Readers.any_of(["staff"])))
    assert prose("a") in texts["print.md"]


def test_chapters_of_another_version_take_nothing_from_it(scope):
    split = {f"v2/{path}": text for path, text in CHAPTERS.items()}
    assert prose("a") in scope(trees("v1/", "v2/") | split | {"v1/manual.md": BOOK})[0]["v1/manual.md"]


def test_a_chapter_that_is_left_out_does_not_return_in_the_big_page(scope):
    notes = article("changes")
    texts, _ = scope(
        CHAPTERS | {"changelog.md": notes, "print.md": f"{BOOK}\n\n{notes}"}, release_notes=False
    )
    assert set(texts) == set(CHAPTERS)


def test_release_notes_drafts_and_old_pages_are_left_out_on_request(scope):
    paths = ("releases/1.2.md", "whatsnew/3.9.md", "releases/process.md", "drafts/a.md", "_drafts/b.md")
    pages = {path: article(path) for path in paths}
    pages |= {"plan.md": article("[draft] plan"), "old.md": f"---\ndate: 2001-01-01\n---\n{article('old')}"}
    assert scope(pages)[1] == {"_drafts/b.md": "draft"}
    texts, skipped = scope(pages, release_notes=False, drafts=False, max_age="18 months")
    assert set(texts) == {"releases/process.md"}
    assert set(skipped.values()) == {"release notes", "draft", "older than max_age"}


@pytest.mark.parametrize(
    "settings", [{"max_age": "6m"}, {"max_age": "30"}, {"locales": "French"}, {"versions": []}]
)
def test_unclear_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        ScopeSettings(**settings)


def test_near_duplicates_are_found_among_many_and_nothing_else_is():
    texts = [prose(seed, 200) for seed in range(500)]
    edited = random.Random(0).sample(range(500), 20)
    texts += [f"{texts[at][:500]} a few new words {texts[at][520:]}" for at in edited]
    groups = alike_groups([sketch(text) for text in texts], 0.75)
    assert sorted(groups) == sorted([at, 500 + n] for n, at in enumerate(edited))
    assert alike_groups([], 0.75) == []
