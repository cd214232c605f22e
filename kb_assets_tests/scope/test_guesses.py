"""A guess at a version, a locale or a print view never hides a document, and is always named."""

import pytest

from kb_assets_tests.project import FILES
from kb_assets_tests.scope.corpora import FRENCH, article, html, prose, trees
from kb_assets_tests.standins.site import Site

HASHING = {"type": "hashing"}
NAMES = ("exits", "printers", "wifi")
ITALIAN = "Gentile cliente, la informiamo che la sua richiesta è stata ricevuta e sarà esaminata nei prossimi giorni."


def from_one_template(*folders):
    """The same three pages in each folder, each with one line of its own, and one page in each folder alone."""
    pages = {
        f"{folder}/{name}.md": article(name, f"Ask at desk {number}.")
        for number, folder in enumerate(folders)
        for name in NAMES
    }
    return pages | {f"{folder}/only{n}.md": article(f"only {folder}") for n, folder in enumerate(folders)}


def under(folder, paths):
    return {path for path in paths if path.startswith(folder)}


def searchable(project, *options):
    return {hit["itemId"] for hit in project.kb("search", "--json", "-k", 1000, *options, "server").lines}


def inferred(project, kind):
    (source,) = project.status()["sources"]
    return [each for each in source["inferred"] if each["kind"] == kind]


ORDINARY = {
    "floor": ("1", "2", "3"),
    "runbooks": ("dev", "main"),
    "teams": ("alpha", "beta"),
    "chapters": ("1.1", "1.2"),
    "flats": ("1a", "1b", "2a"),
    "sprints": ("current", "next"),
    "jobs": ("nightly", "snapshot"),
}
VERSIONED = {"named": ("v1", "v2"), "aliased": ("1.1", "1.2", "stable")}
FOLDERS = {
    path: text
    for parent, names in (ORDINARY | VERSIONED).items()
    for path, text in from_one_template(*(f"{parent}/{name}" for name in names)).items()
}
FOLDERS = {path: f"{text}\n\nFiled under {path.partition('/')[0]}." for path, text in FOLDERS.items()}


@pytest.fixture(scope="module")
def folders(new_project):
    project = new_project()
    project.write_all("docs", FOLDERS)
    project.configure(embedder=HASHING)
    project.receipt = project.kb("refresh").output
    project.default_search = searchable(project)
    return project


@pytest.mark.parametrize("parent", ORDINARY)
def test_folders_that_only_share_their_pages_are_all_searched(folders, parent):
    assert under(parent, folders.default_search) == under(parent, FOLDERS)


def test_where_the_name_is_the_only_evidence_a_page_with_no_newer_counterpart_stays(folders):
    assert under("named", folders.default_search) == under("named/v2", FOLDERS) | {"named/v1/only0.md"}


def test_a_stable_folder_makes_versions_of_bare_numbers_and_the_receipt_says_so(folders):
    assert under("aliased", folders.default_search) == under("aliased/stable", FOLDERS)
    assert under("aliased", searchable(folders, "--version", "1.1")) == under("aliased/1.1", FOLDERS)
    assert (
        f"inferred versions stable, 1.2, 1.1 in {(folders.root / 'docs/aliased').as_uri()}/: a `latest` or "
        "`stable` folder shares their pages (8 of 12 documents left out of default search)"
    ) in " ".join(folders.receipt.split())


def test_status_names_every_version_with_its_evidence(folders):
    versions = [(each["name"], each["leftOut"]) for each in inferred(folders, "version")]
    assert versions == [("stable", 0), ("1.2", 4), ("1.1", 4), ("v2", 0), ("v1", 3)]
    shown = " ".join(folders.kb("status").output.split())
    assert "inferred versions v2, v1 in" in shown
    assert "they are named like versions and share their pages (3 of 8 documents" in shown


def test_explain_says_why_a_page_is_out_of_default_search_and_how_to_find_it(folders):
    shown = " ".join(folders.kb("explain", "named/v1/wifi.md").output.split())
    assert "`--version v1` finds it" in shown
    assert "inferred version v1 in" in shown
    assert folders.kb("explain", "--json", "floor/1/wifi.md")["inferred"] == []


def test_explain_gives_a_version_to_a_merged_page_and_none_to_a_blog_beside_the_versions(project):
    blog = dict.fromkeys(("blog/news.md", "blog/old/news.md"), article("news"))
    project.write_all("docs", trees("", "v1/") | blog)
    project.configure(embedder=HASHING)
    project.refresh()
    versions = [
        [each["name"] for each in project.kb("explain", "--json", f"docs/{path}")["inferred"]]
        for path in ("login.md", "v1/login.md", *blog)
    ]
    assert versions == [["latest"], ["v1"], [], []]


def test_kb_yaml_declares_versions_for_its_own_source_only(project):
    project.write_all("docs", from_one_template("1", "2", "3"))
    floors = {path: f"{text} Mind the step." for path, text in from_one_template("f/1", "f/2", "f/3").items()}
    project.write_all("building", floors)
    sources = {"docs": FILES | {"versions": ["all", "2"]}, "building": FILES | {"path": "building"}}
    project.configure(sources, embedder=HASHING)
    project.refresh()
    assert searchable(project) == under("3/", from_one_template("1", "2", "3")) | set(floors)


def test_versions_latest_declares_versions_beside_those_that_are_found_and_not_elsewhere(project):
    pages = from_one_template("v1", "v2", "next", "floor/1", "floor/2")
    project.write_all("docs", pages)
    project.configure({"docs": FILES | {"versions": "latest"}}, embedder=HASHING)
    project.refresh()
    assert searchable(project) == under(("v2", "floor"), pages)
    assert [(each["name"], each["leftOut"]) for each in inferred(project, "version")] == [
        ("v2", 0), ("v1", 4), ("next", 4),
    ]  # fmt: skip


