import pytest

from kb_assets.model.errors import KbError
from kb_assets.model.readers import Readers
from kb_assets_tests.scope.corpora import article, merged, prose, trees

STAFF = Readers.any_of(["staff"])


@pytest.mark.parametrize(
    ("folders", "kept", "versions"),
    [
        (["1.9/", "1.10/"], "1.10/", ("1.10", "1.9")),
        (["v2/", "v10/", "v1/"], "v10/", ("v10", "v2", "v1")),
        (["docs/14/", "docs/15/", "docs/devel/"], "docs/15/", ("15", "14", "devel")),
        (["en/latest/", "en/2.0/", "en/stable/"], "en/stable/", ("stable", "latest", "2.0")),
        (["1.0/", "2.0-rc1/", "nightly/", "next/"], "1.0/", ("1.0", "2.0-rc1", "nightly", "next")),
        (["docs/", "docs/3.0/", "docs/next/"], "docs/", ("latest", "3.0", "next")),
        (["", "pre-release/"], "", ("latest", "pre-release")),
        (["version-1.x/", "version-2.1/"], "version-2.1/", ("version-2.1", "version-1.x")),
        (["2023.2/", "2024.1/"], "2024.1/", ("2024.1", "2023.2")),
    ],
)
def test_a_page_that_versions_share_is_kept_once_under_the_newest(folders, kept, versions):
    assert merged(trees(*folders), declared=versions) == dict.fromkeys(trees(kept), (versions, True))


def of_two(old, new):
    pages = trees("1.9/", "1.10/") | {"1.9/a.md": f"{old}\n\n{prose(1)}", "1.10/a.md": f"{new}\n\n{prose(1)}"}
    return {
        path: result for path, result in merged(pages, declared=("1.10",)).items() if path.endswith("/a.md")
    }


@pytest.mark.parametrize(
    "template",
    [
        "# Acme {v} setup",
        "# Setup\n\nThis guide covers Acme v{v}.2, in depth. It was added in 1.9.",
        "# Setup\n\nSee [the limits](/{v}/limits.html#size).",
        "# Setup\n\nSee [the source](https://code.example/acme/blob/v{v}.0/setup.py).",
        "# Setup\n\nVersion: {v}",
    ],
)
def test_labels_and_link_prefixes_are_no_difference(template):
    assert of_two(template.format(v="1.9"), template.format(v="1.10")) == {
        "1.10/a.md": (("1.10", "1.9"), True)
    }


@pytest.mark.parametrize(
    "banner",
    [
        "> **Warning:** You are viewing the documentation for an old version. See the latest.",
        "This is documentation for Acme **1.9**, which is no longer actively maintained.\n\n"
        "For up-to-date documentation, see the [latest version](/1.10/) (1.10).",
        "This document is for an insecure version of Acme that is no longer supported.",
    ],
)
def test_a_banner_is_no_difference(banner):
    assert list(of_two(f"# Setup\n\n{banner}", "# Setup")) == ["1.10/a.md"]


@pytest.mark.parametrize(
    "template",
    [
        "| option | default |\n|---|---|\n| ratio | {v} |",
        "```\nratio = {v}\n```",
        "Install `acme=={v}`.",
        "The ratio has the default {v}.",
        "The ratio is {v}.",
        "It waits {v} seconds.",
        "Deprecated since version {v}.",
        "Call /api/{v}/users.",
    ],
)
def test_a_value_that_equals_the_version_is_a_real_difference(template):
    old, new = (f"# Setup\n\n{template.format(v=v)}" for v in ("1.9", "1.10"))
    assert of_two(old, new) == {"1.9/a.md": (("1.9",), False), "1.10/a.md": (("1.10",), True)}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Works with Python 3.8.", "Works with Python 3.9."),
        ("> This option is deprecated.", ""),
        ("This is the guide for tenants.", "This is the guide for owners."),
        ("Get [the driver](https://one.example/get).", "Get [the driver](https://two.example/get)."),
    ],
)
def test_other_numbers_and_notices_are_real_differences(old, new):
    assert len(of_two(f"# Setup\n\n{old}", f"# Setup\n\n{new}")) == 2


