import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb_assets.cleaning.html import fragment_blocks
from kb_assets.cleaning.html.names import names
from kb_assets.model.blocks import Heading, plain
from kb_assets.model.errors import ItemError
from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.html.pages import fragment, markdown, page


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<p> a \n <b> b </b> c&nbsp;d in<i>word</i>s</p>", "a b c d inwords"),
        ("a<br>\n b<br><br>c", "a\nb\nc"),
        ("<a href=x><div>one</div><div>two</div></a>", "one\ntwo"),
        ("<dl><dt>TTL<dd>Time to live.</dl>", "TTL\nTime to live."),
        ("<details><summary>Why?</summary>Because.</details>", "Why?\nBecause."),
        (
            '<h3><button aria-expanded="false">Why?</button></h3><div class="accordion-body" hidden>So.',
            "Why?\nSo.",
        ),
        ('<p>a<span hidden>b</span><span style="display: none">c</span><script>d</script><button>e', "a"),
        ('<a href="#cs">C#</a>, <a href="#eq">==</a>, <a href="#h"><code>#</code></a>', "C#, ==, #"),
        ("2<sup>31</sup> on the 3<sup>rd</sup>", "2^31 on the 3rd"),
        (
            '<figure><img alt="Requests pass the proxy"><figcaption>Flow</figcaption>',
            "Requests pass the proxy\nFlow",
        ),
        ('x<img alt="image"><img alt="The Acme company logo"><img alt="Screen shot 1.png">', "x"),
        ('<math alttext="a^2" display="block"><mi>a</mi><mn>2</mn></math>', "$$a^2$$"),
        ('<span class="MathJax_Preview">x</span><script type="math/tex">x_1</script>', "$x_1$"),
        (
            '<span class="katex"><math><mi>π</mi><annotation encoding="application/x-tex">\\pi</annotation></math>'
            '<span class="katex-html">π</span></span>',
            "$\\pi$",
        ),
    ],
)
def test_text_reads_as_it_does_in_a_browser(markup, expected):
    assert to_text(fragment_blocks(markup, None)) == expected


def test_lists_keep_their_numbers_and_their_nesting():
    assert fragment('<ol start="3"><li>a</li><ul><li>b</ul><li>c</ol>') == "3. a\n   - b\n4. c"


@pytest.mark.parametrize(
    "markup",
    [
        '<div class="admonition warning"><p class="admonition-title">Warning</p><p>It is hot.</p></div>',
        '<div class="alert alert-warning"><p>It is hot.</p></div>',
        '<aside class="callout callout-warning">It is hot.</aside>',
    ],
)
def test_an_admonition_opens_with_its_label_once(markup):
    assert fragment(markup) == "> **Warning**\n>\n> It is hot."


A, B = "<pre>pip install x</pre>", "<pre>npm add x</pre>"
TABS = {
    "roles": '<div><ul role="tablist"><li role="tab">Python<li role="tab">Node</ul></div>'
    f'<div><div role="tabpanel">{A}</div><div role="tabpanel" hidden>{B}</div></div>',
    "buttons": '<div role="tablist"><button role="tab">Python</button><button role="tab">Node</button></div>'
    f'<div role="tabpanel">{A}</div><div role="tabpanel" style="display:none">{B}</div>',
    "mkdocs": '<div class="tabbed-labels"><label>Python</label><label>Node</label></div>'
    f'<div class="tabbed-content"><div class="tabbed-block">{A}</div><div class="tabbed-block">{B}</div></div>',
    "vitepress": '<div class="tabs"><input><label>Python</label><input><label>Node</label></div>'
    f'<div class="blocks"><div>{A}</div><div>{B}</div></div>',
    "radios": f"<input><label for=a>Python</label><input><label for=b>Node</label><div>{A}</div><div>{B}</div>",
    "interleaved": f"<input><label for=a>Python</label><div>{A}</div><label for=b>Node</label><div>{B}</div>",
    "titles": f'<div class="tab-pane" title="Python">{A}</div><div class="tab-pane" title="Node" hidden>{B}</div>',
}


@pytest.mark.parametrize("markup", TABS.values(), ids=TABS)
def test_each_tab_follows_its_own_label(markup):
    assert to_text(fragment_blocks(f"<div>{markup}</div>", None)) == "Python\npip install x\nNode\nnpm add x"


