"""What a page states about itself: in `meta` elements, in JSON-LD, or in the usual microformats."""

import json
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from kb_assets.cleaning.html.inline import resolve
from kb_assets.model.items import Metadata
from kb_assets.support.surrogates import joined_surrogates

_AUTHOR = ("author", "article:author", "dc.creator", "dcterms.creator", "citation_author", "<author>")
_LANGUAGES = ("content-language", "dc.language", "og:locale")
_MODIFIED = ("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified", "last-modified")
_PUBLISHED = ("article:published_time", "datepublished", "dcterms.date", "dcterms.created", "dc.date", "date")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})*", re.IGNORECASE)
_LONGEST_NAME = 100


class Head(NamedTuple):
    metadata: Metadata
    """Its title is as stated, with any name of the site still in it."""
    site_names: frozenset[str]
    base: str


def read_head(page: LexborHTMLParser) -> Head:
    stated: dict[str, list[str]] = {}
    for node in page.css("meta, title, base, time, script[type='application/ld+json'], a[rel~=author]"):
        for name, value in _statements(node):
            if value and not value.isspace():
                stated.setdefault(name, []).append(" ".join(value.split()))

    def values(*keys: str) -> list[str]:
        return [value for key in keys for value in stated.get(key, ())]

    root = page.root.attributes if page.root else {}
    languages = [root.get("lang"), root.get("xml:lang"), *values(*_LANGUAGES)]
    authors = (name for name in values(*_AUTHOR) if "://" not in name and len(name) < _LONGEST_NAME)
    tags = (tag.strip() for value in values("article:tag", "keywords", "tags") for tag in value.split(","))
    metadata = Metadata(
        title=next(iter(values("<title>", "og:title", "dc.title")), None),
        author=next(authors, None),
        modified=next(filter(None, map(_date, values(*_MODIFIED, *_PUBLISHED))), None),
        language=next(filter(None, map(_language, languages)), None),
        tags=tuple(dict.fromkeys(filter(None, tags))),
        fields=tuple((name, tuple(each) if each[1:] else each[0]) for name, each in stated.items()),
    )
    site_names = frozenset(values("og:site_name", "application-name"))
    return Head(metadata, site_names, next(iter(values("<base>")), ""))


def declared_language(page: LexborHTMLParser, url: str | None, stated: str | None) -> str | None:
    """The `hreflang` of its link to itself, where that is another language than `lang`, which themes fix."""
    if not url:
        return stated
    own = {
        tag.partition("-")[0].lower(): tag
        for node in page.css("link[rel~=alternate i][hreflang][href]")
        if (tag := _language(node.attrs["hreflang"])) and resolve(node.attrs["href"] or "", url) == url
    }
    is_other = len(own) == 1 and (stated or "").partition("-")[0].lower() not in own
    return next(iter(own.values())) if is_other else stated


def _statements(node: LexborNode) -> Iterable[tuple[str, str | None]]:
    attrs = node.attributes
    match node.tag:
        case "meta":
            name = next(filter(None, map(attrs.get, ("name", "property", "itemprop", "http-equiv"))), "")
            yield name.lower(), attrs.get("content")
        case "title" if node.parent and node.parent.tag in ("head", "body"):  # Drawings have titles too.
            yield "<title>", node.text()
        case "base":
            yield "<base>", attrs.get("href")
        case "time":
            yield _time_kind(node), attrs.get("datetime")
        case "a":
            yield "<author>", node.text()
        case "script":
            yield from _linked_data(node.text())


def _time_kind(node: LexborNode) -> str:
    """From its attributes, or from the label just before it. Other times are merely mentioned in the text."""
    attrs = node.attributes
    label = (node.prev and node.prev.text_content) or ""
    hints = f"{attrs.get('itemprop')} {attrs.get('class')} {label.strip()[-20:]}".lower()
    if "modified" in hints or "updated" in hints:
        return "datemodified"
    return "datepublished" if "published" in hints or "pubdate" in attrs else ""


def _linked_data(source: str) -> Iterable[tuple[str, str | None]]:
    try:
        data = json.loads(source, strict=False)
    except (ValueError, RecursionError):
        return
    for entry in _listed(data):
        for thing in _listed(entry.get("@graph", entry)) if isinstance(entry, dict) else ():
            if not isinstance(thing, dict):
                continue
            for key in ("author", "dateModified", "datePublished", "keywords"):
                for value in _listed(thing.get(key)):
                    text = value.get("name") if isinstance(value, dict) else value
                    if isinstance(text, str):
                        yield key.lower(), joined_surrogates(text)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _date(text: str) -> datetime | None:
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            date = read(text)
        except (ValueError, OverflowError):
            continue
        # Generators write the year 1 for a page that has no date.
        if 1970 < date.year < 9999:
            return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def _language(text: str | None) -> str | None:
    tag = (text or "").strip().replace("_", "-")
    return tag if _LANGUAGE.fullmatch(tag) else None
