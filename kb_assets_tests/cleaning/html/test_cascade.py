"""Which rule of a linked style sheet counts, in the ways that themes are written. When in doubt, text stays."""

import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.render import to_markdown
from kb_assets.sources.base import Previous
from kb_assets.sources.folder import Folder
from kb_assets.sources.includes import Includer

LINK = '<link rel="stylesheet" href="a.css">'
SCRIPT = '<script src="theme.js"></script>'
BOX = '<div class="box"><p class="part">Zone 4 is dearer.</p></div>'
PRICE = '<p>It costs <span class="price old">40</span> now.</p>'
HIDE = ".part {display: none}"
STRIKE = ".old {text-decoration: line-through}"


@pytest.fixture
def read(tmp_path):
    def read(css, content, head=LINK):
        page = f'<html class="no-js">{head}<main><h1>Fares</h1><p>Buy it first.</p>{content}</main>'
        (tmp_path / "a.html").write_text(page, "utf-8")
        (tmp_path / "a.css").write_bytes(css if isinstance(css, bytes) else css.encode())
        (tmp_path / "hide.css").write_text(HIDE)
        capture = Includer(Folder(tmp_path), Previous()).capture("a.html")
        assert len(capture.styles) < 1_000_000
        return to_markdown(clean(Job(capture, "a.html", None, CleaningSettings(), Template())).blocks[2:])

    return read


@pytest.mark.parametrize(
    "css",
    [
        HIDE + ".box > p {display: block}",
        HIDE + ".box > :first-child {display: block}",
        HIDE + ".box:hover > * {display: block}",
        HIDE + ".box p:not(.shut) {display: block}",
        HIDE + "@media (width > 40em) {main .box p {display: block}}",
        HIDE + ".part {@media (width > 40em) {display: block}}",
        HIDE + ".part {&.open {display: block}}",
        HIDE + '.a::before {content: "/*"} .part.open {display: block}',
        '@media print {.a::after {content: "}"} .part {display: none}}',
        "@layer base {.box .part {display: none}} @layer theme {p {display: block}}",
        "@layer base, theme; @layer theme {p {display: block}} @layer base {.part {display: none}}",
        ".part {display: none !important} @layer base {p {display: block !important}}",
        "@layer base {.box .part {position: absolute; left: -9999px}} @layer theme {.part {left: 0}}",
        ".box {visibility: hidden} .part {visibility: visible}",
        ".part {position: absolute; left: -9999px} .box:hover .part {left: 0}",
        ".part {position: absolute; left: -9999px} .part.current {position: static}",
    ],
)
def test_what_another_rule_can_show_stays(read, css):
    assert "Zone 4" in read(css, BOX)


@pytest.mark.parametrize(
    "css",
    [
        HIDE + "p {display: block}",
        ".box {color: red; .part {display: none}}",
        ".part {display: none; a {color: red}}",
        f"@layer base, parts; @layer parts {{{HIDE}}}",
        HIDE + "@layer base {main .box p {display: block}}",
        f"@media screen {{{HIDE}}}",
        ".part {position: absolute; left: -9999px} .box {left: 0}",
        "".join(f".box .absent-{number} {{display: none}}" for number in range(400)) + HIDE,
    ],
    ids=range(8),
)
def test_what_nothing_shows_is_dropped(read, css):
    assert read(css, BOX) == ""


@pytest.mark.parametrize(
    ("head", "stays"),
    [
        (LINK + '<link rel=stylesheet href="https://cdn.example/tabs.css">', True),
        (LINK + '<link rel=stylesheet href="https://fonts.example/css?family=Inter">', False),
        (LINK + '<link rel=stylesheet href="absent.css">', False),
        ('<link rel=stylesheet href="https://cdn.example/reset.css">' + LINK, False),
        ('<style>@import url("a.css");</style>', False),
        ('<base href="./">' + LINK, False),
    ],
)
def test_a_later_sheet_that_is_not_read_may_show_it(read, head, stays):
    assert ("Zone 4" in read(HIDE, BOX, head)) == stays


@pytest.mark.parametrize("late", ["rel=stylesheet media=print", "rel=preload as=style"])
def test_a_sheet_that_is_switched_on_once_it_has_loaded_counts(read, late):
    head = f'<link rel=stylesheet href="hide.css"><link {late} href="a.css" onload="on(this)">'
    assert "Zone 4" in read(".part {display: block}", BOX, head)


