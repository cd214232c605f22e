"""What is public only to the members of a workspace or a tenant."""

import pytest

from kb_assets_tests.project import FILES
from kb_assets_tests.standins.confluence import Confluence
from kb_assets_tests.standins.inboxes import Hooks, mailbox
from kb_assets_tests.standins.notion import Notion
from kb_assets_tests.standins.sharepoint import EMPLOYEES, SharePoint, grant
from kb_assets_tests.standins.slack import Slack

INSIDE = {
    "chat": "The reorganization is in May.",
    "wiki": "The staging password is on the fridge.",
    "intranet": "Bonuses are frozen this year.",
    "plugin": "The audit found three faults.",
}
OUTSIDE = "The shop opens at nine."


@pytest.fixture
def sources(project, entra, vault):
    with Slack() as slack, Confluence() as wiki, SharePoint(entra) as site:
        slack.post("general", INSIDE["chat"])
        wiki.space("ENG", anonymous=True)
        wiki.page("Staging", f"<p>{INSIDE['wiki']}</p>")
        site.permissions = [grant({"siteUser": {"id": "9", "loginName": EMPLOYEES}})]
        site.documents.put("bonuses.md", INSIDE["intranet"])
        vault.put("audit", f"# Audit\n\n{INSIDE['plugin']}", ["everyone"])
        project.write("docs/hours.md", f"# Hours\n\n{OUTSIDE}")
        yield {
            "chat": slack.settings("general"),
            "wiki": wiki.settings("ENG"),
            "intranet": site.settings,
            "plugin": {"type": "vault", "path": "vault.json"},
            "docs": FILES,
        }


def test_every_publisher_withholds_it_until_its_readers_are_said_to_be_members(project, sources):
    with Hooks() as hooks, Notion() as notion, mailbox() as (smtp, messages):
        publishers = {
            "site": {"type": "hugo", "path": "site", "groups": ["partners"]},
            "hook": {"type": "webhook", "url": f"{hooks.url}/json", "secret": "a-secret-of-some-length"},
            "notes": notion.settings(),
            "digest": {"type": "email", **smtp},
        }

        def refresh(**more):
            settings = {name: each | more for name, each in publishers.items()}
            project.configure(sources, embedder={"type": "hashing"}, publishers=settings)
            return project.refresh()

        def shown():
            """How many of the members' sentences each destination has."""
            texts = {
                "site": " ".join(p.read_text() for p in (project.root / "site").rglob("*") if p.is_file()),
                "hook": str({post["id"]: post for post in hooks.posts("/json")}),
                "notes": " ".join(map(notion.text, notion.pages)),
                "digest": " ".join(message.get_body(["plain"]).get_content() for message in messages),
            }
            assert all(OUTSIDE in text for text in texts.values())
            return {name: sum(each in text for each in INSIDE.values()) for name, text in texts.items()}

        assert "give `site` the setting `members: true`" in " ".join(refresh().stderr.split())
        assert shown() == dict.fromkeys(publishers, 0)
        refresh(members=True)
        assert shown() == dict.fromkeys(publishers, 4)
        refresh()
        assert shown() == {"site": 0, "hook": 0, "notes": 0, "digest": 4}  # Mail cannot be taken back.
