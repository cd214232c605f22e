import json
import time
from datetime import UTC, datetime
from types import MappingProxyType

import pytest
import time_machine

from kb_assets.model.errors import ConfigError
from kb_assets.testing.harness import Harness
from kb_assets_tests.project import CHECKOUT
from kb_assets_tests.sources.hosted import HostedContract
from kb_assets_tests.standins.goodlinks import TOKEN, GoodLinks
from kb_assets_tests.standins.site import Site

SAMPLE = CHECKOUT.parent / "shared/services/specs/goodlinks/export-masked.json"
TEXT = "Sourdough needs a lively starter and a long, cool rise."
PAGE = f"<title>Bread</title><nav><a href=/>Home</a></nav><main><h1>Bread</h1><h2 id=rise>Rise</h2><p>{TEXT}</p></main>"


class TestContract(HostedContract):
    secrets = (TOKEN,)
    little_time = MappingProxyType({"time_limit": "3s", "concurrency": 1})

    def serve(self):
        return GoodLinks()

    def settings(self):
        return self.service.settings()

    def put(self, name, text):
        self.service.put(f"https://example.com/{name}", title=name, summary=text)

    def delete(self, name):
        self.service.delete(f"https://example.com/{name}")

    def put_broken(self, text):
        self.service.put("https://example.com/broken", title="broken", summary="A note on it.", article=text)
        return lambda request: self.service.links["https://example.com/broken"]["id"] in request.path

    def shorten_pages(self):
        self.service.page_size = 2

    def is_listing(self, request):
        return "/lists/" in request.path

    def expire_credentials(self):
        self.service.token = "another"


@pytest.fixture
def web():
    with Site({"/bread": PAGE}) as served:
        yield served


class Export(GoodLinks):
    """A library that is exported before each sync."""

    def __init__(self, project):
        super().__init__()
        self.harness = Harness(project)

    def sync(self, *, full=False, **more):
        self.harness.project.write("links.json", self.export())
        source = {
            "type": "goodlinks",
            "export": "links.json",
            "allow_hosts": "127.0.0.1",
            "delay": 0,
            "retries": 0,
        }
        return self.harness.configure(source | more).sync(full=full)


@pytest.fixture
def library(project):
    return Export(project)


def test_a_bookmark_has_its_note_tags_and_page_which_is_downloaded_once(library, web):
    url = f"{web.url}/bread"
    library.put(url, title="A loaf", summary="Try <b>this</b>\n# soon", tags=["food/baking"])
    synced = library.sync()
    assert synced.markdown(url).startswith("# A loaf\n")
    assert "Note: Try <b>this</b>\n# soon" in synced.text
    assert TEXT in synced.text
    assert "\n## Bread\n\n### Rise\n" in synced.markdown(url)
    assert "Home" not in synced.text
    assert synced.item(TEXT).metadata.tags == ("food/baking",)
    web.requests.clear()
    library.put(url, title="Another loaf", summary="Try <b>this</b>\n# soon", tags=["bread"])
    synced = library.sync(allow_hosts=["127.0.0.1", "wiki.internal"])
    assert (synced.documents[url].title, synced.item(TEXT).metadata.tags) == ("Another loaf", ("bread",))
    assert not web.requests


@pytest.mark.parametrize(
    "answer",
    [
        (404,),
        (500,),
        (302, {"Location": "/"}),
        (200, {"Content-Type": "text/html"}, [b"<main><h1>Bread</h1><p>The first half of"]),
        (200, {"Content-Type": "text/html"}, "<h1>Page not found</h1>"),
    ],
)
def test_a_link_that_dies_keeps_its_bookmark_and_its_text(library, web, answer):
    web.pages["/"] = "<h1>This domain is for sale</h1><p>Make us an offer.</p>"
    library.put(f"{web.url}/bread", summary="For Sunday.")
    before = library.sync()
    web.answer("/bread", *answer)
    for synced in (library.sync(full=True), library.sync()):
        assert synced.documents == before.documents
        assert not synced.blocked


def test_a_page_that_is_refused_when_it_is_asked_for_again_is_withdrawn_until_it_answers(library, web):
    library.put(f"{web.url}/bread", summary="For Sunday.")
    library.sync()
    web.answer("/bread", 403, times=1)
    assert library.sync(full=True).readable(TEXT)
    web.answer("/bread", 403)
    assert not library.sync(full=True).readable(TEXT)
    web.answer("/bread", 500)
    assert not library.sync().readable(TEXT)
    web.restore("/bread")
    assert library.sync().readable(TEXT)


def test_a_new_note_on_a_dead_link_is_reported_and_arrives_when_the_page_does(library, web):
    library.put(f"{web.url}/bread", summary="For Sunday.")
    library.sync()
    web.answer("/bread", 404)
    library.put(f"{web.url}/bread", summary="For Monday.")
    synced = library.sync()
    assert TEXT in synced.text
    assert "its earlier note" in synced.warnings[0]
    web.restore("/bread")
    assert "For Monday." in library.sync(full=True).text


def test_a_link_that_was_never_alive_is_a_bookmark_and_is_tried_ever_less_often(library, web):
    web.answer("/bread", 503)
    library.put(f"{web.url}/bread", title="A loaf", summary="For Sunday.")
    synced = library.sync()
    assert (synced.counts, synced.listing.figures["without a page"]) == ({"added": 1}, 1)
    assert synced.warnings == [
        f"{web.url}/bread is indexed without its page: answered 503 Service Unavailable"
    ]

    def asks_after(hours):
        web.requests.clear()
        with time_machine.travel(time.time() + hours * 3600):
            return library.sync(), bool(web.requests)

    assert [asks_after(hours)[1] for hours in (0, 10, 15)] == [False, True, False]
    web.restore("/bread")
    assert TEXT in asks_after(21)[0].text


