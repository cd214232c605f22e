"""Ordinary change needs no person, and an outage does: on Debian's Django and PostgreSQL manuals, over loopback.

    apt-get install python-django-doc postgresql-doc-15
    .venv/bin/python -m benchmarks.alarms [django] [postgresql]
    .venv/bin/python -m benchmarks.alarms --embedder hashing --pages 40 postgresql    # a quick try

Each trial prints what it measured and whether that is right. It exits with 1 if any is wrong.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from html import escape
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser, LexborNode

import kb_assets
from benchmarks.real_sites import SITES
from kb_assets_tests.project import PLUGINS, Project, Result
from kb_assets_tests.promises import sentences
from kb_assets_tests.standins.site import Site

PREFIX = "/manual"
# A page's own content, in Django's theme and in DocBook's.
CONTENT = "#yui-main .yui-g, body > div:not(.navheader):not(.navfooter):not(.document)"
THEME = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title} | Developer hub</title></head>
<body class="hub"><a class="skip" href="#page">Skip to the content</a>
<header class="masthead"><a href="{home}">Developer hub</a><form role="search"><input name="q"><button>Find</button>
</form><p>Our yearly conference is open for registration. Early tickets are on sale until the end of March.</p></header>
<div class="columns"><aside class="drawer"><h2>Nearby</h2><nav><ol>{links}</ol></nav></aside>
<main id="page"><article class="prose">{content}</article></main></div>
<footer class="colophon"><p>Written by the community, and published under an open licence. Tell us if you find a
mistake on this page.</p><ul><li><a href="{home}">Start</a></li><li>Privacy</li><li>Status</li></ul></footer>
</body></html>"""


def content_of(page: LexborHTMLParser) -> LexborNode | None:
    return page.css_first("main > article") or page.css_first(CONTENT)


def in_the_new_theme(html: bytes) -> bytes:
    """The same content and the same links, with nothing else of the old page."""
    page = LexborHTMLParser(html)
    if (content := content_of(page)) is None:
        return html
    inner = content.inner_html if "yui-g" in (content.attributes.get("class") or "") else content.html
    content.decompose()
    around = {link.attributes["href"]: link.text(strip=True) for link in page.css("body a[href]")}
    links = "".join(
        f'<li><a href="{escape(href or "")}">{escape(text)}</a></li>' for href, text in around.items()
    )
    title = escape(page.css_first("title").text().partition(" — ")[0])
    return THEME.format(title=title, home="/", links=links, content=inner).encode()


def with_content(html: bytes, content: str) -> bytes:
    """The page's usual surroundings around other content."""
    page = LexborHTMLParser(html)
    if (old := content_of(page)) is None:
        return html
    old.inner_html = content
    return page.html.encode()


class Manual:
    """A manual that is served, and the project that indexes it."""

    def __init__(self, name: str, site: Site, project: Project, embedder: str) -> None:
        self.name, self.site, self.project, self.embedder = name, site, project, embedder
        self.rng = random.Random(1)
        self.rows: list[dict] = []
        self.is_right = True

    def report(self, trial: str, figures: str, is_right: bool) -> None:
        print(f"{self.name}: {trial}: {figures}: {'right' if is_right else 'WRONG'}", flush=True)
        self.is_right &= is_right

    def html_paths(self) -> list[str]:
        return sorted(path for path in self.site.pages if path.endswith(".html"))

    def indexed_paths(self) -> list[str]:
        """Without the start page and the other pages that a folder's address gives."""
        paths = {row["sourceUrl"].removeprefix(self.site.url) for row in self.rows}
        return sorted(path for path in paths & self.site.pages.keys() if not path.endswith("/index.html"))

    def refresh(self) -> Result:
        result = self.project.run("refresh", "--json")
        if not result.stdout:
            sys.exit(result.stderr)
        self.rows = [row for row in self.project.export() if row["source"] == "manual"]
        return result

    def ordinary_change(
        self, trial: str, most_embedded: Callable[[], int], is_live: Callable[[], bool]
    ) -> None:
        """It must be promoted with no person, lose no document, and embed no more than changed."""
        documents = len({row["documentId"] for row in self.rows})
        result = self.refresh()
        now, embedded = len({row["documentId"] for row in self.rows}), result["chunksEmbedded"]
        figures = (
            f"exit {result.code}, {result.counts()}, {now} of {documents} documents live, "
            f"{embedded} of {len(self.rows)} chunks embedded (at most {most_embedded()} changed)"
        )
        self.report(
            trial,
            figures,
            result.code == 0 and now >= documents and embedded <= most_embedded() and is_live(),
        )
        if result.code:
            print(result.stderr)
            self.project.run("approve")  # So that the next trial is judged by itself.
            self.refresh()


