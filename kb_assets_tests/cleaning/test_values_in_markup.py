"""A value that markup states, strikes out or sets apart reads as a person sees it, in each format."""

import json

import pytest

from kb_assets.model.render import to_text
from kb_assets_tests.cleaning.files import accounted, body
from kb_assets_tests.cleaning.office.files import docx, odt

RAISED = "<style>.a{font-size:.6em;position:relative;top:-.33em}.b{font-family:'Symbol1'}</style>"
TYPE_ONLY = (
    '<style:style style:name="T" style:family="text">'
    '<style:text-properties style:text-line-through-type="single"/></style:style>'
)
TAGS = "{name: ids, in: query, schema: {type: array, items: {type: integer, maximum: 99}}}"


def notebook(data):
    output = {"data": {**data, "text/plain": "<IPython.core.display.Object>"}}
    return json.dumps({"cells": [{"cell_type": "code", "source": "show()", "outputs": [output]}]})


def contacts(number):
    items = (
        f'<li><a href="/{team}">The {team} team</a> {number}'
        for team in ("pay", "law", "shop", "van", "press")
    )
    return f"<h1>Contacts</h1><ul>{''.join(items)}</ul>"


def table(*cells):
    cells = [f"<w:tc>{cell}<w:p/></w:tc>" for cell in cells]
    return f"<w:tbl><w:tr>{cells[0] * 2}</w:tr><w:tr>{''.join(cells)}</w:tr></w:tbl>"


WITH_CHUNK = table("<w:p><w:r><w:t>Roof</w:t></w:r></w:p>", '<w:altChunk r:id="aFChunk"/>')
CASES = [
    ("a.html", contacts('<a href="tel:4410">4410</a>'), "4410"),
    ("a.html", contacts("555 0101"), "555 0101"),
    ("a.docx", docx(WITH_CHUNK, aFChunk=b"<p>Sound</p>"), "| Roof | Sound |"),
    ("a.rtf", rb"{\rtf1 It is {\field{\*\fldinst SYMBOL 179 \\f Symbol}{\fldrslt}} 5.\par}", "≥ 5"),
    ("a.html", f"{RAISED}<p>A berth is 275<span class=a>2</span> a month.", "275^2"),
    ("a.html", f"{RAISED}<p>The gap is 12 <span class=b>m</span>m wide.", "12 μm"),
    ("a.html", "<p>The drill is <font face=Marlett>a</font> done.", "✓ done"),
    ("a.html", "<p>Bays <span style=display:block>7</span><span style=display:block>8</span>", "7 8"),
    ("a.html", "<div style=display:flex><span>Bay 33</span><span>44 crates</span></div>", "33 44"),
    ("a.html", "<p><span role=checkbox aria-checked=false></span>Count the flares.", "☐ Count"),
    (
        "a.odt",
        odt('<text:p>It is <text:span text:style-name="T">15</text:span>18.</text:p>', TYPE_ONLY),
        "~~15~~ 18",
    ),
    ("a.md", 'It is <span style="text-decoration: line-through">15</span> 18.', "~~15~~ 18."),
    ("a.md", "It is {del}`15` 18, or 101{sub}`2`.", "~~15~~ 18, or 101_2."),
    ("a.rst", "It is :strike:`15` 18, or 101\\ :sub:`2`.", "~~15~~ 18, or 101_2."),
    ("a.rst", ".. confval:: wait\n   :type: int\n   :default: 30\n\n   Seconds.", "type: int, default: 30"),
    ("a.md", "```{confval} wait\n:default: 30\n\nSeconds.\n```", "`wait`\n\ndefault: 30\n\nSeconds."),
    (
        "a.md",
        "![The relay](a.png){ width=50% } clicks, and f(x){ a=1 } stays.",
        "relay clicks, and f(x){ a=1 }",
    ),
    ("a.md", '+++\n[params]\nver = "3.2"\n+++\nUse {{< param "ver" >}}.', "Use 3.2."),
    (
        "a.mdx",
        "export const max = 300;\nexport const a = {b: 'x'};\n\n{max} of {a.b}, `{max}`",
        "300 of x, `{max}`",
    ),
    ("a.mdx", r"Pay {'\u00a35 \xb1 1 \u{1F600} \ud83d\ude00 \ud83d'}.", "Pay £5 ± 1 😀 😀 \ufffd."),
    ("a.md", '---\nmood: "\\ud83d\\ude00"\n---\nSay {{ page.mood }}.', "Say 😀."),
    ("a.mdx", "Call /users/{id} or {a ? b}.", "Call /users/{id} or {a ? b}."),
    (
        "a.mdx",
        "export const pro = false;\n\nPay {pro ? '9: no' : <b>5, net</b>}{pro && ' or 9'}.",
        "Pay 5, net.",
    ),
    ("a.mdx", "export const n = 4;\n\nA\n\n{n && (\n  <p>\n\n  It's {n}.</p>\n)}\n\nB", "A\n\nIt's 4.\n\nB"),
    ("a.rst", ".. include:: <isonum.txt>\n\n5 |plusmn| 2 |micro|\\ m", "5 ± 2 µm"),
    ("a.rst", ".. |reg| replace:: Ltd\n.. include:: <isonum.txt>\n\nAcme |reg| |copy|", "Acme Ltd ©"),
    ("a.mdx", "---\nmaxSeats: 25\n---\nUp to {frontMatter.maxSeats}.", "Up to 25."),
    (
        "a.mdx",
        "<Tabs items={['npm', 'yarn']}><Tab>Use 1</Tab><Tab>2 too</Tab></Tabs>",
        "npm: Use 1 yarn: 2 too",
    ),
    ("a.mdx", "<Table columns={['Plan', 'Seats']} rows={[['Free', 2]]} />", "Seats |\n| --- | --- |\n| Free"),
    ("a.mdx", "It costs <Price amount={49} /> a year.", "amount: 49"),
    ("a.ipynb", notebook({"text/latex": "$x^2$"}), "```math\nx^2\n```"),
    ("a.ipynb", notebook({"application/json": {"crates": 41}}), '"crates": 41'),
    (
        "a.yaml",
        f"openapi: 3.1.0\ninfo: {{title: A}}\npaths:\n  /a: {{get: {{parameters: [{TAGS}]}}}}",
        "Maximum: 99",
    ),
]


