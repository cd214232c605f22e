"""The fragment that scrolls to a heading."""

import re
from urllib.parse import unquote

from kb_assets.cleaning.html.names import HEADINGS, names
from kb_assets.cleaning.html.rules import Rule
from kb_assets.cleaning.html.tree import Element

ANCHOR = "data-anchor"
_PERMALINKS = names("""
    headerlink header-anchor hash-link anchor anchor-link anchorjs-link permalink heading-anchor
    sl-anchor-link doc-anchor id_link td-heading-self-link copiable-link subheading-anchor
""")
_SIGN = re.compile("[#¶§🔗⚓◆∞↩↑^ \\u200b\\ufe0e\\ufe0f\\ue000-\\uf8ff]*")
_LABEL = re.compile(r"(?:(?:perma|direct |anchor |copy )?link|anchor|section titled)\b", re.IGNORECASE)
_SECTION_WRAPPERS = 5


def remove_permalink(link: Element) -> None:
    """Drop a link that only offers the address of its heading, and leave that address on the heading."""
    if "#" not in (href := link.get("href")) or not _is_permalink(link, href):
        return
    holders = (link.previous() if link.classes & _PERMALINKS else None, *link.ancestors())
    if heading := next((holder for holder in holders if holder and holder.tag in HEADINGS), None):
        heading.attrs.setdefault(ANCHOR, unquote(href.partition("#")[2]))
    link.drop(Rule.PERMALINK)


def _is_permalink(link: Element, href: str) -> bool:
    if not _PERMALINKS.isdisjoint(link.classes):
        is_whole = link.parent is None or link.parent.size == link.size or link.find(HEADINGS)
        return bool(_SIGN.fullmatch(link.text()) or (not is_whole and _LABEL.match(link.text())))
    # A link to the entry for an operator looks the same, but is set as code.
    is_sign = link.size < 3 and href.startswith("#") and _SIGN.fullmatch(link.text())
    return (
        bool(is_sign) and not link.find({"img", "code"}) and not (link.parent and link.parent.tag == "code")
    )


def anchor_of(heading: Element) -> str | None:
    if own := heading.get("id") or heading.get(ANCHOR):
        return own
    for element in heading.descendants():
        if name := _name(element):
            return name
    # Otherwise an empty target just before it, or the section that it opens.
    element = heading
    for _ in range(_SECTION_WRAPPERS):
        before = element.previous()
        if before and before.tag in ("a", "span") and not before.size and _name(before):
            return _name(before)
        parent = element.parent
        if not parent or parent.tag in ("body", "main") or (before and before.size):
            break
        if parent.get("id"):
            return parent.get("id")
        element = parent
    return None


def _name(element: Element) -> str:
    return element.get("id") or (element.get("name") if element.tag == "a" else "")
