"""What cleaning drops, as `kb` shows it."""

import json
from email.message import EmailMessage

import pytest

from kb_assets.cleaning import clean
from kb_assets.cleaning.account import Dropped, Unread
from kb_assets.cleaning.base import CleaningSettings, Job, Template
from kb_assets.model.items import Capture
from kb_assets.model.media import CONFLUENCE_PAGE
from kb_assets.model.render import to_text
from kb_assets_tests import manual
from kb_assets_tests.cleaning.files import accounted, dropped
from kb_assets_tests.cleaning.html.pages import MENU, PROSE, page
from kb_assets_tests.cleaning.test_confluence import macro, rich, source

ESSAY = "<p>The pump has to be primed by hand whenever the tank has run dry for more than an hour.</p>" * 6
MISPLACED = page(f"<main><h1>Pumps</h1><p>Read this before you start.</p></main><div>{ESSAY}</div>")


def test_preview_shows_each_dropped_passage_under_its_rule(project):
    listing = '<pre><span class="lineno">1</span>rotate</pre>'
    content = f"<h1>Keys</h1><p>{PROSE}<button>Copy</button></p><p hidden>Draft wording</p>{listing}"
    project.write("keys.html", page(f"<nav>{MENU}</nav><main>{content}</main><footer>Acme Ltd</footer>"))

    result = project.kb("preview", "--dropped", "--json", "keys.html")
    assert {(passage["rule"], passage["text"]) for passage in result["dropped"]} == {
        ("navigation", "Home Pricing Blog Careers"),
        ("button or icon", "Copy"),
        ("hidden", "Draft wording"),
        ("line number or label of code", "1"),
        ("site header or footer", "Acme Ltd"),
    }
    assert (
        "dropped, hidden (1):\n    Draft wording\n" in project.kb("preview", "--dropped", "keys.html").stdout
    )
    assert "Draft wording" not in project.kb("preview", "--json", "keys.html").stdout


def test_preview_says_what_a_skipped_or_failed_page_had(project):
    project.write("gone.html", page("<h1>Page not found</h1><p>Try the home page.</p>"))
    project.write("leaflet.html", page('<h1>Leaflet</h1><iframe src="/files/leaflet.pdf"></iframe>'))

    gone, leaflet = project.kb("preview", "--dropped", "--json", "gone.html", "leaflet.html").lines
    assert {"rule": "skipped: not-found page", "text": "Try the home page."} in gone["dropped"]
    assert "nothing of worth is left" in leaflet["error"]
    assert leaflet["unread"] == [{"kind": "embedded document", "name": "/files/leaflet.pdf"}]


@pytest.mark.parametrize(
    ("html", "is_named"),
    [
        (MISPLACED, True),
        (page(f"<main><h1>Pumps</h1><p>{PROSE * 4}</p><div hidden>{ESSAY * 2}</div></main>"), True),
        (
            page(f"<main><h1>Pumps</h1><p>Read this first.</p></main><div><footer>{ESSAY}</footer></div>"),
            False,
        ),
        (page(f'<h1>Pumps</h1><p>{PROSE}</p><div id="comments">{ESSAY}</div>'), False),
        (page(f"<div>{MENU * 50}</div><main><h1>Pumps</h1><p>Read this first.</p></main>"), False),
    ],
    ids=["outside main", "hidden", "footer", "comments", "menu"],
)
def test_a_page_is_named_only_for_losing_prose_that_may_be_its_own(html, is_named):
    document, account = accounted(html, "pumps.html")
    assert bool(account.losses(document.blocks)) == is_named