def narrowing(manual: Manual) -> None:
    """A live source is narrowed alone. Then another is, while a refresh embeds the manual as a new source."""
    project = manual.project
    sources = {name: {"type": "files", "path": name} for name in ("first", "second")}
    for name in sources:
        project.write(f"{name}/doors.md", f"# Doors\n\nThe code of the {name} cloakroom changes every month.")

    def configure() -> None:
        project.configure(sources, embedder={"type": manual.embedder})

    def is_public(name: str) -> bool:
        return bool(index.search("cloakroom code", sources=[name]))

    def narrow(name: str) -> tuple[float, subprocess.Popen]:
        """Returns the seconds until its readers are shut out, and the refresh that did it."""
        assert is_public(name)
        sources[name]["groups"] = ["staff"]
        configure()
        started, process = time.monotonic(), project.start("refresh", "--json", stderr=subprocess.DEVNULL)
        while process.poll() is None and is_public(name):
            time.sleep(0.05)
        return time.monotonic() - started, process

    configure()
    assert project.run("refresh").code == 0
    with kb_assets.open(project.root) as index:
        alone, process = narrow("first")
        process.communicate()

        sources["manual"] = {"type": "website", "url": f"{manual.site.url}/"}
        configure()
        with project.start("refresh", stderr=subprocess.STDOUT) as slow:
            assert any("manual_chunks" in line for line in slow.stdout), (
                "The refresh did not get to its embeddings."
            )
            meanwhile, process = narrow("second")
            was_running, reopened = slow.poll() is None, is_public("second")
            while slow.poll() is None:
                reopened |= is_public("second")
                time.sleep(0.5)
            reopened |= is_public("second")
        process.communicate()
        reopened |= is_public("first") or is_public("second")
    figures = (
        f"shut out in {meanwhile:.1f} s, and in {alone:.1f} s alone ({meanwhile / alone:.2f} times as long); "
        f"the other refresh {'was still running' if was_running else 'had already ended'}, and exited with "
        f"{slow.returncode}; {'let in again' if reopened else 'kept out'} afterwards"
    )
    manual.report("narrowed during a refresh", figures, was_running and not reopened and slow.returncode == 0)
    manual.refresh()


def maintenance_page(manual: Manual) -> None:
    before, pages = manual.project.export(), dict(manual.site.pages)
    for path in manual.html_paths():
        request = uuid.UUID(int=manual.rng.getrandbits(128))
        notice = f"<h1>Down for maintenance</h1><p>We will be back shortly. Your request id is {request}.</p>"
        manual.site.pages[path] = with_content(pages[path], notice)
    result = manual.refresh()
    is_unchanged = manual.project.export() == before
    figures = (
        f"exit {result.code}, held by {result['failedGates']}, "
        f"the live index {'is unchanged' if is_unchanged else 'has changed'}"
    )
    manual.report("a maintenance page", figures, result.code in (1, 3) and is_unchanged)
    manual.site.pages = pages
    manual.ordinary_change("the site is back", lambda: 0, lambda: manual.project.export() == before)


def one_refusal(manual: Manual) -> None:
    path = manual.rng.choice(manual.indexed_paths())
    manual.site.answer(path, 403, times=1)
    manual.ordinary_change("one page answers 403 once", lambda: 0, lambda: path in manual.indexed_paths())


def a_tenth_rewritten(manual: Manual) -> None:
    """Tables of contents are spared, since the pages behind them would be lost with their links."""
    paths = manual.indexed_paths()
    leaves = [path for path in paths if b'class="toc' not in manual.site.pages[path]]
    chosen, marks = manual.rng.sample(leaves, len(paths) // 10), set()
    for number, path in enumerate(chosen):
        prose = [sentences.new_sentence(manual.rng, 20 * number + each) for each in range(20)]
        marks.update(map(sentences.mark_of, prose))
        paragraphs = "".join(f"<p>{' '.join(prose[at : at + 4])}</p>" for at in range(0, 20, 4))
        content = f"<h1>{sentences.new_title(manual.rng, number)}</h1>{paragraphs}"
        manual.site.pages[path] = with_content(manual.site.pages[path], content)
    manual.ordinary_change(
        f"{len(chosen)} pages rewritten",
        lambda: sum(row["sourceUrl"].removeprefix(manual.site.url) in chosen for row in manual.rows),
        lambda: marks <= sentences.marks_in(" ".join(row["content"] for row in manual.rows)),
    )


def new_theme(manual: Manual) -> None:
    for path in manual.html_paths():
        manual.site.pages[path] = in_the_new_theme(manual.site.pages[path])
    manual.ordinary_change(
        "a new theme",
        lambda: 0,
        lambda: not any("Early tickets" in row["content"] for row in manual.rows),
    )


def new_prefix(manual: Manual) -> None:
    site, paths = manual.site, list(manual.site.pages)
    site.pages = {PREFIX + path: page for path, page in site.pages.items()}
    for path in paths:
        for old in {path, path.removesuffix("index.html")}:
            site.answer(old, 301, {"Location": PREFIX + old})
    manual.ordinary_change(
        "every page moved, with redirects",
        lambda: 0,
        lambda: all(row["sourceUrl"].startswith(site.url + PREFIX) for row in manual.rows),
    )


# Each starts from what the last one left. The first also builds the index.
TRIALS = (narrowing, maintenance_page, one_refusal, a_tenth_rewritten, new_theme, new_prefix)


def keep_a_part(site: Site, count: int) -> None:
    """The start page, and the first pages that it links to."""
    links = LexborHTMLParser(site.pages["/index.html"]).css("a[href]")
    paths = dict.fromkeys(f"/{(link.attributes['href'] or '').partition('#')[0]}" for link in links)
    kept = ["/index.html", *[path for path in paths if path in site.pages][:count]]
    site.pages = {path: site.pages[path] for path in kept}


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manuals", nargs="*", default=list(SITES), help=" or ".join(SITES))
    parser.add_argument("--embedder", choices=["local", "hashing"], default="local")
    parser.add_argument("--pages", type=int, help="serve only so many pages")
    options = parser.parse_args()
    sys.path.append(str(PLUGINS))
    is_right = True
    for name in options.manuals:
        with tempfile.TemporaryDirectory() as folder, Site.from_folder(SITES[name]) as site:
            if options.pages:
                keep_a_part(site, options.pages)
            manual = Manual(name, site, Project(Path(folder)), options.embedder)
            for trial in TRIALS:
                trial(manual)
            is_right &= manual.is_right
    return is_right


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
