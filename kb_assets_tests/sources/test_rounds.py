"""A source that needs a call for each item is listed over several runs, and no run mistakes the rest for deleted."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing

import pytest

from kb_assets.pipeline.source.first_release import first_settings_digest
from kb_assets.sources.base import End, Previous
from kb_assets.sources.rounds import Round
from kb_assets.testing.harness import Harness
from kb_assets_tests.sources.cms import test_optimizely, test_sitecore, test_umbraco
from kb_assets_tests.sources.contract import TEXTS
from kb_assets_tests.sources.hosted import sync_in_several_runs
from kb_assets_tests.sources.website.crawler import page, sitemap
from kb_assets_tests.standins.clock import ExactClock, simulated_clock
from kb_assets_tests.standins.confluence import Confluence
from kb_assets_tests.standins.openid import answer
from kb_assets_tests.standins.optimizely import Area, ContentDelivery
from kb_assets_tests.standins.outlook import Outlook
from kb_assets_tests.standins.server import Reply
from kb_assets_tests.standins.sharepoint import SharePoint
from kb_assets_tests.standins.site import Site
from kb_assets_tests.standins.sitecore import Edge, component
from kb_assets_tests.standins.slack import Slack
from kb_assets_tests.standins.umbraco import Delivery, block, block_list
from kb_assets_tests.standins.weather import Weather

NAMES = list(TEXTS)
SHORT = {"time_limit": "3s"}
LENIENT = {"max_removed": 0.5}
RULES = {"rules": [{"path": "**", "groups": ["staff"]}, {"path": "/hr", "groups": ["hr"]}]}
BY_ID = "id%20in"
AN_HOUR = {"Retry-After": "3600"}


@pytest.fixture
def harness(project):
    return Harness(project)


@pytest.fixture
def slow(clock):
    def slow_down(server):
        Weather(clock, server, error_rate=0).latency = (2, 2)
        return server

    return slow_down


@pytest.fixture
def site(slow):
    """The start page links to the first topic, and each topic to the next."""
    pages = {"/index.html": page("backups.html", text="This handbook says how we work.")}
    for number, name in enumerate(NAMES):
        following = (f"{each}.html" for each in NAMES[number + 1 : number + 2])
        pages[f"/{name}.html"] = page(*following, text=TEXTS[name])
    with Site(pages) as served:
        served.source = {"type": "website", "url": served.url, "sitemaps": [], "concurrency": 1, "retries": 0}
        yield slow(served)


def found(synced):
    return [name for name, text in TEXTS.items() if synced.holding(text)]


def readable(synced, *groups):
    return [name for name, text in TEXTS.items() if synced.readable(text, *groups)]


def links(site, names, **more):
    urls = [f"{site.url}/{name}.html" for name in names]
    return {"type": "links", "urls": urls, "allow_hosts": "127.0.0.1", "delay": 0, "concurrency": 1} | more


def topics_asked(site):
    asked = Counter(request.path[1:].removesuffix(".html") for request in site.requests)
    site.requests.clear()
    return {name: asked[name] for name in NAMES if asked[name]}


def test_a_crawl_goes_on_through_a_page_whose_style_sheet_is_down(harness, site):
    site.pages[f"/{NAMES[1]}.html"] += '<link rel="stylesheet" href="wide.css">'
    site.answer("/wide.css", 503)
    runs = sync_in_several_runs(harness.configure(site.source | SHORT))
    assert found(runs[-1]) == [NAMES[0], *NAMES[2:]]


def test_a_crawl_asks_for_each_page_once_a_round_and_finds_a_page_whose_link_has_moved(harness, site):
    harness.configure(site.source).sync()
    site.requests.clear()
    runs = sync_in_several_runs(harness.configure(site.source | SHORT))
    assert (len(runs) > 2, found(runs[-1])) == (True, NAMES)
    assert topics_asked(site) == dict.fromkeys(NAMES, 1)

    # The first run sees `deploys` lose its link, and has no time to see that a new page has gained one.
    site.pages["/backups.html"] = page("new.html", "billing.html", text=TEXTS["backups"])
    site.pages["/billing.html"] = page(text=TEXTS["billing"])
    site.pages["/new.html"] = page("deploys.html", text="The office moves in May.")
    site.pages["/on-call.html"] = page(text=TEXTS["on-call"])
    *earlier, last = sync_in_several_runs(harness)
    assert [found(run) for run in earlier] == [NAMES] * len(earlier)
    assert {f"{site.url}/new.html": "waiting for the next run"} in [run.skipped for run in earlier]
    assert (found(last), len(last.holding("office moves"))) == (NAMES[:-1], 1)


def test_a_crawl_that_stops_short_has_applied_deletions_refusals_and_exclusions(harness, site):
    harness.configure(site.source, gates={"max_removed": 0.5}).sync()
    site.pages["/index.html"] = page("a-new-page.html", "backups.html", "billing.html", "deploys.html")
    site.pages["/a-new-page.html"] = page(text="The office moves in May.")
    del site.pages["/billing.html"]
    site.answer("/backups.html", 403)
    synced = harness.configure(
        site.source | SHORT | {"exclude": "travel*"}, gates={"max_removed": 0.5}
    ).sync()
    assert synced.listing.figures["waiting"]
    assert [name for name, text in TEXTS.items() if synced.readable(text)] == NAMES[2:-1]


def test_pages_that_lost_their_links_are_asked_for_before_new_ones_and_go_only_if_gone_or_refused(
    harness, site
):
    harness.configure(site.source, gates=LENIENT).sync()
    site.pages["/index.html"] = page("a-new-page.html", "backups.html", text="This is how we work.")
    site.pages["/a-new-page.html"] = page(text="The office moves in May.")
    site.pages["/backups.html"] = page(text=TEXTS["backups"])
    del site.pages["/billing.html"]
    site.answer("/deploys.html", 403)
    site.answer("/holidays.html", 500)
    synced = harness.configure(site.source | {"time_limit": "9s"}, gates=LENIENT).sync()
    assert synced.listing.figures["waiting"]
    assert readable(synced) == ["backups", *NAMES[3:]]


@pytest.mark.parametrize("kind", ["website", "links"])
def test_a_site_that_asks_for_a_long_pause_is_left_alone_and_one_page_cannot_hold_up_the_rest(
    harness, site, kind
):
    harness.configure(site.source if kind == "website" else links(site, NAMES)).sync()
    site.answer("/deploys.html", 429, AN_HOUR)
    site.requests.clear()
    runs = sync_in_several_runs(harness)
    assert "the service is busy" in runs[0].listing.note
    assert topics_asked(site) == dict.fromkeys(NAMES, 1) | {"deploys": 2}
    assert (found(runs[-1]), list(runs[-1].failed)) == (NAMES, [f"{site.url}/deploys.html"])


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_refused_page_is_withdrawn_before_new_ones_use_up_what_the_site_allows(harness, site, is_linked):
    harness.configure(site.source).sync()
    linked = ["new.html", "travel.html"] if is_linked else ["new.html"]
    site.pages["/on-call.html"] = page(*linked, text=TEXTS["on-call"])
    site.answer("/travel.html", 403)
    respond = site.respond

    def ration(request):
        is_used_up = any(each.path == "/new.html" for each in site.requests)
        return Reply(429, AN_HOUR) if is_used_up else respond(request)

    site.respond = ration
    synced = harness.sync()
    assert (synced.problem, readable(synced)) == ("", NAMES[:-1])


def allow(site, is_last, reply):
    """Answer with `reply` once a request `is_last`, until the site's requests are cleared."""
    site.requests.clear()
    site.respond = lambda request: (
        reply if any(is_last(each) for each in site.requests) else Site.respond(site, request)
    )


