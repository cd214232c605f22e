"""Slack, Confluence, GoodLinks and YouTube, to a site that Hugo builds and a digest that arrives."""

import subprocess

import pytest

from kb_assets_tests.standins.confluence import Confluence
from kb_assets_tests.standins.goodlinks import GoodLinks
from kb_assets_tests.standins.inboxes import mailbox
from kb_assets_tests.standins.slack import Slack
from kb_assets_tests.standins.youtube import YouTube


@pytest.mark.parametrize("token", ["administrator's", "ordinary"])
def test_a_private_channel_s_text_is_in_no_published_file_summary_or_link(project, program, token):
    with (
        Slack() as slack,
        Confluence() as wiki,
        GoodLinks() as app,
        YouTube() as youtube,
        mailbox() as (smtp, messages),
    ):
        slack.user("U1", "Support lead", "lead@example.com")
        slack.channel("general")
        slack.channel("incidents", private=True, members=["U1"])
        slack.post("general", "We rotate the deploy key every Friday.", user="U1")
        slack.post("incidents", "We rotate the deploy key because of project zebrafish.", user="U1")
        wiki.space("ENG", groups=["staff"])
        wiki.page("Key rotation", "<p>Rotate the deploy key from the console.</p>")
        wiki.is_admin = token != "ordinary"
        app.put(
            "https://blog.example/keys",
            title="On secrets",
            article="Short-lived keys limit the damage of a leak.",
        )
        youtube.put("deploys0001", "Deploying safely", [(0, "First rotate the key."), (75, "Then deploy.")])
        sources = {
            "chat": slack.settings("general", "incidents"),
            "wiki": wiki.settings("ENG")
            if wiki.is_admin
            else wiki.settings("ENG", permissions="ignore", groups=["staff"]),
            "reading": app.settings(groups=["everyone"]),
            "videos": youtube.settings(groups=["everyone"]),
        }
        publishers = {
            "site": {"type": "hugo", "path": "site", "groups": ["staff"], "members": True},
            "digest": {"type": "email", **smtp},
        }
        project.configure(sources, publishers=publishers)
        assert project.refresh().counts() == {"added": 5}
    assert "zebrafish" in project.search("zebrafish", "lead@example.com")[0]["content"]

    subprocess.run([program("hugo"), "--quiet"], cwd=project.root / "site", check=True)
    pages = [path.read_text() for path in (project.root / "site/public/atoms").glob("*/index.html")]
    for text in ("every Friday", "from the console", "limit the damage", "Then deploy"):
        assert any(text in page for page in pages)
    assert (len(pages), any("Related" in page for page in pages)) == (4, True)
    published = [path.read_text() for path in (project.root / "site").rglob("*") if path.is_file()]
    (digest,) = messages
    assert digest["Subject"] == "2 new in support (main)"
    assert [
        text for text in [*published, digest.as_string()] if "zebrafish" in text or "incidents" in text
    ] == []
