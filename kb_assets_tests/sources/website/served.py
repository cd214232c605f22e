"""A small site and a project that indexes it, as a website or as a list of links."""

from kb_assets_tests import manual

NAMES = ("keys", "backups", "billing", "limits", "webhooks", "regions", "install", "logs")
HTML = {"Content-Type": "text/html"}
KEYS = "ninety days"
"""Words of /keys.html alone."""


def pages(prefix=""):
    """The start page links to every topic, and the topics to nothing."""
    links = "".join(f'<li><a href="{name}.html">{name}</a></li>' for name in NAMES)
    start = manual.page(
        "Welcome", f"<p>{'This manual explains how to run the service. ' * 3}</p><ul>{links}</ul>"
    )
    topics = {name: manual.TOPICS[name] for name in NAMES}
    return {f"{prefix}/index.html": start} | {
        f"{prefix}/{name}.html": manual.page(title, f"<p>{text}</p>")
        for name, (title, text) in topics.items()
    }


def index(project, site, kind="website", start="/", **more):
    """Configure the project, and make its first release."""
    if kind == "website":
        source = {"url": site.url + start}
    else:
        source = {
            "urls": [f"{site.url}/{name}.html" for name in NAMES],
            "allow_hosts": ["127.0.0.1"],
            "delay": 0,
        }
    project.configure({"docs": {"type": kind, "retries": 0, **source, **more}}, embedder={"type": "hashing"})
    return project.refresh()


def failing(project, site):
    """The paths that `kb status` names as failing."""
    return {item["item"].removeprefix(site.url) for item in project.status()["sources"][0]["failing"]}


def is_served(project, words, *groups):
    return any(words in hit["content"] for hit in project.search(words, *groups, k=50))