@pytest.mark.parametrize("folders", [("v2/", "v1/"), ("", "pre-release/"), ("stable/", "dev/")])
def test_one_page_is_enough_where_the_names_are_clear(folders):
    ((path, (versions, _)),) = merged(trees(*folders, names=["a"])).items()
    assert (path, len(versions)) == (f"{folders[0]}a.md", 2)


def test_an_alias_stands_for_a_later_number():
    pages = {f"{at}/a.md": f"# Acme {v} setup\n\n{prose(1)}" for at, v in (("latest", "2.0"), ("1.9", "1.9"))}
    assert merged(pages) == {"latest/a.md": (("latest", "1.9"), True)}


def test_pages_of_old_or_unreleased_versions_only_are_not_latest_and_a_blog_has_no_version():
    own = ("v1/gone.md", "next/soon.md", "new.md", "blog/post.md")
    result = merged(trees("", "v1/", "next/") | {path: article(path) for path in own}, declared=("v1",))
    assert [result[path] for path in own] == [
        (("v1",), False),
        (("next",), False),
        (("latest",), True),
        ((), True),
    ]


def distinct(*paths, title=None):
    return {path: f"# {title or path}\n\n{prose(path)}" for path in paths}


@pytest.mark.parametrize(
    "pages",
    [
        distinct("api/v1/index.md", "api/v1/users.md", "api/v2/index.md", "api/v2/orders.md", title="API"),
        distinct("api/v1/auth.md", "api/v1/a.md", "api/v1/b.md", "api/v2/auth.md", title="API"),
        distinct("releases/v1.0/notes.md", "releases/v1.1/notes.md", title="Release notes"),
        distinct("setup.md", "testing.md", "dev/setup.md", "dev/testing.md", title="Guide"),
        distinct(*(f"{n}/{name}.md" for n in ("1.1", "1.2") for name in "ab"), title="Summary"),
        distinct(*(f"chapter/{n}/{name}.md" for n in (1, 2) for name in "abc"), title="Exercises"),
        *(
            {path: text + f" Written in {path}" for path, text in trees(*folders).items()}
            for folders in (
                ["2023/", "2024/"],
                ["2024/10/", "2024/11/"],
                ["2024.01/", "2024.02/"],
                ["101/", "102/"],
            )
        ),
    ],
)
def test_folders_that_only_look_like_versions_hide_nothing(pages):
    assert merged(pages) == dict.fromkeys(pages, ((), True))


def test_a_landing_page_above_the_versions_is_not_the_current_one():
    result = merged(trees("v1/", "v2/") | distinct("index.md", "v1/index.md", "v2/index.md", title="Acme"))
    assert (result["index.md"], result["v2/install.md"]) == (((), True), (("v2", "v1"), True))


def test_look_alikes_are_never_merged():
    pages = {f"v{v}/{name}.md": f"# {name}\n\n{prose(1)}" for v in (1, 2) for name in ("sin", "cos")}
    assert set(merged(pages)) == {"v2/sin.md", "v2/cos.md"}


def test_a_restricted_version_is_not_merged_with_a_public_one_and_does_not_hide_it():
    result = merged(trees("v1/", "v2/"), dict.fromkeys(trees("v2/"), STAFF))
    assert (result["v1/login.md"], result["v2/login.md"]) == ((("v1",), True), (("v2",), True))


@pytest.mark.parametrize(
    ("versions", "taken"),
    [("latest", ["v3/"]), (["1", "V2"], ["v1/", "v2/"]), (["stable", "next"], ["v3/", "next/"])],
)
def test_settings_choose_versions_and_keep_unversioned_pages(scope, versions, taken):
    texts, skipped = scope(trees("v1/", "v2/", "v3/", "next/") | distinct("about.md"), versions=versions)
    assert set(texts) == {*trees(*taken), "about.md"}
    assert set(skipped.values()) == {"of another version"}


def test_a_version_that_the_source_lacks_is_an_error(scope):
    with pytest.raises(KbError, match=r"no folder for the version v4 \(it has v1, v2\)"):
        scope(trees("v1/", "v2/"), versions="v4")
