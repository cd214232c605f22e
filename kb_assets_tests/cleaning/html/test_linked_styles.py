"""A page is read as its linked style sheets show it, from every source that can reach them."""

from email.message import EmailMessage

import pytest

from kb_assets.testing import Harness
from kb_assets_tests.cleaning.files import body
from kb_assets_tests.cleaning.office.files import epub
from kb_assets_tests.standins.git import Repository
from kb_assets_tests.standins.site import Site

PAGE = """<!doctype html><html><head><title>Fares</title>{links}</head><body><main><h1>Fares</h1>
<p>A day ticket costs <span class="price old">40</span> <span class="price">45</span> at the counter.</p>
<p class="draft">The night fare will be doubled in spring.</p>
<p class="on-paper">Keep this sheet with your ticket.</p>
<p class="on-phones">Tap the reader with your phone.</p>
</main></body></html>"""
LINKS = """<link rel="stylesheet" href="css/site.css?v=2"><link rel=stylesheet media=print href="css/print.css">
<!-- <link rel="stylesheet" href="css/print.css"> -->
<link rel="stylesheet" media="(width < 40em)" href="css/phone.css">"""
FILES = {
    "index.html": PAGE.format(links=LINKS),
    "css/site.css": '@import url("base.css"); .draft, .on-phones {display: none} .old {text-decoration: line-through}',
    "css/base.css": '@import "site.css"; .price::before {content: "€"} .unused {display: none} p {color: red}',
    "css/print.css": ".on-paper {display: none}",
    "css/phone.css": "p.on-phones {display: block}",
}


def assert_read_as_shown(text):
    assert "~~€40~~ €45 at the counter" in text
    assert "night fare" not in text
    assert "Keep this sheet" in text
    assert "Tap the reader" in text


@pytest.fixture
def site():
    with Site({f"/{name}": text for name, text in FILES.items()}) as site:
        yield site


def source_for(site, kind, *other_pages):
    if kind == "website":
        return {"type": kind, "url": site.url}
    urls = [f"{site.url}/{page}" for page in ("", *other_pages)]
    return {"type": kind, "urls": urls, "allow_hosts": ["127.0.0.1"], "delay": 0}


def follow_an_edit(harness, write):
    """The page's own bytes never change."""
    first = harness.sync()
    assert_read_as_shown(first.markdown(first.id_of("day ticket")))
    write("css/site.css", FILES["css/site.css"] + " h1 {color: blue}")
    assert harness.sync().counts.keys() <= {"unchanged", "skipped"}
    write("css/site.css", FILES["css/site.css"].replace(".draft,", ""))
    assert "night fare" in harness.sync().text


def test_a_page_in_a_folder_follows_its_sheets(project):
    project.write_all("docs", FILES)
    harness = Harness(project).configure({"type": "files", "path": "docs"})
    follow_an_edit(harness, lambda name, text: project.write(f"docs/{name}", text))


def test_so_does_a_page_in_a_repository(project):
    repository = Repository(project.root / "remote/fares")
    repository.commit(FILES)
    harness = Harness(project).configure({"type": "git", "url": "remote/fares"})
    follow_an_edit(harness, lambda name, text: repository.commit({name: text}))


@pytest.mark.parametrize("kind", ["website", "links"])
def test_so_does_a_page_on_a_site(project, site, kind):
    harness = Harness(project).configure(source_for(site, kind))
    follow_an_edit(harness, lambda name, text: site.pages.update({f"/{name}": text}))


def test_a_sheet_is_requested_once_a_run_and_its_outage_changes_nothing(project, site):
    site.pages["/other.html"] = f"{LINKS}<h1>Zones</h1><p>The airport is in the third zone.</p>"
    site.pages["/index.html"] += '<a href="other.html">Zones</a>'
    harness = Harness(project).configure({"type": "website", "url": site.url, "retries": 0})
    harness.sync()
    site.requests.clear()
    assert harness.sync().downloads == 0
    assert [request.path for request in site.requests].count("/css/base.css") == 1

    for status, page in [(503, ""), (200, "<h1>Back soon</h1>")]:
        site.answer("/css/site.css", status, {"Content-Type": "text/html"}, page)
        assert not harness.sync().failed
    site.answer("/css/site.css", 503)
    synced = harness.sync(full=True)
    assert not synced.failed
    assert_read_as_shown(synced.markdown(synced.id_of("day ticket")))


@pytest.mark.parametrize("sheet", ["site.css", "renamed.css"])
def test_an_edit_waits_for_a_sheet_that_is_down(project, site, sheet):
    harness = Harness(project).configure({"type": "website", "url": site.url, "retries": 0})
    first = harness.sync()
    site.pages[f"/css/{sheet}"] = FILES["css/site.css"]
    added = '<p class="unused">The port is in the fourth zone.</p><p>Dogs ride free.</p></main>'
    site.pages["/index.html"] = FILES["index.html"].replace("</main>", added).replace("site.css", sheet)
    site.answer(f"/css/{sheet}", 503)
    synced = harness.sync()
    assert (synced.text, len(synced.failed)) == (first.text, 1)
    site.restore(f"/css/{sheet}")
    text = harness.sync().text
    assert ("Dogs ride free" in text, "fourth zone" in text) == (True, False)


@pytest.mark.parametrize(
    ("status", "headers"), [(403, {}), (404, {}), (301, {"Location": "https://cdn.invalid/a.css"})]
)
def test_a_sheet_that_is_never_to_be_had_again_holds_no_edit_back(project, site, status, headers):
    harness = Harness(project).configure({"type": "website", "url": site.url})
    first = harness.sync()
    site.answer("/css/site.css", status, headers)
    assert harness.sync().text == first.text
    site.pages["/index.html"] = FILES["index.html"].replace("counter", "kiosk")
    synced = harness.sync()
    assert ("kiosk" in synced.text, "night fare" in synced.text, synced.failed) == (True, True, {})


