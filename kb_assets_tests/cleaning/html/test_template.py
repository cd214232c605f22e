import msgspec
import pytest

from kb_assets.cleaning.base import CleaningSettings, Template
from kb_assets.cleaning.html import template
from kb_assets_tests.cleaning.html.pages import PROSE, capture, markdown, page

SLOGAN = "Acme makes tools that teams rely on."
ADDRESS = "Write to us at the harbour office, any day."


def text(n):
    return f"Topic {n} has its own text. {PROSE}"


def site(count, extra="", slogan=SLOGAN):
    return [
        page(
            f'<div class="a"><p>{slogan}</p></div>'
            f'<div class="b"><h1>Topic {n}</h1><p>{text(n)}</p>{extra}</div>'
            f'<div class="c"><p>{ADDRESS}</p></div><p>© 2024 Acme</p>',
            f"Acme | Topic {n}",
        )
        for n in range(count)
    ]


def learn(pages):
    return template.learn([capture(html) for html in pages], CleaningSettings())


def fits(learned, pages):
    return template.fits(learned, [capture(html) for html in pages], CleaningSettings())


def test_chrome_that_no_markup_gives_away_is_learned():
    pages = site(6)
    assert SLOGAN in markdown(pages[0])
    assert markdown(site(9)[8], template=learn(pages)) == f"# Topic 8\n\n{text(8)}"


def test_a_template_is_the_same_in_any_order_and_after_storage():
    learned = learn(site(6))
    assert learned != Template()
    assert msgspec.json.decode(msgspec.json.encode(learn(site(6)[::-1])), type=Template) == learned


def test_other_text_in_a_learned_place_is_kept():
    (unusual,) = site(1, slogan="This one page has a notice of its own.")
    assert "notice of its own" in markdown(unusual, template=learn(site(6)))


@pytest.mark.parametrize("layout", ["<div>{}</div>", "{}", "<main>{}</main>"])
@pytest.mark.parametrize(
    "repeated",
    [
        "<div><pre>KEPT --init</pre></div>",
        '<div class="warning">KEPT</div>',
        "<h2>KEPT</h2><p>None.</p>",
        "<div><h2>Parameters</h2><p>KEPT</p></div>",
        "<p>Every call is KEPT in the audit log.</p>",
        "<div><p>Every call is KEPT in the audit log.</p></div>",
        '<p>See <a href="/limits">KEPT limits and quotas</a>.</p>',
        "<table><tr><td>Since<td>KEPT<tr><td>Scope<td>read</table>",
        "<ul><li>KEPT</ul>",
    ],
)
def test_repeated_content_is_kept(layout, repeated):
    pages = [page(layout.format(f"<h1>Topic {n}</h1>{repeated}<p>{text(n)}</p>{repeated}")) for n in range(6)]
    assert markdown(pages[0], template=learn(pages)).count("KEPT") == 2


@pytest.mark.parametrize("paragraphs", [1, 12])
@pytest.mark.parametrize(
    "notice",
    [
        "Steam is released when the lid opens.",
        "Wear gloves and goggles for every step",
        "Do not copy",
        "Acme presses can start by themselves.",
        "Die Presse läuft nach dem Abschalten weiter.",
    ],
)
def test_a_sentence_is_not_dropped_for_its_place_and_its_repetition_alone(notice, paragraphs):
    pages = site(6, extra=f"<p>{PROSE}</p>" * (paragraphs - 1), slogan=notice)
    pages = [html.replace(ADDRESS, notice) for html in pages]
    assert markdown(pages[0], template=learn(pages)).count(notice) == 2


def test_copies_of_one_page_teach_nothing():
    assert learn(site(1) * 10) == Template()


def test_near_identical_pages_keep_their_text():
    pages = [
        page(
            f"<div><h1>Plans</h1><p>It costs {n} a month.</p></div><div><p>{PROSE}</p></div>", "Plans | Acme"
        )
        for n in range(6)
    ]
    assert markdown(pages[2], template=learn(pages)) == f"# Plans\n\nIt costs 2 a month.\n\n{PROSE}"


def test_a_site_name_in_every_heading_and_title_gives_way_to_the_pages_own():
    pages = [page(f"<h1>Acme</h1><h2>Topic {n}</h2><p>{text(n)}</p>", "Acme") for n in range(4)]
    assert markdown(pages[1], template=learn(pages)) == f"# Topic 1\n\n{text(1)}"


def test_a_site_name_that_leads_the_title_is_learned():
    pages = [page(f"<p>{text(n)}</p>", f"Acme | Topic {n}") for n in range(4)]
    assert markdown(pages[1], template=learn(pages)).startswith("# Topic 1\n")


def test_an_unreadable_page_does_not_stop_the_learning():
    assert learn([*site(6), "<div>" * 500]) == learn(site(6))


@pytest.mark.parametrize("count", range(1, 9))
def test_one_edit_never_stops_a_template_fitting(count):
    for themed in range(count + 1):
        bare = [page(f"<h1>Other {n}</h1><p>{text(n)}</p>") for n in range(count)]
        pages = site(themed) + bare[themed:]
        learned = learn(pages)
        assert fits(learned, pages)
        assert fits(learned, [bare[0], *pages[1:]])
        assert fits(learned, [*pages[:-1], site(count)[-1]])


def test_a_redesign_or_growth_stops_it_fitting():
    assert not fits(learn(site(6)), site(6, slogan="Acme now makes other things as well."))
    assert not fits(learn(site(2)), site(6))
    assert fits(learn(site(6)), site(20))
