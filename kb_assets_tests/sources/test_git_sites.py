"""Under `site_url`, a page is cited where its generator publishes it, and on the forge if we cannot tell."""

import subprocess
from contextlib import closing

import pytest

from kb_assets.sources.base import Gone, Previous
from kb_assets_tests.sources.test_git import configured
from kb_assets_tests.standins.git import Repository

SITE = "https://example.com/"
FORGE = None


def page(front=""):
    return f"---\ntitle: A page\n{front}\n---\nBake it for an hour.\n"


@pytest.fixture
def repository(project):
    return Repository(project.root / "remote/handbook")


def listed(project, previous=None, site_url=SITE, **settings):
    """Return each listed file's address on the site, and the listing's end."""
    with closing(configured(project, site_url=site_url, **settings).settings.open()) as source:
        *events, end = source.listing(previous or Previous())
    items = (each for each in events if not isinstance(each, Gone))
    return {
        each.id: FORGE if each.url.startswith("file:") else each.url.removeprefix(SITE) for each in items
    }, end


SITES = {
    "unknown": (
        {},
        {},
        {
            "docs/a/README.md": ("", FORGE),
            "docs/a/index.md": ("", "a/"),
            "docs/b.md": ("slug: other", FORGE),
            "docs/_posts/2024-01-02-news.md": ("", FORGE),
        },
    ),
    "mkdocs": (
        {"mkdocs.yml": "docs_dir: pages\nuse_directory_urls: false"},
        {"path": "."},
        {
            "README.md": ("", FORGE),
            "pages/a/README.md": ("", "a/index.html"),
            "pages/b.md": ("slug: x", "b.html"),
        },
    ),
    "two sites": (
        {"a/mkdocs.yml": "x: 1", "b/mkdocs.yml": "x: 1"},
        {"path": "."},
        {"a/docs/a.md": ("", FORGE)},
    ),
    "sphinx": (
        {"docs/conf.py": "extensions = []"},
        {},
        {"docs/README.rst": ("", "README/"), "docs/fees.csv": ("", FORGE)},
    ),
    "docusaurus": (
        {"docusaurus.config.ts": "export default {}"},
        {"site_url": f"{SITE}docs"},
        {
            "docs/01-intro.md": ("", "docs/intro/"),
            "docs/02-use/03 - heat.mdx": ("id: warm", "docs/use/warm/"),
            "docs/02-use/02-use.md": ("id: ignored", "docs/use/"),
            "docs/02-use/a.md": ("slug: ../cool # Moved.", "docs/cool/"),
            "docs/02-use/b.md": ("slug: '/'", "docs/"),
            "docs/02-use/4-c.md": ("parse_number_prefixes: false", "docs/02-use/4-c/"),
            "docs/2024-01-news.md": ("", "docs/2024-01-news/"),
            "docs/_partial.mdx": ("", FORGE),
            "docs/folded.md": ("slug: >-\n  /far", FORGE),
        },
    ),
    "all of docusaurus": (
        {"docusaurus.config.js": "module.exports = {}", "versions.json": "[]"},
        {"path": "."},
        {"docs/a.md": ("", "docs/next/a/"), "blog/2024-01-02-news.md": ("", FORGE)},
    ),
    "part of docusaurus": (
        {"website/docusaurus.config.js": "path: '../docs', trailingSlash: false"},
        {"path": "docs/1-use", "site_url": f"{SITE}docs/use/"},
        {"docs/1-use/2-a.md": ("", "docs/use/a"), "docs/1-use/b.md": ("slug: /top", "docs/top")},
    ),
    "starlight": (
        {"docs/astro.config.mjs": "import starlight from '@astrojs/starlight'"},
        {},
        {
            "docs/src/content/docs/Use/Node.js Tips.mdx": ("", "use/nodejs-tips/"),
            "docs/src/content/docs/use/a.md": ("slug: heat/up", "heat/up/"),
            "docs/README.md": ("", FORGE),
        },
    ),
    "antora": (
        {"docs/antora.yml": "name: oven\nversion: 2.10", "docs/b/antora.yml": "name: hob\nversion: ~"},
        {},
        {
            "docs/modules/ROOT/pages/index.adoc": ("", "oven/2.10/index.html"),
            "docs/modules/care/pages/a/b.adoc": ("", "oven/2.10/care/a/b.html"),
            "docs/modules/care/partials/c.adoc": ("", FORGE),
            "docs/b/modules/ROOT/pages/a.adoc": ("", "hob/a.html"),
        },
    ),
    "one of two components": (
        {"docs/antora.yml": "name: oven\nversion: 1", "docs/b/antora.yml": "name: hob\nversion: 2"},
        {"site_url": f"{SITE}oven/1/"},
        {
            "docs/modules/ROOT/pages/a.adoc": ("", "oven/1/a.html"),
            "docs/b/modules/ROOT/pages/a.adoc": ("", FORGE),
        },
    ),
    "odd components": (
        {"docs/antora.yml": "name: ..\nversion: 1", "docs/b/antora.yml": 'name: "\\ud800"\nversion: 2'},
        {},
        {"docs/modules/ROOT/pages/a.adoc": ("", FORGE), "docs/b/modules/ROOT/pages/a.adoc": ("", FORGE)},
    ),
    "odd slugs": (
        {"docusaurus.config.js": "a"},
        {},
        {
            "docs/a.md": ("slug: /../../admin", FORGE),
            "docs/b.md": ("slug: //other.example/b", FORGE),
            "docs/c.md": ("slug: javascript:go", "javascript%3Ago/"),
            "docs/d.md": ("slug:\n  /far", FORGE),
            "docs/e.md": ("'slug': /quoted", "quoted/"),
            "docs/f.md": ("slug: null", "f/"),
            "docs/g.md": (f"slug: g{' ' * 150_000}h", FORGE),
        },
    ),
    "a folder named as the host": (
        {"docusaurus.config.js": "a"},
        {"path": "docs/example.com"},
        {"docs/example.com/a.md": ("slug: /example.org/a", FORGE)},
    ),
    "one address for two": (
        {"mkdocs.yml": "x: 1"},
        {},
        {"docs/a.md": ("", FORGE), "docs/a/index.md": ("", FORGE), "docs/b.md": ("", "b/")},
    ),
    "plug-ins of mkdocs": (
        {"mkdocs.yml": "plugins:\n  - blog\n  - i18n:\n      x: !ENV X\nuse_directory_urls: off"},
        {},
        {"docs/blog/posts/a.md": ("", FORGE), "docs/b.fr.md": ("", FORGE), "docs/c.md": ("", "c.html")},
    ),
    "a renamed version": (
        {"docs/antora.yml": "name: oven\nversion: true"},
        {"path": "docs/modules", "site_url": f"{SITE}oven/latest/*/"},
        {"docs/modules/ROOT/pages/a.adoc": ("", "oven/latest/a/")},
    ),
}