@pytest.mark.parametrize("kind", ["website", "links"])
def test_a_new_page_fails_while_its_sheet_is_down_unless_that_is_skipped(project, site, kind):
    site.pages["/other.html"] = "<h1>Zones</h1><p>The airport is in the third zone.</p>"
    site.pages["/index.html"] += '<a href="other.html">Zones</a>'
    site.answer("/css/base.css", 503)
    source = source_for(site, kind, "other.html") | {"retries": 0}
    synced = Harness(project).configure(source).sync()
    [cause] = synced.failed.values()
    assert "/css/base.css, which answered 503" in cause
    assert "`skip_style_sheets`" in cause
    assert ("day ticket" in synced.text, "third zone" in synced.text) == (False, True)

    site.requests.clear()
    synced = Harness(project).configure(source | {"skip_style_sheets": "base.css"}).sync()
    assert ("40 45 at" in synced.text, "night fare" in synced.text, synced.failed) == (True, False, {})
    assert "/css/base.css" not in [request.path for request in site.requests]


def test_a_preview_names_a_sheet_that_is_down(project, site):
    site.answer("/css/site.css", 503, {"Retry-After": "3600"})
    shown = " ".join(project.kb("preview", site.url).output.split())
    assert "day ticket" in shown
    assert "needs the style sheet /css/site.css, which answered 503" in shown


@pytest.mark.parametrize("kind", ["website", "links"])
def test_unchanged_pages_follow_the_setting_that_skips_a_sheet(project, site, kind):
    source = source_for(site, kind)
    for skipped in ([], ["site.css"], []):
        synced = Harness(project).configure(source | {"skip_style_sheets": skipped}).sync()
        assert ("night fare" in synced.text) == bool(skipped)


@pytest.mark.parametrize(
    "answer", [(302, {"Location": "/css/site.css"}), (200, {"Content-Type": "text/css"}, " " * 5_000_001)]
)
def test_a_sheet_that_loops_or_is_too_large_fails_no_page(project, site, answer):
    site.answer("/css/site.css", *answer)
    synced = Harness(project).configure({"type": "website", "url": site.url}).sync()
    assert ("day ticket" in synced.text, synced.failed) == (True, {})


def test_no_sheet_is_asked_of_another_host_or_against_robots_txt(project, site):
    with Site({"/site.css": FILES["css/site.css"]}) as other:
        site.pages["/robots.txt"] = "User-agent: *\nDisallow: /css/"
        elsewhere = (
            f'<link rel=stylesheet href="{other.url}/site.css"><link rel=stylesheet href="/moved.css">'
        )
        site.pages["/index.html"] = PAGE.format(links=LINKS + elsewhere)
        site.answer("/moved.css", 302, {"Location": f"{other.url}/site.css"})
        assert "night fare" in Harness(project).configure({"type": "website", "url": site.url}).sync().text
        assert not other.requests
    assert not [request for request in site.requests if request.path.startswith("/css/")]


def test_no_sheet_is_read_outside_the_folder(project):
    project.write("outside.css", '.price::before {content: "secret"}')
    links = '<link rel=stylesheet href="../outside.css"><link rel=stylesheet href="a.css">'
    project.write("docs/index.html", PAGE.format(links=links))
    (project.root / "docs/a.css").symlink_to(project.root / "outside.css")
    text = Harness(project).configure({"type": "files", "path": "docs"}).sync().text
    assert ("day ticket" in text, "secret" in text) == (True, False)


def test_the_captured_rules_outlive_garbage_collection(project):
    project.write_all("docs", FILES)
    project.configure({"docs": {"type": "files", "path": "docs"}})
    project.refresh()
    project.kb("gc")
    assert "night fare" in project.kb("explain", "index.html", "--dropped").output
    assert_read_as_shown(project.kb("preview", str(project.root / "docs/index.html")).output)


def test_a_browsers_snapshot_has_its_sheets_as_parts():
    archive = EmailMessage()
    archive["From"] = "<Saved by Blink>"
    archive.make_related()
    for name, text in FILES.items():
        place = f"https://example.com/{name}" + ("?v=2" if name == "css/site.css" else "")
        archive.add_related(text, subtype=name.partition(".")[2], headers=[f"Content-Location: {place}"])
    assert_read_as_shown(body(archive.as_bytes(), "fares.mhtml"))


def test_so_has_a_book():
    sheets = {f"book/{name}": text for name, text in FILES.items() if name.endswith(".css")}
    chapter = FILES["index.html"]
    assert_read_as_shown(body(epub({"one": ""}, sheets | {"book/one.xhtml": chapter}), "fares.epub"))


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        (".price {text-decoration: line-through} .new {text-decoration: none}", "~~40~~ 45"),
        ("p .new {text-decoration: underline} .price {text-decoration: line-through}", "~~40~~ 45"),
        (".price {text-decoration: none} #was {text-decoration-line: line-through}", "~~40~~ 45"),
        ("#was {text-decoration: line-through} .price {text-decoration: none !important}", "40 45"),
    ],
)
def test_a_rule_that_another_overrules_strikes_nothing_out(css, expected):
    prices = '<span class="price" id="was">40</span> <span class="price new">45</span>'
    page = f"<style>{css}</style><h1>Fares</h1><p>It costs {prices} now.</p>"
    assert body(page, "a.html") == f"It costs {expected} now."