@pytest.mark.parametrize(
    "markup",
    [
        '<h2 id="keys">API keys<a class="hash-link" href="#keys">\u200b</a></h2>',
        '<section id="keys"><span id="id1"></span><h2>API keys<a href="#keys">¶</a></h2></section>',
        '<h2><a class="header" href="#keys" id="keys">API keys</a></h2>',
        '<div><h2>API keys</h2><a class="anchor" href="#keys"><svg/></a></div>',
        '<a name="keys"></a><h2>API keys</h2>',
        '<div id="keys"><div><div><h2>API keys</h2></div></div></div>',
        '<h2 id="keys">API keys</h2><a class="sl-anchor-link" href="#keys"><span class="sr-only">Section</span></a>',
        '<div role="heading" aria-level="2" id="keys">API keys</div>',
    ],
)
def test_a_heading_has_its_anchor_and_no_permalink(markup):
    (heading,) = fragment_blocks(markup, None)
    assert isinstance(heading, Heading)
    assert (plain(heading.text), heading.anchor) == ("API keys", "keys")


def test_links_resolve_against_the_address_and_the_base_element():
    body = '<p>Read about <a href="../auth/">signing in</a> before you start.</p>'
    url = "https://example.com/docs/v2/start/"
    assert "(https://example.com/docs/v2/auth/)" in markdown(page(body), base_url=url)
    assert "(https://example.com/x/auth/)" in markdown(page(body, head='<base href="/x/y/">'), base_url=url)
    assert "(../auth/)" in markdown(page(body))


@pytest.mark.parametrize(
    "href",
    [
        "javascript:go()",
        " JaVa\tScript:go()",
        "&#1;javascript:go()",
        "data:text/html,x",
        "file:///etc",
        "//[",
    ],
)
def test_an_unsafe_link_leaves_only_its_text(href):
    assert fragment(f'<a href="{href}">Go</a>', "https://example.com/") == "Go"


@pytest.mark.parametrize("tags", ["<div>", "<ul><li>", "<blockquote>", "<table><tr><td>", "<span>"])
@pytest.mark.parametrize("depth", [300, 100_000])
def test_nesting_beyond_the_limit_is_refused(tags, depth):
    with pytest.raises(ItemError, match="200 deep"):
        markdown(tags * depth + "x")


@pytest.mark.parametrize(
    "opening",
    [
        "<div>" * 195,
        "<ul><li>" * 97,
        "<blockquote>" * 195,
        "<font>" * 900,
        "<table><tr><th>A<th>B<tr><td>" * 48,
    ],
    ids=["div", "list", "quote", "font", "table"],
)
def test_nesting_within_the_limit_is_read(opening):
    assert "The bottom." in markdown(opening + "The bottom.")


TAGS = sorted(
    names("p div span b ul ol li table tr td th caption dl dt dd h2 pre code blockquote br a details label")
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(["<", "<", "</"]), st.sampled_from(TAGS), st.booleans()), max_size=40)
)
def test_no_word_is_lost_from_any_tangle_of_tags(parts):
    markup = "".join(f"{edge}{tag}>" + f" w{n}w " * has_word for n, (edge, tag, has_word) in enumerate(parts))
    text = to_text(fragment_blocks(markup, None))
    assert [n for n, (*_, has_word) in enumerate(parts) if has_word and f"w{n}w" not in text] == []


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("<mfrac><mn>3</mn><mn>4</mn></mfrac>", "3/4"),
        ("<mn>2</mn><mfrac><mn>3</mn><mn>4</mn></mfrac>", "2 3/4"),
        ("<mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2.5</mn></mfrac>", "(a+1)/2.5"),
        ("<msup><mn>10</mn><mn>6</mn></msup><mn>5</mn>", "10^6 5"),
        ("<msubsup><mi>x</mi> <mn>1</mn> <mn>2</mn></msubsup>", "x_1^2"),
        ("<msqrt><mn>2</mn></msqrt><mo>+</mo><mroot><mn>8</mn><mn>3</mn></mroot>", "√(2)+8^(1/3)"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr><mtr><mtd><mn>3</mn></mtd></mtr></mtable>",
            "[1, 2; 3]",
        ),
        ("<semantics><mn>7</mn><annotation encoding='StarMath 5.0'>7</annotation></semantics>", "7"),
        ("<mn>1</mn><mphantom><mn>0</mn></mphantom>", "1"),
    ],
)
def test_the_numbers_of_a_formula_without_tex_do_not_run_together(formula, expected):
    assert to_text(fragment_blocks(f"<math>{formula}</math>", None)) == expected
