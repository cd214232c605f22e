"""What a crawler reads in a page's HTML."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from kb_assets.model.hashing import digest
from kb_assets.model.items import Capture
from kb_assets.sources.website.content import Content, read_content
from kb_assets.sources.website.urls import bare, resolve, split
from kb_assets.support.http import USER_AGENT

_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?(["']?)(.+?)\2?\s*$""", re.I)
# A page that waits longer than this is meant to be read, and moves on when a session ends.
_LONGEST_REFRESH = 15
_MOUNTS = (
    "main, [role=main], article, #root, #app, #__next, #__nuxt, #___gatsby, #swagger-ui, app-root, redoc"
)
_AGENT = re.compile(r"[a-z*][\w.-]*")
_SPARSE = 200
_BLANK = 20


@dataclass(frozen=True)
class Markup:
    links: frozenset[str] = frozenset()
    canonical: str | None = None
    refresh: str | None = None
    directives: frozenset[str] = frozenset()
    fingerprint: str | None = None
    """Of the visible text, less the page's own path, which "not found" pages like to repeat."""
    translations: Mapping[str, str] = field(default_factory=dict)
    """By `hreflang`."""
    has_scripts: bool = False
    content_size: int = 0
    """The characters in the place for its content. Counted only if it has scripts."""
    content: Content = field(default_factory=Content)

    @property
    def is_sparse(self) -> bool:
        return self.has_scripts and self.content_size < _SPARSE

    @property
    def is_blank(self) -> bool:
        return self.has_scripts and self.content_size < _BLANK


def read_markup(url: str, capture: Capture) -> Markup:
    tree = _parse(capture)
    base = next((resolve(url, link) for link in _values(tree, "base[href]", "href")), None) or url
    links = {
        *_values(tree, "a[href], area[href], link[rel~=next i], link[rel~=prev i]", "href"),
        *_values(tree, "frame[src], iframe[src]", "src"),
    }
    canonicals = _values(tree, "link[rel~=canonical i][href]", "href")
    robots = _values(tree, f"meta[name=robots i], meta[name={USER_AGENT} i]", "content")
    alternates = (
        (node.attrs["hreflang"] or "", node.attrs["href"] or "")
        for node in tree.css("link[rel~=alternate i][hreflang][href]")
    )
    translations = {locale: target for locale, link in alternates if (target := resolve(base, link))}
    has_scripts = tree.css_first("script:not([type*=json])") is not None
    # After the links, which a <noscript> may hold, and before a refresh meant for browsers without scripts.
    tree.strip_tags(["script", "style", "noscript"])
    refreshes = _values(tree, "meta[http-equiv=refresh i]", "content")
    text = tree.root.text() if tree.root else ""
    path = bare(split(url)[1])
    content = read_content(tree.clone())
    return Markup(
        links=frozenset(filter(None, (resolve(base, link) for link in links))).union(translations.values()),
        canonical=resolve(base, canonicals[0]) if canonicals else None,
        refresh=refresh_target(base, refreshes[0]) if refreshes else None,
        directives=directives(robots),
        fingerprint=digest(text if path == "/" else text.replace(path, "").replace(unquote(path), "")),
        translations=translations,
        has_scripts=has_scripts,
        content_size=_content_size(tree) if has_scripts else 0,
        content=content,
    )


def refresh_target(base: str, refresh: str) -> str | None:
    match = _REFRESH.match(refresh[:4096])
    return resolve(base, match[3]) if match and int(match[1]) <= _LONGEST_REFRESH else None


def directives(values: list[str]) -> frozenset[str]:
    """Those of robots meta tags or X-Robots-Tag headers that are addressed to every crawler, or to us."""
    found: set[str] = set()
    for value in values:
        ours = True
        for part in value.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and name.startswith(("max-", "unavailable_after")):
                continue
            if colon and not _AGENT.fullmatch(name):  # The time of day in a date that has a comma.
                continue
            if colon:
                ours, name = name == USER_AGENT, rest
            if ours:
                found.update(name.split())
    return frozenset(found | {"noindex", "nofollow"} if "none" in found else found)


def _content_size(tree: LexborHTMLParser) -> int:
    tree.strip_tags(["nav", "header", "footer", "aside"])
    mounts = (node for node in (tree.body, tree.css_first("main"), tree.css_first(_MOUNTS)) if node)
    return min((len(node.text(strip=True)) for node in mounts), default=0)


def _parse(capture: Capture) -> LexborHTMLParser:
    if capture.charset:
        with suppress(LookupError, ValueError):
            return LexborHTMLParser(capture.data.decode(capture.charset, "replace"))
    return LexborHTMLParser(capture.data, encoding=True)


def _values(tree: LexborHTMLParser, selector: str, attribute: str) -> list[str]:
    return [node.attrs.get(attribute) or "" for node in tree.css(selector)]