def test_no_site_is_contacted_with_fetching_off_or_at_a_private_address(library, web):
    library.put(f"{web.url}/bread", title="A loaf")
    assert library.sync(fetch_pages=False).counts == {"added": 1}
    assert "`allow_hosts`" in library.sync(allow_hosts=[]).warnings[0]
    assert not web.requests
    assert TEXT in library.sync().text


def test_a_page_whose_style_sheet_is_down_is_read_as_soon_as_that_is_skipped(library, web):
    web.pages["/bread"] = f'<link rel="stylesheet" href="site.css">{PAGE}'
    web.answer("/site.css", 503)
    library.put(f"{web.url}/bread", title="A loaf")
    assert "`skip_style_sheets`" in library.sync().warnings[0]
    assert TEXT in library.sync(skip_style_sheets="site.css").text


def test_a_page_that_cannot_be_read_leaves_its_bookmark(library, web):
    web.pages |= {"/broken.pdf": b"%PDF-1.7 and no more", "/song.mp3": b"ID3", "/plain.txt": TEXT}
    for name in ("broken.pdf", "song.mp3", "plain.txt"):
        library.put(f"{web.url}/{name}", summary=f"About {name}.")
    synced = library.sync()
    assert synced.counts == {"added": 3}
    assert synced.id_of("Page not read") == f"{web.url}/broken.pdf"
    assert synced.id_of(TEXT) == f"{web.url}/plain.txt"


def test_a_new_style_sheet_does_not_make_an_unread_page_another(library, web):
    web.pages["/app"] = '<link rel=stylesheet href="a.css"><div class="app"></div>'
    library.put(f"{web.url}/app", summary="For Sunday.")
    assert "Page not read" in library.sync().text
    web.pages["/a.css"] = ".app {display: none}"
    library.put(f"{web.url}/app", summary="For Monday.")
    assert "For Monday." in library.sync().text


def test_since_selects_and_retain_keeps_what_leaves(library):
    library.put("https://example.com/old", added=datetime(1970, 1, 2, tzinfo=UTC))
    library.put("https://example.com/new")
    library.sync(fetch_pages=False)
    assert library.sync(fetch_pages=False, since="2025-01-01", retain=True).counts == {"unchanged": 2}
    assert list(library.sync(fetch_pages=False, since="2025-01-01").documents) == ["https://example.com/new"]


def test_a_page_saved_twice_is_one_bookmark_and_a_password_is_dropped(library):
    library.put("https://example.com/a?utm_source=mail", summary="First.", tags=["one"])
    library.put("https://me:hunter22@example.com/a#part", summary="Second.", tags=["two"])
    synced = library.sync(fetch_pages=False)
    assert synced.id_of("First.") == synced.id_of("Second.") == "https://example.com/a"
    assert set(synced.item("First.").metadata.tags) == {"one", "two"}
    assert b"hunter22" not in library.harness.stored()


def test_the_api_gives_highlights_and_the_app_s_own_copy_of_a_page(project, web):
    with GoodLinks() as app:
        app.put(f"{web.url}/dead", article="Kept by the app.", highlights=[("A fine line.", "Quote it.")])
        app.put(f"{web.url}/bread")
        harness = Harness(project).configure(app.settings(fetch_pages=True, allow_hosts="127.0.0.1", delay=0))
        synced = harness.sync()
        assert synced.id_of("Kept by the app.") == synced.id_of("A fine line.") == synced.id_of("Quote it.")
        assert TEXT in synced.text
        assert [request.path for request in web.requests] == ["/robots.txt", "/bread"]
        assert all("autoDownload=false" in r.path for r in app.requests if "/content" in r.path)
        app.requests.clear()
        harness.sync()
        assert not [request for request in app.requests if "/content" in request.path]


def test_wrong_settings_and_exports_are_explained(project):
    harness = Harness(project).configure({"type": "goodlinks", "export": "links.json", "fetch_pages": False})
    project.write("links.json", json.dumps([{"url": "https://example.com/", "addedAt": 1}]).encode("utf-16"))
    assert harness.sync().counts == {"added": 1}
    for content in (
        '[{"url": "https://example.com/", "add',
        '{"links": []}',
        '[{"url": "a", "addedAt": 1e99}]',
    ):
        project.write("links.json", content)
        synced = harness.sync()
        assert "is not an export of GoodLinks" in synced.problem
        assert len(synced.documents) == 1
    for source, fix in ({}, "either `export`"), ({"token": TOKEN}, "add `groups"):
        with pytest.raises(ConfigError, match=fix):
            harness.configure({"type": "goodlinks"} | source).sync()


@pytest.mark.skipif(not SAMPLE.exists(), reason="the sample export is not beside the checkout")
def test_a_real_export_passes_the_default_gates_as_it_is(project):
    records = json.loads(SAMPLE.read_text())
    source = {"type": "goodlinks", "export": str(SAMPLE), "fetch_pages": False}
    project.configure({"saved": source}, embedder={"type": "hashing"})
    result = project.refresh()
    assert (result["promoted"], result.counts()) == (True, {"added": len(records)})
    rows = {row["itemId"]: row for row in project.export()}
    for record in records:
        row = rows[record["url"]]
        assert (row["title"], row["tags"]) == (record.get("title", record["url"]), record.get("tags", []))
        assert record.get("summary", "") in row["content"]

    written = GoodLinks()
    written.put("https://example.com/", title="A", summary="B", tags=["c"])
    shapes = {(key, type(value)) for record in records for key, value in record.items()}
    assert {(key, type(value)) for key, value in json.loads(written.export())[0].items()} <= shapes