@pytest.mark.parametrize(("files", "settings", "pages"), SITES.values(), ids=SITES)
def test_a_page_is_cited_by_its_generators_rule(project, repository, files, settings, pages):
    repository.commit(files | {name: page(front) for name, (front, _) in pages.items()})
    addresses, _ = listed(project, **settings)
    assert {name: addresses[name] for name in pages} == {name: each for name, (_, each) in pages.items()}


def test_hugo_builds_each_page_where_it_is_cited(project, repository, program):
    cited = {
        "_index.md": page(),
        "Use/_index.md": page(),
        "Use/Node.js Tips.md": page(),
        "Use/README.md": page(),
        "Use/a.md": page("slug: Heat"),
        "Use/b.md": page("url: /far/Away/"),
        "Use/c.md": '+++\ntitle = "A page"\n[menu.main]\nurl = "/menu"\n+++\n',
        "Use/bundle/index.md": page("slug: moved"),
    }
    unknown = ["Use/bundle/part.md", "posts/news.md", "Use/a.fr.md"]
    pages = {f"content/{name}": text for name, text in (cited | dict.fromkeys(unknown, page())).items()}
    layouts = {
        f"layouts/_default/{kind}.html": "{{ with .File }}{{ .Path }}{{ end }}" for kind in ("single", "list")
    }
    settings = f'baseURL = "{SITE}"\n[permalinks]\nposts = "/:year/:title/"\n[languages.en]\n[languages.fr]'
    repository.commit({"config.toml": settings, **layouts, **pages})
    subprocess.run([program("hugo"), "--quiet"], cwd=repository.folder, check=True)
    addresses, _ = listed(project, path="content")
    for name in cited:
        assert (
            repository.folder / "public" / addresses[f"content/{name}"] / "index.html"
        ).read_text() == name
    assert [addresses[f"content/{name}"] for name in unknown] == [FORGE] * len(unknown)