@pytest.mark.parametrize(
    ("kind", "answers", "reply"),
    [
        ("linked", 1, Reply(429, AN_HOUR)),
        ("linked", 1, Reply(429)),
        ("linked", 1, Reply(503)),
        ("linked", 2, Reply(429, AN_HOUR)),
        ("unlinked", 1, Reply(429, AN_HOUR)),
        ("links", 1, Reply(429, AN_HOUR)),
    ],
)
def test_a_refusal_that_cannot_be_confirmed_hides_the_page_until_it_answers(
    harness, site, kind, answers, reply
):
    section = links(site, NAMES, retries=0) if kind == "links" else site.source
    harness.configure(section | {"retain": kind == "unlinked"}).sync()
    if kind == "unlinked":
        site.pages["/on-call.html"] = page(text=TEXTS["on-call"])
    site.answer("/travel.html", 403)
    allow(site, lambda _: sum(each.status == 403 for each in site.requests) >= answers, reply)
    synced = harness.sync()
    assert (readable(synced), bool(synced.problem)) == (NAMES[:-1], reply.status == 503)

    del site.respond
    site.restore("/travel.html")
    assert readable(sync_in_several_runs(harness)[-1]) == NAMES


def test_a_link_is_hidden_if_its_site_will_not_say_whether_it_refuses_every_page(harness, site):
    harness.configure(links(site, ["travel"], retries=0)).sync()
    site.answer("/travel.html", 403)
    site.answer("/", 429)
    assert readable(harness.sync()) == []


