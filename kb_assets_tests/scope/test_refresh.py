"""Scope and versions through the commands."""

import os
import socket

import pytest

import kb_assets
from kb_assets.config import load
from kb_assets.indexes.base import Query
from kb_assets_tests.project import CHECKOUT, FILES, without_times
from kb_assets_tests.scope.corpora import FRENCH, GERMAN, article, html, prose, trees
from kb_assets_tests.standins.site import Site

HASHING = {"type": "hashing"}
MDBOOK = CHECKOUT.parent / "shared" / "data" / "sites" / "mdbook"
LONG = "\n\n".join(prose(n) for n in range(14))


@pytest.fixture(scope="module")
def versioned(new_project):
    project = new_project()
    project.write_all("docs", trees("v1/", "v2/"))
    project.write_all(
        "docs",
        {
            "v1/limits.md": article("limits", "The quota is ten."),
            "v2/limits.md": article("limits", "The quota is fifty."),
            "v1/telnet.md": "# Telnet\n\nConnect by telnet.",
            "blog/quota.md": article("quota"),
            "blog/again.md": article("quota", "Again."),
        },
    )
    project.write("hr/pay.md", f"# Pay\n\n{LONG}\n\nSalaries are secret.")
    hr = {"type": "files", "path": "hr", "groups": ["hr"], "chunking": {"strategy": "hierarchical"}}
    project.configure({"docs": FILES, "hr": hr}, embedder=HASHING, questions="questions.jsonl")
    project.ask(
        ("connect by telnet", "v1/telnet.md"), ("install", "v1/install.md"), ("quota ten", "v1/limits.md")
    )
    project.refresh()
    return project


def found(project, *options):
    return {hit["itemId"] for hit in project.kb("search", "--json", "-k", 50, *options, "quota").lines}


def test_search_gives_the_latest_version_or_the_one_asked_for(versioned):
    always = {"v2/install.md", "v2/login.md", "blog/quota.md", "blog/again.md"}
    assert (
        found(versioned)
        == found(versioned, "--version", "latest")
        == always | {"v2/limits.md", "v1/telnet.md"}
    )
    assert found(versioned, "--version", "1") == always | {"v1/limits.md", "v1/telnet.md"}


def test_a_query_with_no_filter_as_the_access_gate_makes_sees_older_versions(versioned):
    with kb_assets.open(versioned.root) as index:
        view, _ = index.view()
        (hit,) = view.slot.search(Query("quota ten", view.embed("quota ten"), ["everyone"], 1))
    assert (hit["itemId"], hit["isLatest"]) == ("v1/limits.md", False)


def test_an_unknown_version_is_an_error_that_names_the_known(versioned):
    result = versioned.kb("search", "--version", "v3", "quota")
    assert (result.code, "Choose from: v2, v1." in result.stderr) == (2, True)


def test_a_question_finds_its_page_in_an_older_version(versioned):
    assert all(line["rank"] for line in versioned.kb("eval", "--json").lines)


def test_a_hit_comes_with_its_parent_for_its_readers_only(versioned):
    hit, *others = versioned.kb("search", "--json", "--parents", "--group=hr", "salaries secret").lines
    assert hit["content"].endswith("secret.")
    assert (prose(0) in hit["content"], prose(0) in hit["parent"]) == (False, True)
    assert all(other["parent"] is None for other in others if other["source"] == "docs")
    with kb_assets.open(versioned.root) as index:
        assert index.view()[0].with_parents([hit], [])[0]["parent"] is None


def test_near_duplicates_are_listed_but_versions_of_a_page_are_not(versioned):
    urls = versioned.kb("duplicates", "--json")["sourceUrls"]
    assert [url.rpartition("/")[2] for url in urls] == ["again.md", "quota.md"]


def test_a_new_version_ends_with_the_rows_of_a_clean_build(project):
    project.write_all(
        "docs", trees("v1/", "v2/") | {"v2/print.md": "\n\n".join([*trees("").values(), article("x")])}
    )
    project.configure(embedder=HASHING)
    project.refresh()
    project.write_all("docs", trees("v3/"))
    assert project.refresh()["chunksEmbedded"] == 0
    rows = project.export()
    assert {tuple(row["version"]) for row in rows if row["isLatest"]} == {("v3", "v2", "v1"), ("v2",)}
    (project.root / ".kb").rename(project.root / "old")
    project.refresh()
    assert without_times(project.export()) == without_times(rows)


def test_skips_trip_no_gate_but_content_that_leaves_the_scope_meets_the_deletion_gate(project):
    project.write_all("docs", {f"{n}.md": article(f"page {n}") for n in range(16)})
    for n in range(14):
        os.utime(project.root / f"docs/{n}.md", (0, 1e9 if n < 7 else project.root.stat().st_mtime - 4e7))
    project.configure({"docs": FILES | {"max_age": "5y"}}, embedder=HASHING)
    assert project.refresh().counts() == {"added": 9, "skipped": 7}
    project.configure({"docs": FILES | {"max_age": "1y"}}, embedder=HASHING)
    assert project.refresh(code=3)["failedGates"] == ["docs_corpus.deletions_bounded"]
    assert len(project.items()) == 9