@pytest.mark.parametrize(
    ("css", "script"),
    [
        (".no-js .part {display: none}", "document.documentElement.className = 'js'"),
        (".box .part {display: none}", "onclick = event => event.target.classList.toggle('box')"),
    ],
)
def test_a_script_can_take_away_the_class_around_it(read, css, script):
    assert read(css, BOX) == ""
    assert "Zone 4" in read(css, BOX, f"{LINK}<script>{script}</script>")


@pytest.mark.parametrize(
    ("content", "stays"),
    [
        ('<table><tr><td>Bus</td><td>Red</td></tr><tr class="part"><td>Tram</td><td>Blue</td></tr></table>', True),
        ('<ul><li>Bus</li><li class="part">Tram</li></ul>', True),
        ('<p class="part">Run <code>Tram</code></p>', True),
        ('<div class="part">Tram: 40 a year</div>', True),
        ('<div class="part">Loading Tram</div>', False),
    ],
)  # fmt: skip
def test_facts_that_a_script_could_show_stay_like_sentences(read, content, stays):
    assert ("Tram" in read(HIDE, content, LINK + SCRIPT)) == stays


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ('.price::before {font-family: Pictures} .old::before {content: "home"}', "40"),
        ('[class^="pri"]:before {position: absolute} .old:before {content: "js"}', "40"),
        ('.price {font-family: "Material Icons"} .old::before {content: "home"}', "40"),
        ('.old::before {content: "home"; font: 1em Pictures}', "40"),
        ('.old::after {content: "Copy"} .price::after {opacity: 0}', "40"),
        ('.old::before {content: "Fare"} @media (width > 40em) {.old::before {content: none}}', "40"),
        ('.old::before {content: "€"} .old:first-child::before {content: "£"}', "£40"),
        ('p .old::before {content: "£"} .old::before {content: "€"}', "£40"),
        ('.price::before {margin-right: 1em} .old::before {content: "2"}', "2 40"),
        ('*::before {margin: 0} .old::before {content: "€"} .price {font-family: Inter, serif}', "€40"),
        ('.old::before {content: "a;b}"}', "a;b}40"),
        ('.old::before {content: "€"}'.encode("utf-16"), "€40"),
        ('.old::before {content: "Größe £"}'.encode("cp1252"), "Größe £40"),
        ('@charset "koi8-r"; .old::before {content: "руб"}'.encode("koi8-r"), "руб40"),
        (f"@layer parts {{{STRIKE}}}", "~~40~~"),
        ("@layer parts {p .old {text-decoration: line-through}} .old {text-decoration: none}", "40"),
        (STRIKE + "@supports (display: grid) {.old {text-decoration: none}}", "40"),
        (":where(p .price.old) {text-decoration: line-through} .old {text-decoration: none}", "40"),
        (STRIKE + "p a {text-decoration: none}" * 400 + "p .old {text-decoration: none}", "40"),
    ],
    ids=range(19),
)
def test_all_the_rules_for_an_element_decide_what_it_says(read, css, expected):
    assert read(css, PRICE) == f"It costs {expected} now."


@pytest.mark.parametrize(("outermost", "expected"), [("main", "~~40~~"), ("aside", "40")])
def test_a_long_selector_is_followed_through_a_deep_page(read, outermost, expected):
    css = f"{outermost} h1 ~ div {'div ' * 9} > p:not(.a, .b) [class~=old] {{text-decoration: line-through}}"
    assert read(css, "<div>" * 150 + PRICE) == f"It costs {expected} now."


def test_its_own_style_wins(read):
    content = '<p><span class="old" style="text-decoration: none">40</span></p>'
    assert read(".old {text-decoration-line: line-through}", content) == "40"


@pytest.mark.parametrize(("size", "expected"), [("75%", "4^2"), ("1.4em", "42")])
def test_only_small_text_is_raised_by_an_offset(read, size, expected):
    css = f".mark {{position: relative; top: -.3em; font-size: {size}}}"
    assert read(css, '<p>4<span class="mark">2</span></p>') == expected


@pytest.mark.parametrize(
    "css",
    [
        ".part," * 2_000 + f".old {{display: none; background: url({'a' * 2_000})}}",
        ".part {" + "& &, & > & {" * 60 + "display: none",
        "{" * 100_000,
        '@import "a.css"; .a::before {content: "\\d800"} ' + "url(" * 20_000,
        bytes(range(256)) * 20,
    ],
    ids=["many selectors", "doubling", "deep", "open", "binary"],
)
def test_an_absurd_sheet_does_no_harm(read, css):
    assert read(css, "<p>Zone 4</p><p class=part></p>") == "Zone 4"