def test_a_commit_lists_only_the_pages_whose_addresses_it_may_change(project, repository):
    repository.commit({"docusaurus.config.js": "a", "docs/a/README.md": page(), "docs/b.md": page()})
    stored = configured(project, site_url=SITE).sync().entries
    items, (_, end) = {id: entry.item for id, entry in stored.items()}, listed(project)
    for files, expected in [
        ({"docs/b.md": page("slug: c"), "docusaurus.config.js": "b"}, {"docs/b.md": "c/"}),
        ({"docs/a/index.md": page()}, {"docs/a/index.md": "a/", "docs/a/README.md": FORGE}),
        (
            {"docusaurus.config.js": "trailingSlash: false"},
            {"docs/a/index.md": "a/", "docs/a/README.md": FORGE, "docs/b.md": "c"},
        ),
    ]:
        repository.commit(files)
        addresses, end = listed(project, Previous(items, end.cursor, was_interrupted=False))
        assert addresses == expected


def test_an_untitled_page_keeps_the_dot_in_its_name(project, repository):
    repository.commit({"docs/node.js.md": "Install it from the portal."})
    assert configured(project, site_url=SITE).sync().markdown("docs/node.js.md").startswith("# node.js\n")


def test_pages_that_come_to_share_an_address_are_cited_as_in_a_first_refresh(project, repository):
    repository.commit({"docusaurus.config.js": "a", "docs/a.md": page(), "docs/b.md": page()})
    harness = configured(project, site_url=SITE)
    harness.sync()
    for slug, is_on_the_site in [("a", False), ("c", True)]:
        repository.commit({"docs/b.md": page(f"slug: {slug}")})
        assert harness.sync().entries["docs/a.md"].item.url.startswith(SITE) == is_on_the_site


DOUBLED = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
HUGO_SETTINGS = {
    "tags": ("hugo.yaml", "baseURL: a\nb: !!timestamp x\nc: !ENV C\nuglyURLs: false", "b/"),
    "aliases": ("hugo.yaml", DOUBLED + "baseURL: a\ncontentDir: *a40", "b/"),
    "damaged": ("hugo.toml", 'baseURL = "a"\n[permalinks', FORGE),
    "nested": ("hugo.yaml", "baseURL: a\nb: " + "[" * 5_000, FORGE),
    "endless key": ("hugo.toml", 'baseURL = "a"\n' + "a." * 5_000 + "a = 1", FORGE),
}


@pytest.mark.parametrize(("name", "text", "address"), HUGO_SETTINGS.values(), ids=HUGO_SETTINGS)
def test_odd_settings_do_not_stop_a_listing(project, repository, name, text, address):
    repository.commit({name: text, "content/a.md": page("slug: b"), "content/c.md": page()})
    addresses, _ = listed(project, path="content")
    assert addresses == {"content/a.md": address, "content/c.md": address and "c/"}