def test_a_refresh_names_an_incomplete_document_and_explain_shows_what_it_lacks(project):
    project.write_all("docs", {**manual.markdown(12), "pumps.html": MISPLACED})
    project.configure(embedder={"type": "hashing"})

    receipt = project.kb("refresh").output
    assert "incomplete: pumps.html: lost most of its text in cleaning" in receipt
    assert "primed" not in receipt + project.kb("log", "--json").stdout
    explained = project.kb("explain", "--dropped", "--json", "docs/pumps.html")
    assert explained["incomplete"] == "lost most of its text in cleaning"
    (passage,) = explained["dropped"]
    assert (passage["rule"], passage["text"].count("primed")) == ("outside the main content", 6)
    assert "dropped, outside the main content" in project.kb("explain", "--dropped", "docs/pumps.html").stdout

    project.write("docs/pumps.html", page(f"<main><h1>Pumps</h1><div hidden>{ESSAY}</div></main>"))
    assert project.refresh().counts()["failed"] == 1
    assert "Read this before you start." in project.text()
    assert "primed" in project.kb("explain", "--dropped", "docs/pumps.html").stdout


def test_a_notice_above_every_title_is_kept_through_a_change_of_theme(project):
    notice = "DANGER: Lock out the power before you open the guard."

    def site(above="", below=""):
        return {
            f"{name}.html": page(f"{above}<div>{notice}</div><div><h1>{title}</h1><p>{text}</p></div>{below}")
            for name, (title, text) in list(manual.TOPICS.items())[:4]
        }

    project.write_all("docs", site())
    project.configure(embedder={"type": "hashing"})
    project.refresh()
    assert [notice in row["content"] for row in project.export()] == [True] * 4

    project.write_all(
        "docs", site(f"<div>{MENU}</div><div>Version 2.0 is out now!</div>", "<div>© Acme</div>")
    )
    assert project.refresh()["chunksEmbedded"] == 0


def test_a_mail_accounts_for_its_body_and_its_attachments():
    mail = EmailMessage()
    mail["Subject"] = "Rota"
    mail.set_content("The rota is attached.")
    mail.add_alternative("<p>The rota is attached.</p><p hidden>Preview line</p>", subtype="html")
    mail.add_attachment(page(f"<nav>Home</nav><p>{PROSE}</p>"), subtype="html", filename="rota.html")
    mail.add_attachment(b"\0\1", "application", "octet-stream", filename="rota.bin")

    assert dropped(mail.as_bytes(), "rota.eml") == [("hidden", "Preview line"), ("navigation", "Home")]
    document, account = accounted(mail.as_bytes(), "rota.eml")
    assert account.losses(document.blocks) == ("has content that could not be read: attachment",)


def test_a_confluence_page_keeps_its_formulas_and_accounts_for_what_it_withholds():
    formula = '<ac:parameter ac:name="body">--uriencoded--a%5E%7B2%7D+1</ac:parameter>'
    storage = (
        f"<p>So {macro('mathinline', formula)}</p>"
        + macro("include", **{"": '<ac:link><ri:page ri:content-title="Ports"/></ac:link>'})
        + macro("show-if", rich("<p>Ask the duty lead.</p>"), group="ops")
        + macro("code", source("a < b"), language="sh")
    )
    stored = {"storage": storage, "names": {}, "site": "", "space": "ENG", "id": "7", "cloud": True}
    job = Job(
        Capture(json.dumps(stored).encode(), CONFLUENCE_PAGE), "7", None, CleaningSettings(), Template()
    )

    blocks = clean(job).blocks
    assert to_text(blocks[1:]) == "So $a^{2}+1$\na < b"
    assert job.account.unread == [Unread("include", "Ports")]
    assert job.account.dropped(blocks) == [Dropped("shown to some readers only", "Ask the duty lead.")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("steps.txt", "Steps\n=====\n\n1. Drain it.\n2. Dry it.\n", []),
        (
            "talk.srt",
            "1\n00:00:01,000 --> 00:00:02,000\n<i>Drain</i> it\n\n2\n00:00:02,000 --> 00:00:03,000\nfirst.\n",
            [],
        ),
        (
            "talk.srt",
            "Welcome, everybody.\n\n1\n00:00:01,000 --> 00:00:02,000\nDrain it.\n",
            [("unexplained", "Welcome, everybody.")],
        ),
    ],
)
def test_text_and_captions_are_compared_with_what_they_show(name, content, expected):
    assert dropped(content, name) == expected
