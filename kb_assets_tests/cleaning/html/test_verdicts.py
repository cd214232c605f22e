import pytest

from kb_assets.model.errors import ItemError, Skip
from kb_assets_tests.cleaning.html.pages import MENU, PROSE, cleaned, markdown, page

NAV = f"<nav>{MENU}</nav>"
SCRIPT = '<script src="app.js"></script>'


def links(count):
    return "<ul>" + "".join(f'<li><a href="{n}.html">Chapter {n}</a>' for n in range(count)) + "</ul>"


@pytest.mark.parametrize(
    ("reason", "html"),
    [
        ("link list", page(f"{NAV}<main><h1>Index</h1><h2>A</h2>{links(8)}</main>")),
        ("link list", page(f"<h1>Index</h1><p>All pages.</p>{links(200)}")),
        (
            "link list",
            page(f"<h1>Index</h1>{links(900)}<ul>{'<li>abs() (built-in function, in Python)' * 20}"),
        ),
        ("link list", page(f'<h1>Contents</h1><div class="toc">{links(8)}</div>')),
        (
            "search page",
            page(f'<h1>Search</h1><form><input name="q"></form><div id="search-results"></div>{SCRIPT}'),
        ),
        ("search page", page(f"<h1>Search results for “keys”</h1><p>{PROSE}</p>")),
        ("not-found page", page(f"{NAV}<h1>Page Not Found</h1><p>We could not find what you wanted.</p>")),
        ("not-found page", page("<h1>Not Found</h1><p>The requested URL was not found on this server.</p>")),
        ("not-found page", page("<p>Try the home page.</p>", "404 - Acme")),
        ("not-found page", page("<h1>Oops! That page can’t be found.</h1>")),
        (
            "redirect page",
            page("<p>Redirecting…</p>", head='<meta http-equiv="Refresh" content="0; URL=/new">'),
        ),
        ("link list", page('<h1>Index of /d/</h1><pre><a href="a.pdf">a.pdf</a>  01-Jan-2024  12</pre>')),
        ("empty", page("")),
        ("empty", "<frameset><frame src=a.html></frameset>"),
    ],
)
def test_a_page_that_is_no_document_is_skipped(reason, html):
    with pytest.raises(Skip, match=f"^{reason}$"):
        cleaned(html)


@pytest.mark.parametrize(
    "body",
    [
        f"{NAV}<h1>Hours</h1><p>KEPT.</p>{SCRIPT}",
        f"<h1>Hours</h1><p>KEPT.</p>{MENU}",
        f"<h1>Guides</h1><p>These guides are KEPT in the order of a first set-up.</p>{links(12)}",
        f'<header><input type="search"></header><main><h1>Search</h1><p>KEPT. {PROSE}</p></main>',
        f"<h1>404 Not Found</h1><p>KEPT. {PROSE * 5}</p>",
        "<h1>Document not found</h1><p>The viewer says so when a draft is KEPT locked. Ask its owner to close it.</p>",
        "<h1>On call</h1>" + '<p><a href="tel:5550199">555 0199 KEPT</a></p>' * 4,
        "<h1>Portals</h1><ul>" + '<li>Pay: <a href="https://pay.example">KEPT.example.com</a>' * 4,
        "<h1>Fixing 404 errors</h1><p>KEPT.</p>",
        f"<h1>Browsers</h1><p>You must enable JavaScript, or nothing is KEPT.</p>{SCRIPT}",
        f'<div id="root"><p>KEPT.</p></div><noscript>Enable JavaScript.</noscript>{SCRIPT}',
        f'<div id="app"></div><noscript><p>KEPT. {PROSE * 5}</p></noscript>{SCRIPT}',
    ],
)
def test_a_short_page_with_something_to_say_is_a_document(body):
    assert "KEPT" in markdown(page(body))


@pytest.mark.parametrize(
    "body",
    [
        '<div id="root"></div>',
        '<noscript>You need to enable JavaScript to run this app.</noscript><div id="x"></div>',
        '<div id="app">Loading…</div>',
        f'{NAV}<div id="__next"></div><footer>© Acme</footer>',
        "<p>This site requires JavaScript.</p>",
    ],
)
def test_an_empty_shell_is_reported_with_its_fix(body):
    with pytest.raises(ItemError, match="render: true"):
        cleaned(page(body + SCRIPT, "Acme"))