def test_a_redirect_to_a_sign_in_form_is_followed_before_new_pages_use_up_what_the_site_allows(harness, site):
    harness.configure(site.source | {"exclude": "gate"}).sync()
    site.pages["/on-call.html"] = page("new.html", "travel.html", text=TEXTS["on-call"])
    site.pages["/gate"] = '<h1>Members</h1><form><input name="user"><input type="password"></form>'
    site.answer("/travel.html", 302, {"Location": "/gate"})
    allow(site, lambda request: request.path == "/new.html", Reply(429, AN_HOUR))
    assert readable(harness.sync()) == NAMES[:-1]


@pytest.mark.parametrize("is_there", [True, False])
def test_a_retained_page_that_answers_again_does_not_bring_back_the_text_that_was_refused(
    harness, site, is_there
):
    site.fallback = page(text="Sorry, we could not find that page.")
    harness.configure(site.source | {"retain": True}).sync()
    site.pages["/on-call.html"] = page(text=TEXTS["on-call"])
    site.answer("/travel.html", 403)
    assert readable(harness.sync()) == NAMES[:-1]
    site.restore("/travel.html")
    del site.pages["/travel.html"]
    if is_there:
        site.pages["/travel.html"] = page(text="Ask your manager before you book a journey.")
    synced = harness.sync()
    assert (readable(synced), synced.readable("Ask your manager before")) == (NAMES[:-1], is_there)
    assert not synced.holding("could not find")


@pytest.mark.parametrize("busy", [1, 2])
def test_first_links_that_always_ask_for_a_pause_do_not_hold_up_the_rest_of_their_site(harness, site, busy):
    harness.configure(links(site, NAMES[:3], retries=0)).sync()
    for name in NAMES[:busy]:
        site.answer(f"/{name}.html", 429, AN_HOUR)
    site.answer("/deploys.html", 404)
    runs = [harness.sync() for _ in range(busy + 1)]
    assert found(runs[-1]) == NAMES[:2]


@pytest.mark.parametrize(
    ("kind", "headers"), [("website", {}), ("sitemap", {}), ("links", {}), ("links", AN_HOUR)]
)
def test_a_site_that_allows_few_requests_a_run_is_read_to_its_last_page(harness, site, kind, headers):
    if kind == "sitemap":
        site.pages["/sitemap.xml"] = sitemap(*(f"{site.url}/{name}.html" for name in NAMES))
        site.source["url"] = f"{site.url}/sitemap.xml"
    harness.configure(links(site, NAMES, retries=0) if kind == "links" else site.source).sync()
    del site.pages["/travel.html"]
    allow(site, lambda _: sum(".html" in each.path for each in site.requests) > 3, Reply(429, headers))
    for _ in range(2):
        site.requests.clear()
        synced = harness.sync()
    assert (found(synced), synced.failed, "waiting" in synced.listing.figures) == (NAMES[:-1], {}, False)


def test_a_wall_that_goes_up_in_mid_round_removes_nothing(harness, site):
    harness.configure(site.source).sync()
    harness.configure(site.source | SHORT).sync()
    site.pages, site.fallback = {}, page("backups.html", text="We will be back shortly.")
    assert "answers every address with the same page" in harness.sync().problem


def test_a_list_of_links_loses_a_link_at_once_and_reads_the_rest_in_turn(harness, site):
    harness.configure(links(site, NAMES)).sync()
    site.requests.clear()
    runs = sync_in_several_runs(harness.configure(links(site, NAMES, **SHORT)))
    assert (len(runs) > 2, found(runs[-1]), topics_asked(site)) == (True, NAMES, dict.fromkeys(NAMES, 1))
    assert found(harness.configure(links(site, NAMES[:-1], **SHORT)).sync()) == NAMES[:-1]


