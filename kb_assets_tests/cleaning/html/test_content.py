import pytest
from pydantic import ValidationError

from kb_assets.cleaning.base import CleaningSettings
from kb_assets.model.errors import Skip
from kb_assets_tests.cleaning.html.pages import MENU, PROSE, markdown, page

ARTICLE = f"<h1>Keys</h1><p>{PROSE}</p><h2>Limits</h2><p>Ten a day.</p>"
EXPECTED = f"# Keys\n\n{PROSE}\n\n## Limits\n\nTen a day."
PITCH = "Acme makes the tools that thousands of teams rely on to ship their work, every single day."
CONTENTS = '<ul><li><a href="#a">Rotation</a><li><a href="#b">Limits</a><li><a href="#c">Errors</a></ul>'
THEMES = {
    "semantic": f"<header>{MENU}</header><nav>{MENU}</nav><main>{ARTICLE}</main><footer>{PITCH}</footer>",
    "roles": f'<div role="banner">{PITCH}</div><div>{ARTICLE}</div><div role="contentinfo">{PITCH}</div>',
    "names": f'<div id="cookieBar">{PITCH}</div><div class="content-sidebar-wrap"><div>{ARTICLE}</div>'
    f'<div class="left-sidebar"><p>{PITCH}</p></div></div>',
    "no names": f"<div>{MENU}</div><div><div>{ARTICLE}</div><div><h3>More</h3>{MENU}</div></div>",
    "layout table": f"<table><tr><td>{MENU}<td>{ARTICLE}</table>",
    "blog": f'<article>{ARTICLE}<div class="share-buttons">Tweet</div></article>'
    f'<div id="comments"><h2>Comments</h2>{f"<p>{PITCH}</p>" * 5}<pre>me too</pre></div>',
    "article": f"<div><article>{ARTICLE}</article><div><p>Try Acme for a month.</p></div></div>",
    "generator": f'<main><div>v2</div><div class="theme-doc-markdown">{ARTICLE}</div></main>',
    "title above main": f"<div><h1>Keys</h1></div><main>{ARTICLE.removeprefix('<h1>Keys</h1>')}</main>",
    "contents panel": f"<main>{ARTICLE}<div><h4>Jump to</h4>{CONTENTS}</div></main>",
    "stock phrases": f"<main>{ARTICLE}<div>Was this page helpful?<button>Yes</button></div>"
    '<a href="/e">Edit this page</a>',
    "page turners": f'{ARTICLE}<div><p>Next: <a href="b" rel="next">Tokens</a>, Up: <a href="/">Security</a></p></div>',
    "copyright": f'<main>{ARTICLE}<div><img src="/avatar/7" alt="A docs team member">© 2024 Acme</div></main>',
    "unclosed nav": f"<nav><div>{MENU}</div><div>{ARTICLE}</div>",
    "streamed": f'<main><h1>Keys</h1><!--$?--><template id="B:0"></template>Wait<!--/$--></main>'
    f'<div hidden id="S:0">{ARTICLE.removeprefix("<h1>Keys</h1>")}</div>',
}


@pytest.mark.parametrize("body", THEMES.values(), ids=THEMES)
def test_only_the_article_is_kept(body):
    assert markdown(page(body, "Keys | Acme")) == EXPECTED


@pytest.mark.parametrize("wrapper", ["<main>{}</main>", "<div>{}</div>", "{}"])
@pytest.mark.parametrize(
    "part",
    [
        '<section id="cookies"><h2>Cookies</h2><p>KEPT</p></section>',
        '<div id="navigation"><h2>Navigation</h2><p>KEPT</p></div>',
        '<div class="sect1" id="comments"><h2>Comments</h2><p>KEPT</p></div>',
        '<h2 id="toc">KEPT</h2><p>Lists the sections.</p>',
        '<div class="tsd-comment"><p>KEPT</p></div>',
        '<div class="search-syntax"><p>Quotes are KEPT in a query.</p></div>',
        '<div class="sidebar-example"><pre>KEPT</pre></div>',
        "<aside><p>KEPT</p></aside>",
        '<p>Choose <span class="menu">KEPT</span> to go on.</p>',
        "<blockquote>Less is more.<footer>KEPT</footer></blockquote>",
        '<h2>See also</h2><ul><li><a href="a">KEPT</a><li><a href="b">Tokens</a><li><a href="c">Scopes</a></ul>',
        "<ol><li>Edit this page</li><li>KEPT</li></ol>",
        "<p>Last updated: KEPT</p>",
    ],
)
def test_content_that_resembles_chrome_is_kept(wrapper, part):
    assert "KEPT" in markdown(page(wrapper.format(ARTICLE + part)))


def test_every_section_is_kept_when_one_is_far_the_longest():
    body = f"<div><h1>Keys</h1>{f'<p>{PROSE}</p>' * 30}</div><div><h2>Limits</h2>Ten</div><p>The end</p>"
    assert markdown(page(body)).endswith("## Limits\n\nTen\n\nThe end")


def test_a_tiny_page_is_not_outweighed_by_its_footer():
    body = f"<div>{MENU}</div><h1>Hours</h1><p>Nine to five.</p><footer>{f'<p>{PITCH}</p>' * 9}</footer>"
    assert markdown(page(body)) == "# Hours\n\nNine to five."


def test_selectors_override_the_search():
    body = (
        '<h1>Other</h1><nav class="x"><h1>Keys</h1><p class="x">One.</p><p id="ad">Buy.</p></nav><u>Two.</u>'
    )
    assert markdown(page(body), content=["u", ".x"], remove="#ad") == "# Keys\n\nOne.\n\nTwo."


def test_removing_the_whole_body_leaves_an_empty_page():
    with pytest.raises(Skip, match="empty"):
        markdown(page(ARTICLE), remove="body")


def test_an_announcement_above_a_long_article_is_dropped():
    body = f"<div><p>Version two is out now.</p></div><div><h1>Keys</h1>{f'<p>{PROSE}</p>' * 9}</div>"
    assert markdown(page(body)) == "# Keys" + f"\n\n{PROSE}" * 9


@pytest.mark.parametrize("wrapper", ["<div>{}</div>", "<main>{}</main>", "<article>{}</article>"])
@pytest.mark.parametrize("tag", ["div", "aside"])
def test_a_safety_notice_above_the_content_is_kept(wrapper, tag):
    body = f"<{tag}><b>Warning:</b> hot surface inside</{tag}>" + wrapper.format(
        ARTICLE + f"<p>{PROSE}</p>" * 9
    )
    assert markdown(page(body)).startswith("# Keys\n\n**Warning:** hot surface inside\n\nRotate")


def test_a_page_without_the_content_selector_is_searched_as_usual():
    assert markdown(page(THEMES["semantic"]), content=".absent") == EXPECTED


@pytest.mark.parametrize("selector", ["div[", "", "//main"])
def test_a_wrong_selector_is_refused_on_load(selector):
    with pytest.raises(ValidationError, match="not a CSS selector"):
        CleaningSettings(remove=selector)