@pytest.mark.parametrize(("name", "content", "expected"), CASES, ids=[f"{c[0]}: {c[2]}" for c in CASES])
def test_the_value_is_read(name, content, expected):
    assert expected in body(content, name)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.md", 'Up to {{< param "limit" >}} seats.', "Up to [unknown: limit] seats."),
        ("a.qmd", "Up to\n{{< var limit >}}\nseats.", "Up to [unknown: limit] seats."),
        ("a.rst", "Use |release|.", "Use [unknown: release]."),
        ("a.mdx", "export const max = 5 * 60;\n\nWait {max}.", "Wait [unknown: max]."),
        ("a.mdx", "import * as site from 'site';\n\nWait {site.max}.", "Wait [unknown: site.max]."),
        ("a.mdx", "export const max = 5;\n\nWait {max * 2}.", "Wait {max * 2}."),
        ("a.mdx", "Pay {a ? <b>9</b> : b ? <b>7</b> : <b>5</b>}.", "Pay {a ? 9 : b ? 7 : 5}."),
        ("a.mdx", "Pay {props.pro ? 9 : 5}.", "Pay [if props.pro: 9; otherwise: 5]."),
        ("a.mdx", "{plan === 'pro' && <Note>It is free.</Note>}", "[if plan === 'pro': It is free.]"),
    ],
)
def test_a_value_that_only_the_sites_build_knows_is_marked_and_named(name, content, expected):
    document, account = accounted(content, name)
    assert to_text(document.blocks[1:]) == expected
    assert [part.kind for part in account.unread] == ["variable"]
