"""Reads what an HTML page says about versions: its metadata, its canonical link and its version switcher."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kb_assets.model.snapshots import SiteClaims
from kb_assets.scope import labels

# `version`, `docsearch:version`, `docusaurus_version`, `readthedocs-version-slug`, `page-version` and the like.
_VERSION_META = re.compile(r"(?:[\w.:-]*[:._-])?version(?:-slug)?", re.I)
_VERSION_IN_TITLE = re.compile(
    r"(\d+(?:\.\w+)*) (?:documentation|docs)\b|\b(?:documentation:|version) v?(\d+(?:\.\w+)*)", re.I
)
_NAMING_ATTRIBUTES = ("class", "id", "name", "aria-label", "title")
_NAMED = ", ".join(f"body [{attribute}*=version i]" for attribute in _NAMING_ATTRIBUTES)
_CAPTIONS = "label, button, summary, legend, dt"
_VERSION_WORD = re.compile(r"(?<![A-Za-z])version|Version|VERSION")  # Not "conversion".
_LONGEST_CAPTION = 30
_LONGEST_SWITCHER = 1500
"""In characters. Themes also put `version` in the class of what holds the whole page."""
_MOST_TRIED = 20
_MOST_CHOICES = 100


def read_claims(page: LexborHTMLParser, url: str | None) -> SiteClaims:
    """`url` is the page's own address, or None for a local file."""
    link = page.css_first("link[rel~=canonical i][href]")
    canonical = _absolute(link.attrs["href"] or "", url) if link else ""
    choices = (choice for switcher in _switchers(page) for choice in _choices(switcher, url))
    return SiteClaims(
        versions=tuple(dict.fromkeys(_stated_versions(page)))[:_MOST_CHOICES],
        canonical="" if canonical == url else canonical,
        switcher=tuple(dict.fromkeys(choices))[:_MOST_CHOICES],
    )


def _stated_versions(page: LexborHTMLParser) -> Iterator[str]:
    for meta in page.css("meta[name][content]"):
        if _VERSION_META.fullmatch(meta.attrs["name"] or ""):
            yield from re.findall(r"[^\s,]+", (meta.attrs["content"] or "")[:200].lower())
    title = page.css_first("head > title")
    if title and (match := _VERSION_IN_TITLE.search(title.text()[:200])):
        yield (match[1] or match[2]).lower()


def _switchers(page: LexborHTMLParser) -> Iterator[LexborNode]:
    """The small parts of the page that have "version" in their name, or in their caption."""
    named = [
        node
        for node in page.css(_NAMED)
        if any(_VERSION_WORD.search(node.attrs.get(name) or "") for name in _NAMING_ATTRIBUTES)
    ]
    captioned = [
        node.parent
        for node in page.css(_CAPTIONS)
        if len(text := node.text(strip=True)) <= _LONGEST_CAPTION and _VERSION_WORD.search(text)
    ]
    with_choices = [node for node in (*named, *captioned) if node and node.css_first("a[href], option")]
    for node in with_choices[:_MOST_TRIED]:
        if not node.css_first("main, article, h1") and len(node.text(strip=True)) <= _LONGEST_SWITCHER:
            yield node


def _choices(switcher: LexborNode, url: str | None) -> Iterator[str]:
    """The path of each version folder that it leads to, or only the folder's name if the path is not known."""
    for node in switcher.css("a[href], option"):
        target = node.attrs.get("href") or node.attrs.get("value") or node.text(strip=True)
        has_path = url is not None and "/" in target
        if target.startswith("#"):
            continue
        path = urlsplit(_absolute(target, url if has_path else None)).path.lower()
        for folder in re.finditer(r"[^/]+", path):
            if labels.is_label(folder[0]):
                yield f"{path[: folder.end()]}/" if has_path else folder[0]


def _absolute(link: str, url: str | None) -> str:
    """Empty for a link that is no address."""
    with suppress(ValueError):
        return urlsplit(urljoin(url or "", link.strip()))._replace(fragment="").geturl()
    return ""
