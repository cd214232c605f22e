"""Markup and styles that change what the text says."""

import pytest

from kb_assets.cleaning.html import fragment_blocks
from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.html.pages import PROSE, fragment, markdown, page


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<ol type="a"><li>Pay<li>Sign</ol>', "- a. Pay\n- b. Sign"),
        ('<ol type="I" start="4"><li>Pay<li>Sign</ol>', "- IV. Pay\n- V. Sign"),
        (
            '<ol style="list-style: inside upper-alpha" start="26"><li>Pay<li>Sign</ol>',
            "- Z. Pay\n- AA. Sign",
        ),
        ('<ol class="lowerroman simple"><li>Pay<li>Sign</ol>', "- i. Pay\n- ii. Sign"),
        (
            "<style>ol ol { list-style-type: lower-latin }</style><ol><li>Pay<ol><li>Cash</ol></ol>",
            "1. Pay\n   - a. Cash",
        ),
        ("<style>@media print { ol { list-style: lower-roman } }</style><ol><li>Pay</ol>", "1. Pay"),
        ('<ol><li value="7">Pay<li>Sign</ol>', "7. Pay\n8. Sign"),
        ('<ol><li>Pay<li value="5">Sign</ol>', "- 1\\. Pay\n- 5\\. Sign"),
        ("<ol reversed><li>Pay<li>Sign</ol>", "- 2\\. Pay\n- 1\\. Sign"),
        ('<ol><li>Pay<li><img src="step.png"><li>Sign</ol>', "1. Pay\n2.\n3. Sign"),
    ],
)
def test_an_item_keeps_the_number_or_letter_that_a_browser_gives_it(markup, expected):
    assert fragment(markup) == expected


def test_a_list_in_a_cell_keeps_its_numbers():
    table = '<table><tr><th>Job<th>Steps<tr><td>Reset<td><ol start="2"><li>Unplug<li>Wait</ol></table>'
    assert fragment(table).endswith("| Reset | 2. Unplug<br>3. Wait |")


def test_a_row_that_names_a_group_is_not_part_of_the_header():
    table = '<table><tr><th>Part<th>Price<tr><th colspan="2">Pumps<tr><td>P1<td>40</table>'
    assert fragment(table) == "| Part | Price |\n| --- | --- |\n| Pumps | Pumps |\n| P1 | 40 |"


@pytest.mark.parametrize(
    "markup",
    [
        '<ul><li><input type="checkbox" checked disabled> Drained<li><input type="checkbox" disabled> Dried</ul>',
        '<ul><li><label><input type="checkbox" checked></label><p>Drained<li><label><input type="checkbox">Dried</ul>',
        '<ul class="inline-task-list"><li class="checked">Drained<li>Dried</ul>',
        '<ul><li data-checked="true">Drained<li data-checked="false">Dried</ul>',
        '<div><input type="radio" checked> Drained</div><div><input type="radio"> Dried</div>',
    ],
)
def test_a_task_says_whether_it_is_done(markup):
    assert to_text(fragment_blocks(markup, None)) == "☑ Drained\n☐ Dried"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("It costs 450<sup>2</sup> a year", "It costs 450^2 a year"),
        ('It costs 450<sup><a href="#n">2</a></sup>', "It costs 450^2"),
        ('It costs <b>450</b><a href="#n"><sup>2</sup></a>', "It costs 450^2"),
        ('It costs 450<a class="footnote-ref" href="#n">2</a>', "It costs 450^2"),
        ("It costs 450.<sup>2</sup>", "It costs 450.^2"),
        ("It costs 450<sup>1,2</sup> or 4.5<sup>a</sup>", "It costs 450^1,2 or 4.5^a"),
        ('It costs 450<span style="vertical-align: super">2</span>', "It costs 450^2"),
        ('<style>.c4{vertical-align:super}</style>It costs 450<span class="c4">2</span>', "It costs 450^2"),
        ("<sup>2</sup>450 is the price", "2 450 is the price"),
        ("Plan B<sup>2</sup> has 40 m<sup>2</sup>", "Plan B^2 has 40 m2"),
        ("101<sub>2</sub> of H<sub>2</sub>O", "101_2 of H2O"),
        ("3<sup>1</sup>/<sub>2</sub> turns", "3 1/2 turns"),
        ("Rate<sup>a</sup>, GDP<sup>b,c</sup> and e<sup>x</sup>", "Rate^a, GDP^b,c and e^x"),
        ("N<sup>o</sup> 4, n<sup>o</sup> 5, XIX<sup>e</sup>, M<sup>c</sup>Coy", "No 4, no 5, XIXe, McCoy"),
        ('10<span style="font-family: Symbol">m</span>F, 2 k<font face="Symbol">W</font>', "10μF, 2 kΩ"),
        ("<style>.s { font-family: 'Wingdings' }</style>Tested <span class=s>ü</span>", "Tested ✓"),
        ('Limit <input value="40" readonly> <input value="Search">', "Limit 40"),
        ('<code>align</code><span class="visually-hidden">Deprecated</span>', "align Deprecated"),
    ],
)
def test_a_mark_or_a_symbol_reads_as_it_is_drawn(markup, expected):
    assert to_text(fragment_blocks(markup, None)) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<del>50</del><b>40</b>", "~~50~~ **40**"),
        ('<span style="text-decoration: underline line-through">$50</span>$40', "~~$50~~ $40"),
        ('<p class="line-through">Open daily</p>', "~~Open daily~~"),
        (
            '<style>.c1{text-decoration:line-through}</style><span class="c1">Open</span> daily',
            "~~Open~~ daily",
        ),
        ("<h2><s>2019</s> 2024</h2>", "## ~~2019~~ 2024"),
        ("<code><s>--all</s></code>", "~~`--all`~~"),
        (
            '<table><tr><th>Part<th>Price<tr style="text-decoration:line-through"><td>P1<td>40</table>',
            "| Part | Price |\n| --- | --- |\n| ~~P1~~ | ~~40~~ |",
        ),
    ],
)
def test_struck_out_text_does_not_read_as_current(markup, expected):
    assert fragment(markup) == expected


