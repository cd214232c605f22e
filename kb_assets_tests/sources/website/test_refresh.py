from datetime import UTC, datetime

import pytest

from kb_assets.model.errors import ItemError, SourceError
from kb_assets.sources.base import Previous
from kb_assets.sources.website import WebsiteSettings
from kb_assets_tests.sources.website.crawler import page, sitemap

ALL = {"/", "/a.html", "/b.html"}
HTML = {"Content-Type": "text/html"}
NOINDEX = '<meta name="ROBOTS" content="NoIndex, follow">'
MONDAY = "Mon, 05 Jan 2026 10:00:00 GMT"


def test_a_second_listing_downloads_only_what_changed(site, crawl):
    site.pages["/index.html"] = page("hidden.html", "stub.html")
    site.pages["/hidden.html"] = page("b.html", head=NOINDEX)
    site.pages["/stub.html"] = page(head='<meta http-equiv="Refresh" content="0; URL=\'a.html\'">')
    assert crawl() == ALL
    site.pages["/b.html"] = page(text="Edited.")
    assert crawl() == ALL
    assert [path for path, status in crawl.requested.items() if status == 200] == ["/b.html"]
    assert crawl.skipped == {"/hidden.html": "noindex", "/stub.html": "redirect"}


def test_a_full_listing_trusts_no_validator_but_keeps_the_links_of_a_failing_page(site, crawl):
    crawl()
    site.answer("/a.html", 500)
    assert crawl(full=True) == ALL
    assert set(crawl.captures) == {"/", "/b.html"}


@pytest.mark.parametrize(
    ("headers", "name", "value"),
    [
        ({"Last-Modified": MONDAY}, "If-Modified-Since", MONDAY),
        ({"Last-Modified": MONDAY, "Date": MONDAY}, "If-Modified-Since", None),
        ({"Last-Modified": MONDAY, "ETag": '"1-gzip"'}, "If-None-Match", '"1-gzip", "1"'),
    ],
)
def test_validators_are_sent_back_if_they_can_be_trusted(site, crawl, headers, name, value):
    site.answer("/b.html", 200, HTML | headers, page())
    crawl()
    if value:
        site.answer("/b.html", 304)
    assert crawl() == ALL
    assert [r.headers[name] for r in site.requests if (r.method, r.path) == ("GET", "/b.html")] == [value]
    assert crawl.items["/b.html"].file_time == datetime(2026, 1, 5, 10, tzinfo=UTC)


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_is_gone_leaves_with_what_only_it_linked(site, crawl, status):
    crawl()
    site.answer("/a.html", status)
    assert crawl() == {"/"}
    assert crawl.skipped == {"/a.html": "broken link"}


@pytest.mark.parametrize(
    ("status", "headers", "why"),
    [
        (500, {}, "answered 500 Internal Server Error"),
        (200, HTML, "answered with an empty body"),
        (302, {}, "answered 302 Found"),
        (302, {"Location": "/a.html"}, "redirects in a loop"),
        (302, {"Location": "/loop.html"}, "redirects in a loop"),
        (302, {"Location": "/missing.html"}, "redirects to a page that failed"),
        (301, {"Location": "/broken.html"}, "redirects to a page that failed"),
    ],
)
def test_a_failing_page_stays_with_the_pages_behind_it(site, crawl, status, headers, why):
    crawl()
    site.answer("/loop.html", 302, {"Location": "/a.html"})
    site.answer("/broken.html", 500)
    site.answer("/a.html", status, headers)
    assert crawl() == crawl() == ALL
    assert crawl.failed["/a.html"] == why
    site.restore("/a.html")
    assert (crawl(), crawl.captures, crawl.failed) == (ALL, {}, {})


def test_a_passing_error_is_retried(site, crawl):
    site.answer("/a.html", 503, times=1)
    assert crawl(retries=1) == ALL


def test_changed_settings_apply_to_pages_that_did_not_change(site, crawl):
    site.pages["/a.html"] = page("b.html", head=NOINDEX)
    assert crawl(exclude="b.html") == {"/"}
    assert crawl() == {"/", "/b.html"}
    assert crawl(respect_robots=False) == ALL
    assert crawl() == {"/", "/b.html"}


def test_a_noindex_header_can_come_and_go_while_the_file_stays_the_same(site, crawl):
    crawl()
    site.answer("/b.html", 304, {"X-Robots-Tag": "noindex"}, times=1)
    assert crawl() == {"/", "/a.html"}
    assert crawl() == ALL


def test_a_site_that_goes_down_midway_ends_the_listing_early(site):
    names = [f"{number}.html" for number in range(200)]
    site.pages["/index.html"] = page(*names)
    listing = WebsiteSettings(url=site.url, retries=0).open().listing(Previous())
    next(listing)
    site.down = True
    events = []
    with pytest.raises(SourceError, match="cannot be reached"):
        events.extend(listing)
    assert len(events) < 20


@pytest.mark.parametrize("by_redirect", [False, True])
def test_a_notice_in_place_of_every_page_is_not_a_deletion(site, crawl, by_redirect):
    site.pages["/sitemap.xml"] = sitemap("/a.html", "/b.html")
    crawl()
    site.pages = {"/sitemap.xml": site.pages["/sitemap.xml"]}
    site.fallback = page(text="Back soon.")
    if by_redirect:
        for path in *ALL, "/kb-assets-no-such-page":
            site.answer(path, 302, {"Location": "/maintenance.html"})
    for _ in range(2):
        with pytest.raises(SourceError, match="the error page" if by_redirect else "the same page"):
            crawl()


def test_a_listed_page_can_be_fetched_alone(site, crawl):
    crawl()
    source = WebsiteSettings(url=site.url, retries=0).open()
    assert source.fetch(crawl.items["/b.html"]) == crawl.captures["/b.html"]
    site.answer("/b.html", 500)
    with pytest.raises(ItemError, match="answered 500"):
        source.fetch(crawl.items["/b.html"])