@pytest.fixture
def translated():
    head = "".join(
        f'<link rel="alternate" hreflang="{tag}" href="{path}">'
        for tag, path in (("en", "/"), ("fr", "/fr/"), ("de", "/de/"), ("x-default", "/"))
    )
    pages = {
        "/index.html": html("Home", prose(0), "en", head, ["a.html", "v1/a.html", "it/a.html"]),
        "/a.html": html("A", prose(1), "en"),
        "/v1/a.html": html("A", prose(1), "en"),
        "/it/a.html": html("Laptops", prose(2), "en"),
        "/fr/index.html": html("Accueil", FRENCH, "fr", head, ["a.html"]),
        "/fr/a.html": html("A", prose(1), "fr"),
        "/de/index.html": html("Start", GERMAN, "de", head),
    }
    with Site(pages) as site:
        yield site


def test_each_edition_takes_its_locale_and_does_not_download_declared_others(project, translated):
    editions = {tag: {"locale": tag} for tag in ("en", "fr")}
    project.configure(
        {"docs": {"type": "website", "url": translated.url}}, editions=editions, embedder=HASHING
    )
    project.refresh()
    paths = [
        {row["sourceUrl"].removeprefix(translated.url) for row in project.export("--edition", e)}
        for e in editions
    ]
    assert paths == [{"/", "/a.html", "/it/a.html"}, {"/fr/"}]
    assert not [request for request in translated.requests if request.path.startswith("/de/")]


def test_a_crawl_does_not_download_other_versions_or_release_notes(project):
    links = ["v1/a.html", "v2/a.html", "api/v1/a.html", "changelog/1.html"]
    pages = {f"/{link}": html(link, prose(link)) for link in links}
    with Site(pages | {"/index.html": html("Home", prose(0), links=links)}) as site:
        source = {"type": "website", "url": site.url, "versions": "v2", "release_notes": False}
        project.configure({"docs": source}, embedder=HASHING)
        assert project.refresh().counts() == {"added": 3, "skipped": 2}
        assert {request.path[1:] for request in site.requests} & set(links) == {"v2/a.html", "api/v1/a.html"}
    assert any("/v2/" in id for id in found(project, "--version", "v2"))


def test_init_proposes_what_a_site_declares(project, translated):
    result = project.kb("init", "--json", translated.url)
    assert (result["locales"], result["versions"]) == (["de", "en", "fr"], ["latest", "v1"])
    assert "/a.html" not in {request.path for request in translated.requests}
    file = project.root / "kb.yaml"
    file.write_text(file.read_text().replace("# editions", "editions").replace("# versions", "versions"))
    scope = load(file).edition(edition="fr").sources["docs"].scope
    assert (scope.locales, scope.versions) == (("fr",), ("latest", "v1"))


def test_init_proposes_what_a_folder_holds(project):
    project.write_all("docs", trees("en/1.9/", "en/1.10/", "fr/1.10/", "it/", "hr/", "2023/", "2024/"))
    result = project.kb("init", "--json", "docs")
    assert (result["locales"], result["versions"]) == (["en", "fr"], ["1.10", "1.9"])


def test_init_writes_the_file_for_a_site_that_is_down(project):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = project.kb("init", f"http://127.0.0.1:{reserved.getsockname()[1]}/")
    assert (result.code, "Could not look" in result.stderr) == (0, True)
    assert load(project.root).edition().sources["docs"].type == "website"


@pytest.mark.skipif(not MDBOOK.is_dir(), reason="the mdBook site is not beside the checkout")
def test_a_second_version_of_a_real_site_embeds_only_the_chunks_that_differ(project):
    with Site.from_folder(MDBOOK) as site:
        site.pages["/sitemap.txt"] = "\n".join(site.url + path for path in site.pages)
        source = {"type": "website", "url": site.url, "respect_robots": False}
        project.configure({"docs": source | {"exclude": "pre-release"}}, embedder=HASHING)
        first = project.refresh()["chunksEmbedded"]
        before = project.export()
        project.configure({"docs": source}, embedder=HASHING)
        second = project.refresh()["chunksEmbedded"]
    rows = project.export()
    known = {row["content"].replace("/pre-release/", "/") for row in before}
    differing = {row["content"].replace("/pre-release/", "/") for row in rows} - known
    assert 0 < second <= len(differing) < first / 10
    assert [row["id"] for row in rows if row["isLatest"]] == [row["id"] for row in before]
    assert not [row for row in rows if row["sourceUrl"].endswith("print.html")]