@pytest.mark.parametrize("kind", ["website", "links"])
def test_new_pages_do_not_delay_a_deletion_or_a_refusal_and_are_read_in_every_run(harness, site, kind):
    def grow_to(names):
        site.pages["/index.html"] = page(*(f"{name}.html" for name in names), text="This is how we work.")
        section = site.source if kind == "website" else links(site, names)
        return harness.configure(section | {"time_limit": "7s"}, gates={"max_removed": 1})

    new = [f"new-{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    site.pages = {f"/{name}.html": page(text=TEXTS.get(name, f"This is {name}.")) for name in NAMES + new}
    sync_in_several_runs(grow_to(NAMES[:3]))
    runs = [grow_to(NAMES[:3] + new).sync()]  # It reads all that are indexed, and the round goes on.
    del site.pages["/backups.html"]
    site.answer("/billing.html", 403)
    runs.append(harness.sync())
    assert readable(runs[-1]) == ["deploys"]
    runs.append(harness.sync())
    first, second, third = (run.listing.figures["waiting"] for run in runs)
    assert first > second > third


@pytest.mark.parametrize("kind", ["website", "links", "umbraco"])
def test_a_round_on_several_threads_reads_every_page_and_removes_only_what_is_gone(harness, kind):
    """How many pages a run reads depends on the threads. Nothing that is asserted does."""
    pages = {f"/{name}.html": page(text=text) for name, text in TEXTS.items()}
    pages["/index.html"] = page(*pages, text="This handbook says how we work.")
    with simulated_clock(ExactClock) as clock, Site(pages) as site, Delivery() as cms:
        cms.put("/", text="Welcome to the help centre.")
        nodes = {name: cms.put(f"/{name}/", text=text) for name, text in TEXTS.items()}
        for server in (site, cms):
            Weather(clock, server, error_rate=0).latency = (2, 2)
        section = {
            "website": {"type": "website", "url": site.url, "sitemaps": [], "concurrency": 2},
            "links": links(site, NAMES, concurrency=2),
            "umbraco": test_umbraco.section(cms),
        }[kind]
        assert found(sync_in_several_runs(harness.configure(section | SHORT))[-1]) == NAMES
        del site.pages["/travel.html"], cms.nodes[nodes["travel"].id]
        runs = sync_in_several_runs(harness)
        assert all(found(run) in (NAMES, NAMES[:-1]) for run in runs)
        assert found(runs[-1]) == NAMES[:-1]


def test_a_cms_page_that_is_not_read_yet_does_not_outlast_its_route_or_its_readers(harness, slow):
    def readers(group):
        rules = {"rules": [{"path": "**", "groups": [group]}]}
        return test_sitecore.section(edge, readers_from=rules)

    with Edge() as edge:
        for name, text in TEXTS.items():
            slow(edge).put(f"/{name}", component(Text=f"<p>{text}</p>"))
        harness.configure(readers("staff")).sync()
        del edge.layouts["en", "/travel"]
        harness.configure(readers("staff") | {"time_limit": "1s"})
        synced = harness.sync()
        assert synced.listing.figures["waiting"]
        assert [name for name, text in TEXTS.items() if synced.readable(text, "staff")] == NAMES[:-1]
        runs = sync_in_several_runs(harness.configure(readers("hr") | {"time_limit": "1s"}))
        assert len(runs) > 1
        assert not any(runs[0].readable(text, "staff") for text in TEXTS.values())
        assert [name for name, text in TEXTS.items() if runs[-1].readable(text, "hr")] == NAMES[:-1]


def test_a_withdrawn_cms_does_not_serve_a_page_again_before_it_has_asked_for_it(harness, slow, monkeypatch):
    monkeypatch.setattr("kb_assets.sources.cms.site._KEYS_PER_CALL", 1)
    with Delivery() as cms:
        cms.put("/", text="Welcome to the help centre.")
        nodes = [cms.put(f"/{name}/", text=text) for name, text in TEXTS.items()]
        section = test_umbraco.section(cms, readers_from=RULES)
        harness.configure(section).sync()
        key, cms.key = cms.key, "another"
        assert harness.sync().problem
        slow(cms).key = key
        for node in nodes:
            node.protected = True
        respond = cms.respond
        cms.respond = lambda request: Reply(429, AN_HOUR) if "skip=" in request.path else respond(request)
        synced = harness.configure(section | SHORT).sync()
        assert (synced.listing.figures["waiting"] > 0, readable(synced, "staff")) == (True, [])


def test_umbraco_closes_protected_and_moved_pages_before_a_pause_and_none_for_a_revoked_key(harness, clock):
    with Delivery() as cms:
        cms.put("/", text="Welcome to the help centre.")
        nodes = {name: cms.put(f"/{name}/", text=text) for name, text in TEXTS.items()}
        harness.configure(test_umbraco.section(cms, readers_from=RULES, exclude="/old"), gates=LENIENT).sync()
        respond = cms.respond

        def revoke(request):
            cms.key = "another" if "/items" in request.path else cms.key
            return respond(request)

        key, cms.respond = cms.key, revoke
        assert (harness.sync().listed.removed, cms.key) == ([], "another")

        cms.key, cms.respond = key, respond
        harness.sync()
        nodes["travel"].protected = True
        nodes["on-call"].moved_to, nodes["laptops"].moved_to = "/hr/on-call/", "/old/laptops/"
        cms.respond = lambda request: Reply(429, AN_HOUR) if "skip=" in request.path else respond(request)
        synced = harness.sync()
        assert "the service is busy" in synced.listing.note
        assert (readable(synced, "staff"), readable(synced, "staff", "hr")) == (
            NAMES[:4],
            [*NAMES[:4], "on-call"],
        )


@pytest.mark.parametrize("numeric_ids", [True, False])
def test_optimizely_closes_restricted_and_moved_pages_before_a_pause(harness, clock, numeric_ids):
    with ContentDelivery() as cms:
        cms.numeric_ids = numeric_ids
        hr = cms.put("hr", body="<p>For the personnel department.</p>")
        nodes = {name: cms.put(name, body=f"<p>{text}</p>") for name, text in TEXTS.items()}
        harness.configure(test_optimizely.section(cms, readers_from=RULES), gates=LENIENT).sync()
        nodes["travel"].restricted, nodes["on-call"].parent, nodes["laptops"].published = True, hr.id, False
        respond = cms.respond
        cms.respond = lambda request: Reply(429, AN_HOUR) if "/children" in request.path else respond(request)
        synced = harness.sync()
        assert "the service is busy" in synced.listing.note
        assert (readable(synced, "staff"), readable(synced, "staff", "hr")) == (
            NAMES[:4],
            [*NAMES[:4], "on-call"],
        )


def test_optimizely_loses_no_page_to_an_empty_answer_for_several(harness, clock):
    with ContentDelivery() as cms:
        cms.put("Start", body=f"<p>{TEXTS['backups']}</p>")
        cms.put("billing", body=f"<p>{TEXTS['billing']}</p>")
        harness.configure(test_optimizely.section(cms), gates={"max_removed": 1}).sync()
        respond = cms.respond

        def answer_badly(request):
            if "/children" in request.path:
                return Reply(429, AN_HOUR)
            return answer([]) if "/content?" in request.path else respond(request)

        cms.respond = answer_badly
        assert [found(harness.sync()) for _ in range(2)] == [NAMES[:2]] * 2


def is_listing(request, part=""):
    """Whether it is Confluence's search for all pages, and not for some by id."""
    return "/search" in request.path and BY_ID not in request.path and part in request.path


@pytest.mark.parametrize("cloud", [True, False])
def test_confluence_applies_deletions_and_restrictions_before_a_pause_and_no_mishap_as_one(
    harness, clock, cloud
):
    with Confluence(cloud) as wiki:
        pages = {name: wiki.page(name, f"<p>{text}</p>") for name, text in TEXTS.items()}
        pages["on-call"].parent = parent = wiki.page("Outside", "<p>An archived page.</p>")
        parent.status = "archived"
        wiki.attach(pages["backups"], "steps.txt", b"Restore the newest copy first.")
        assert harness.configure(wiki.settings("ENG"), gates=LENIENT).sync().holding("Restore the newest")

        def expire(request):
            wiki.authorization = "another" if BY_ID in request.path else wiki.authorization

        authorization, wiki.interfere = wiki.authorization, expire
        assert (harness.sync().listed.removed, wiki.authorization) == ([], "another")
        wiki.authorization, wiki.interfere = authorization, lambda request: None
        harness.sync()

        def shift_and_pause(request):
            if "cursor=2" in request.path or "start=2" in request.path:  # So `deploys` is passed over.
                pages["billing"].status = "trashed"
            return Reply(429, AN_HOUR) if is_listing(request) else None

        wiki.page_size, wiki.interfere = 2, shift_and_pause
        pages["travel"].status, pages["laptops"].groups, parent.groups = "trashed", ["hr"], ["hr"]
        pages["backups"].attachments.clear()
        synced = harness.sync()
        assert "the service is busy" in synced.listing.note
        assert (readable(synced, "staff"), readable(synced, "staff", "hr")) == (NAMES[:4], NAMES[:6])
        assert not synced.holding("Restore the newest")


@pytest.mark.parametrize(("cloud", "status"), [(True, 400), (False, 404)])
def test_confluence_removes_a_purged_page_although_a_search_for_its_id_fails_and_no_other(
    harness, clock, cloud, status
):
    with Confluence(cloud) as wiki:
        pages = [wiki.page(name, f"<p>{TEXTS[name]}</p>") for name in NAMES[:4]]
        pages[0].type = "blogpost"
        harness.configure(wiki.settings("ENG", retain=True), gates={"max_removed": 1}).sync()
        wiki.interfere = lambda request: Reply(status) if BY_ID in request.path else None
        synced = harness.sync()
        assert (bool(synced.problem), readable(synced, "staff")) == (True, NAMES[:4])

        wiki.interfere, wiki.unknown_id_status = lambda request: None, status
        del wiki.pages[pages[3].id]
        pages[2].groups = ["hr"]
        pages[1].status = "archived" if cloud else "current"
        synced = harness.sync()
        assert (synced.problem, found(synced), readable(synced, "staff")) == ("", NAMES[:3], NAMES[:2])


@pytest.mark.parametrize("is_retained", [False, True])
def test_confluence_narrows_attachments_with_their_page_although_it_pauses_at_them(
    harness, clock, is_retained
):
    with Confluence() as wiki:
        pages = [wiki.page(name, f"<p>{TEXTS[name]}</p>") for name in NAMES[:2]]
        wiki.attach(pages[0], "steps.txt", TEXTS[NAMES[2]].encode())
        assert readable(harness.configure(wiki.settings("ENG", retain=True)).sync(), "staff") == NAMES[:3]
        for each in pages:
            each.groups = ["hr"]
        pages[0].status = "archived" if is_retained else "current"
        wiki.interfere = lambda request: Reply(429, AN_HOUR) if "/attachments" in request.path else None
        synced = harness.sync()
        assert (readable(synced, "staff"), readable(synced, "staff", "hr")) == ([], NAMES[:3])


@pytest.mark.parametrize("kind", ["umbraco", "optimizely"])
def test_readers_in_a_field_are_narrowed_before_a_pause_and_a_block_s_too(harness, clock, kind):
    def put(name, own="staff", of_block=""):
        fields = {"body": f"<p>{TEXTS[name]}</p>", "allowedGroups": own}
        if kind == "umbraco":
            cms.put(f"/{name}/", **fields, main=block_list(block(text="A note.", allowedGroups=of_block)))
        else:
            shared = cms.block(f"{name} note", text="A note.", allowedGroups=of_block)
            cms.put(name, **fields, main=Area([shared.id]))

    server, tests = (Delivery, test_umbraco) if kind == "umbraco" else (ContentDelivery, test_optimizely)
    with server() as cms:
        cms.put("/" if kind == "umbraco" else "Start", text="Welcome to the centre.", allowedGroups="staff")
        for name in NAMES:
            put(name)
        harness.configure(tests.section(cms, readers_from={"field": "allowed groups"})).sync()
        put("travel", own="hr")
        put("on-call", of_block="hr")
        respond = cms.respond
        cms.respond = lambda request: (
            Reply(429, AN_HOUR)
            if "skip=" in request.path or "/children" in request.path
            else respond(request)
        )
        synced = harness.sync()
        assert "the service is busy" in synced.listing.note
        assert (readable(synced, "staff"), readable(synced, "staff", "hr")) == (NAMES[:-2], NAMES)


def test_a_block_that_always_asks_for_a_pause_at_the_check_does_not_hold_up_the_other_pages(harness, clock):
    def put(name, **more):
        cms.put(name, body=f"<p>{TEXTS[name]}</p>", allowedGroups="staff", **more)

    with ContentDelivery() as cms:
        cms.put("Start", text="Welcome to the centre.", allowedGroups="staff")
        inner = cms.block("inner", text="A note.")
        put("backups", main=Area([cms.block("outer", main=Area([inner.id])).id]))
        harness.configure(test_optimizely.section(cms, readers_from={"field": "allowed groups"})).sync()
        put("billing", parent=cms.named("backups").id)
        respond = cms.respond
        cms.respond = lambda request: (
            Reply(429, AN_HOUR) if f"/content/{inner.id}?" in request.path else respond(request)
        )
        last = sync_in_several_runs(harness)[-1]
        assert (readable(last, "staff"), len(last.failed)) == (["billing"], 1)


def test_sitecore_reads_its_indexed_pages_before_new_ones_in_every_run(harness, slow):
    def put(name, group):
        edge.put(f"/{name}", component(Text=f"<p>{TEXTS.get(name, f'This is {name}.')}</p>"), Access=group)

    with Edge() as edge:
        for name in NAMES[:2]:
            put(name, "staff")
        section = test_sitecore.section(edge, readers_from={"field": "Access"})
        harness.configure(section).sync()
        for letter in "abcdefghijklmnop":
            put(f"a-new-{letter}", "staff")
        slow(edge)
        harness.configure(section | {"time_limit": "9s"})
        runs = []
        for name in NAMES[:2]:
            put(name, "hr")
            runs.append(harness.sync())
        assert [readable(run, "staff") for run in runs] == [NAMES[1:2], []]
        assert all(run.listed.added and run.listing.figures["waiting"] for run in runs)


def test_a_service_that_allows_one_search_a_run_is_still_both_checked_and_read(harness, clock, monkeypatch):
    monkeypatch.setattr("kb_assets.sources.confluence.source._IDS_PER_QUERY", 2)
    with Confluence() as wiki:
        pages = {name: wiki.page(name, f"<p>{text}</p>") for name, text in TEXTS.items()}
        harness.configure(wiki.settings("ENG")).sync()
        wiki.page("New", "<p>The office moves in May.</p>")
        pages["deploys"].groups, wiki.page_size = ["hr"], 4
        allowed = []

        def ration(request):
            if "/search" in request.path:
                return allowed.pop() if allowed else Reply(429, AN_HOUR)
            return None

        wiki.interfere, runs = ration, []
        for _ in range(4):  # Checking and reading take turns, although a whole check would take four runs.
            allowed.append(None)
            runs.append(harness.sync())
        assert not any(run.blocked for run in runs)
        assert ("deploys" in readable(runs[2], "staff"), len(runs[3].holding("office moves"))) == (False, 1)


def test_the_settings_that_the_first_release_listed_with_are_recognized(project):
    """The digests are those that version 0.1.0 computes."""
    readers = {"rules": [{"path": "**", "groups": ["staff"]}], "field": "Access"}
    cms = {"url": "https://cms.example", "base_url": "https://help.example", "readers_from": readers}
    wiki = {"url": "https://example.atlassian.net", "email": "a@example.com", "token": "a-token"}
    sections = {
        "49c999d62076c48be5846ee136adfed3": wiki
        | {"type": "confluence", "spaces": ["ENG"], "since": "365d", "cql": "label = a"},
        "0ee2b754fbe2236dc03536fec8ef8429": cms | {"type": "optimizely"},
        "5207da79cf6f6be2ad5f9f4b5e064d89": cms | {"type": "sitecore", "site": "Help", "api_key": "a-key"},
        "a07da31a17cd7841b74ffee6e5071420": cms | {"type": "umbraco", "exclude": "/old"},
    }
    editions = (Harness(project).configure(section).edition for section in sections.values())
    assert [first_settings_digest(each, each.sources["source"]) for each in editions] == list(sections)


@pytest.mark.parametrize(("field", "stays"), [("Access", True), ("Readers", False)])
def test_after_an_upgrade_unread_pages_are_hidden_only_if_the_settings_have_changed(
    harness, slow, field, stays
):
    with Edge() as edge:
        for name, text in TEXTS.items():
            edge.put(f"/{name}", component(Text=f"<p>{text}</p>"), Access="staff", Readers="hr")
        harness.configure(test_sitecore.section(edge, readers_from={"field": "Access"})).sync()
        edition = harness.edition
        with closing(edition.open_ledger()) as ledger:  # As version 0.1.0 left it.
            listed_with = first_settings_digest(edition, edition.sources["source"])
            ledger.chain("source").advance(cursor=None, listed_with=listed_with)
        synced = harness.configure(
            test_sitecore.section(slow(edge), readers_from={"field": field}) | SHORT
        ).sync()
        assert synced.listing.figures["waiting"]
        assert readable(synced, "staff") == (NAMES if stays else [])


def test_confluence_goes_on_after_a_pause_and_a_space_s_loss_of_readers_does_not_wait(
    harness, slow, monkeypatch
):
    with Confluence() as wiki:
        wiki.page_size = 2
        wiki.space("ENG", groups=["staff", "guests"])
        for name, text in TEXTS.items():
            wiki.page(name, f"<p>{text}</p>")
        harness.configure(wiki.settings("ENG")).sync()
        pauses = [Reply(429, AN_HOUR)]
        wiki.interfere = lambda request: pauses.pop() if pauses and is_listing(request, "cursor=4") else None
        assert "the service is busy" in harness.sync().listing.note
        wiki.requests.clear()
        assert found(harness.sync()) == NAMES
        searches = [request.path for request in wiki.requests if "/search" in request.path]
        assert all("cursor=" in path for path in searches if BY_ID not in path)

        monkeypatch.setattr("kb_assets.sources.confluence.source._IDS_PER_QUERY", 2)  # Too few to check all.
        slow(wiki).spaces["ENG"].groups = ["staff"]
        synced = harness.configure(wiki.settings("ENG") | SHORT).sync()
        assert synced.listing.figures["waiting"]
        assert {
            (synced.readable(text, "staff"), synced.readable(text, "guests")) for text in TEXTS.values()
        } == {(True, False)}


def test_slack_goes_on_from_the_last_thread_that_it_listed(harness, slow):
    with Slack() as slack:
        slack.page_size = 1
        posted = {name: slack.post("hr" if name > "l" else "it", text) for name, text in TEXTS.items()}
        runs = sync_in_several_runs(harness.configure(slow(slack).settings("it", "hr") | SHORT))
        assert (len(runs) > 2, found(runs[-1])) == (True, NAMES)
        listings = [call for call in slack.calls("conversations.history") if "inclusive" not in call]
        assert len(listings) < len(NAMES) + 3
        assert harness.reconciled_at
        slack.delete("it", posted["holidays"])
        synced = harness.sync()
        assert synced.listing.figures["waiting"]
        assert found(synced) == [name for name in NAMES if name != "holidays"]


@pytest.mark.parametrize("is_free", [False, True])
def test_slack_removes_what_was_deleted_in_every_run_while_a_long_history_is_read(harness, slow, is_free):
    with Slack() as slack:
        ages = dict(zip(NAMES, (80, 70, 60, 50), strict=False))
        posted = {name: slack.post("it", TEXTS[name], days_ago=days + 15) for name, days in ages.items()}
        reply = slack.post("it", TEXTS["travel"], thread=posted["holidays"])
        harness.configure(slack.settings("it")).sync()
        for number in range(30):
            slack.post("it", f"The printer on floor {number} is out of paper.")
        slack.page_size, slack.visible_days = 4, 90 if is_free else None
        harness.configure(slow(slack).settings("it") | SHORT, gates={"max_removed": 1})
        slack.delete("it", posted["billing"])
        slack.delete("it", reply)
        runs = [harness.sync()]
        slack.delete("it", posted["deploys"])
        if not is_free:
            slack.retention_days = 90
        runs.append(harness.sync())
        hidden = ["backups"] if is_free else []
        assert [found(run) for run in runs] == [["backups", "deploys", "holidays"], [*hidden, "holidays"]]
        assert all(run.listed.added and run.listing.figures["waiting"] for run in runs)
        last = sync_in_several_runs(harness)[-1]
        assert (found(last), len(last.holding("printer"))) == ([*hidden, "holidays"], 30)


def test_a_run_has_advanced_only_by_what_is_new_to_its_round_and_stays_read(harness):
    settings = harness.configure({"type": "website", "url": "https://help.example"}).settings
    first = Round(Previous(), settings)
    first.note("old")
    first.stop(None)
    second = Round(Previous(last_cursor=first.ended(End()).cursor), settings)
    second.note("old")
    assert not second.has_advanced
    second.note("new")
    second.note("new")
    second.forget("never read")
    assert second.has_advanced
    second.forget("new")
    assert not second.has_advanced


class LookedUpOnly(Mapping):
    def __init__(self, items):
        self._items = items

    def __getitem__(self, id):
        return self._items[id]

    def __iter__(self):
        pytest.fail("It went through all the stored items.")

    __len__ = __iter__


def assert_a_quiet_listing_reads_no_stored_items(harness):
    def listing(previous):
        with closing(harness.settings.open()) as source:
            return list(source.listing(previous))

    *listed, end = listing(Previous())
    items = {item.id: item for item in listed}
    quiet = Previous(
        LookedUpOnly(items),
        end.cursor,
        last_cursor=end.cursor,
        find_ids=lambda prefix: [id for id in items if id.startswith(prefix)],
    )
    assert items
    assert listing(quiet)[-1].changes_only


def test_a_change_feed_spares_reading_all_that_is_stored(harness, entra):
    with Outlook(entra) as mailbox, SharePoint(entra) as sharepoint:
        mailbox.put("Refunds", text="They take five days.")
        sharepoint.documents.put("a.md", "Words.")
        sharepoint.pages.put("Home.aspx", "<p>Welcome.</p>")
        for settings in (mailbox.settings | {"since": "2001-01-01"}, sharepoint.settings):
            assert_a_quiet_listing_reads_no_stored_items(harness.configure(settings))


def test_one_refresh_ends_a_crawl_although_as_many_pages_wait_after_each_run(project, site):
    project.configure({"docs": site.source | {"time_limit": "1s"}}, embedder={"type": "hashing"})
    site.pages["/holidays.html"] = page(text=TEXTS["holidays"])
    project.refresh()
    assert TEXTS["holidays"] in project.text()