@pytest.mark.parametrize(
    ("listing", "expected"),
    [
        (
            '<pre><div class="language-id">go</div><code>run()</code><a href="/p">Run</a></pre>',
            "```go\nrun()\n```",
        ),
        (
            '<pre><span class="code-title">main.go</span><code>run()</code></pre>',
            "main.go\n\n```\nrun()\n```",
        ),
        (
            '<div><span class="language-name">go</span></div><pre class="brush: go">run()</pre>',
            "```go\nrun()\n```",
        ),
        (
            "<pre><div><span>1</span><div>a</div></div><div><span>2</span><div>b</div></div></pre>",
            "```\na\nb\n```",
        ),
        (
            "<pre><div><span>1</span><span>,a</span></div><div><span>2</span><span>,b</span></div></pre>",
            "```\n1,a\n2,b\n```",
        ),
        ("<pre><code>$</code> <b>ls</b></pre>", "```\n$ ls\n```"),
    ],
)
def test_labels_and_numbers_around_code_are_not_lines_of_it(listing, expected):
    assert fragment(listing) == expected


def test_a_shadow_root_is_read_with_its_slots_filled():
    card = (
        '<x-card><template shadowrootmode="open"><h2><slot name="title">Untitled</slot></h2><slot></slot>'
        '<x-note><template shadowrootmode="closed"><p>Ask at the desk.</p></template></x-note></template>'
        '<p>Within a month.</p><span slot="title">Returns</span></x-card><template><p>Never shown.</p></template>'
    )
    assert fragment(card) == "## Returns\n\nWithin a month.\n\nAsk at the desk."


def test_a_shadow_root_inside_a_drawing_is_passed_over():
    assert fragment('<svg><template shadowrootmode="open"></template></svg>Returns') == "Returns"


@pytest.mark.parametrize(
    ("place", "part"),
    [
        (f'<template id="B:0"></template><p>{PROSE}</p>', '<div hidden id="S:0"></div>'),
        ('<template id="B:a"></template><p>Loading…</p>', f'<div id="S:a" hidden=""><p>{PROSE}</p></div>'),
        ("<template id=xP:1></template>", f"<div><div hidden id=xS:1><p>{PROSE}</p></div></div>"),
        (
            '<!--$?--><template id="B:0"></template><!--$-->One<!--/$-->moment<!--/$-->',
            f'<div hidden id="S:0"><p>{PROSE}</p></div>',
        ),
    ],
)
def test_a_streamed_page_is_read_however_it_was_minified(place, part):
    assert markdown(page(f"<main><h1>Keys</h1>{place}</main>{part}")) == f"# Keys\n\n{PROSE}"


@pytest.mark.parametrize(
    "line",
    [
        '<div><p>Next: <a href="#b">Limits</a>, Up: <a href="#t">Keys</a> [<a href="#c">Contents</a>]</p></div>',
        '<p>Up: <a href="#t" accesskey="u" rel="up">Keys</a></p>',
        '<table><tr><td>[<a href="#a"> &lt; </a>]<td>[<a href="#t">Top</a>]<td>[<a href="#i">Index</a>]</table>',
        '<p><a href="#top">Back to top</a></p>',
    ],
)
def test_a_line_of_navigation_goes_from_between_the_sections(line):
    filler = f"<p>{PROSE}</p>" * 45
    text = markdown(page(f"<h1>Keys</h1>{filler}{line}<h2>Limits</h2>{filler}"))
    assert text.replace(f"\n\n{PROSE}", "") == "# Keys\n\n## Limits"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<h2><span class="a b c">currency</span><span class="a d e">enum</span></h2>', "## currency enum"),
        ('<h2><span class="c1">Intro</span><span class="c2">duction</span></h2>', "## Introduction"),
        (
            '<div class="termy"><div><pre>$ &lt;font color="#4E9A06"&gt;run&lt;/font&gt; &amp;lt;file&amp;gt;</pre>',
            "```\n$ run <file>\n```",
        ),
        (
            '<aside class="starlight-aside starlight-aside--tip" aria-label="Did you know?">'
            '<p class="starlight-aside__title" aria-hidden="true">Did you know?</p><p>It cools.</p></aside>',
            "> **Did you know?**\n>\n> It cools.",
        ),
        (
            '<div><b>Glazes</b><span class="description">How to mix them.</span></div>',
            "**Glazes** How to mix them.",
        ),
        ('<h2>Crate kiln</h2><a class="src" href="lib.rs.html">Source</a>', "## Crate kiln"),
    ],
)
def test_what_a_theme_lays_out_or_plays_reads_as_it_is_shown(markup, expected):
    assert fragment(markup) == expected


def test_a_section_of_links_among_sections_of_prose_stays():
    sections = (
        '<section class="s"><h2>Use</h2><p>Open it, and send.</p></section>'
        '<section class="s"><h2><a href="#more">See also</a></h2><a href="/keys">Rotating keys</a></section>'
    )
    html = page(f"<main><div><h1>Sockets</h1><p>{PROSE}</p></div><div>{sections}</div></main>")
    assert "Rotating keys" in markdown(html)
