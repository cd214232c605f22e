"""Inputs for the small parsers inside the large ones, which the damage to a whole document seldom reaches."""

PANDOC_TABLES = [
    "     Loaf  Time\n---------  ----\n     裸麦  50\n           *7*\n\nTable: Times\n",
    "-----------\nLoaf  Oven\n      time\n----- -----\nDark  50\nrye\n\nOat   7\n-----------\n",
    "+---+---------+\n| A | B       |\n+===+:=======:+\n| x | - 4     |\n+   +---------+\n|   | - 5     |\n"
    "+---+---------+\n| both        |\n+=============+\n\n: Times {#tbl-a}\n",
]
MDX_EXPRESSIONS = """---\ntitle: Pumps\n---\nexport const max = 5;\nexport const tin = {size: 'large', on: true};
\nUse {max} of {tin.size} in {frontMatter.title}, or {max * 2}. {props.pro ? 9 : "five"} {/* A note. */}
\n{tin.on && <p>Shut <b>it</b> at {max}.</p>}\n\n{!props.plan === "a" ? (\n  <Note>One</Note>\n) : null}\n"""
MDX_CONSTANTS = """import { HEAT as hot, tin } from './oven';\nimport oven from '@site/oven.json'
\nBake at {hot} in {tin.size}, or at {oven.heat}.
---- oven.ts\nexport const HEAT: number = 220; // Fan.\nexport const tin = {\n  size: 'large',\n} as const;
---- oven.json\n{"heat": 1.50, "fan": true, "name": "A\\u00e9\\ud83d\\ude00", "racks": [1]}"""
"""A page, and after each `----` a file that it imports."""
VARIABLES = """---\nlayout: page\nport: 81\nkiln: {heat: 900}\n---\n{{ page.kiln.heat }} {{- site.data["a"] | upcase -}}
[Keys]({{ site.baseurl }}/keys) {{ '/b' | relative_url }} {% raw %}{{ site.a }}{% endraw %} {{< var a >}}
```\n{{< param "port" >}} {{</* param a */>}}\n```\n{% comment %}Ask.{% endcomment %}\n"""
CRITIC = "Pay {--40--}{++45++} in {~~30~>14~~} {==days==}{>>Ask<<}. <span class='strike'>3</span> `{--x--}`\n"
STYLED_PAGE = """<html><head><link rel="stylesheet" href="a.css"/><style>.a::before, #b:after {content: "\\20AC  a"}
@media print {.c {display: block}} .c {display: none !important} .d {position: relative; top: -0.5em; font-size: 75%}
</style></head><body><p>It is <b class="a">4</b><i class="d" id="b">2</i> for each of the pumps that we lend.</p>
<p class="c">Old.</p><h2><button aria-controls="e">More</button></h2><p class="hidden md:block" id="e">New.</p>
</body></html>"""
LINKED_SHEETS = r"""<html class="no-js"><base href="./"><link rel="stylesheet" href="a.css?v=1" media="screen">
<style>@import url("b.css") screen;</style><p>It is <b class="a">4</b><i class="d" id="b">2</i> for each pump.</p>
<div class="e"><p class="c">Old.</p><ol class="f"><li>One</li></ol></div><script>$(".e")</script></html>
---- @charset "utf-8"; @import 'b.css'; /* A note. */ .a::before, #b:after {content: "\20AC }"; margin: 0}
@layer base {.c {display: none !important; &:hover > *, .g & {display: block}}} .e > :not(.a, .b) {visibility: visible}
@media (width > 40em) {.a {text-decoration: none}} :where(p) .a {text-decoration: line-through; font: 1em Icons}
.d {position: relative; top: -0.5em; font-size: 75%} [class^="f"] {list-style: lower-alpha url(data:a;b)}"""
"""A page, and after `----` the style sheet that all its addresses lead to."""
DEFERRED_PAGE = """<html><body><!--$?--><template id="B:0"> </template><p>Loading</p><!--/$-->
<div hidden="" id="S:0"><p>The pump has to be primed by hand.</p><template id="P:1"> </template></div>
<div hidden="" id="S:1"><math><mfrac><mi>a</mi><msup><mn>2</mn><mi>b</mi></msup></mfrac></math></div>
<div><template shadowrootmode="open"><slot name="a">None</slot></template><p slot="a">Prime it.</p></div>
<p>Next: <a href="#a">Seals</a>, Up: <a href="#b">Pumps</a> [<a href="#c">Contents</a>]</p></body></html>"""
RTF_FIELDS = (
    r"{\rtf1\ansi Take 1{\field{\*\fldinst EQ \\F(1,2)}{\fldrslt }} cups of "
    r"{\field{\*\fldinst EQ \\o\\ad(\\s\\up 9(a),b)}{\fldrslt }} 5 "
    r'{\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt }}m flour.\par}'
)
SUBTITLES = (
    "1\n00:00:01,000 --> 00:00:04,000\n<i>Prime</i> {\\an8}it.\n\n2\n01:00:05,000 --> 01:00:06,000\n- OK\n"
)
CODE_PAGES = [
    "name;fee\nZürich “Café”;£3\n".encode("cp1252"),
    "Proszę zamknąć drzwi, gdy wychodzą państwo z biura. Klucz należy oddać w środę.".encode("cp1250"),
    "帰るときは必ずドアを閉めてください。".encode("cp932"),
]
