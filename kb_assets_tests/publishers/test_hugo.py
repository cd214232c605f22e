import csv
import subprocess

import pytest
from selectolax.lexbor import LexborHTMLParser

from kb_assets_tests import manual
from kb_assets_tests.project import FILES

HUGO = {"type": "hugo", "path": "site"}
CODE = '{{< unknown >}} {{% ref "x" */%}} <!--more--> {{{< a {{ .Title }}'
PROSE = "Use {{< nope >}} or {{% nope %}} and List<T> <script>alert(1)</script> <!--more--> here."
HOSTILE = (
    "<main><h1>=HYPERLINK(1) {{&lt; x --- &lt;b&gt;</h1>"
    f"<p>{PROSE.replace('<', '&lt;')}</p><h2>Set {{onclick=x}}</h2>"
    f'<pre><code class="language-python">{CODE.replace("<", "&lt;")}</code></pre></main>'
)


def files(project):
    return {
        str(p.relative_to(project.root / "site")): p.stat().st_mtime_ns
        for p in (project.root / "site").rglob("*")
        if p.is_file()
    }


def pages(project):
    return {
        path.name.rpartition("-")[0] or path.name for path in (project.root / "site/content/atoms").iterdir()
    }


def test_real_hugo_builds_the_site_and_captured_text_stays_text(project, publish, program):
    project.write_all(
        "docs", manual.markdown(2) | {"hostile.html": HOSTILE, "index.md": "# 日本語\n\nこんにちは。"}
    )
    project.write(
        "site/layouts/index.html",
        '{{ .Site.Data }}{{ len (getCSV "," "data/feeds/.support-main.csv") }} rows',
    )
    publish(HUGO)
    subprocess.run(
        [program("hugo"), "--quiet", "--destination", "../public"], cwd=project.root / "site", check=True
    )
    built = sorted((project.root / "public/atoms").glob("*/index.html"))
    assert (len(built), "5 rows" in (project.root / "public/index.html").read_text()) == (4, True)
    page = LexborHTMLParser(next(path for path in built if "hyperlink" in str(path)).read_text())
    assert page.css_first("h1").text() == "=HYPERLINK(1) {{< x --- <b>"
    assert PROSE in [paragraph.text() for paragraph in page.css("body > p")]
    assert page.css_first("pre").text().strip() == CODE
    assert (page.css("script, b, [onclick]"), page.css_first("h2").text().strip("\u2060")) == (
        [],
        "Set {onclick=x}",
    )
    with next((project.root / "site/data/feeds").glob("*.csv")).open() as feed:
        assert "'=HYPERLINK(1) {{< x --- <b>" in [row["title"] for row in csv.DictReader(feed)]


def test_it_touches_only_its_own_files_rewrites_nothing_and_commits_its_work_alone(project, publish, program):
    def git(*arguments):
        return subprocess.run(
            [program("git"), *arguments], cwd=project.root, check=True, capture_output=True, text=True
        ).stdout

    project.write_all("docs", manual.markdown(3))
    project.write_all("site", {"hugo.toml": "title = 'Ours'", "content/atoms/mine.md": "By hand."})
    assert "git could not commit" in publish(HUGO | {"commit": True}, code=1).stderr
    git("init", "-q")
    git("config", "user.name", "Docs team")
    git("config", "user.email", "docs@example.com")
    git("add", "site/hugo.toml")
    publish(HUGO | {"commit": True})
    before = files(project)
    publish(HUGO | {"commit": True})
    assert (files(project), "config.toml" in before) == (before, False)
    project.remove("docs/billing.md")
    publish(HUGO | {"commit": True})
    assert pages(project) == {"mine.md", "api-keys", "backups"}
    assert len(git("log", "--oneline").splitlines()) == 2
    assert git("status", "--short", "site").splitlines() == [
        "A  site/hugo.toml",
        "?? site/content/atoms/mine.md",
    ]


@pytest.fixture
def published(project, publish):
    project.write_all("docs", manual.markdown(2))
    project.write("hr/pay.md", "# Salaries\n\nEngineers are paid in band four.")
    project.sources = {"docs": FILES, "hr": {"type": "files", "path": "hr", "groups": ["hr"]}}
    project.first = publish(HUGO, sources=project.sources)
    return project