# For each part of a site: what its pages have in their head, what they have above their content, and the evidence.
SITE_PARTS = {
    "meta": ('<meta name="docsearch:version" content="{v}.3">', "", "state their version"),
    "title": ("<title>{name} — Acme {v} documentation</title>", "", "state their version"),
    "canonical": ('<link rel="canonical" href="https://acme.example/docs/15/{name}.html">', "", "canonical"),
    "third": ('<link rel="canonical" href="/elsewhere/current/{name}.html">', "", "canonical"),
    "links": ("", '<nav id="doc-versions"><a href="../14/">14</a> <a href="../15/">15</a></nav>', "switcher"),
    "select": ("", "<nav><label>Version</label><select><option>14<option>15</select></nav>", "switcher"),
    "floors": ("", '<nav id="floors"><a href="../14/">14</a> <a href="../15/">15</a></nav>', None),
    "conversions": ("", '<nav id="conversions"><a href="../14/">14</a> <a href="../15/">15</a></nav>', None),
    "theme": ('<meta name="version" content="14">', "", None),
    "self": ('<link rel="canonical" href="https://acme.example/docs/{v}/{name}.html">', "", None),
    "home": ('<link rel="canonical" href="/">', "", None),
    "unrelated": (
        "",
        '<nav class="versions"><a href="/meta/14/">14</a><a href="/meta/15/">15</a></nav>',
        None,
    ),
}


@pytest.fixture(scope="module")
def crawled(new_project):
    pages = {}
    for part, (head, above, _) in SITE_PARTS.items():
        for v, name in [*((v, name) for v in (14, 15) for name in NAMES), (14, "retired")]:
            pages[f"/{part}/{v}/{name}.html"] = (
                f"<!doctype html><html><head>{head.format(v=v, name=name)}</head><body>{above}<main>"
                f"<h1>{name}</h1><p>{prose(part + name)} Ask at desk {v * 7}.</p></main></body></html>"
            )
    project = new_project()
    with Site(pages | {"/index.html": html("Home", prose(0), links=pages)}) as site:
        project.configure({"docs": {"type": "website", "url": site.url}}, embedder=HASHING)
        project.refresh()
    project.default_search = {id.removeprefix(site.url) for id in searchable(project)}
    project.versions = {
        each["folder"].removeprefix(site.url): each["evidence"] for each in inferred(project, "version")
    }
    return project


@pytest.mark.parametrize("part", SITE_PARTS)
def test_bare_numbers_are_versions_only_if_the_site_says_so(crawled, part):
    found = under(f"/{part}/", crawled.default_search)
    if evidence := SITE_PARTS[part][2]:
        assert found == {f"/{part}/15/{name}.html" for name in NAMES}
        assert evidence in crawled.versions[f"/{part}/14/"]
    else:
        assert (len(found), under(f"/{part}/", crawled.versions)) == (7, set())


def test_pages_that_are_only_named_like_print_views_keep_all_their_text(project):
    jam, unplug, refund = (prose(seed) for seed in ("jam", "unplug", "refund"))
    pages = {
        "jams.md": f"# Paper jams\n\n{jam}",
        "safety.md": f"# Safety\n\n{unplug}\n\n## Refunds\n\n{refund}",
        "print/laserjet.md": f"# LaserJet\n\n{jam}",
        "print/inkjet.md": f"# InkJet\n\n## Paper jams\n\n{jam}",
        "recalls-all.md": f"# Recalls\n\n## Kettle\n\n{unplug}\n\n## Toaster\n\n{unplug}",
        "heaters-all.md": f"# Heaters\n\n## Fan heater\n\n### Refunds\n\n{refund}",
    }
    project.write_all("docs", pages | {"print/jams.md": f"# Paper jams (printable version)\n\n{jam}"})
    project.configure(embedder=HASHING)
    project.refresh()
    assert searchable(project) == set(pages)
    assert "Toaster" in project.text()
    assert project.kb("explain", "--json", "print/jams.md")["skipped"] == "repeats other pages"


def spreadsheets(*folders):
    return {
        f"{folder}{name}.csv": f"item,cost\n{name},{number}\n"
        for number, folder in enumerate(folders)
        for name in ("budget", "staff")
    }


@pytest.mark.parametrize("locale", ["en", "it"])
def test_departments_and_countries_are_not_locales(project, locale):
    pages = spreadsheets("", "it/", "ar/", "de/", "hr/") | {"it/laptops.csv": "model,count\nX1,40\n"}
    project.write_all("docs", pages | {"it/units.csv": "unit\nkg\n", "units.csv": "unit\nkg\n"})
    project.configure(editions={"main": {"locale": locale}}, embedder=HASHING)
    project.refresh()
    assert project.items() == {*pages, "units.csv"}
    assert inferred(project, "locale") == []


def test_a_locale_is_named_with_its_evidence_and_hides_no_page_of_the_wanted_language(project):
    kept = spreadsheets("it/") | {
        "leave.md": article("leave"),
        "fr/paris-office.md": article("paris office"),
        "it/offer.md": f"# Offerta\n\n{ITALIAN}",
    }
    french = {f"fr/{name}.md": f"# Congés {name}\n\n{FRENCH}" for name in ("leave", "pay")}
    project.write_all("docs", kept | french)
    project.configure(editions={"en": {"locale": "en"}}, embedder=HASHING)
    line = "inferred locale fr in fr/: the pages there state that language, or are written in it (2 of 2 documents"
    assert line in " ".join(project.kb("refresh").output.split())
    assert project.items() == set(kept)
    assert line in " ".join(project.kb("status").output.split())
    assert line in " ".join(project.kb("explain", "fr/pay.md").output.split())
