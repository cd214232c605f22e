import subprocess
from base64 import b64encode
from contextlib import closing
from datetime import UTC, datetime

import pytest
import yaml

from kb_assets.model.errors import ConfigError, OverlapError
from kb_assets.sources.base import Gone, Previous
from kb_assets.sources.git.remotes import Ref, Remote
from kb_assets.testing.harness import NAME, Harness
from kb_assets_tests.sources.contract import TEXTS, Contract
from kb_assets_tests.sources.test_rounds import LookedUpOnly
from kb_assets_tests.standins.git import GitHost, Repository
from kb_assets_tests.standins.server import Reply, Server

TOKEN = "glpat-0pen-sesame"
LOGIN = f"x-access-token:{TOKEN}"
PAGES = {f"docs/{name}.md": text for name, text in TEXTS.items()}


class TestContract(Contract):
    secrets = (TOKEN, b64encode(LOGIN.encode()).decode())
    inapplicable = {"test_short_and_empty_pages_do_not_end_the_listing": "Git's listings have no pages."}  # noqa: RUF012

    def serve(self):
        self.repository = Repository(self.harness.project.root / "remote/handbook")
        return GitHost(self.repository.folder.parent, LOGIN)

    def settings(self):
        return {"type": "git", "url": f"{self.service.url}/handbook.git", "token": TOKEN, "groups": ["staff"]}

    def put(self, name, text):
        self.repository.commit({f"{name}.md": text})

    def delete(self, name):
        self.repository.commit({f"{name}.md": None})

    def shorten_pages(self):
        """A listing takes several requests as it is."""

    def is_listing(self, request):
        return True

    def expire_credentials(self):
        self.service.login = "x-access-token:another"


@pytest.fixture
def repository(project):
    repository = Repository(project.root / "remote/handbook")
    repository.commit({**PAGES, "README.md": "This is the source of the handbook.", "docs/.env": "KEY=1"})
    return repository


@pytest.fixture
def harness(project, repository):
    return configured(project)


def configured(project, **settings):
    return Harness(project).configure({"type": "git", "url": "remote/handbook", "path": "docs", **settings})


def dated(synced, name):
    metadata = synced.entries[f"docs/{name}.md"].item.metadata
    return metadata.author, metadata.modified


def test_dates_and_authors_come_from_history_and_only_the_diff_is_read(harness, repository):
    assert harness.sync().entries.keys() == PAGES.keys()
    repository.commit(
        {"docs/travel.md": "Take the night train."}, author="Finance", date="2025-01-02T00:00:00Z"
    )
    synced = harness.sync()
    assert (synced.downloads, synced.counts) == (1, {"updated": 1, "unchanged": 6})
    assert dated(synced, "travel") == ("Finance", datetime(2025, 1, 2, tzinfo=UTC))
    assert dated(synced, "billing") == ("Docs team", datetime(2024, 3, 4, tzinfo=UTC))


def test_a_commit_lists_only_its_files_unless_it_reaches_others(project, repository):
    (repository.folder / "docs/same.md").symlink_to("_parts/leave.md")
    fees = 'These fees apply today.\n\n--8<-- "_parts/fee.md"'
    repository.commit({"docs/fees.md": fees, "docs/_parts/leave.md": "Leave is thirty days."})
    settings = configured(project).settings
    items, cursor = {}, None

    def listed(previous=None):
        nonlocal cursor
        with closing(settings.open()) as source:
            *events, end = source.listing(
                Previous(
                    items if previous is None else previous,
                    cursor,
                    clones=project.root / "clones",
                    was_interrupted=False,
                )
            )
        cursor = end.cursor
        items.update({each.id: each for each in events if not isinstance(each, Gone)})
        return sorted(each.id for each in events) if end.changes_only else "all"

    assert listed() == "all"
    changes = {"docs/travel.md": "Take the night train.", "docs/billing.md": None, "README.md": "Outside."}
    repository.commit(changes)
    assert listed(LookedUpOnly(items)) == ["docs/billing.md", "docs/travel.md"]
    for reached, name in (("docs/fees.md", "fee.md"), ("docs/same.md", "leave.md")):
        revision = items[reached].revision
        repository.commit({f"docs/_parts/{name}": "It is five now."})
        assert (listed(), items[reached].revision != revision) == ("all", True)


def test_a_force_push_ends_as_a_new_clone_would(harness, repository):
    repository.commit({"docs/travel.md": "Fly first class."}, author="Sales")
    harness.sync()
    repository.git("reset", "--hard", "HEAD~")
    repository.commit({"docs/billing.md": "Invoices go out weekly."})
    synced = harness.sync()
    assert synced.counts == {"updated": 2, "unchanged": 5}
    assert (synced.id_of(TEXTS["travel"]), dated(synced, "travel")[0]) == ("docs/travel.md", "Docs team")