def test_it_gets_public_atoms_unless_given_groups_and_a_withdrawal_reaches_it_past_a_blocked_gate(
    published, publish
):
    assert (
        "1 restricted atoms were withheld. To include them, give `out` their readers"
        in published.first.stderr
    )
    assert pages(published) == {"api-keys", "backups"}
    publish(HUGO | {"groups": ["hr"]}, sources=published.sources)
    assert pages(published) == {"api-keys", "backups", "salaries"}
    narrowed = published.sources | {"docs": FILES | {"groups": ["staff"]}}
    publish(HUGO | {"groups": ["hr"]}, sources=narrowed, review="always", code=3)
    assert pages(published) == {"salaries"}


def test_a_rollback_an_approval_and_a_purge_reach_it_too(published, publish):
    published.write("docs/new.md", "# Printers\n\nThe printer is on the second floor.")
    publish(HUGO, sources=published.sources)
    published.kb("rollback")
    assert "printers" not in pages(published)
    publish(HUGO, sources=published.sources, code=3)
    published.kb("approve")
    assert "printers" in pages(published)
    assert published.kb("purge", "new.md").code == 0
    stored = (
        path for folder in ("site", ".kb") for path in (published.root / folder).rglob("*") if path.is_file()
    )
    assert [path for path in stored if b"second floor" in path.read_bytes()] == []


OWN_SITE = {
    "hugo.yaml": "title: Ours\npublishDir: www\npaginate: 1\n",
    "layouts/_default/single.html": "{{ .Title }} {{ .Content }}",
    "layouts/_default/list.html": "{{ range .Paginator.Pages }}{{ .Permalink }} {{ .Summary }}{{ end }}",
    "www/CNAME": "kb.example",
}
ANIMALS = {"docs/wombat.md": "wombat", "docs/quokka.md": "quokka", "hr/numbat.md": "numbat"}


def build(project, program, *options):
    subprocess.run([program("hugo"), "--quiet", *options], cwd=project.root / "site", check=True)


def mentions(folder, word):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path for path in files if word in f"{path.relative_to(folder)} {path.read_text()}".lower()]


@pytest.mark.parametrize(
    ("own_files", "folder", "options"),
    [(OWN_SITE, "site/www", ()), ({}, "elsewhere", ("--destination", "../elsewhere"))],
    ids=["the user's site", "our site, built elsewhere"],
)
def test_what_is_deleted_purged_or_restricted_is_in_no_page_list_feed_or_tag_once_hugo_runs_again(
    project, publish, program, own_files, folder, options
):
    project.write_all("site", own_files)
    project.write_all("docs", manual.markdown(4))
    for path, name in ANIMALS.items():
        project.write(path, f"---\ntags: [{name}]\n---\n# The {name}\n\nA {name} sleeps by day.")
    project.write("docs/visit.md", "---\ntags: [bilby]\n---\n# Visit\n\nA bilby comes in May.")
    hr = {"type": "files", "path": "hr"}
    publish(HUGO, sources={"docs": FILES, "hr": hr})
    build(project, program, *options)
    built, words = project.root / folder, [*ANIMALS.values(), "bilby"]
    assert all(built / "tags" / word / "index.xml" in mentions(built, word) for word in words)

    project.remove("docs/wombat.md")
    project.write("docs/visit.md", "# Visit\n\nNobody comes in May.")
    publish(HUGO, sources={"docs": FILES, "hr": hr | {"groups": ["hr"]}})
    assert project.kb("purge", "quokka.md").code == 0
    build(project, program, *options)
    assert [mentions(built, word) for word in words] == [[]] * 4
    assert len(list(built.glob("atoms/*-*/index.html"))) == 5
    assert (built / "CNAME").exists() == bool(own_files)


def test_a_page_that_an_earlier_build_left_behind_is_removed_with_what_links_to_it(project, publish):
    project.write_all("docs", manual.markdown(1))
    left = {"atoms/wombat-0a1b2c3d/index.html": "Wombat", "tags/wombat/index.xml": "/atoms/wombat-0a1b2c3d/"}
    project.write_all("site/public", left | {"about/index.html": "About us"})
    publish(HUGO)
    assert mentions(project.root / "site/public", "wombat") == []
    assert (project.root / "site/public/about/index.html").exists()