def test_a_ref_is_a_branch_a_tag_or_a_commit(project, repository):
    first = repository.git("rev-parse", "HEAD")
    repository.git("tag", "--annotate", "--message=First", "v1")
    repository.git("branch", "stable")
    repository.commit({"docs/travel.md": "Fly first class."})
    for ref in ("stable", "v1", first):
        assert configured(project, ref=ref).sync().holding(TEXTS["travel"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"ref": "gone"}, "no branch or tag `gone`"),
        ({"path": "gone"}, "no folder `gone`"),
        ({"url": "gone"}, "Check `url`"),
    ],
)
def test_what_is_missing_fails_the_listing_and_removes_nothing(project, harness, setting, message):
    harness.sync()
    synced = configured(project, **setting).sync()
    assert message in synced.problem
    assert synced.entries.keys() == PAGES.keys()


def test_a_clone_that_a_kill_left_locked_is_made_again(harness, repository):
    harness.sync()
    (clone,) = harness.edition.clones.glob("*.git")
    (clone / "refs/kb/tip.lock").touch()
    repository.commit({"docs/travel.md": "Take the night train."})
    assert harness.sync().holding("night train")


def test_includes_and_links_stay_inside_the_path(project, repository):
    for name, target in {
        "out.md": "../README.md",
        "key.md": ".env",
        "up": "..",
        "same.md": "billing.md",
    }.items():
        (repository.folder / "docs" / name).symlink_to(target)
    includes = "".join(
        f'\n\n--8<-- "{name}"' for name in ("_parts/fee.md", "out.md", "key.md", "up/README.md")
    )
    repository.commit(
        {"docs/fees.md": f"These fees apply today.{includes}", "docs/_parts/fee.md": "It is 5."}
    )
    harness = configured(project, exclude=["_parts"])
    synced = harness.sync()
    assert synced.markdown("docs/fees.md").endswith("These fees apply today.\n\nIt is 5.")
    assert synced.skipped.keys() == {"docs/out.md", "docs/key.md", "docs/up"}
    assert synced.holding(TEXTS["billing"]) == ["docs/billing.md", "docs/same.md"]
    repository.commit({"docs/_parts/fee.md": "It is 6."})
    synced = harness.sync()
    assert (synced.downloads, synced.holding("It is 6.")) == (1, ["docs/fees.md"])


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("git@github.com:acme/docs.git", "https://github.com/acme/docs/blob/main/a%20b.md"),
        (
            "ssh://git@gitlab.example.com:2222/a/b/docs",
            "https://gitlab.example.com/a/b/docs/-/blob/main/a%20b.md",
        ),
        ("https://bitbucket.org/acme/docs.git", "https://bitbucket.org/acme/docs/src/main/a%20b.md"),
        ("https://codeberg.org/acme/docs", "https://codeberg.org/acme/docs/src/branch/main/a%20b.md"),
        (
            "git@ssh.dev.azure.com:v3/acme/web/docs",
            "https://dev.azure.com/acme/web/_git/docs?version=GBmain&path=/a%20b.md",
        ),
    ],
)
def test_a_file_is_cited_on_its_forge(url, expected):
    assert (
        Remote.parse(url).file_url(None, Ref("branch", "main", "refs/heads/main", ""), b"a b.md") == expected
    )


def test_a_page_is_cited_on_its_published_site(project, repository):
    repository.commit(
        {"docs/index.md": "Welcome to the handbook.", "docs/it/README.md": "All about computers."}
    )
    entries = configured(project, site_url="https://example.com/handbook/").sync().entries
    assert [entries[f"docs/{name}.md"].item.url for name in ("index", "it/README", "travel")] == [
        f"https://example.com/handbook/{path}" for path in ("", "it/", "travel/")
    ]


def test_a_site_may_publish_its_pages_as_files(project, repository):
    repository.commit({"docs/it/index.rst": "All about computers.", "docs/fees.csv": "Loaf,Fee\nRye,5"})
    entries = configured(project, site_url="https://example.com/en/*.html").sync().entries
    assert [entries[f"docs/{name}"].item.url for name in ("it/index.rst", "travel.md", "fees.csv")] == [
        f"https://example.com/en/{path}" for path in ("it/index.html", "travel.html", "fees.csv")
    ]


@pytest.mark.parametrize(
    ("settings", "link"),
    [
        ({}, "{host}/handbook/blob/main/docs/travel.md#top"),
        ({"forge": "azure"}, "travel.md#top"),
        ({"site_url": "https://example.com"}, "travel.md#top"),
    ],
)
def test_a_page_has_its_files_name_and_no_link_is_made_up(project, repository, settings, link):
    repository.commit({"docs/night-trains.md": "Book them early, as [the rules](travel.md#top) say."})
    with GitHost(repository.folder.parent) as host:
        synced = configured(project, url=f"{host.url}/handbook.git", **settings).sync()
    assert synced.markdown("docs/night-trains.md") == (
        f"# night trains\n\nBook them early, as [the rules]({link.format(host=host.url)}) say."
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "git@example.com:a.git"}, "must say who may read it"),
        ({"url": "https://example.com/a.git", "token": TOKEN}, "must say who may read it"),
        ({"url": f"https://me:{TOKEN}@example.com/a.git"}, "must say who may read it"),
        ({"url": f"http://me:{TOKEN}@example.com/a.git", "groups": ["staff"]}, "starts with https://"),
        ({"url": f"ssh://me:{TOKEN}@example.com/a.git", "groups": ["staff"]}, "the address alone"),
        ({"url": "--upload-pack=x"}, "that `git clone` takes"),
        ({"path": "../other"}, "inside the repository"),
    ],
)
def test_unsafe_settings_are_refused_before_anything_is_contacted(project, settings, message):
    with pytest.raises(ConfigError, match=message) as error:
        _ = configured(project, **settings).settings
    assert TOKEN not in str(error.value)


def test_a_password_in_the_url_is_on_no_command_line_and_in_no_file(project, repository, monkeypatch):
    commands = []

    class Recorded(subprocess.Popen):
        def __init__(self, command, **options):
            commands.append(command)
            super().__init__(command, **options)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    with GitHost(repository.folder.parent, f"me:{TOKEN}") as host:
        url = f"{host.url}/handbook.git".replace("://", f"://me:{TOKEN}@")
        harness = configured(project, url=url, groups=["staff"])
        assert harness.sync().item(TEXTS["travel"]).url == f"{host.url}/handbook/blob/main/docs/travel.md"
    assert any("fetch" in command for command in commands)
    assert TOKEN.encode() not in repr(commands).encode() + harness.stored()


def test_the_machines_credentials_are_used_only_with_groups(project, repository, monkeypatch):
    monkeypatch.setenv(
        "HOME", str(project.write("home/.netrc", f"machine 127.0.0.1 login me password {TOKEN}").parent)
    )
    with GitHost(repository.folder.parent, f"me:{TOKEN}") as host:
        url = f"{host.url}/handbook.git"
        assert "credentials_accepted" in configured(project, url=url).sync().blocked
        assert not configured(project, url=url, groups=["staff"]).sync().blocked


def test_a_token_does_not_follow_a_redirect_to_another_host(project, repository):
    with GitHost(repository.folder.parent, LOGIN) as other, Server() as moved:
        moved.respond = lambda request: Reply(302, {"Location": other.url + request.path})
        assert (
            configured(project, url=f"{moved.url}/handbook.git", token=TOKEN, groups=["staff"]).sync().blocked
        )
    assert {request.headers["Authorization"] for request in other.requests} == {None}


@pytest.mark.parametrize(
    "narrow",
    [
        {"type": "git", "url": "remote/handbook/.git", "path": "docs/hr"},
        {"type": "files", "path": "remote/handbook/docs/hr"},
    ],
)
def test_a_folder_of_a_more_restricted_source_is_refused(project, repository, narrow):
    repository.commit({"docs/hr/pay.md": "The director earns the most."})
    project.configure({NAME: {"type": "git", "url": "remote/handbook"}, "hr": narrow | {"groups": ["hr"]}})
    with pytest.raises(OverlapError, match=r"docs/hr/pay\.md"):
        Harness(project).sync()


def test_a_purge_deletes_the_clone_and_no_refresh_keeps_another(project, harness, repository):
    project.refresh()
    assert list(harness.edition.clones.glob("*.git"))
    assert project.kb("purge", "docs/billing.md", "--reason", "A leak").code == 0
    assert not harness.edition.clones.exists()
    repository.commit({"docs/travel.md": "Take the night train."})
    synced = harness.sync()
    assert (bool(synced.holding("night train")), synced.holding(TEXTS["billing"])) == (True, [])
    assert not list(harness.edition.clones.glob("*.git"))


def test_init_knows_a_repository_by_its_address(project, repository):
    with GitHost(repository.folder.parent) as host:
        assert project.kb("init", f"{host.url}/handbook.git").code == 0
    written = yaml.safe_load((project.root / "kb.yaml").read_text())["knowledge_bases"]
    assert written == {"handbook": {"sources": {"docs": {"type": "git", "url": f"{host.url}/handbook.git"}}}}
